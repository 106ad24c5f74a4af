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
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/worktree/disk"
)

// journal describes a write before it begins. Whoever finds one runs it again,
// so every step can be repeated. Storing Next is the point after which it is not rolled back.
type journal struct {
	Root   string
	RootID files.ID
	disk.Job
	// Refs and Index are changed after the files, with Reason in the reflog.
	Refs   []git.RefChange
	Index  indexMove
	Reason string
	Next   state
}

// backSuffix ends the name of a journal whose write has failed, and is being
// rolled back. A rename records that even on a full disk.
const backSuffix = ".back"

// journalPath returns where a child's journal is, or would be.
func (d *Depot) journalPath(id string) string {
	path := filepath.Join(d.dir, "journals", id)
	if files.Exists(path + backSuffix) {
		return path + backSuffix
	}
	return path
}

// write carries out a journal, all or none, and makes j.Next the child's state.
// The caller holds the lock of the folder.
func (op *operation) write(ctx context.Context, d disk.Dir, j *journal) (notes []string, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	j.Root, j.Staging, j.Next.Serial = d.Root.Name(), d.StagingFor(j.Edits), op.Serial+1
	j.RootID = files.StampOf(j.Root).File
	if inside, err := filepath.Rel(op.root(), op.Dir); err == nil {
		j.Keep = filepath.ToSlash(inside)
	}
	if err = op.markWritten(j.Root, git.Paths(j.Edits)); err == nil {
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
	return record.Save(op.depot.journalPath(op.id), j, record.Synced)
}

// finishJournal runs the journal that a crash or a full disk left, if there is one.
func (op *operation) finishJournal(ctx context.Context) error {
	var j journal
	if err := record.Load(op.depot.journalPath(op.id), &j); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if j.Root = findFolder(j.Root, j.RootID, ""); j.Root == "" {
		return os.Remove(op.depot.journalPath(op.id)) // the work still counts as not written
	}
	defer op.depot.folders.lock(j.Root)()
	d, err := disk.Open(j.Root, op.store)
	if err != nil {
		return err
	}
	defer d.Close()
	if _, err = op.runJournal(context.WithoutCancel(ctx), d, &j, true); !files.Exists(op.depot.journalPath(op.id)) {
		return nil // it was finished, or rolled back
	}
	return err
}

func (op *operation) runJournal(ctx context.Context, d disk.Dir, j *journal, resumed bool) (notes []string, err error) {
	w, path := disk.NewWriter(d, &j.Job, op.depot.step), op.depot.journalPath(op.id)
	var cause error
	failed := strings.HasSuffix(path, backSuffix)
	if op.Serial != j.Next.Serial && !failed {
		if cause = op.advance(ctx, w, j, resumed && j.Staged); cause != nil {
			if failed = true; os.Rename(path, path+backSuffix) != nil {
				return nil, unfinishedError(j, cause)
			}
		}
	}
	if failed {
		if err := op.retreat(ctx, w, j); err != nil {
			return nil, unfinishedError(j, cmp.Or(cause, err))
		}
	}
	if err = op.depot.step(); err == nil {
		notes, err = w.Sweep(ctx)
	}
	if err == nil {
		err = os.Remove(op.depot.journalPath(op.id))
	}
	switch {
	case err != nil && resumed: // the first time, the files are right and only the tidying is left
		return nil, unfinishedError(j, err)
	case api.Is(cause, api.Conflict):
		return notes, api.Errorf(api.Conflict, "nothing was changed, since %v: try again", cause)
	case cause != nil:
		return notes, fmt.Errorf("nothing was changed, since %w", cause)
	}
	return notes, nil
}

func unfinishedError(j *journal, cause error) error {
	return fmt.Errorf("the write to %s is unfinished, and the next command on this child finishes it or rolls it back: %w", j.Root, cause)
}

func (op *operation) advance(ctx context.Context, w *disk.Writer, j *journal, resumed bool) error {
	if len(j.Edits) > 0 && !j.Staged {
		if err := w.StageAll(); err != nil {
			return err
		}
		staged := *j
		staged.Staged = true
		if err := op.saveJournal(&staged); err != nil {
			return err
		}
		j.Staged = true
	}
	if err := w.Forward(ctx, resumed); err != nil {
		return err
	}
	if err := op.moveRefs(ctx, j); git.ExitCode(err) != 0 && !git.CannotWrite(err) {
		return api.Errorf(api.Conflict, "another git is using your repository, or has just changed it (%v)", err)
	} else if err != nil {
		return err
	}
	before := op.state
	op.state = j.Next
	if err := op.save(record.Synced); err != nil {
		op.state = before
		return err
	}
	return nil
}

func (op *operation) retreat(ctx context.Context, w *disk.Writer, j *journal) error {
	if repo, ok := git.Find(j.Root, op.Env); ok && (len(j.Refs) > 0 || !j.Index.empty()) {
		now, err := repo.Refs(ctx)
		if err != nil {
			return err
		}
		var back []git.RefChange
		for _, c := range slices.Backward(j.Refs) {
			if now.At(c.Name) == c.New {
				back = append(back, c.Reversed())
			}
		}
		if err := repo.ChangeRefs(ctx, back, j.Reason); err != nil {
			return err
		}
		if now.Commit() == j.Index.To {
			_ = op.moveIndex(ctx, repo, j.Index.reversed()) // if it is locked, it never moved
		}
	}
	return w.Back(ctx)
}

func (op *operation) moveRefs(ctx context.Context, j *journal) error {
	if len(j.Refs) == 0 && j.Index.empty() {
		return nil
	}
	repo, _ := git.Find(j.Root, op.Env)
	if err := op.depot.step(); err != nil {
		return err
	}
	if err := repo.ChangeRefs(ctx, j.Refs, j.Reason); err != nil {
		return err
	}
	if err := op.depot.step(); err != nil {
		return err
	}
	return op.moveIndex(ctx, repo, j.Index)
}

// checkBound refuses changes outside the caller's folder.
func (op *operation) checkBound(changes []git.Change) error {
	for _, c := range changes {
		if op.Bound != "" && !files.Inside(filepath.Join(op.Source, c.Path), op.Bound) {
			return api.Errorf(api.PermissionDenied, "the child changed %s, which is outside %s: have it undo that, or ask the user to give this command", c.Path, op.Bound)
		}
	}
	return nil
}
