package cli

import (
	"github.com/spf13/cobra"

	"legate/internal/api"
)

func diffCommand(a *app) *cobra.Command {
	var (
		request api.DiffRequest
		turn    countFlag
	)
	cmd := &cobra.Command{
		Use:   "diff ID",
		Short: "Print a child's changes",
		Long: `Print a child's changes as a git patch: those in its worktree that are not
applied yet, or those that it made in place and that are not undone.`,
		Example: `  legate diff last --stat
  legate diff docs | legate run --role code-review --file - "Review this change"`,
		Args:              operands("ID"),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Turn = int(turn)
			changes, err := a.client.Diff(cmd.Context(), args[0], request)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(changes)
			}
			defer a.showNotices(changes.Notices)
			switch {
			case len(changes.Files)+len(changes.Notices) == 0:
				a.notef("%s has no changes to show.", changes.ID)
			case request.Stat && len(changes.Stats) > 0:
				a.showStats(changes.Stats)
			}
			return a.printVerbatim(string(changes.Patch()))
		},
	}
	cmd.Flags().BoolVar(&request.Stat, "stat", false, "list the files with their line counts, in place of the patch")
	cmd.Flags().Var(positive{&turn}, "turn", "print what this turn alone changed, applied or not")
	return cmd
}

func (a *app) showStats(stats []api.FileStat) {
	var rows [][]string
	var total api.FileStat
	for _, stat := range stats {
		rows = append(rows, []string{stat.Status, stat.Path, stat.Lines()})
		total.Added, total.Deleted = total.Added+stat.Added, total.Deleted+stat.Deleted
	}
	a.table(rows)
	a.notef("%s, %s", fileCount(len(stats)), total.Lines())
}
