package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"legate/internal/api"
	"legate/internal/policy"
	"legate/internal/store"
)

// maxMoves bounds how often one turn starts again because its conversation was lost.
const maxMoves = 3

// work runs the turn on one binding after another, until one decides it.
func (t *turn) work() Outcome {
	if t.child.Flow != nil {
		return t.workOnFlow()
	}
	if t.relayed == 0 {
		t.applyTerms()
	}
	if until := t.engine.limitedUntil(t.limitKey(t.Binding().Agent)); !until.IsZero() && !t.reattached {
		t.fallBack("it is rate limited until " + until.UTC().Format(time.RFC3339))
	}
	for moves := 0; ; {
		outcome := t.attempt(t.job())
		switch binding := t.Binding(); {
		case t.ctx.Err() != nil || outcome.Failure == nil:
			return outcome
		case outcome.Lost && moves < maxMoves:
			moves++
			t.rebind(store.Binding{Choice: binding.Choice, EnforcedBy: binding.EnforcedBy})
			t.Notify(api.Noticef(api.NoticeFallback, "the worker %s no longer has the conversation, so another goes on from a brief and the last completed turn's files",
				binding.Placement.Machine))
		case policy.Transient(outcome.Failure) && t.fallBack(fmt.Sprintf("%s: %s", outcome.Failure.Code, outcome.Failure.Message)):
		case !t.awaitLimit(outcome.Failure):
			return outcome
		}
	}
}

// applyTerms gives the child the check and the agent that the turn's request named.
func (t *turn) applyTerms() {
	e, c := t.engine, t.child
	if t.check != nil && *t.check != e.snapshot(c).Check.CheckRule {
		e.report("store check", c.ID, e.amend(c, func(s *store.ChildState) { s.Check = store.CheckState{CheckRule: *t.check} }))
	}
	switch from := t.Binding().Choice; {
	case t.move == nil || *t.move == from:
	case t.move.Agent == from.Agent:
		<-c.runner.Release(c.ID)
		t.SaveBinding(func(b *store.Binding) { b.Choice, b.Reported = *t.move, "" })
	default:
		t.rebind(store.Binding{Choice: *t.move})
		t.Notify(api.Noticef(api.NoticeMoved, "%s took over the conversation from %s", t.move.Agent, from.Agent))
	}
}

// recheck runs the child's check once, with no agent and no repair.
func (t *turn) recheck() Outcome {
	job := t.job()
	job.CheckOnly = true
	return t.attempt(job)
}

// awaitLimit waits for a limit to lift, if the child may and its end is known, and reports whether to go on.
func (t *turn) awaitLimit(failure *api.Error) bool {
	if !t.child.WaitForLimit || failure.Code != api.RateLimited || failure.RetryAt.IsZero() {
		return false
	}
	t.Record(api.Event{Kind: api.EventRetry, Error: failure})
	t.Notify(api.Noticef(api.NoticeRetried, "%s was at its limit, so the turn waited until %s", t.Binding().Agent, failure.RetryAt.UTC().Format(time.RFC3339)))
	<-t.child.runner.Release(t.child.ID)
	if t.tried = nil; t.log.Heard() {
		t.instead = Continue
	}
	defer t.engine.pause(t.child)(t.ctx)
	// The pause grows for a provider that keeps naming a time that has passed.
	return Sleep(t.ctx, max(time.Until(failure.RetryAt), time.Second<<min(t.runs-1, 8))) == nil
}

// attempt runs the current binding, and records its tokens and any limit that it met.
func (t *turn) attempt(job Job) Outcome {
	e, began := t.engine, time.Now()
	outcome := t.child.runner.Run(t.ctx, job, t)
	t.runs++
	t.Working(nil)
	t.log.Flush()
	outcome.Failure = t.log.RedactError(outcome.Failure)

	agent, used := job.Binding().Agent, t.snapshot().Usage
	for _, earlier := range t.attempts {
		u := earlier.Usage
		used = used.Plus(api.Usage{Input: -u.Input, Cached: -u.Cached, Output: -u.Output, CostUSD: -u.CostUSD})
	}
	t.attempts = append(t.attempts, store.Attempt{Agent: agent, Usage: used, Error: outcome.Failure})

	e.mu.Lock()
	defer e.mu.Unlock()
	if outcome.Check != nil {
		t.child.Check.Passed = outcome.PassedTree
	}
	switch key, failure := t.limitKey(agent), outcome.Failure; {
	case job.CheckOnly:
	case failure != nil && failure.Code == api.RateLimited:
		e.limited[key] = rateLimit{met: time.Now(), lifts: cmp.Or(failure.RetryAt, time.Now().Add(policy.ShortWait))}
	case failure == nil && outcome.StopReason != api.Aborted && began.After(e.limited[key].met):
		delete(e.limited, key) // it has lifted early, as with a new plan or key
	}
	return outcome
}

