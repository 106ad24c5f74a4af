package cli

import (
	"context"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"legate/internal/api"
)

// exactIDs ends the help of each command that changes or deletes work.
const exactIDs = `

An ID here is a whole id, a name in this project, or "last" if no other child
worked at the same time.`

func applyCommand(a *app) *cobra.Command {
	var request api.ApplyRequest
	cmd := &cobra.Command{
		Use:   "apply ID...",
		Short: "Bring a child's changes into your files, or onto a branch",
		Long: `Merge the changes in a child's worktree into the folder that it came from, and
list the files. A conflict changes nothing; "legate sync" lets it be resolved.
Several children are applied in order, up to the first that fails.

With --branch or --commit, the child's commits are kept, and what it left
uncommitted becomes one more. None of your own uncommitted work is committed.` + exactIDs,
		Example: `  legate apply docs tests
  legate apply port --branch port-parser && git push origin port-parser
  legate apply fix --commit --message "Fix the flaky test"`,
		Args:              operands("ID..."),
		ValidArgsFunction: a.completeChildren,
		RunE: func(cmd *cobra.Command, ids []string) error {
			for i, id := range ids {
				changes, err := a.client.Apply(cmd.Context(), id, request)
				if err == nil {
					err = a.report(changes, func() { a.showApplied(changes) })
				}
				if err == nil {
					continue
				}
				if i == 0 {
					return err
				}
				a.exit(err)
				if !a.json {
					a.notef("Not applied: %s.", strings.Join(ids[i:], ", "))
				}
				return exitFailed // not exitRefused, which says that nothing changed
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Branch, "branch", "", "commit to the branch `NAME`, new or not, and leave your files alone")
	flags.BoolVar(&request.Commit, "commit", false, "commit to the current branch, and update your files")
	flags.StringVarP(&request.Message, "message", "m", "", "the `TEXT` of the last commit (default from the task and answer)")
	cmd.MarkFlagsMutuallyExclusive("branch", "commit")
	return cmd
}

func (a *app) showApplied(changes api.Changes) {
	a.listChanges(changes)
	for _, commit := range changes.Commits {
		a.notef("%.12s %s", commit.ID, commit.Subject)
	}
	switch {
	case len(changes.Commits) > 0:
		a.notef("Added %s by %s to %s in %s.", english.Plural(len(changes.Commits), "commit", ""), changes.ID, changes.Branch, changes.Folder)
	case len(changes.Files) > 0:
		a.notef("Applied %s's changes to %s in %s.", changes.ID, fileCount(len(changes.Files)), changes.Folder)
	default:
		a.notef("%s has no unapplied changes.", changes.ID)
	}
}

func syncCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "sync ID",
		Short: "Merge your files into a child's worktree",
		Long: `Merge your files, as they are now, into a child's worktree, and list those that
changed there. Conflicts stay in the worktree as markers, for the child or you to
resolve. Your own files are not touched.` + exactIDs,
		Example:           `  legate sync docs && legate send docs "Resolve the conflicts" && legate apply docs`,
		Args:              operands("ID"),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := a.client.Sync(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.report(changes, func() { a.showSynced(changes) })
		},
	}
}

func (a *app) showSynced(changes api.Changes) {
	a.listChanges(changes)
	switch {
	case len(changes.Conflicts) > 0:
		a.notef("Conflicts to resolve in %s: %s", changes.Folder, some(changes.Conflicts))
		a.notef(`Edit them there, or: legate send %s "Resolve the conflicts"`, changes.ID)
	case len(changes.Files) > 0:
		a.notef("Merged your changes to %s into %s's worktree.", fileCount(len(changes.Files)), changes.ID)
	default:
		a.notef("%s's worktree is up to date.", changes.ID)
	}
}

func undoCommand(a *app) *cobra.Command {
	var (
		request api.UndoRequest
		turn    countFlag
	)
	cmd := &cobra.Command{
		Use:   "undo ID",
		Short: "Take back what a child changed in your files",
		Long: `Take back what a child changed in place, or what "legate apply" brought, and list
the files. Later work is kept, and a conflict with it changes nothing. Files that
changed while another child also worked there are skipped, and named.` + exactIDs,
		Example:           "  legate undo last\n  legate undo fix --turn 2\n  legate undo fix --redo",
		Args:              operands("ID"),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Turn = int(turn)
			changes, err := a.client.Undo(cmd.Context(), args[0], request)
			if err != nil {
				return err
			}
			return a.report(changes, func() { a.showUndone(changes, request.Redo) })
		},
	}
	flags := cmd.Flags()
	flags.Var(positive{&turn}, "turn", "take back this turn alone")
	flags.StringArrayVar(&request.Include, "include", nil, "also revert the skipped file at `PATH`, as listed; may repeat")
	flags.BoolVar(&request.Redo, "redo", false, "take the latest undo back")
	return cmd
}

func (a *app) showUndone(changes api.Changes, redo bool) {
	a.listChanges(changes)
	switch files := fileCount(len(changes.Files)); {
	case len(changes.Files) == 0:
		a.notef("No file changed.")
	case redo:
		a.notef("Brought back %s's changes to %s in %s.", changes.ID, files, changes.Folder)
	default:
		a.notef("Took back %s's changes to %s in %s.", changes.ID, files, changes.Folder)
		a.notef("To have them again: legate undo %s --redo", changes.ID)
	}
}

func discardCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "discard ID...",
		Short: "Delete a child's worktree",
		Long: `Delete a child's worktree, and list the work in it that was not applied.
Nothing else in legate deletes such work.` + exactIDs,
		Example:           "  legate discard docs",
		Args:              operands("ID..."),
		ValidArgsFunction: a.completeChildren,
		RunE: func(cmd *cobra.Command, ids []string) (err error) {
			if len(ids) == 1 {
				return a.discard(cmd.Context(), ids[0])
			}
			for _, id := range ids {
				if a.exit(a.discard(cmd.Context(), id)) != 0 {
					err = exitFailed
				}
			}
			return err
		},
	}
}

func (a *app) discard(ctx context.Context, id string) error {
	changes, err := a.client.Discard(ctx, id)
	if err != nil {
		return err
	}
	return a.report(changes, func() {
		a.listChanges(changes)
		switch {
		case len(changes.Files) > 0:
			a.notef("Deleted %s's worktree, which had changes to %s.", changes.ID, fileCount(len(changes.Files)))
		case len(changes.Notices) > 0:
			a.notef("Deleted %s's worktree.", changes.ID)
		default:
			a.notef("Deleted %s's worktree. No change was lost.", changes.ID)
		}
	})
}

// listChanges prints the files on stdout, and the notices on stderr.
func (a *app) listChanges(changes api.Changes) {
	for _, file := range changes.Files {
		a.printf("%s\n", file)
	}
	a.noticed = nil // the same words may be true of the next child too
	a.showNotices(changes.Notices)
}

func fileCount(count int) string { return english.Plural(count, "file", "") }
