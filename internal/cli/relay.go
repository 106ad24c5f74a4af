package cli

import (
	"github.com/spf13/cobra"

	"legate/internal/driver/relay"
)

func relayCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:    "relay VARIABLE",
		Short:  "Stand for the MCP server that a variable describes, on stdin and stdout",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		// It needs none of legate's files, and so no home folder.
		PersistentPreRun: func(*cobra.Command, []string) {},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := relay.Serve(cmd.Context(), args[0], a.stdin, a.stdout); err != nil {
				cmd.PrintErrln(err) // It goes into a notice, as the server's own last words would.
				return exitFailed
			}
			return nil
		},
	}
}
