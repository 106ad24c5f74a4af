package worktree

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"legate/internal/api"
	"legate/internal/git"
	"legate/internal/sets"
)

// DiffOptions choose a diff.
type DiffOptions struct {
	// Turn is 0 for a checkout's unapplied work, or for all that a child did in place and is not undone.
	Turn    int
	NoPatch bool
}

// Diff is a child's changes.
type Diff struct {
	// ID names these changes, so that Apply and Ship can refuse any others.
	ID    string
	Files []FileStat
	// Patch holds the files' exact bytes, and `git apply` takes it.
	Patch []byte
	// Branch is the last that the work was put on, if any.
	Branch string
	// Notes are sentences on what it leaves out.
	Notes []string
}

// FileStat is the change to one file.
type FileStat struct {
	Path string
	// Status is "added", "modified" or "deleted".
	Status         string
	Added, Removed int
	Binary         bool
}

// Diff returns the child's changes, committed or not.
func (w Work) Diff(ctx context.Context, a Access, o DiffOptions) (Diff, error) {
	return operate(ctx, w, a, func(op *operation) (Diff, error) {
		changes, notes, err := op.chosenChanges(ctx, o.Turn)
		diff := Diff{ID: identity(changes), Branch: op.ShippedTo, Notes: notes}
		if err != nil || len(changes) == 0 {
			return diff, err
		}
		from, fromErr := op.store.Overlay("", git.Reversed(changes))
		to, toErr := op.store.Overlay("", changes)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return diff, err
		}
		if diff.Files, err = op.stats(ctx, from, to, changes); err == nil && !o.NoPatch {
			diff.Patch, err = op.store.Git().Output(ctx, "diff-tree", "-r", "--patch", "--binary", "--find-renames", from, to)
		}
		return diff, err
	})
}

func (op *operation) chosenChanges(ctx context.Context, number int) (changes []git.Change, notes []string, err error) {
	if number == 0 && !op.inPlace() {
		p, err := op.current(ctx)
		if err != nil {
			return nil, nil, err
		}
		return p.changes, op.leftBehind(ctx, p), nil
	}
	turns, err := op.turnsUpToNow(ctx)
	if err != nil {
		return nil, nil, err
	}
	if number != 0 {
		if turns = slices.DeleteFunc(turns, func(t turn) bool { return t.Step.Turn != number }); len(turns) == 0 {
			return nil, nil, api.Errorf(api.InvalidInput, "child %s has no turn %d that could change files", op.id, number)
		}
		changes = turns[0].Step.Changes
	} else if changes, _, err = op.netChanges(ctx, turns); err != nil {
		return nil, nil, err
	}
	var omitted, shared []string
	for _, t := range turns {
		if t.Inexact != "" {
			notes = append(notes, fmt.Sprintf("turn %d has no snapshot: %s", t.Step.Turn, t.Inexact))
		} else {
			omitted, shared = sets.Sorted(omitted, t.Step.Uncovered, git.Paths(t.Step.Ignored)), sets.Sorted(shared, t.Step.Shared)
		}
	}
	if len(omitted) > 0 {
		notes = append(notes, "these files also changed, but are ignored or too large to show: "+listed(omitted))
	}
	if len(shared) > 0 {
		notes = append(notes, "someone else may have changed these files: "+listed(shared))
	}
	return changes, notes, nil
}

// netChanges sums up the turns of a child in place, without what the user
// edited between them. For the files in mixed the two cannot be told apart.
func (op *operation) netChanges(ctx context.Context, turns []turn) (changes []git.Change, mixed []string, err error) {
	net := map[string]git.Change{}
	for _, t := range slices.Backward(turns) {
		for _, c := range t.Step.Changes {
			if op.Reverted[t.key()+c.Path] {
				continue
			}
			if later, ok := net[c.Path]; ok {
				before, clean, err := op.store.Merge(ctx, c.After, later.Before, c.Before)
				if err != nil {
					return nil, nil, err
				}
				if c.After = later.After; clean {
					c.Before = before
				} else {
					mixed = append(mixed, c.Path)
				}
			}
			net[c.Path] = c
		}
	}
	for _, name := range sets.Keys(net) {
		if c := net[name]; c.Before != c.After {
			changes = append(changes, c)
		}
	}
	return changes, sets.Sorted(mixed), nil
}

func (op *operation) stats(ctx context.Context, from, to string, changes []git.Change) ([]FileStat, error) {
	lines, err := op.store.Git().List(ctx, "diff-tree", "-r", "-z", "--numstat", "--no-renames", from, to)
	counted := map[string]FileStat{}
	for _, line := range lines {
		if fields := strings.SplitN(line, "\t", 3); len(fields) == 3 {
			added, _ := strconv.Atoi(fields[0]) // "-" for a binary file
			removed, _ := strconv.Atoi(fields[1])
			counted[fields[2]] = FileStat{Added: added, Removed: removed, Binary: fields[0] == "-"}
		}
	}
	stats := make([]FileStat, len(changes))
	for i, c := range changes {
		stats[i] = counted[c.Path]
		stats[i].Path, stats[i].Status = c.Path, "modified"
		if c.Before.Absent() {
			stats[i].Status = "added"
		} else if c.After.Absent() {
			stats[i].Status = "deleted"
		}
	}
	return stats, err
}
