package engine

import (
	"cmp"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/policy"
)

// limitKey names an agent in one place, since each place has its own logins.
type limitKey struct {
	place Runner
	agent string
}

// rateLimit says when an agent met a limit, and when that lifts if the provider said so.
type rateLimit struct{ met, stated time.Time }

func (t *turn) limitKey(agent string) limitKey { return limitKey{t.child.runner, agent} }

// limitedUntil is when an agent's limit lifts, or zero if it has none now.
func (e *Engine) limitedUntil(key limitKey) time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	limit := e.limited[key]
	if lifts := cmp.Or(limit.stated, limit.met.Add(policy.ShortWait)); time.Now().Before(lifts) {
		return lifts
	}
	return time.Time{}
}

// firstToLift returns the child's agent whose limit ends first, and when.
// until is zero if no end is known. own is the end of the current agent's limit.
func (t *turn) firstToLift(own time.Time) (agent string, until time.Time) {
	agent, until = t.Binding().Agent, own
	choices := t.choices()
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	for _, choice := range choices {
		if stated := t.engine.limited[t.limitKey(choice.Agent)].stated; stated.After(time.Now()) && (until.IsZero() || stated.Before(until)) {
			agent, until = choice.Agent, stated
		}
	}
	return agent, until
}

// awaitLimit waits until one of the child's agents is past its limit, if the
// child may wait and that time is known. It reports whether to run the turn again.
func (t *turn) awaitLimit(outcome Outcome) bool {
	if !t.child.WaitForLimit || outcome.Failure.Code != api.RateLimited {
		return false
	}
	agent, until := t.firstToLift(outcome.Failure.RetryAt)
	if until.IsZero() {
		return false
	}
	t.Record(api.Event{Kind: api.EventRetry, Error: outcome.Failure})
	t.Notify(api.Noticef(api.NoticeRetried, "%s was at its limit, so the turn waited until %s", agent, until.UTC().Format(time.RFC3339)))
	<-t.child.runner.Release(t.child.ID)
	if !t.sleepUntil(until) {
		return false
	}
	if t.tried = nil; t.log.Heard() {
		t.instead = driver.Input{Text: Continue}.Join(outcome.Unread...).Text
	} else {
		t.delivery.Lock()
		t.input = t.input.Join(outcome.Unread...)
		t.delivery.Unlock()
	}
	if agent != t.Binding().Agent {
		t.fallBack("it is still at its limit")
	}
	return true
}

// sleepUntil waits without a slot, and reports whether the turn may go on.
func (t *turn) sleepUntil(until time.Time) bool {
	defer t.engine.pause(t.child)(t.ctx)
	// The least wait grows, for a provider that keeps naming a time that has passed.
	err := Sleep(t.ctx, time.Second<<min(t.runs-1, 8))
	// Timers stand still while the machine is suspended, so the wall clock is read every minute.
	for until = until.Round(0); err == nil && time.Now().Before(until); {
		err = Sleep(t.ctx, min(time.Until(until), time.Minute))
	}
	return err == nil
}
