package worktree

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/sets"
)

// window is the part of a turn during which another child worked in the same
// folder. From and To are trees. If empty, they are the turn's own start and end.
type window struct {
	From, To string
	Reach    reach
}

// reach holds the paths in a root that a child can write, each with all below it. It is nil for the whole root.
type reach map[string]bool

func (r reach) holds(name string) bool {
	return len(r) == 0 || r[strings.TrimSuffix(name, "/")] || git.IsBelow(name, r)
}

func (op *operation) reach(writable []string) reach {
	resolved := []string{op.Dir}
	for _, folder := range writable {
		resolved = append(resolved, files.Resolve(folder))
	}
	if len(writable) == 0 || files.Inside(op.root(), resolved...) {
		return nil
	}
	return sets.Of(op.relative(resolved))
}

const (
	// aliveInterval is how often an open turn's record is touched, to show when its process last lived.
	aliveInterval = 2 * time.Second
	// stopDelay is how long after the last touch a child may still write. Its keeper takes up to five seconds to end it.
	stopDelay = aliveInterval + 5*time.Second
)

// runningTurns knows the open turns of this process, by their child's id.
type runningTurns struct {
	mu    sync.Mutex
	turns map[string]*runningTurn
}

type runningTurn struct {
	id, root, store string
	// record is the path of its record, and key names it in those of others.
	record, key string
	lineage     []string
	reach       reach
	alive       *time.Timer
}

func (r *runningTurns) add(t *runningTurn) {
	r.forget(t.id)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turns == nil {
		r.turns = map[string]*runningTurn{}
	}
	r.turns[t.id] = t
	t.alive = time.AfterFunc(aliveInterval, func() {
		_ = os.Chtimes(t.record, time.Now(), time.Now()) // at worst, less is undone after a crash
		if r.mu.Lock(); r.turns[t.id] == t {
			t.alive.Reset(aliveInterval)
		}
		r.mu.Unlock()
	})
}

func (r *runningTurns) get(id string) *runningTurn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.turns[id]
}

func (r *runningTurns) forget(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.turns[id]; t != nil {
		t.alive.Stop()
		delete(r.turns, id)
	}
}

func (r *runningTurns) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.turns {
		t.alive.Stop()
	}
	r.turns = nil
}

// others returns the turns in a folder that are neither this child's, an ancestor's nor a descendant's.
func (r *runningTurns) others(root, id string, lineage []string) (others []*runningTurn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.turns {
		if t.root == root && t.id != id && !slices.Contains(lineage, t.id) && !slices.Contains(t.lineage, id) {
			others = append(others, t)
		}
	}
	return others
}

// amend changes the record of an open turn. It needs the folder's lock.
func (t *runningTurn) amend(change func(*opening)) error {
	var stored turn
	if err := record.Load(t.record, &stored); err != nil || stored.Ended {
		return nil // it has been forgotten
	}
	if stored.Opening.Overlaps == nil {
		stored.Opening.Overlaps = map[string]window{}
	}
	change(&stored.Opening)
	return record.Save(t.record, &stored, record.Unsynced)
}

// treeIn returns a tree of this child's store, or "" if the other turn uses another.
func (op *operation) treeIn(other *runningTurn, tree string) string {
	if other.store != op.Store {
		return ""
	}
	return tree
}

// enter stores an open turn, and notes where it overlaps with others. It needs the folder's lock.
func (op *operation) enter(t *turn, lineage []string) error {
	self := &runningTurn{id: op.id, root: op.root(), store: op.Store, record: op.turnPath(t.Step.Turn), key: op.id + " " + t.key(), lineage: lineage, reach: t.Opening.Reach}
	for _, other := range op.depot.running.others(self.root, op.id, lineage) {
		if t.Opening.Overlaps == nil {
			t.Opening.Overlaps = map[string]window{}
		}
		t.Opening.Overlaps[other.key] = window{Reach: other.reach}
		if err := other.amend(func(o *opening) { o.Overlaps[self.key] = window{From: op.treeIn(other, t.Before), Reach: self.reach} }); err != nil {
			return err
		}
	}
	// The clock of file times lags behind time.Now, so it is read from a file.
	clock := op.depot.childDir(op.id)
	if err := os.Chtimes(clock, time.Now(), time.Now()); err != nil {
		return err
	}
	t.Started = cmp.Or(t.Started, files.StampOf(clock).Changed)
	if err := record.Save(self.record, t, record.Unsynced); err != nil {
		return err
	}
	op.depot.running.add(self)
	return nil
}

// leave closes this turn's window in the others. stored says that its record has its end. It needs the folder's lock.
func (op *operation) leave(t *turn, idle, stored bool) {
	self := op.depot.running.get(op.id)
	if self == nil || self.record != op.turnPath(t.Step.Turn) {
		return
	}
	if op.depot.running.forget(op.id); !stored {
		// A file's time takes no room on the disk. This one makes stoppedBy the present.
		_ = os.Chtimes(self.record, time.Time{}, time.Now().Add(-stopDelay))
	}
	for _, other := range op.depot.running.others(self.root, op.id, self.lineage) {
		_ = other.amend(func(o *opening) { // a window that stays open only makes undo skip more
			if o.Overlaps[self.key] = (window{o.Overlaps[self.key].From, op.treeIn(other, t.After), self.reach}); idle {
				delete(o.Overlaps, self.key)
			}
		})
	}
}

// markWritten tells the turns that run in a folder of files that are not their work. It needs the folder's lock.
func (op *operation) markWritten(root string, paths []string) error {
	for _, other := range op.depot.running.others(root, op.id, op.Lineage) {
		if err := other.amend(func(o *opening) { o.Written = sets.Sorted(o.Written, paths) }); err != nil {
			return err
		}
	}
	return nil
}

// sharedIn returns the files of a measured turn that someone else may have changed.
func (op *operation) sharedIn(ctx context.Context, t *turn) ([]string, error) {
	shared := slices.Clone(t.Opening.Written)
	for _, w := range t.Opening.Overlaps {
		changes, err := op.store.Diff(ctx, cmp.Or(w.From, t.Before), cmp.Or(w.To, t.After))
		if err != nil {
			return nil, err
		}
		during := slices.Concat(git.Paths(changes), git.Paths(t.Step.Ignored), t.Step.Uncovered)
		shared = append(shared, slices.DeleteFunc(during, func(name string) bool { return !w.Reach.holds(name) })...)
	}
	changed := sets.Of(t.Files)
	return slices.DeleteFunc(sets.Sorted(shared), func(name string) bool { return !changed[name] }), nil
}

// stoppedBy returns, for an open turn in place that no longer runs, a time by
// which the child had stopped. It is zero for any other.
func (op *operation) stoppedBy(t *turn) time.Time {
	if running := op.depot.running.get(op.id); !op.inPlace() || running != nil && running.record == op.turnPath(t.Step.Turn) {
		return time.Time{}
	}
	return time.Unix(0, files.StampOf(op.turnPath(t.Step.Turn)).Modified).Add(stopDelay)
}
