package engine

import (
	"fmt"
	"slices"
	"time"

	"legate/internal/api"
	"legate/internal/policy"
	"legate/internal/store"
)

// maxMoves bounds how often one turn starts again because its conversation was lost.
const maxMoves = 3

// work runs the turn's script or agent.
func (t *turn) work() Outcome {
	if t.child.Flow != nil {
		return t.afterFailedCheck(t.workOnFlow())
	}
	return t.afterFailedCheck(t.workOnAgent())
}

// workOnAgent runs the turn, and runs it again after a lost worker, a fallback or a wait for a limit.
func (t *turn) workOnAgent() Outcome {
	if t.relayed == 0 {
		t.applyTerms()
	}
	if !t.reattached {
		t.passOverLimited()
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
		case !t.awaitLimit(outcome):
			return outcome
		}
	}
}

// applyTerms gives the child the check and the agent that the turn's request named.
func (t *turn) applyTerms() {
	e, c := t.engine, t.child
	if t.check != nil && *t.check != e.snapshot(c).Check.CheckRule {
		e.report("store check", c.ID, e.updateState(c, func(s *store.ChildState) { s.Check = store.CheckState{CheckRule: *t.check} }))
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
		e.limited[key] = rateLimit{met: time.Now(), stated: failure.RetryAt}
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
