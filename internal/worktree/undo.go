package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"legate/internal/api"
	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
)

// step is one thing that Undo can take back: a turn in place, or an apply.
type step struct {
	// Turn is the turn's number, or for an apply that of the last turn before it.
	Turn int
	// Changes are to the user's files, and Ignored to those that git ignores.
	Changes, Ignored []git.Change
	// Shared are files that someone else may have changed. Of Uncovered no earlier version was stored.
	Shared, Uncovered []string
	Refs              []git.RefChange
	// Index is what a turn staged or unstaged, and Began the git operation that it left under way.
	Index []entryChange
	Began string
	// Foreign holds the refs that moved over commits which are not the child's own.
	Foreign map[string]bool
	// Base is how an apply moved the checkout's base.
	Base []git.Change
}

// redo is what one Undo did.
type redo struct {
	// Keys are those that it added to Reverted.
	Keys        []string
	Edits, Base []git.Change
	Refs        []git.RefChange
	Index       []entryChange
}

// The two directions of a revert, as its messages and the reflog name them.
const undone, redone = "undone", "redone"

// UndoOptions choose what to take back.
type UndoOptions struct {
	// Turn is 0 for everything. For a checkout it chooses the applies that followed that turn.
	Turn int
	// Paths are shared files to revert all the same.
	Paths []string
}

// Undo takes back what a child changed in place, or what was applied from its
// checkout, all or none. It keeps later work, and skips shared files.
func (w Work) Undo(ctx context.Context, a Access, o UndoOptions) (Outcome, error) {
	return operate(ctx, w, a, func(op *operation) (Outcome, error) {
		layers, taken, notes, err := op.toUndo(ctx, o)
		if err != nil {
			return Outcome{}, err
		}
		if len(taken.Keys) == 0 {
			if len(notes) > 0 {
				return Outcome{Notes: notes}, nil
			}
			return Outcome{}, op.nothingToUndo(o.Turn)
		}
		out, err := op.revert(ctx, undone, layers, func(made step) (next state, err error) {
			next = op.state
			taken.Edits, taken.Refs, taken.Index = made.Changes, made.Refs, made.Index
			next.Reverted, next.Redos = sets.Of(append(sets.Keys(op.Reverted), taken.Keys...)), slices.Concat(op.Redos, []redo{taken})
			for _, l := range layers {
				if len(l.Base) > 0 { // the work is unapplied again
					next.Base, err = op.store.Absorb(ctx, next.Base, git.Reversed(l.Base))
				}
				if err != nil {
					return next, err
				}
			}
			next.Redos[len(next.Redos)-1].Base, err = op.store.Diff(ctx, op.Base, next.Base)
			return next, err
		})
		if err == nil {
			out.Notes = append(notes, out.Notes...)
		}
		return out, err
	})
}

// Undone reports whether something was undone, and no change to a file is left.
func (w Work) Undone(ctx context.Context, a Access) (bool, error) {
	return operate(ctx, w, a, func(op *operation) (bool, error) {
		if len(op.Redos) == 0 {
			return false, nil
		}
		layers, _, _, err := op.toUndo(ctx, UndoOptions{})
		return err == nil && !slices.ContainsFunc(layers, func(l step) bool { return len(l.Changes)+len(l.Shared) > 0 }), err
	})
}

func (op *operation) nothingToUndo(turn int) error {
	switch {
	case turn != 0:
		return api.Errorf(api.InvalidInput, "child %s has nothing to undo in turn %d", op.id, turn)
	case len(op.Redos) > 0:
		return api.Errorf(api.InvalidInput, "the changes of child %s are already undone: a redo brings them back", op.id)
	case op.inPlace():
		return api.Errorf(api.InvalidInput, "child %s changed nothing, so there is nothing to undo", op.id)
	}
	return api.Errorf(api.InvalidInput, "nothing of child %s was applied to your files, so there is nothing to undo: `discard` deletes its worktree", op.id)
}

// Redo takes back the last Undo.
func (w Work) Redo(ctx context.Context, a Access) (Outcome, error) {
	return operate(ctx, w, a, func(op *operation) (Outcome, error) {
		if len(op.Redos) == 0 {
			return Outcome{}, api.Errorf(api.InvalidInput, "nothing of child %s is undone, so there is nothing to redo", op.id)
		}
		last := op.Redos[len(op.Redos)-1]
		return op.revert(ctx, redone, []step{{Changes: last.Edits, Refs: last.Refs, Index: last.Index}}, func(step) (next state, err error) {
			next = op.state
			next.Reverted, next.Redos = maps.Clone(op.Reverted), op.Redos[:len(op.Redos)-1]
			for _, key := range last.Keys {
				delete(next.Reverted, key)
			}
			if len(last.Base) > 0 {
				next.Base, err = op.store.Absorb(ctx, op.Base, git.Reversed(last.Base))
			}
			return next, err
		})
	})
}

