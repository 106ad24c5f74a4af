package engine

import (
	"time"

	"legate/internal/api"
)

// phase is where a turn stands. A turn moves back and forth between starting
// and asking, and otherwise only forward.
type phase int

const (
	// queued is behind another turn of the same child.
	queued phase = iota
	// waiting is first in its child's line, and waits for a slot or a worker.
	waiting
	// starting has a slot, and no agent that has the message.
	starting
	working
	asking
	// settling has its outcome, which is not stored yet.
	settling
	settled
)

// active reports whether the turn holds its child's agent.
func (p phase) active() bool { return p >= starting && p < settling }

// setPhaseLocked moves the turn, derives its public state and tells watchers and Notify.
// It ignores a move backward, such as a late report to a turn that is settling.
func (t *turn) setPhaseLocked(next phase) {
	if next == t.phase || next < t.phase && (!next.active() || !t.phase.active()) {
		return
	}
	if t.phase = next; next.active() {
		if t.result.State = api.Running; next == asking {
			t.result.State = api.Asking
		}
		if t.result.Started.IsZero() {
			t.result.Started = time.Now().UTC()
		}
	}
	t.engine.changedLocked(t.child)
	if notify := t.engine.Notify; notify != nil && t.child.Parent() == "" && (next == asking || next == settled) {
		notify(t.snapshotLocked(), t.Config, t.Env)
	}
}

// started reports whether the turn has had a slot or a worker. It needs the engine's mutex.
func (t *turn) started() bool { return !t.result.Started.IsZero() }

// Working implements Turn.
func (t *turn) Working(steerer Steerer) {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	switch t.steerer = steerer; {
	case t.phase == asking:
	case steerer != nil:
		t.setPhaseLocked(working)
	case t.phase == working:
		t.setPhaseLocked(starting)
	}
}
