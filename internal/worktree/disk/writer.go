package disk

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

	"legate/internal/api"
	"legate/internal/git"
)

// StagingPrefix starts the name of the folder in which a writer prepares files.
const StagingPrefix = ".legate-staging-"

// Job is a set of edits, and how far a writer has come with them. Its owner stores it.
type Job struct {
	Edits []git.Change
	// Keep is a folder that stays even if it is emptied.
	Keep    string
	Staging string
	// Staged is set once every new version is in the staging folder.
	Staged bool
}

// Writer changes files that the user may be saving at the same moment. It
// writes each new version in a staging folder, and exchanges it with the old.
// The displaced file stays in that folder until it is known to hold nothing new.
//
// A staged file is named "EDIT.OLD.NEW", after the versions that it swaps. So
// its content tells whether the swap happened, and whether a save came between.
type Writer struct {
	Dir
	*Job
	step func() error
	// swapped holds the edits that this process has made.
	swapped map[int]bool
	// blind is set if the staging folder was deleted after a crash.
	blind bool
	// failed is set once the write is being rolled back.
	failed bool
	notes  []string
}

// NewWriter begins a job, or takes up one that a crash cut short. It calls step before each durable step.
func NewWriter(d Dir, j *Job, step func() error) *Writer {
	w := &Writer{Dir: d, Job: j, step: step, swapped: map[int]bool{}}
	if _, err := d.Root.Lstat(j.Staging); err != nil && j.Staged {
		w.blind, j.Staged = true, false
	}
	return w
}

// errSaved is the cause when a file was saved, during the write, in a way that conflicts with it.
var errSaved = api.Errorf(api.Conflict, "it was saved meanwhile, on the same lines")

// StagingFor places the staging folder as near to the edits as it can, which keeps it on their disk.
func (d Dir) StagingFor(edits []git.Change) string {
	if len(edits) == 0 {
		return ""
	}
	dir := "."
	for _, candidate := range git.Parents(edits[0].Path) {
		info, err := d.Root.Lstat(candidate)
		if err != nil || !info.IsDir() || slices.ContainsFunc(edits, func(e git.Change) bool { return !strings.HasPrefix(e.Path, candidate+"/") }) {
			break
		}
		dir = candidate
	}
	return path.Join(dir, StagingPrefix+rand.Text())
}

func (w *Writer) slot(i int, old, next git.Version) string {
	return fmt.Sprintf("%s/%d.%s%s.%s%s", w.Staging, i, old.Mode, old.ID, next.Mode, next.ID)
}

func parseSlot(name string) (i int, old, next git.Version, ok bool) {
	parts := strings.Split(name, ".")
	i, err := strconv.Atoi(parts[0])
	if err != nil || len(parts) < 3 {
		return 0, old, next, false
	}
	parse := func(text string) git.Version {
		cut := min(len(text), len(git.Regular))
		return git.Version{Mode: git.Mode(text[:cut]), ID: text[cut:]}
	}
	return i, parse(parts[1]), parse(parts[2]), true
}

// StageAll takes the disk space that the edits need, before any file changes.
func (w *Writer) StageAll() error {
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

func (w *Writer) makeStaging() error {
	if err := w.Root.MkdirAll(w.Staging, 0o777); err != nil {
		return err
	}
	return w.Root.WriteFile(w.Staging+"/.gitignore", []byte("*\n"), 0o666)
}

// stage returns a slot that holds the next version, or is empty for a deletion.
func (w *Writer) stage(i int, old, next git.Version) (string, error) {
	slot := w.slot(i, old, next)
	held, err := w.Read(slot, old, next)
	if err != nil || held == next {
		return slot, err
	}
	if !held.Absent() { // displaced by an earlier swap, and kept for sweep
		if err := w.Root.Rename(slot, slot+"."+rand.Text()); err != nil || next.Absent() {
			return slot, err
		}
	}
	// A rollback finds the file that it needs, and so takes no space.
	if displaced, _ := w.Read(w.slot(i, next, old), old, next); displaced == next {
		return slot, w.Root.Rename(w.slot(i, next, old), slot)
	}
	perm, draft := w.perm(w.Edits[i].Path), w.Staging+"/draft"
	if perm == 0 {
		perm = w.Edits[i].Perm
	}
	_ = w.Root.Remove(draft) // left by a crash
	if err := w.step(); err != nil {
		return slot, err
	}
	if err := w.create(draft, next, perm); err != nil {
		return slot, err
	}
	return slot, w.Root.Rename(draft, slot)
}

// made reports whether an edit has reached its file, also after a crash.
func (w *Writer) made(i int) bool {
	if w.swapped[i] || !w.Staged {
		return w.swapped[i]
	}
	edit := w.Edits[i]
	held, err := w.Read(w.slot(i, edit.After, edit.Before), edit.Before, edit.After) // a rollback's slot
	if err == nil && held.Absent() {
		held, err = w.Read(w.slot(i, edit.Before, edit.After), edit.Before, edit.After)
	}
	return err == nil && held != edit.After
}

// inOrder lists the edits with deletions first, since a file may take a folder's place.
func inOrder(edits []git.Change) []int {
	var first, last []int
	for i, edit := range edits {
		if edit.After.Absent() {
			first = append(first, i)
		} else {
			last = append(last, i)
		}
	}
	return append(first, last...)
}

// Forward makes the edits. resumed says that an earlier process made some.
func (w *Writer) Forward(ctx context.Context, resumed bool) error {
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

// Back takes back the edits that were made. A file that the user has since edited on the same lines stays.
func (w *Writer) Back(ctx context.Context) error {
	if w.failed = true; w.blind {
		if err := w.makeStaging(); err != nil {
			return err
		}
	}
	edits := git.Reversed(w.Edits)
	for _, i := range inOrder(edits) {
		if !w.blind && !w.made(i) {
			continue
		}
		if err := w.put(ctx, i, edits[i]); err != nil && !errors.Is(err, errSaved) {
			return err
		}
	}
	return nil
}

// put merges one edit into its file as that is now. Doing so twice changes nothing more.
func (w *Writer) put(ctx context.Context, i int, edit git.Change) error {
	const tries = 10
	for try := range tries {
		now, err := w.Read(edit.Path, edit.Before, edit.After)
		if err != nil {
			return err
		}
		next, clean, err := w.Store.Merge(ctx, edit.Before, now, edit.After)
		switch {
		case err != nil:
			return err
		case !clean || now.Absent() && !next.Absent() && w.obstructed(edit.Path, nil):
			return errSaved
		case next == now:
			return nil
		}
		slot, err := w.stage(i, now, next)
		if err != nil {
			return err
		}
		if now != edit.Before && try < tries/2 { // merging took time, and the file is in use
			if again, err := w.Read(edit.Path, now); err != nil || again != now {
				continue
			}
		}
		if err := w.swap(slot, edit.Path, now, next); !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return errSaved
}

func (w *Writer) swap(slot, name string, old, next git.Version) error {
	if err := w.step(); err != nil {
		return err
	}
	switch {
	case next.Absent():
		return w.move(name, slot)
	case old.Absent():
		w.removeEmpty(name)
		if err := w.Root.MkdirAll(path.Dir(name), 0o777); err != nil {
			return err
		}
		return w.move(slot, name)
	}
	return w.exchange(slot, name)
}
