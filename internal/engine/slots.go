package engine

import (
	"context"
	"slices"
)

// slots bound how many turns work at once. A turn that waits for its children
// or for an answer holds none, so a full tree cannot deadlock.
type slots struct {
	used    int
	waiting []*turn
}

// slotState says whether a turn holds a slot or waits for one.
type slotState struct {
	held bool
	// granted is set while the turn waits for a slot, and closed when that ends.
	granted chan struct{}
	// pauses counts the waits that the turn is blocked in.
	pauses int
}

// promoteLocked lets a child's first turn ask for a slot, once.
func (e *Engine) promoteLocked(c *child) {
	if t := c.leaderLocked(); t != nil && t.phase == queued {
		t.setPhaseLocked(waiting)
		t.slot.granted = t.admitted
		if t.Env != nil {
			c.env = t.Env
		}
		t.Env = c.env
		if c.runner.Detached() {
			e.leaveQueueLocked(t) // it waits for a worker's slot instead
			return
		}
		e.slots.waiting = append(e.slots.waiting, t)
		e.dispatchLocked()
	}
}

func (e *Engine) dispatchLocked() {
	for len(e.slots.waiting) > 0 && (e.Worker || e.slots.used < e.slots.waiting[0].Config.Limits.Concurrent) {
		e.grantSlotLocked(e.slots.waiting[0])
	}
}

func (e *Engine) grantSlotLocked(t *turn) {
	e.leaveQueueLocked(t)
	t.slot.held = true
	e.slots.used++
	t.startClockLocked()
	if t.phase == waiting && t.ctx.Err() == nil {
		t.setPhaseLocked(starting)
	}
}

func (e *Engine) leaveQueueLocked(t *turn) {
	if t.slot.granted != nil {
		close(t.slot.granted)
		t.slot.granted = nil
		e.slots.waiting = slices.DeleteFunc(e.slots.waiting, func(other *turn) bool { return other == t })
	}
}

func (e *Engine) freeSlotLocked(t *turn) {
	e.leaveQueueLocked(t)
	if t.slot.held {
		t.slot.held = false
		e.slots.used--
		t.stopClockLocked()
	}
	e.dispatchLocked()
}

// pause lends out the slot of a child's running turn, if it has one, and stops its
// clock. resume takes the next free slot, or one past the limit when ctx ends first.
func (e *Engine) pause(c *child) (resume func(ctx context.Context)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c == nil || c.runner.Detached() || c.leaderLocked() == nil || !c.leaderLocked().phase.active() {
		return func(context.Context) {}
	}
	t := c.leaderLocked()
	t.slot.pauses++
	e.freeSlotLocked(t)
	return func(ctx context.Context) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if t.slot.pauses--; t.slot.pauses > 0 || !t.phase.active() {
			return
		}
		granted := make(chan struct{})
		t.slot.granted, e.slots.waiting = granted, slices.Insert(e.slots.waiting, 0, t)
		e.dispatchLocked()
		e.mu.Unlock()
		select {
		case <-granted:
		case <-ctx.Done():
		}
		e.mu.Lock()
		if t.slot.granted == granted {
			e.grantSlotLocked(t)
		}
	}
}
