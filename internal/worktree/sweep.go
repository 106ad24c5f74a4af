package worktree

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// savePatience is how long a sweep waits for the programs that are still writing to displaced files.
const savePatience = 2 * time.Second

// sweep deletes the staging folder, and the folders that the edits emptied. A
// displaced file that holds a save of the user's is merged back, or else kept beside its own.
func (w *writer) sweep(ctx context.Context) error {
	deadline := time.Now().Add(savePatience)
	for pass := 0; len(w.Edits) > 0; pass++ {
		entries := slices.DeleteFunc(w.entries(w.Staging), func(entry fs.DirEntry) bool { return entry.Name() == ".gitignore" })
		if len(entries) == 0 {
			break
		}
		for _, entry := range entries {
			if err := w.settle(ctx, entry.Name(), pass < 5, deadline); err != nil {
				return err
			}
		}
	}
	if len(w.Edits) > 0 {
		_ = w.root.Remove(w.Staging + "/.gitignore")
		w.removeFolder(w.Staging)
	}
	for _, edit := range w.Edits {
		if !w.failed && !edit.After.absent() || w.failed && !edit.Before.absent() {
			continue
		}
		for dir := path.Dir(edit.Path); dir != "." && dir != w.Keep && w.removeFolder(dir); {
			dir = path.Dir(dir)
		}
	}
	return nil
}

// settle disposes of one file in the staging folder.
func (w *writer) settle(ctx context.Context, name string, mayMerge bool, deadline time.Time) error {
	slot := w.Staging + "/" + name
	i, old, next, ok := parseSlot(name)
	if !ok || i < 0 || i >= len(w.Edits) {
		return w.root.RemoveAll(slot)
	}
	if _, err := w.root.Lstat(slot); err != nil {
		return nil // an earlier merge used it
	}
	inUse := w.staysOpen(slot, deadline)
	held, err := w.read(slot, old, next)
	if err == nil && !inUse && !held.absent() && (held.ID == old.ID || held.ID == next.ID || mayMerge && w.mergeBack(ctx, i, old, next, held)) {
		if again, err := w.read(slot, held); err != nil || again != held {
			return nil // it is still being written: the next pass takes it
		}
		return w.root.Remove(slot)
	}
	target := w.Edits[i].Path
	if w.blocker(target) == "" && w.root.MkdirAll(path.Dir(target), 0o777) == nil && w.move(slot, target) == nil {
		w.notes = append(w.notes, fmt.Sprintf("%s was written to while it was being deleted, so it stays", target))
		return nil
	}
	aside := strings.Join([]string{target, "saved", rand.Text()[:6]}, ".")
	if blocker := w.blocker(target); blocker != "" {
		aside = blocker + "." + path.Base(aside)
	}
	w.notes = append(w.notes, fmt.Sprintf("%s was written to while it was being replaced: that version is in %s", target, aside))
	return w.move(slot, aside)
}

// mergeBack brings into a file the save that a swap from old to next displaced.
func (w *writer) mergeBack(ctx context.Context, i int, old, next, saved version) bool {
	name := w.Edits[i].Path
	now, err := w.read(name, old, next)
	if err != nil {
		return false
	}
	merged, clean, err := w.store.merge(ctx, old, now, saved)
	if err == nil && !clean && !w.failed && now != next {
		// The user has saved again since. Both saves are theirs, so both stay.
		if merged, clean, err = w.store.merge(ctx, old, next, saved); err == nil && clean {
			merged, clean, err = w.store.merge(ctx, next, merged, now, keepBoth)
		}
	}
	return err == nil && clean && w.put(ctx, i, change{Path: name, Before: now, After: merged}) == nil
}
