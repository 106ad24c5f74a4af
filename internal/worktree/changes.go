package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
	"legate/internal/worktree/snapshot"
)

// progress is a folder now, and how it differs from the base.
type progress struct {
	snapshot.Snapshot
	changes []git.Change
}

// since compares a folder with the checkout's base. A file counts as deleted
// only if it is gone from the disk, and not by a sparse checkout. It needs the folder's lock.
func (op *operation) since(ctx context.Context, f snapshot.Folder) (p progress, err error) {
	if p.Snapshot, err = f.Take(ctx, snapshot.DropIgnored); err != nil {
		return p, err
	}
	if p.changes, err = op.store.Diff(ctx, op.Base, p.Tree); err != nil || !slices.ContainsFunc(p.changes, func(c git.Change) bool { return c.After.Absent() }) {
		return p, err
	}
	d, err := disk.Open(f.Root, op.store)
	if err != nil {
		return p, err
	}
	defer d.Close()
	skipped, err := skippedIn(ctx, f.Repo)
	if err != nil {
		return p, err
	}
	return op.correct(p, func(c git.Change) (git.Change, error) {
		if !c.After.Absent() {
			return c, nil
		} else if f.Omits(c.Path) {
			return git.Change{Path: c.Path, Before: c.Before, After: c.Before}, nil
		}
		now, err := d.Read(c.Path, c.Before)
		if c.After = now; err != nil || now.Absent() && skipped[c.Path] {
			c.After = c.Before
		}
		return c, nil
	})
}

// correct passes each change through fix, and makes the tree agree.
func (op *operation) correct(p progress, fix func(git.Change) (git.Change, error)) (_ progress, err error) {
	var kept, corrected []git.Change
	for _, c := range p.changes {
		fixed, err := fix(c)
		if err != nil {
			return p, err
		}
		if fixed.After != c.After {
			corrected = append(corrected, fixed)
		}
		if fixed.Before != fixed.After {
			kept = append(kept, fixed)
		}
	}
	if p.changes = kept; len(corrected) > 0 {
		p.Tree, err = op.store.Overlay(p.Tree, corrected)
	}
	return p, err
}

// skippedIn returns the paths that a repository leaves out because it is sparse.
func skippedIn(ctx context.Context, repo *git.Repository) (map[string]bool, error) {
	if repo == nil || !files.Exists(filepath.Join(repo.GitDir, "info", "sparse-checkout")) {
		return nil, nil
	}
	index, err := repo.ReadIndex(ctx)
	if git.ExitCode(err) == git.Refused {
		err = nil
	}
	return sets.Of(index.Skipped), err
}

// current returns the child's work in its checkout, committed or not.
func (op *operation) current(ctx context.Context) (progress, error) {
	if err := op.needCheckout(); err != nil {
		return progress{}, err
	}
	defer op.depot.folders.lock(op.Path)()
	return op.currentLocked(ctx)
}

func (op *operation) currentLocked(ctx context.Context) (progress, error) {
	p, err := op.since(ctx, op.checkoutFolder())
	if err != nil || !op.Sparse || len(p.changes) == 0 {
		return p, err
	}
	// A file that appears when the child widens a sparse checkout is not new.
	skipped, err := op.skipped()
	if err != nil {
		return p, err
	}
	convert := op.converter()
	return op.correct(p, func(c git.Change) (git.Change, error) {
		if !c.Before.Absent() || !skipped[c.Path] {
			return c, nil
		}
		original, err := op.store.Lookup(op.Head, c.Path)
		if err == nil && original != c.After {
			original, err = convert.toDisk(ctx, c.Path, original)
		}
		if original == c.After {
			return git.Change{Path: c.Path}, err
		}
		c.Before = original
		return c, err
	})
}

// identity names a list of changes by their paths and content.
func identity(changes []git.Change) string {
	sum := sha256.New()
	for _, c := range changes {
		_, _ = fmt.Fprintln(sum, len(c.Path), c.Path, c.Before, c.After) // a hash takes every write
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

func checkExpected(expected string, changes []git.Change) error {
	if expected != "" && expected != identity(changes) {
		return api.Errorf(api.Conflict, "nothing was applied, since the child's changes are no longer those of the diff %s: look at the diff again", expected)
	}
	return nil
}

// TreeID returns the same id twice only if all the child's files are the same, ignored ones
// too. It is "" where no snapshot can be taken, or an ignored folder may hide a change.
func (w Work) TreeID(ctx context.Context, a Access) (string, error) {
	return operate(ctx, w, a, func(op *operation) (string, error) {
		var last turn
		if op.inPlace() {
			if err := record.Load(op.turnPath(op.lastTurn()), &last); err != nil || last.Inexact != "" {
				return "", err
			}
		} else if err := op.needCheckout(); err != nil {
			return "", err
		}
		defer op.depot.folders.lock(op.root())()
		taken, ignored, err := op.survey(ctx, &last)
		if err != nil || len(ignored.Folders) > 0 {
			return "", err
		}
		return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, taken.Tree, taken.Unsaved, ignored.Files))), nil // fmt sorts a map
	})
}

// survey takes a snapshot of the child's folder, by the rules of a turn if it works in place. It needs the folder's lock.
func (op *operation) survey(ctx context.Context, t *turn) (snapshot.Snapshot, snapshot.IgnoredSet, error) {
	if op.inPlace() {
		f := op.watchedFolder(t)
		return f.Survey(ctx, func() (snapshot.Snapshot, error) { return f.Take(ctx, snapshot.KeepIgnored) })
	}
	return op.checkoutFolder().Survey(ctx, func() (snapshot.Snapshot, error) {
		p, err := op.currentLocked(ctx)
		return p.Snapshot, err
	})
}
