package cli

import (
	"net/url"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"legate/internal/api"
)

func uiCommand(a *app) *cobra.Command {
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "ui [ID]",
		Short: "Open the dashboard in a browser",
		Long: `Open the dashboard, or one child's page in it, and print its address.
The link works once, within 10 minutes, and signs that browser in until the
daemon stops. Children started on the page get this shell's variables.`,
		Example:           "  legate ui\n  legate ui last\n  legate ui --no-open",
		Args:              operands("[ID]"),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) error {
			page := ""
			if len(args) == 1 {
				child, err := a.client.Child(cmd.Context(), api.TurnRef{ID: args[0]})
				if err != nil {
					return err
				}
				page = "#/children/" + child.ID
			}
			link, err := a.client.Dashboard(cmd.Context())
			if err != nil {
				return err
			}
			link.URL += page
			if err := a.report(link, func() { a.printf("%s\n", link.URL) }); err != nil || noOpen {
				return err
			}
			a.openBrowser(link.URL)
			return nil
		},
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the address")
	return cmd
}

// openBrowser does not wait: the opener may be the browser itself.
func (a *app) openBrowser(link string) {
	var opener *exec.Cmd
	switch {
	case os.Getenv("BROWSER") != "":
		opener = exec.Command(os.Getenv("BROWSER"), link)
	case os.Getenv("SSH_CONNECTION") != "":
		// A browser on this machine, which nobody sees, would use up the one-time link.
		if address, err := url.Parse(link); err == nil {
			a.notef("To open it from your own machine, forward the same port: ssh -L %s:%s", address.Port(), address.Host)
		}
		return
	case runtime.GOOS == "darwin":
		opener = exec.Command("open", link)
	case runtime.GOOS == "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", link)
	default:
		opener = exec.Command("xdg-open", link)
	}
	if err := opener.Start(); err != nil {
		a.notef("legate: cannot start a browser (%v): open the address yourself", err)
	}
}
