package landing

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/worktree"
)

// BeginTurn takes the snapshot that the turn's changes are measured from. It
// must return before the agent gets the message.
func (w *Work) BeginTurn(ctx context.Context, number int) error {
	if err := w.upgrade(ctx); err != nil {
		return err
	}
	w.hideSecrets()
	c := w.child
	turn := worktree.Turn{Number: number, Dir: c.Dir, Lineage: c.Lineage}
	if slices.Contains([]api.Enforcer{api.ByBubblewrap, api.ByLandlock, api.BySeatbelt}, c.Binding().EnforcedBy) && c.Remote == nil {
		turn.Writable = slices.Concat([]string{c.Dir}, c.Writable, c.Opened)
	}
	return w.tree.BeginTurn(ctx, w.access, turn)
}

// TreeID is the same for two calls only if the child's files are. It is empty if that cannot be told.
func (w *Work) TreeID(ctx context.Context) string {
	id, err := w.tree.TreeID(ctx, w.access)
	if err != nil {
		return ""
	}
	return id
}

// TurnChanges is what changed in a child's folder during one turn.
type TurnChanges struct {
	// Files are sorted, and relative to the child's folder if they are inside it.
	Files []string
	// Measured is set if the turn got as far as its first snapshot.
	Measured bool
	// Refs is set if a branch, a stash or HEAD changed.
	Refs    bool
	Notices []api.Notice
	// Inexact, if set, is why Files may be incomplete.
	Inexact error
	// Unknown is set if the folder could not be read at all.
	Unknown bool
}

// EndTurn closes a turn, also one that an earlier daemon began. written holds the
// paths that its tool calls named, and idle says that nothing ran which could write.
func (w *Work) EndTurn(ctx context.Context, number int, written []string, idle bool) TurnChanges {
	changed, err := w.tree.EndTurn(ctx, w.access, number, idle, written)
	if api.Is(err, api.InvalidInput) {
		return TurnChanges{Files: relative(w.child.Dir, written)} // it never began, or an earlier release began it
	}
	return w.turnChanges(changed, written, err)
}

// SoFar is EndTurn for a turn that goes on.
func (w *Work) SoFar(ctx context.Context, number int, written []string) TurnChanges {
	changed, err := w.tree.SoFar(ctx, w.access, number)
	return w.turnChanges(changed, written, err)
}

func (w *Work) turnChanges(changed worktree.Changed, written []string, err error) TurnChanges {
	unknown := err != nil
	if err == nil && changed.Inexact != "" {
		err = errors.New(changed.Inexact)
	}
	paths := slices.Clone(written)
	if err == nil {
		// Inside the root the snapshots decide: a tool may have written what was there.
		paths = slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || files.Inside(path, changed.Root) })
	}
	for _, file := range changed.Files {
		paths = append(paths, filepath.Join(changed.Root, filepath.FromSlash(file)))
	}
	turn := TurnChanges{Measured: true, Files: relative(w.child.Dir, paths), Refs: len(changed.Refs) > 0, Inexact: err, Unknown: unknown}
	if turn.Refs {
		turn.Notices = append(turn.Notices, api.Noticef(api.NoticeRefsChanged, "during this turn: %s", describeRefs(changed.Refs)))
	}
	if len(changed.Authored) > 0 {
		turn.Notices = append(turn.Notices, api.Noticef(api.NoticeWork, "git ignores %s, so what the child wrote there stays in its worktree, and is in no diff or apply", some(changed.Authored)))
	}
	if len(changed.Shared) > 0 {
		turn.Notices = append(turn.Notices, api.Noticef(api.NoticeWork, "another child worked in this folder at the same time, and may be the one that changed %s", some(changed.Shared)))
	}
	return turn
}

// relative sorts paths, and makes those inside dir relative to it.
func relative(dir string, paths []string) []string {
	for i, path := range paths {
		if inside, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(inside) {
			paths[i] = filepath.ToSlash(inside)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
