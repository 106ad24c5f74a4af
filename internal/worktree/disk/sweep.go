package disk

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"legate/internal/git"
	"legate/internal/git/objects"
)

// savePatience is how long a sweep waits for the programs that are still writing to displaced files.
const savePatience = 2 * time.Second

// Sweep deletes the staging folder, and the folders that the edits emptied. A
// displaced file that holds a save of the user's is merged back, or else kept beside its own.
// The notes tell of those.
func (w *Writer) Sweep(ctx context.Context) (notes []string, err error) {
	deadline := time.Now().Add(savePatience)
	for pass := 0; len(w.Edits) > 0; pass++ {
		entries := slices.DeleteFunc(w.entries(w.Staging), func(entry fs.DirEntry) bool { return entry.Name() == ".gitignore" })
		if len(entries) == 0 {
			break
		}
		for _, entry := range entries {
			if err := w.settle(ctx, entry.Name(), pass < 5, deadline); err != nil {
				return w.notes, err
			}
		}
	}
	if len(w.Edits) > 0 {
		_ = w.Root.Remove(w.Staging + "/.gitignore")
		w.removeFolder(w.Staging)
	}
	for _, edit := range w.Edits {
		if !w.failed && !edit.After.Absent() || w.failed && !edit.Before.Absent() {
			continue
		}
		for dir := path.Dir(edit.Path); dir != "." && dir != w.Keep && w.removeFolder(dir); {
			dir = path.Dir(dir)
		}
	}
	return w.notes, nil
}

// settle disposes of one file in the staging folder.
func (w *Writer) settle(ctx context.Context, name string, mayMerge bool, deadline time.Time) error {
	slot := w.Staging + "/" + name
	i, old, next, ok := parseSlot(name)
	if !ok || i < 0 || i >= len(w.Edits) {
		return w.Root.RemoveAll(slot)
	}
	if _, err := w.Root.Lstat(slot); err != nil {
		return nil // an earlier merge used it
	}
	inUse := w.staysOpen(slot, deadline)
	held, err := w.Read(slot, old, next)
	if err == nil && !inUse && !held.Absent() && (held.ID == old.ID || held.ID == next.ID || mayMerge && w.mergeBack(ctx, i, old, next, held)) {
		if again, err := w.Read(slot, held); err != nil || again != held {
			return nil // it is still being written: the next pass takes it
		}
		return w.Root.Remove(slot)
	}
	target := w.Edits[i].Path
	if w.Blocker(target) == "" && w.Root.MkdirAll(path.Dir(target), 0o777) == nil && w.move(slot, target) == nil {
		w.notes = append(w.notes, fmt.Sprintf("%s was written to while it was being deleted, so it stays", target))
		return nil
	}
	aside := strings.Join([]string{target, "saved", rand.Text()[:6]}, ".")
	if blocker := w.Blocker(target); blocker != "" {
		aside = blocker + "." + path.Base(aside)
	}
	w.notes = append(w.notes, fmt.Sprintf("%s was written to while it was being replaced: that version is in %s", target, aside))
	return w.move(slot, aside)
}

// mergeBack brings into a file the save that a swap from old to next displaced.
func (w *Writer) mergeBack(ctx context.Context, i int, old, next, saved git.Version) bool {
	name := w.Edits[i].Path
	now, err := w.Read(name, old, next)
	if err != nil {
		return false
	}
	merged, clean, err := w.Store.Merge(ctx, old, now, saved)
	if err == nil && !clean && !w.failed && now != next {
		// The user has saved again since. Both saves are theirs, so both stay.
		if merged, clean, err = w.Store.Merge(ctx, old, next, saved); err == nil && clean {
			merged, clean, err = w.Store.Merge(ctx, next, merged, now, objects.KeepBoth)
		}
	}
	return err == nil && clean && w.put(ctx, i, git.Change{Path: name, Before: now, After: merged}) == nil
}
