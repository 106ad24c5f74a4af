package cli

import (
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/sandbox"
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
			return a.openBrowser(link.URL)
		},
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the address")
	return cmd
}

// openBrowser does not wait: the opener may be the browser itself.
func (a *app) openBrowser(link string) error {
	var opener []string
	switch {
	case os.Getenv("BROWSER") != "":
		opener = []string{os.Getenv("BROWSER")}
	case os.Getenv("SSH_CONNECTION") != "":
		// A browser on this machine, which nobody sees, would use up the one-time link.
		if address, err := url.Parse(link); err == nil {
			a.notef("To open it from your own machine, forward the same port: ssh -L %s:%s", address.Port(), address.Host)
		}
		return nil
	case runtime.GOOS == "darwin":
		opener = []string{"open"}
	case runtime.GOOS == "windows":
		opener = []string{"rundll32", "url.dll,FileProtocolHandler"}
	default:
		opener = []string{"xdg-open"}
	}
	address, err := a.hideFromChildren(link)
	if err != nil {
		return err
	}
	if err := exec.Command(opener[0], append(opener[1:], address)...).Start(); err != nil {
		a.notef("legate: cannot start a browser (%v): open the address yourself", err)
	}
	return nil
}

// hideFromChildren returns an address that leads to the link. Under Landlock and Seatbelt a child
// can read the browser's command line, and could spend the link first, so it goes in a hidden file.
func (a *app) hideFromChildren(link string) (string, error) {
	setting := "auto"
	if cfg, err := config.Load(a.paths, a.dir); err == nil { // the dashboard shows what is wrong with it
		setting = cfg.Sandbox
	}
	if mechanism, _ := sandbox.Choose(setting); mechanism != api.ByLandlock && mechanism != api.BySeatbelt {
		return link, nil
	}
	page := filepath.Join(a.paths.State, "dashboard.html")
	err := files.Replace(page, []byte(`<meta http-equiv="refresh" content="0; url=`+html.EscapeString(link)+`">`), 0o600)
	return (&url.URL{Scheme: "file", Path: page}).String(), err
}
