package engine

import (
	"context"
	"slices"
	"time"

	"legate/internal/api"
)

// refresh is the least time between two updates of a stream.
const refresh = 50 * time.Millisecond

// watchers are woken, and never waited for: each has room for one signal.
type watchers []chan struct{}

func (w watchers) wake() {
	for _, signal := range w {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}

func (e *Engine) changedLocked(c *child) {
	c.watchers.wake()
	e.watchers.wake()
}

// subscribe returns a signal of changes in any of the lists, until stop.
func (e *Engine) subscribe(lists ...*watchers) (changed chan struct{}, stop func()) {
	changed = make(chan struct{}, 1)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, list := range lists {
		*list = append(*list, changed)
	}
	return changed, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, list := range lists {
			*list = slices.DeleteFunc(*list, func(other chan struct{}) bool { return other == changed })
		}
	}
}

// Watch calls each with the status now and after changes, until an error.
func (e *Engine) Watch(ctx context.Context, claimed api.Caller, request api.StatusRequest, each func(api.Status) error) error {
	changed, stop := e.subscribe(&e.watchers)
	defer stop()
	for {
		status, err := e.Status(claimed, request)
		if err != nil {
			return err
		}
		if err := each(status); err != nil {
			return err
		}
		if err := Sleep(ctx, refresh); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Reading selects part of a child's log.
type Reading struct {
	// After is a cursor. Turn, unless zero, keeps that turn's events.
	After int64
	Turn  int
	// Follow goes on until that turn, or else the child, is settled.
	Follow bool
}

// Events calls each for a child's events, and while it follows them, caughtUp
// whenever it has reached the end. It stops at the first error.
func (e *Engine) Events(ctx context.Context, claimed api.Caller, ref string, reading Reading, each func(api.Event) error, caughtUp func() error) error {
	_, err := withChild(e, claimed, ref, func(who *caller, c *child) (any, error) {
		if reading.Follow {
			defer e.pause(who.self)(ctx)
		}
		for {
			e.mu.Lock()
			followed := c.leaderLocked()
			if reading.Turn != 0 {
				followed = c.turnLocked(reading.Turn)
			}
			e.mu.Unlock()
			last := !reading.Follow || followed == nil
			if last {
				e.store.Flush()
			}
			err := e.store.Events(c.Key, reading.Turn, reading.After, func(event api.Event) error {
				reading.After = event.Seq
				return each(event)
			})
			if err != nil || last {
				return nil, err
			}
			if err := caughtUp(); err != nil {
				return nil, err
			}
			select {
			case <-time.After(refresh):
			case <-followed.done:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	})
	return err
}
