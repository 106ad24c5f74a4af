package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"legate/internal/api"
)

// maxWaited bounds the turns of one wait.
const maxWaited = 10_000

// awaited is a turn that is waited for, as it last stood.
type awaited struct {
	child *child
	// turn is nil if it was settled from the start.
	turn   *turn
	result api.Result
}

// Wait blocks until the turns end or ask, or the request's time is up, and
// returns them in order. It tells progress of each change of step or state.
func (e *Engine) Wait(ctx context.Context, claimed api.Caller, request api.WaitRequest, progress func(api.Result)) ([]api.Result, error) {
	if len(request.Turns) == 0 || len(request.Turns) > maxWaited {
		return nil, api.Errorf(api.InvalidInput, "a wait takes from 1 to %d children: name those to wait for", maxWaited)
	}
	who, err := e.recognise(claimed)
	if err != nil {
		return nil, err
	}
	defer e.release(who.self)
	all, lists := make([]awaited, len(request.Turns)), make([]*watchers, len(request.Turns))
	for i, ref := range request.Turns {
		if all[i].child, err = e.find(who, ref.ID); err != nil {
			return nil, err
		}
		defer e.release(all[i].child)
		if err := e.selectTurn(&all[i], ref.Turn); err != nil {
			return nil, err
		}
		lists[i] = &all[i].child.watchers
	}
	if request.Timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(request.Timeout), errFinished)
		defer cancel()
	}
	changed, stop := e.subscribe(lists...)
	defer stop()
	defer e.pause(who.self)(ctx)

	for {
		ready, err := e.refreshResults(all, progress)
		if err != nil {
			return nil, err
		}
		if ready == len(all) || ready > 0 && (request.Any || anyAsking(all)) || errors.Is(context.Cause(ctx), errFinished) {
			break
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	results := make([]api.Result, len(all))
	for i := range all {
		results[i] = all[i].result
	}
	return results, nil
}

// selectTurn fixes which turn is meant, so that a later message does not prolong the wait.
func (e *Engine) selectTurn(a *awaited, number int) (err error) {
	e.mu.Lock()
	if last := len(a.child.turns) - 1; number == 0 && last >= 0 {
		number = a.child.turns[last].number
	}
	a.turn = a.child.turnLocked(number)
	latest := a.child.Turns
	e.mu.Unlock()
	switch {
	case a.turn != nil:
	case number == 0:
		a.result, err = e.lastToEnd(a.child, latest)
	default:
		a.result, err = e.result(a.child, number)
	}
	return err
}

// lastToEnd returns the latest of a child's settled turns. If that one went ahead
// of queued turns and is done, it returns the last of those, so that it hides no failure.
func (e *Engine) lastToEnd(c *child, latest int) (api.Result, error) {
	last, err := e.result(c, latest)
	if err != nil || last.State != api.Done {
		return last, err
	}
	for number, accepted := latest-1, last.Accepted; number > 0; number-- {
		earlier, err := e.result(c, number)
		if err != nil || earlier.Ended.Before(accepted) {
			return last, err
		}
		if earlier.Ended.After(last.Ended) {
			last = earlier
		}
	}
	return last, nil
}

// refreshResults updates the results, and counts those that need no more waiting. A
// turn that is queued behind a question shows that question.
func (e *Engine) refreshResults(all []awaited, progress func(api.Result)) (ready int, err error) {
	for i := range all {
		a := &all[i]
		if a.turn != nil && !a.result.State.Settled() {
			e.mu.Lock()
			now := a.turn.snapshotLocked()
			if a.turn.storeErr != nil {
				err = a.turn.storeErr
			}
			if leader := a.child.leaderLocked(); now.State == api.Queued && leader != nil && leader.result.State == api.Asking {
				now = leader.snapshotLocked()
			}
			e.mu.Unlock()
			if !now.State.Settled() && (now.State != a.result.State || now.Step != a.result.Step || now.Agent != a.result.Agent) {
				progress(now)
			}
			a.result = now
		}
		if a.result.State.Settled() || a.result.State == api.Asking {
			ready++
		}
	}
	return ready, err
}

// anyAsking reports whether a child is blocked on the very caller who waits.
func anyAsking(all []awaited) bool {
	return slices.ContainsFunc(all, func(a awaited) bool { return a.result.State == api.Asking })
}
