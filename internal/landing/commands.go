package landing

import (
	"context"

	"legate/internal/api"
	"legate/internal/git"
	"legate/internal/worktree"
)

// Diff returns a worktree's unapplied work, what a child changed in place, or one turn of either.
func (w *Work) Diff(ctx context.Context, request api.DiffRequest) (api.Changes, error) {
	if err := w.upgrade(ctx); err != nil {
		return api.Changes{}, err
	}
	diff, err := w.tree.Diff(ctx, w.access, worktree.DiffOptions{Turn: request.Turn, NoPatch: request.Stat})
	changes := api.Changes{ID: w.child.ID, Files: []string{}, Version: diff.ID, Branch: diff.Branch, Notices: notices(diff.Notes)}
	changes.SetPatch(diff.Patch)
	for _, file := range diff.Files {
		changes.Files = append(changes.Files, file.Path)
		changes.Stats = append(changes.Stats, api.FileStat{Path: file.Path, Status: file.Status, Added: file.Added, Deleted: file.Removed, Binary: file.Binary})
	}
	return changes, err
}

// Target returns the root of the folder that apply and undo write to. If that
// was moved, it is looked for at hint and beside its old place.
func (w *Work) Target(ctx context.Context, hint string) (string, error) {
	if err := w.upgrade(ctx); err != nil {
		return "", err
	}
	return w.tree.Locate(ctx, w.access, hint)
}

// Bound makes Apply, Commit and Undo refuse to write outside the folder.
func (w *Work) Bound(folder string) { w.access.Bound = folder }

// Apply merges the worktree's unapplied work into the target's files. A version,
// if given, must be that of the present diff.
func (w *Work) Apply(ctx context.Context, version string) (api.Changes, error) {
	return w.changes(w.tree.Apply(ctx, w.access, worktree.ApplyOptions{Expect: version}))
}

// Commit puts the child's commits on the request's branch, or else on the current one.
func (w *Work) Commit(ctx context.Context, request api.ApplyRequest, sign bool) (api.Changes, error) {
	return w.changes(w.tree.Ship(ctx, w.access, worktree.ShipOptions{Branch: request.Branch, Message: request.Message, Sign: sign, Expect: request.Version}))
}

// Sync merges the target's files into the worktree. A conflict is no error.
func (w *Work) Sync(ctx context.Context) (api.Changes, error) {
	changes, err := w.changes(w.tree.Sync(ctx, w.access))
	changes.Folder = w.child.WorktreePath
	return changes, err
}

// Undo takes back what the child changed in place or what Apply brought, or the latest undo.
func (w *Work) Undo(ctx context.Context, request api.UndoRequest) (api.Changes, error) {
	if request.Redo {
		return w.changes(w.tree.Redo(ctx, w.access))
	}
	return w.changes(w.tree.Undo(ctx, w.access, worktree.UndoOptions{Turn: request.Turn, Paths: request.Include}))
}

// Undone reports whether undo has taken back all that the child changed in place.
func (w *Work) Undone(ctx context.Context) (bool, error) { return w.tree.Undone(ctx, w.access) }

// Discard deletes the worktree, even one that cannot be read, and says what was in it alone.
func (w *Work) Discard(ctx context.Context) (api.Changes, error) {
	_ = w.upgrade(ctx)
	lost, err := w.tree.Discard(ctx, w.access)
	changes := api.Changes{ID: w.child.ID, Files: append([]string{}, lost.Files...)}
	if len(lost.Elsewhere) > 0 {
		changes.Notices = append(changes.Notices, api.Noticef(api.NoticeWork, "also deleted: %s", some(lost.Elsewhere)))
	}
	if len(lost.Ignored) > 0 {
		changes.Notices = append(changes.Notices, api.Noticef(api.NoticeWork, "also deleted, and ignored by git: %s", some(lost.Ignored)))
	}
	return changes, err
}

func (w *Work) changes(outcome worktree.Outcome, err error) (api.Changes, error) {
	if err != nil {
		return api.Changes{}, err
	}
	changes := api.Changes{
		ID: w.child.ID, Files: append([]string{}, outcome.Files...), Branch: outcome.Branch, Conflicts: outcome.Conflicts, Notices: notices(outcome.Notes),
	}
	for _, commit := range outcome.Commits {
		changes.Commits = append(changes.Commits, api.Commit(commit))
	}
	if len(outcome.Refs) > 0 {
		changes.Notices = append(changes.Notices, api.Noticef(api.NoticeRefsChanged, "%s", describeRefs(outcome.Refs)))
	}
	info, err := w.tree.Info()
	changes.Folder = info.Source
	return changes, err
}

func notices(notes []string) (all []api.Notice) {
	for _, note := range notes {
		all = append(all, api.Notice{Code: api.NoticeWork, Message: note})
	}
	return all
}

func describeRefs(refs []git.RefChange) string {
	phrases := make([]string, len(refs))
	for i, ref := range refs {
		phrases[i] = ref.String()
	}
	return some(phrases)
}

// some keeps a list short enough for a notice.
func some(items []string) string { return api.Some(items, 50) }
