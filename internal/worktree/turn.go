package worktree

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/snapshot"
)

// Turn is a turn that may change files.
type Turn struct {
	Number int
	// Dir is the child's folder. Without a checkout, the child works there in place.
	Dir string
	// Lineage holds the ids of its ancestors. To work during their turns is no overlap.
	Lineage []string
	// Writable, if set, are the only folders that the child can write. A change elsewhere is not its work.
	Writable []string
}

// Changed is what changed during a turn.
type Changed struct {
	// Root is the folder at which the paths start.
	Root string
	// Files has each file that differs. Of an ignored folder it has only those
	// that a tool call wrote, or the folder with a slash if that is gone.
	Files []string
	// Shared are those of Files that changed while another child worked there.
	Shared []string
	// Authored are those of a checkout's Files that git ignores, and that a tool call wrote or .worktreeinclude brought.
	Authored []string
	// Refs are set for a child in place.
	Refs []git.RefChange
	// Inexact, if set, says why Files comes from file times and the turn cannot be undone.
	Inexact string
}

// turn is the stored record of a turn. The folder's lock covers it while it is open.
type turn struct {
	// Started is by the clock of file times, in Unix nanoseconds.
	Started  int64
	Ended    bool
	Inexact  string
	Excludes string
	// InRepository is set if the folder was a usable repository at the start.
	InRepository bool
	Opening      opening

	// Before and After are trees, and HeadBefore and HeadAfter commits.
	Before, After         string
	HeadBefore, HeadAfter string
	// Commits are those that the child made in place.
	Commits []string
	Files   []string
	// Authored is as in Changed.
	Authored []string
	Step     step
}

// opening is the part of a turn's record that is dropped at its end.
type opening struct {
	Snapshot snapshot.Snapshot
	Ignored  snapshot.IgnoredSet
	Refs     git.Refs
	// Staged is nil if the index could not be read. Unfinished is the git operation that was under way.
	Staged     *stagedMemo
	Unfinished string
	Reach      reach
	// Overlaps has a window for each turn of another child in the same folder.
	Overlaps map[string]window
	// Written are the files that an apply or undo of another child wrote meanwhile.
	Written []string
}

func (t turn) key() string { return "turn " + strconv.Itoa(t.Step.Turn) + ":" }

const turnPrefix = "turn-"

func (op *operation) turnPath(number int) string { return op.file(turnPrefix + strconv.Itoa(number)) }

