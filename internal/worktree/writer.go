package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// stagingPrefix starts the name of the folder in which a writer prepares files.
const stagingPrefix = ".legate-staging-"

// writer changes files that the user may be saving at the same moment. It
// writes each new version in a staging folder, and exchanges it with the old.
// The displaced file stays in that folder until it is known to hold nothing new.
//
// A staged file is named "EDIT.OLD.NEW", after the versions that it swaps. So
// its content tells whether the swap happened, and whether a save came between.
type writer struct {
	disk
	*journal
	step func() error
	// swapped holds the edits that this process has made.
	swapped map[int]bool
	// blind is set if the staging folder was deleted after a crash.
	blind bool
	// failed is set once the write is being rolled back.
	failed bool
	notes  []string
}

// racedError says that a file was saved, during the write, in a way that conflicts with it.
type racedError struct{ path string }

func (e *racedError) Error() string { return e.path + " was changed meanwhile" }

// stagingFor places the staging folder as near to the edits as it can, which keeps it on their disk.
func (d disk) stagingFor(edits []change) string {
	if len(edits) == 0 {
		return ""
	}
	dir := "."
	for _, candidate := range parents(edits[0].Path) {
		info, err := d.root.Lstat(candidate)
		if err != nil || !info.IsDir() || slices.ContainsFunc(edits, func(e change) bool { return !strings.HasPrefix(e.Path, candidate+"/") }) {
			break
		}
		dir = candidate
	}
	return path.Join(dir, stagingPrefix+rand.Text())
}

func (w *writer) slot(i int, old, next version) string {
	return fmt.Sprintf("%s/%d.%s%s.%s%s", w.Staging, i, old.Mode, old.ID, next.Mode, next.ID)
}

func parseSlot(name string) (i int, old, next version, ok bool) {
	parts := strings.Split(name, ".")
	i, err := strconv.Atoi(parts[0])
	if err != nil || len(parts) < 3 {
		return 0, old, next, false
	}
	parse := func(text string) version {
		cut := min(len(text), len(regular))
		return version{mode(text[:cut]), text[cut:]}
	}
	return i, parse(parts[1]), parse(parts[2]), true
}

// stageAll takes the disk space that the edits need, before any file changes.
func (w *writer) stageAll() error {
	if err := w.makeStaging(); err != nil {
		return err
	}
	for i, edit := range w.Edits {
		if _, err := w.stage(i, edit.Before, edit.After); err != nil {
			return fmt.Errorf("%s cannot be written: %w", edit.Path, err)
		}
	}
	return nil
}

func (w *writer) makeStaging() error {
	if err := w.root.MkdirAll(w.Staging, 0o777); err != nil {
		return err
	}
	return w.root.WriteFile(w.Staging+"/.gitignore", []byte("*\n"), 0o666)
}

// stage returns a slot that holds the next version, or is empty for a deletion.
func (w *writer) stage(i int, old, next version) (string, error) {
	slot := w.slot(i, old, next)
	held, err := w.read(slot, old, next)
	if err != nil || held == next {
		return slot, err
	}
	if !held.absent() { // displaced by an earlier swap, and kept for sweep
		if err := w.root.Rename(slot, slot+"."+rand.Text()); err != nil || next.absent() {
			return slot, err
		}
	}
	// A rollback finds the file that it needs, and so takes no space.
	if displaced, _ := w.read(w.slot(i, next, old), old, next); displaced == next {
		return slot, w.root.Rename(w.slot(i, next, old), slot)
	}
	perm, draft := w.perm(w.Edits[i].Path), w.Staging+"/draft"
	if perm == 0 {
		perm = w.Edits[i].Perm
	}
	_ = w.root.Remove(draft) // left by a crash
	if err := w.step(); err != nil {
		return slot, err
	}
	if err := w.create(draft, next, perm); err != nil {
		return slot, err
	}
	return slot, w.root.Rename(draft, slot)
}

// made reports whether an edit has reached its file, also after a crash.
func (w *writer) made(i int) bool {
	if w.swapped[i] || !w.Staged {
		return w.swapped[i]
	}
	edit := w.Edits[i]
	held, err := w.read(w.slot(i, edit.After, edit.Before), edit.Before, edit.After) // a rollback's slot
	if err == nil && held.absent() {
		held, err = w.read(w.slot(i, edit.Before, edit.After), edit.Before, edit.After)
	}
	return err == nil && held != edit.After
}

// inOrder lists the edits with deletions first, since a file may take a folder's place.
func inOrder(edits []change) []int {
	var first, last []int
	for i, edit := range edits {
		if edit.After.absent() {
			first = append(first, i)
		} else {
			last = append(last, i)
		}
	}
	return append(first, last...)
}

// forward makes the edits. resumed says that an earlier process made some.
func (w *writer) forward(ctx context.Context, resumed bool) error {
	for _, i := range inOrder(w.Edits) {
		if resumed && w.made(i) {
			continue
		}
		if err := w.put(ctx, i, w.Edits[i]); err != nil {
			return fmt.Errorf("%s cannot be written: %w", w.Edits[i].Path, err)
		}
		w.swapped[i] = true
	}
	return nil
}

// back takes back the edits that were made. A file that the user has since edited on the same lines stays.
func (w *writer) back(ctx context.Context) error {
	if w.blind {
		if err := w.makeStaging(); err != nil {
			return err
		}
	}
	edits := reversed(w.Edits)
	for _, i := range inOrder(edits) {
		if !w.blind && !w.made(i) {
			continue
		}
		if err := w.put(ctx, i, edits[i]); err != nil {
			if _, raced := errors.AsType[*racedError](err); !raced {
				return err
			}
		}
	}
	return nil
}

// put merges one edit into its file as that is now. Doing so twice changes nothing more.
func (w *writer) put(ctx context.Context, i int, edit change) error {
	const tries = 10
	for try := range tries {
		now, err := w.read(edit.Path, edit.Before, edit.After)
		if err != nil {
			return err
		}
		next, clean, err := w.store.merge(ctx, edit.Before, now, edit.After)
		switch {
		case err != nil:
			return err
		case !clean || now.absent() && !next.absent() && w.obstructed(edit.Path, nil):
			return &racedError{edit.Path}
		case next == now:
			return nil
		}
		slot, err := w.stage(i, now, next)
		if err != nil {
			return err
		}
		if now != edit.Before && try < tries/2 { // merging took time, and the file is in use
			if again, err := w.read(edit.Path, now); err != nil || again != now {
				continue
			}
		}
		if err := w.swap(slot, edit.Path, now, next); !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return &racedError{edit.Path}
}

func (w *writer) swap(slot, name string, old, next version) error {
	if err := w.step(); err != nil {
		return err
	}
	switch {
	case next.absent():
		return w.move(name, slot)
	case old.absent():
		w.removeEmpty(name)
		if err := w.root.MkdirAll(path.Dir(name), 0o777); err != nil {
			return err
		}
		return w.move(slot, name)
	}
	return w.exchange(slot, name)
}
