package cli

import (
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"legate/internal/api"
)

const noChanges = "%s has no changes to apply."

func diffCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "diff ID",
		Short: "Print the changes in a child's worktree",
		Long:  "Print, as a git patch, the changes in a child's worktree that are not applied yet.",
		Example: `  legate diff last
  legate diff docs | legate run --role code-review --file - "Review this change"`,
		Args:              operands("ID"),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := a.client.Diff(cmd.Context(), args[0], api.DiffRequest{})
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(changes)
			case len(changes.Files) == 0:
				a.notef(noChanges, changes.ID)
			}
			return a.printVerbatim(changes.Diff)
		},
	}
}

func applyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "apply ID",
		Short: "Bring a child's worktree changes into your files",
		Long: `Bring the changes in a child's worktree into the folder that it came from, and
list the files. Nothing is committed. A conflict changes nothing and names the
files. The worktree stays, so the child can go on working.`,
		Example:           "  legate apply docs",
		Args:              operands("ID"),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := a.client.Apply(cmd.Context(), args[0], api.ApplyRequest{})
			if err != nil {
				return err
			}
			return a.showChanges(changes, "Applied %s's changes to %s.", noChanges)
		},
	}
}

func discardCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "discard ID",
		Short: "Delete a child's worktree",
		Long: `Delete a child's worktree, and list the files whose changes were not applied.
Nothing else in legate deletes such work.`,
		Example:           "  legate discard docs",
		Args:              operands("ID"),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := a.client.Discard(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.showChanges(changes, "Deleted %s's worktree, which had changes to %s.", "Deleted %s's worktree. No change was lost.")
		},
	}
}

// showChanges lists the files, and sums up by a format for the id and their
// count, or where there are none by one for the id alone.
func (a *app) showChanges(changes api.Changes, withFiles, without string) error {
	return a.report(changes, func() {
		if len(changes.Files) == 0 {
			a.notef(without, changes.ID)
			return
		}
		for _, file := range changes.Files {
			a.printf("%s\n", file)
		}
		a.notef(withFiles, changes.ID, english.Plural(len(changes.Files), "file", ""))
	})
}