// toUndo returns the parts of the steps that are to be taken back, newest first.
func (op *operation) toUndo(ctx context.Context, o UndoOptions) (layers []step, taken redo, notes []string, err error) {
	steps := map[string]step{}
	var keys []string
	if op.inPlace() {
		turns, err := op.turnsUpToNow(ctx)
		if err != nil {
			return nil, taken, nil, err
		}
		for _, t := range turns {
			if steps[t.key()], keys = t.Step, append(keys, t.key()); t.Inexact != "" && (o.Turn == 0 || o.Turn == t.Step.Turn) {
				notes = append(notes, fmt.Sprintf("turn %d cannot be undone: %s", t.Step.Turn, t.Inexact))
			}
		}
	}
	for i, s := range op.Applies {
		key := "apply " + strconv.Itoa(i) + ":"
		steps[key], keys = s, append(keys, key)
	}
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(steps[a].Turn, steps[b].Turn) })
	var skipped, uncovered []string
	for _, key := range slices.Backward(keys) {
		s := steps[key]
		if o.Turn != 0 && s.Turn != o.Turn {
			continue
		}
		layer, shared := step{Foreign: s.Foreign, Began: s.Began}, sets.Of(s.Shared)
		for _, name := range o.Paths {
			delete(shared, name)
		}
		for _, c := range slices.Concat(s.Changes, s.Ignored) {
			if op.Reverted[key+c.Path] {
				continue
			} else if shared[c.Path] {
				layer.Shared = append(layer.Shared, c.Path)
				continue
			}
			layer.Changes, taken.Keys = append(layer.Changes, c), append(taken.Keys, key+c.Path)
		}
		for _, c := range s.Index {
			if entryKey := key + "/" + c.Path; !op.Reverted[entryKey] && !shared[c.Path] {
				layer.Index, taken.Keys = append(layer.Index, c), append(taken.Keys, entryKey)
			}
		}
		if !op.Reverted[key] {
			if uncovered = append(uncovered, s.Uncovered...); len(s.Refs)+len(s.Base) > 0 {
				layer.Refs, layer.Base, taken.Keys = s.Refs, s.Base, append(taken.Keys, key)
			}
		}
		layers, skipped = append(layers, layer), append(skipped, layer.Shared...)
	}
	if len(skipped) > 0 {
		notes = append(notes, "these files were skipped, since someone else may have changed them during the turn: "+listed(sets.Sorted(skipped)))
	}
	if len(uncovered) > 0 {
		notes = append(notes, "these were changed or deleted, but are ignored or too large, so no earlier version was kept: "+listed(sets.Sorted(uncovered)))
	}
	return layers, taken, notes, nil
}

// revert takes back the layers, in order. then gives the state that follows from the changes that this makes.
func (op *operation) revert(ctx context.Context, verb string, layers []step, then func(made step) (state, error)) (out Outcome, err error) {
	if err := op.locate(ctx, ""); err != nil {
		return out, err
	}
	defer op.depot.folders.lock(op.Source)()
	d, err := disk.Open(op.Source, op.store)
	if err != nil {
		return out, err
	}
	defer d.Close()
	plan := disk.NewPlan(d)
	for _, layer := range layers {
		if err := cmp.Or(op.checkBound(layer.Changes), plan.Add(ctx, git.Reversed(layer.Changes))); err != nil {
			return out, err
		}
	}
	j := &journal{Job: disk.Job{Edits: plan.Finish()}, Reason: verb}
	if len(plan.Conflicts) > 0 {
		return Outcome{Conflicts: sets.Keys(plan.Conflicts)}, api.Errorf(api.Conflict,
			"nothing was %s, since these files were changed again on the same lines: %s. Set those edits aside first, or revert by hand with the patch from `diff`", verb, listed(sets.Keys(plan.Conflicts)))
	}
	var restaged []entryChange
	if restaged, out.Notes, err = op.revertRefs(ctx, layers, j); err != nil {
		return Outcome{}, err
	}
	if j.Next, err = then(step{Changes: j.Edits, Refs: j.Refs, Index: restaged}); err != nil {
		return Outcome{}, err
	}
	notes, err := op.write(ctx, d, j)
	if err != nil {
		return Outcome{}, err
	}
	out.Files, out.Refs, out.Notes = git.Paths(j.Edits), j.Refs, append(out.Notes, notes...)
	return out, nil
}
