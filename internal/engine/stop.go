package engine

import (
	"context"
	"errors"
	"slices"

	"legate/internal/api"
)

// Stop ends the numbered turn, or with none every turn of the child, and the
// descendants' with it. It returns once their processes are gone, and names
// the queued and held messages that it drops.
func (e *Engine) Stop(ctx context.Context, claimed api.Caller, ref api.TurnRef) (api.Result, error) {
	return withChild(e, claimed, ref.ID, func(_ *caller, c *child) (api.Result, error) {
		e.mu.Lock()
		named, turns := ref.Turn, slices.Clone(c.turns)
		var ends []<-chan struct{}
		switch t := c.turnLocked(ref.Turn); {
		case ref.Turn == 0:
			if leader := c.leaderLocked(); leader != nil {
				ref.Turn = leader.number
			}
			ends = append(e.haltLocked(c, errStopped), e.haltBelowLocked(c, errStopped)...)
		case t != nil:
			t.cancel(errStopped)
			if ends = append(ends, t.ended); t.started() {
				ends = append(ends, e.haltBelowLocked(c, errStopped)...)
			}
		}
		e.mu.Unlock()
		for _, end := range ends {
			select {
			case <-end:
			case <-ctx.Done():
				return api.Result{}, ctx.Err()
			}
		}
		dropped, err := e.dropPending(c, named)
		if err != nil {
			return api.Result{}, err
		}
		for _, t := range turns {
			if other := t.snapshot(); named == 0 && other.Turn != ref.Turn && other.Undelivered {
				dropped = append(dropped, droppedNotice(t.number, t.log.Redact(t.Input.Text)))
			}
		}
		result, err := e.result(c, ref.Turn)
		result.Notices = append(slices.Clip(result.Notices), dropped...)
		return result, err
	})
}

// haltLocked stops a child's turns and releases its process. The channels close as each ends.
func (e *Engine) haltLocked(c *child, cause error) (ends []<-chan struct{}) {
	for _, t := range c.turns {
		t.cancel(cause)
		ends = append(ends, t.ended)
	}
	c.halted = true
	return append(ends, c.runner.Release(c.ID))
}

func (e *Engine) haltBelowLocked(c *child, cause error) (ends []<-chan struct{}) {
	for _, descendant := range e.descendantsLocked(c) {
		ends = append(ends, e.haltLocked(descendant, cause)...)
	}
	return ends
}

// haltedLocked reports whether the child is being stopped, so that work which
// it asked for a moment ago must not escape.
func (c *child) haltedLocked() bool {
	if leader := c.leaderLocked(); leader != nil && leader.started() {
		cause := context.Cause(leader.ctx)
		return cause != nil && !errors.Is(cause, errFinished) && !errors.Is(cause, errSuperseded)
	}
	return c.token == "" || c.halted
}
