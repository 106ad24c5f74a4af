package worktree

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
)

// Unapplied is the work that exists only in a checkout.
type Unapplied struct {
	// Files were neither applied nor shipped to a branch.
	Files []string
	// Elsewhere has a phrase for each other place that holds work, such as a side branch or a stash.
	Elsewhere []string
	// Ignored are the other ignored files and folders, which a build left. Only Discard lists them.
	Ignored []string
}

// Any does not count ignored files.
func (u Unapplied) Any() bool { return len(u.Files)+len(u.Elsewhere) > 0 }

// Unapplied is empty for a child in place, and once the checkout is discarded.
func (w Work) Unapplied(ctx context.Context, a Access) (Unapplied, error) {
	return operate(ctx, w, a, func(op *operation) (Unapplied, error) {
		if op.inPlace() || op.discarded() {
			return Unapplied{}, nil
		}
		return op.unapplied(ctx)
	})
}

// Discard moves the checkout to the trash, and returns what it held. What was applied can still be undone.
func (w Work) Discard(ctx context.Context, a Access) (Unapplied, error) {
	return operate(ctx, w, a, func(op *operation) (Unapplied, error) {
		if op.inPlace() || op.discarded() {
			return Unapplied{}, op.needCheckout()
		}
		lost, err := op.unapplied(ctx)
		if err == nil {
			lost.Ignored, err = op.leftByBuilds(ctx)
		}
		if err := cmp.Or(ctx.Err(), op.depot.step()); err != nil {
			return Unapplied{}, err
		}
		if err != nil {
			lost.Elsewhere = append(lost.Elsewhere, fmt.Sprintf("whatever could not be read (%v)", err))
		}
		defer op.depot.folders.lock(op.Path)()
		if err := op.depot.trash.put(op.Path); err != nil {
			return Unapplied{}, err
		}
		_, _ = op.depot.trash.put(legacyLedger(op.Path)), op.depot.trash.put(op.file("index")) // they only take space
		return lost, nil
	})
}

func (op *operation) unapplied(ctx context.Context) (u Unapplied, err error) {
	p, err := op.current(ctx)
	if err != nil {
		return u, err
	}
	u.Files = sets.Sorted(git.Paths(p.changes), sets.Keys(p.Unsaved))
	if op.Shipped != "" {
		later, err := op.store.Diff(ctx, op.Shipped, p.Tree)
		if err != nil {
			return u, err
		}
		unshipped := sets.Of(slices.Concat(git.Paths(later), op.LeftOut, sets.Keys(p.Unsaved)))
		u.Files = slices.DeleteFunc(u.Files, func(name string) bool { return !unshipped[name] })
	}
	u.Elsewhere, err = op.elsewhere(ctx, p)
	return u, err
}

// leftByBuilds lists what git ignores in the checkout, apart from the child's work and copies of the user's files.
func (op *operation) leftByBuilds(ctx context.Context) ([]string, error) {
	ignored, err := op.checkoutFolder().Ignored(ctx)
	included, authored := sets.Of(op.Included), sets.Of(op.Authored)
	return slices.DeleteFunc(ignored.Names(), func(name string) bool { return authored[name] || included[name] && op.userHas(name) }), err
}

// userHas reports whether the user's folder has the same bytes at a path as the checkout.
func (op *operation) userHas(name string) bool {
	var found []git.Version
	for _, root := range []string{op.Path, op.Source} {
		d, err := disk.Open(root, op.store)
		if err != nil {
			return false
		}
		v, err := d.Identify(name)
		if d.Close(); err != nil {
			return false
		}
		found = append(found, v)
	}
	return found[0].ID == found[1].ID
}

// leftBehind is a note on the work that an apply or a ship did not take.
func (op *operation) leftBehind(ctx context.Context, p progress) (notes []string) {
	if len(p.Unsaved) > 0 {
		notes = append(notes, "these files cannot be read, and are left out: "+listed(sets.Keys(p.Unsaved)))
	}
	if places, err := op.elsewhere(ctx, p); err != nil {
		notes = append(notes, fmt.Sprintf("the worktree's branches and stashes could not be read: %v", err))
	} else if len(places) > 0 {
		notes = append(notes, fmt.Sprintf("this work is still only in %s: %s. Take it from there, or have the child put it in files that git tracks", op.Path, listed(places)))
	}
	return notes
}