func (op *operation) turnNumbers() (numbers []int) {
	for _, name := range files.Names(op.depot.childDir(op.id)) {
		if number, err := strconv.Atoi(strings.TrimPrefix(name, turnPrefix)); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (op *operation) lastTurn() int { return slices.Max(append(op.turnNumbers(), 0)) }

// turns returns the records in order.
func (op *operation) turns() ([]turn, error) {
	numbers := op.turnNumbers()
	turns := make([]turn, len(numbers))
	for i, number := range numbers {
		if err := record.Load(op.turnPath(number), &turns[i]); err != nil {
			return nil, err
		}
	}
	return turns, nil
}

// turnsUpToNow is turns, in which one that is still running has its changes so far.
func (op *operation) turnsUpToNow(ctx context.Context) ([]turn, error) {
	turns, err := op.turns()
	if err != nil || len(turns) == 0 || turns[len(turns)-1].Ended || op.discarded() {
		return turns, err
	}
	defer op.depot.folders.lock(op.root())()
	last := &turns[len(turns)-1]
	if op.stoppedBy(last).IsZero() {
		return turns, op.measure(ctx, last, nil)
	}
	return turns, op.endTurn(ctx, last, false, nil)
}

// BeginTurn takes a snapshot, and must return before the agent gets its message.
// A second call for the same turn keeps the first. Where no snapshot is possible
// it succeeds, and the turn's changes will come from file times.
func (w Work) BeginTurn(ctx context.Context, a Access, t Turn) error {
	if err := w.watch(ctx, a, t); err != nil {
		return err
	}
	_, err := operate(ctx, w, a, func(op *operation) (struct{}, error) { return struct{}{}, op.beginTurn(ctx, t) })
	return err
}

func (op *operation) beginTurn(ctx context.Context, begun Turn) (err error) {
	if op.inPlace() {
		err = op.locate(ctx, "")
	} else {
		err = op.needCheckout()
	}
	if err != nil {
		return err
	}
	defer op.depot.folders.lock(op.root())()
	var t turn
	if record.Load(op.turnPath(begun.Number), &t) == nil {
		if t.Ended {
			return nil
		}
		return op.enter(&t, begun.Lineage)
	}
	var previous turn
	if record.Load(op.turnPath(op.lastTurn()), &previous) == nil && !previous.Ended { // as after a full disk
		if err := op.endTurn(ctx, &previous, false, nil); err != nil {
			return err
		}
	}
	t.Step.Turn = begun.Number
	if op.inPlace() {
		err = op.openInPlace(ctx, &t)
	} else {
		err = op.openInCheckout(ctx, &t, begun.Lineage)
	}
	if errors.Is(err, snapshot.ErrTooLarge) || errors.Is(err, git.ErrNotInstalled) || op.inPlace() && (api.Is(err, api.PermissionDenied) || api.Is(err, api.LimitExceeded)) {
		t.Inexact, t.Opening = err.Error(), opening{}
	} else if err != nil {
		return err
	}
	t.Before, t.HeadBefore, t.Opening.Reach = t.Opening.Snapshot.Tree, t.Opening.Refs.Commit(), op.reach(begun.Writable)
	return op.enter(&t, begun.Lineage)
}

func (op *operation) openInCheckout(ctx context.Context, t *turn, lineage []string) (err error) {
	untouched := op.Untouched
	if untouched { // git would read every file, since all are new
		t.Opening.Snapshot, t.Opening.Ignored, err = op.checkoutFolder().Survey(ctx, func() (snapshot.Snapshot, error) { return snapshot.Snapshot{Tree: op.Base}, nil })
	} else {
		t.Opening.Snapshot, t.Opening.Ignored, err = op.survey(ctx, t)
	}
	if err != nil || !untouched && slices.Equal(op.Lineage, lineage) {
		return err
	}
	op.Untouched, op.Lineage = false, lineage
	return op.save(record.Synced)
}

// EndTurn returns what changed since BeginTurn, and the same if it is called
// again. It also ends a turn that a crash cut short. idle says that the child
// used no tool, so that nothing is its work. written are the absolute paths that its tool calls wrote.
func (w Work) EndTurn(ctx context.Context, a Access, number int, idle bool, written []string) (Changed, error) {
	return w.withTurn(ctx, a, number, func(op *operation, t *turn) error { return op.endTurn(ctx, t, idle, written) })
}

// endTurn needs the folder's lock. If it fails, the next turn or command tries again.
func (op *operation) endTurn(ctx context.Context, t *turn, idle bool, written []string) (err error) {
	defer func() { op.leave(t, idle, err == nil) }()
	if idle {
		t.After, t.HeadAfter = t.Before, t.HeadBefore
	} else if err := op.measure(ctx, t, written); err != nil {
		return err
	}
	if all := sets.Sorted(op.Authored, t.Authored); len(all) > len(op.Authored) {
		op.Authored = all
		if err := op.save(record.Synced); err != nil {
			return err
		}
	}
	if err := op.depot.step(); err != nil {
		return err
	}
	t.Ended, t.Opening = true, opening{}
	return record.Save(op.turnPath(t.Step.Turn), t, record.Durability(len(t.Files)+len(t.Step.Refs)+len(t.Step.Index) > 0))
}

// SoFar is EndTurn, but leaves the turn open.
func (w Work) SoFar(ctx context.Context, a Access, number int) (Changed, error) {
	return w.withTurn(ctx, a, number, func(op *operation, t *turn) error { return op.measure(ctx, t, nil) })
}

// withTurn calls ifOpen, with the folder's lock, on a turn that has not ended.
func (w Work) withTurn(ctx context.Context, a Access, number int, ifOpen func(*operation, *turn) error) (Changed, error) {
	return operate(ctx, w, a, func(op *operation) (Changed, error) {
		if op.inPlace() {
			_ = op.locate(ctx, "") // a folder that is gone fails below
		}
		defer op.depot.folders.lock(op.root())()
		var t turn
		err := record.Load(op.turnPath(number), &t)
		if errors.Is(err, fs.ErrNotExist) {
			return Changed{}, api.Errorf(api.InvalidInput, "turn %d of child %s began without a snapshot", number, op.id)
		}
		if err == nil && !t.Ended {
			err = ifOpen(op, &t)
		}
		shared := sets.Of(t.Step.Shared)
		return Changed{
			Root: op.root(), Files: t.Files, Authored: t.Authored, Refs: t.Step.Refs, Inexact: t.Inexact,
			Shared: slices.DeleteFunc(slices.Clone(t.Files), func(name string) bool { return !shared[name] }),
		}, err
	})
}
