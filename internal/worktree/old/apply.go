package old

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/proc"
)

// applies lets one Apply run at a time in each repository.
var applies keyedLock

// Apply merges the child's changes into the caller's files, all or none, and
// leaves the caller's index and history alone. It returns the tree with a new
// base, from which only later changes count, and the files that the child had
// changed. Where both sides changed the same lines, the error is api.Conflict
// and files are those in conflict.
func (t Tree) Apply(ctx context.Context, confined, caller proc.Launcher) (next Tree, files []string, err error) {
	snapshot, changes, err := t.changes(ctx, confined)
	if err != nil || len(changes) == 0 {
		return t, nil, err
	}
	if err := t.checkBound(changes); err != nil {
		return t, nil, err
	}
	if err := t.ledger(confined).load(ctx, changes); err != nil {
		return t, nil, err
	}

	defer applies.lock(t.Source)()
	root, err := t.openSource()
	if err != nil {
		return t, nil, err
	}
	defer func() { _ = root.Close() }()
	edits, conflicts, err := reconcile(ctx, root, changes, caller)
	if err != nil {
		return t, nil, err
	}
	if len(conflicts) > 0 {
		return t, conflicts, api.Errorf(api.Conflict,
			"nothing was applied, since these files have also changed in %s: %s. Undo those edits, or merge by hand from the child's copy in %s",
			t.Source, api.Cut(strings.Join(conflicts, ", "), 4<<10), t.Path)
	}
	callerDir, _ := filepath.Rel(t.Path, t.Dir)
	if err := carryOut(root, edits, filepath.ToSlash(callerDir)); err != nil {
		return t, nil, err
	}
	t.Base = snapshot
	return t, pathsOf(changes), nil
}

// openSource refuses a folder that a confined caller has since swapped for a link.
func (t Tree) openSource() (*os.Root, error) {
	root, err := os.OpenRoot(t.Source)
	if err != nil {
		return nil, err
	}
	target, _ := filepath.EvalSymlinks(t.Source)
	opened, _ := root.Stat(".")
	named, _ := os.Lstat(target)
	if target != t.Source || !os.SameFile(opened, named) {
		_ = root.Close()
		return nil, api.Errorf(api.PermissionDenied, "the folder %s now leads to %s: put it back, or apply the patch from `legate diff` by hand", t.Source, target)
	}
	return root, nil
}

func (t Tree) checkBound(changes []change) error {
	if t.Bound == "" {
		return nil
	}
	for _, c := range changes {
		if inside, err := filepath.Rel(t.Bound, filepath.Join(t.Source, c.path)); err != nil || !filepath.IsLocal(inside) {
			return api.Errorf(api.PermissionDenied, "the child changed %s, which is outside %s: have it undo that, or ask the user to run `legate apply`", c.path, t.Bound)
		}
	}
	return nil
}

// reconcile turns changes to the base into edits of the caller's current files.
func reconcile(ctx context.Context, root *os.Root, changes []change, launch proc.Launcher) (edits []change, conflicts []string, err error) {
	removed := map[string]bool{}
	for _, c := range changes {
		removed[c.path] = c.after.mode == absent
	}
	for _, c := range changes {
		current, err := read(root, c.path)
		if err != nil {
			return nil, nil, err
		}
		merged, clean, err := merge(ctx, launch, c.before, current, c.after)
		switch {
		case err != nil:
			return nil, nil, err
		case !clean || merged.mode != absent && obstructed(root, c.path, removed):
			conflicts = append(conflicts, c.path)
		case !merged.equal(current):
			merged.perm = current.perm
			edits = append(edits, change{c.path, current, merged})
		}
	}
	return edits, conflicts, nil
}

// obstructed reports whether a file that stays is in the way of one at name:
// where it needs a folder, or in a folder of that name.
func obstructed(root *os.Root, name string, removed map[string]bool) bool {
	if file := blocker(root, name); file != "" {
		return !removed[file]
	}
	if info, err := root.Lstat(name); err != nil || !info.IsDir() {
		return false
	}
	return fs.WalkDir(root.FS(), name, func(inner string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !removed[inner] {
			return fs.ErrExist
		}
		return err
	}) != nil
}

// merge combines two descendants of base. clean is false if they conflict.
func merge(ctx context.Context, launch proc.Launcher, base, ours, theirs version) (merged version, clean bool, err error) {
	switch {
	case ours.equal(base) || ours.equal(theirs):
		return theirs, true, nil
	case !base.mode.isFile() || !ours.mode.isFile() || !theirs.mode.isFile() || isBinary(base, ours, theirs):
		return version{}, false, nil
	}
	dir, err := os.MkdirTemp("", "legate-merge-")
	if err != nil {
		return version{}, false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for name, v := range map[string]version{"base": base, "ours": ours, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), v.content, 0o600); err != nil {
			return version{}, false, err
		}
	}
	merged.mode = ours.mode
	if theirs.mode != base.mode {
		merged.mode = theirs.mode
	}
	merged.content, err = git{launch: launch, dir: dir}.feed(ctx, nil, "merge-file", "--stdout", "ours", "base", "theirs")
	if exit, ok := errors.AsType[*proc.ExitError](err); ok && exit.Code > 0 && exit.Code < 128 {
		return version{}, false, nil // the status counts the conflicts
	}
	return merged, err == nil, err
}

// carryOut makes the edits, and undoes them if one fails. Removals come first,
// since a file may take a folder's place.
func carryOut(root *os.Root, edits []change, keep string) error {
	slices.SortStableFunc(edits, func(a, b change) int { return strings.Compare(string(a.after.mode), string(b.after.mode)) })
	for i, edit := range edits {
		err := write(root, edit.path, edit.after, keep)
		if err == nil {
			continue
		}
		for _, made := range slices.Backward(edits[:i]) {
			if undoErr := write(root, made.path, made.before, keep); undoErr != nil {
				return fmt.Errorf("write %s: %w; the edits up to %s could not be undone: %w", edit.path, err, made.path, undoErr)
			}
		}
		return fmt.Errorf("nothing was applied, since %s cannot be written: %w", edit.path, err)
	}
	return nil
}