func (t *turn) job() Job {
	job := t.engine.newJob(t.engine.snapshot(t.child), t.Message, t.number)
	job.Reattached, job.Relayed = t.reattached, t.relayed
	job.Budgeted = slices.ContainsFunc(t.child.chain(), func(g *store.Grant) bool { return g.Budget > 0 })
	job.Round, job.Instead = t.runs, t.instead
	t.delivery.Lock()
	defer t.delivery.Unlock()
	job.Input = t.input
	return job
}

func (e *Engine) newJob(c *store.Child, m Message, turn int) Job {
	job := Job{Child: *c, Message: m, Turn: turn, GitStore: e.landing.StoreOf(c.Dir), Shelf: e.landing.Shelf, Mentioned: e.mentioned(c, m.Input.Text)}
	if c.Fork != nil && len(c.Bindings) == 1 && turn == 1 {
		// A source that has moved on since would bring turns that were not asked for.
		if source, err := e.store.Child(c.Fork.Source); c.Fork.Source == api.ForkParent || err == nil && source.Turns == c.Fork.Turns {
			job.Fork = c.Fork.Conversation
		}
	}
	return job
}

// Binding implements Turn.
func (t *turn) Binding() store.Binding {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	return *t.child.Binding()
}

// UpdateBinding implements Turn.
func (t *turn) UpdateBinding(change func(*store.Binding)) {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	change(t.child.Binding())
}

// SaveBinding implements Turn.
func (t *turn) SaveBinding(change func(*store.Binding)) {
	t.binding.Lock()
	defer t.binding.Unlock()
	binding := t.Binding()
	if change(&binding); binding != t.Binding() {
		err := t.engine.amend(t.child, func(s *store.ChildState) { change(s.Binding()) })
		t.engine.report("store binding", t.child.ID, err) // the turn's end stores it again
	}
}

// rebind ends the child's processes, and gives it a new conversation.
func (t *turn) rebind(binding store.Binding) {
	<-t.child.runner.Release(t.child.ID)
	t.rebound, t.runs, t.instead = true, 0, ""
	err := t.engine.amend(t.child, func(s *store.ChildState) { s.Bindings = append(s.Bindings, binding) })
	t.engine.report("store binding", t.child.ID, err) // the turn's end stores it again
}

// CanFallBack implements Turn.
func (t *turn) CanFallBack() bool { return t.nextBinding() != nil }

// nextBinding returns the first of the child's other agents that could take over now, if any.
func (t *turn) nextBinding() *store.Binding {
	current := t.Binding().Agent
	for _, choice := range t.child.Choices {
		if choice.Agent == current || slices.Contains(t.tried, choice.Agent) || !t.engine.limitedUntil(t.limitKey(choice.Agent)).IsZero() {
			continue
		}
		job := t.job()
		job.Bindings, job.Fork = append(job.Bindings, store.Binding{Choice: choice}), ""
		checked, err := t.child.runner.Check(t.ctx, job)
		if err == nil {
			return &store.Binding{Choice: choice, EnforcedBy: checked.EnforcedBy}
		}
		t.Notify(api.Noticef(api.NoticeFallback, "%s could not take over: %v", choice.Agent, err))
	}
	return nil
}

// fallBack binds the child to its next agent, and reports whether there was one.
func (t *turn) fallBack(reason string) bool {
	from, next := t.Binding().Agent, t.nextBinding()
	if next != nil {
		t.tried = append(t.tried, from)
		t.rebind(*next)
		t.Notify(api.Noticef(api.NoticeFallback, "%s took over from %s (%s)", next.Agent, from, reason))
	}
	return next != nil
}

// limitKey names an agent in one place, since each place has its own logins.
type limitKey struct {
	place Runner
	agent string
}

type rateLimit struct{ met, lifts time.Time }

func (t *turn) limitKey(agent string) limitKey { return limitKey{t.child.runner, agent} }

// limitedUntil is when an agent's limit lifts, or zero if it has none now.
func (e *Engine) limitedUntil(key limitKey) time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Now().After(e.limited[key].lifts) {
		delete(e.limited, key)
	}
	return e.limited[key].lifts
}
