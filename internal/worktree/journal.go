package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
)

// journal describes a write before it begins. Whoever finds one runs it again,
// so every step can be repeated. Storing Next is the point after which it is not rolled back.
type journal struct {
	Root   string
	RootID fileID
	// Keep is the child's folder, which stays even if it is emptied.
	Keep    string
	Staging string
	Edits   []change
	// Refs and Index are changed after the files, with Reason in the reflog.
	Refs   []RefChange
	Index  indexMove
	Reason string
	Next   state
	// Staged is set once every new version is in the staging folder.
	Staged bool
}

// backSuffix ends the name of a journal whose write has failed, and is being
// rolled back. A rename records that even on a full disk.
const backSuffix = ".back"

// journalPath returns where a child's journal is, or would be.
func (d *Depot) journalPath(id string) string {
	path := filepath.Join(d.dir, "journals", id)
	if exists(path + backSuffix) {
		return path + backSuffix
	}
	return path
}

// write carries out a journal, all or none, and makes j.Next the child's state.
// The caller holds the lock of the folder.
func (op *operation) write(ctx context.Context, d disk, j *journal) (notes []string, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	j.Root, j.Staging, j.Next.Serial = d.root.Name(), d.stagingFor(j.Edits), op.Serial+1
	j.RootID = stampOf(j.Root).File
	if inside, err := filepath.Rel(op.root(), op.Dir); err == nil {
		j.Keep = filepath.ToSlash(inside)
	}
	if err = op.markWritten(j.Root, pathsOf(j.Edits)); err == nil {
		err = op.saveJournal(j)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	return op.runJournal(context.WithoutCancel(ctx), d, j, false)
}

func (op *operation) saveJournal(j *journal) error {
	if err := op.depot.step(); err != nil {
		return err
	}
	return save(op.depot.journalPath(op.id), j, synced)
}

// finishJournal runs the journal that a crash or a full disk left, if there is one.
func (op *operation) finishJournal(ctx context.Context) error {
	var j journal
	if err := load(op.depot.journalPath(op.id), &j); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if j.Root = findFolder(j.Root, j.RootID, ""); j.Root == "" {
		return os.Remove(op.depot.journalPath(op.id)) // the work still counts as not written
	}
	defer op.depot.folders.lock(j.Root)()
	d, err := openDisk(j.Root, op.store)
	if err != nil {
		return err
	}
	defer d.close()
	if _, err = op.runJournal(context.WithoutCancel(ctx), d, &j, true); !exists(op.depot.journalPath(op.id)) {
		return nil // it was finished, or rolled back
	}
	return err
}

func (op *operation) runJournal(ctx context.Context, d disk, j *journal, resumed bool) (notes []string, err error) {
	w := &writer{disk: d, journal: j, step: op.depot.step, swapped: map[int]bool{}}
	if _, err := d.root.Lstat(j.Staging); err != nil && j.Staged {
		w.blind, j.Staged = true, false
	}
	var cause error
	path := op.depot.journalPath(op.id)
	if w.failed = strings.HasSuffix(path, backSuffix); op.Serial != j.Next.Serial && !w.failed {
		if cause = op.advance(ctx, w, resumed && j.Staged); cause != nil {
			if w.failed = true; os.Rename(path, path+backSuffix) != nil {
				return nil, unfinishedError(j, cause)
			}
		}
	}
	if w.failed {
		if err := op.retreat(ctx, w); err != nil {
			return nil, unfinishedError(j, cmp.Or(cause, err))
		}
	}
	if err = op.depot.step(); err == nil {
		err = w.sweep(ctx)
	}
	if err == nil {
		err = os.Remove(op.depot.journalPath(op.id))
	}
	if err != nil && resumed { // the first time, the files are right and only the tidying is left
		return nil, unfinishedError(j, err)
	}
	if raced, ok := errors.AsType[*racedError](cause); ok {
		return w.notes, api.Errorf(api.Conflict, "nothing was changed, since %s was saved meanwhile, on the same lines: try again", raced.path)
	} else if moved, ok := errors.AsType[*api.Error](cause); ok && moved.Code == api.Conflict {
		return w.notes, api.Errorf(api.Conflict, "nothing was changed, since %s: try again", moved.Message)
	} else if cause != nil {
		return w.notes, fmt.Errorf("nothing was changed, since %w", cause)
	}
	return w.notes, nil
}

func unfinishedError(j *journal, cause error) error {
	return fmt.Errorf("the write to %s is unfinished, and the next command on this child finishes it or rolls it back: %w", j.Root, cause)
}

func (op *operation) advance(ctx context.Context, w *writer, resumed bool) error {
	if len(w.Edits) > 0 && !w.Staged {
		if err := w.stageAll(); err != nil {
			return err
		}
		staged := *w.journal
		staged.Staged = true
		if err := op.saveJournal(&staged); err != nil {
			return err
		}
		w.Staged = true
	}
	if err := w.forward(ctx, resumed); err != nil {
		return err
	}
	if err := op.moveRefs(ctx, w.journal); err != nil {
		return err
	}
	before := op.state
	op.state = w.Next
	if err := op.save(synced); err != nil {
		op.state = before
		return err
	}
	return nil
}

func (op *operation) retreat(ctx context.Context, w *writer) error {
	if repo, ok := findRepository(w.Root, op.Env); ok && (len(w.Refs) > 0 || !w.Index.empty()) {
		now, err := repo.refs(ctx)
		if err != nil {
			return err
		}
		var back []RefChange
		for _, c := range slices.Backward(w.Refs) {
			if now.at(c.Name) == c.New {
				back = append(back, c.reversed())
			}
		}
		if err := repo.changeRefs(ctx, back, w.Reason); err != nil {
			return err
		}
		if now.commit() == w.Index.To {
			_ = op.moveIndex(ctx, repo, w.Index.reversed()) // if it is locked, it never moved
		}
	}
	return w.back(ctx)
}

func (op *operation) moveRefs(ctx context.Context, j *journal) error {
	if len(j.Refs) == 0 && j.Index.empty() {
		return nil
	}
	repo, _ := findRepository(j.Root, op.Env)
	if err := op.depot.step(); err != nil {
		return err
	}
	if err := repo.changeRefs(ctx, j.Refs, j.Reason); err != nil {
		return err
	}
	if err := op.depot.step(); err != nil {
		return err
	}
	return op.moveIndex(ctx, repo, j.Index)
}

// checkBound refuses changes outside the caller's folder.
func (op *operation) checkBound(changes []change) error {
	for _, c := range changes {
		if op.Bound != "" && !files.Inside(filepath.Join(op.Source, c.Path), op.Bound) {
			return api.Errorf(api.PermissionDenied, "the child changed %s, which is outside %s: have it undo that, or ask the user to give this command", c.Path, op.Bound)
		}
	}
	return nil
}
