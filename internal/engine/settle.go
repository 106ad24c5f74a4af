package engine

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"legate/internal/answer"
	"legate/internal/api"
	"legate/internal/policy"
	"legate/internal/store"
)

// storeRetry is the pause before another try at storing an outcome.
const storeRetry = time.Second

// settle gives the turn its outcome: first on disk, and only then to those who wait.
func (t *turn) settle(outcome answer.Outcome) {
	e, c := t.engine, t.child
	t.cancel(errFinished)
	e.mu.Lock()
	t.setPhaseLocked(settling)
	e.mu.Unlock()
	ran := len(t.attempts) > 0
	if cause := context.Cause(t.ctx); !errors.Is(cause, errFinished) {
		if ran {
			<-c.runner.Release(c.ID)
		}
		if outcome = answer.Stopped(outcome.Text); !errors.Is(cause, errStopped) && !errors.Is(cause, errSuperseded) {
			outcome.Failure = api.AsError(cause, api.Internal)
		}
	}
	t.joining.Lock()
	result := t.conclude(outcome)
	t.joining.Unlock()
	t.log.Record(api.Event{Kind: api.EventEnd, Text: string(result.State), Error: result.Error})

	record := e.snapshot(c)
	stored := store.Ending{Result: result, Attempts: t.attempts}
	if ran {
		stored.ChildState = &record.ChildState
	}
	err := e.store.EndTurn(record, stored)
	if err != nil {
		// Should the daemon die now, recovery will store the same state and code.
		e.report("store outcome", c.ID, err)
		interrupt(&stored.Result, "the turn ended, but its outcome could not be stored: "+err.Error())
		stored.ChildState = nil
		e.work.Go(func() { e.storeLater(c, record, stored) })
	}
	if c.runner.Detached() && err == nil {
		e.report("remove message", c.ID, os.Remove(e.keptPath(c.ID, t.number)))
	}
	t.publish(stored.Result, err != nil)
	e.logTurn(stored.Result)
}

// conclude makes the turn's result.
func (t *turn) conclude(outcome answer.Outcome) api.Result {
	result := t.snapshot()
	result.Step, result.Question, result.Ended = "", "", time.Now().UTC()
	outcome.Conclude(&result)
	if outcome.Text == "" && result.State != api.Done {
		outcome.Text = t.log.Partial()
	}
	result.Text, result.TextPath = t.log.Cut(strings.ToValidUTF8(t.log.Redact(outcome.Text), "\uFFFD"), api.MaxText, "answer")
	t.reportChanges(&result)
	result.Next = policy.Next(result)
	return result
}

// publish shows the outcome, and lets the child's next turn begin. An outcome
// that is not stored yet stays in memory, under one more hold, for storeLater.
func (t *turn) publish(result api.Result, unstored bool) {
	e, c := t.engine, t.child
	e.mu.Lock()
	defer e.mu.Unlock()
	t.result, c.Usage = result, c.Usage.Plus(result.Usage)
	c.turns = slices.DeleteFunc(c.turns, func(other *turn) bool { return other == t })
	e.freeSlotLocked(t)
	e.promoteLocked(c)
	close(t.done)
	t.setPhaseLocked(settled)
	if unstored {
		c.unstored = append(c.unstored, result)
	} else {
		e.releaseLocked(c)
	}
}

// storeLater keeps trying to store an outcome, as until a full disk has room again.
func (e *Engine) storeLater(c *child, record *store.Child, ending store.Ending) {
	for closed := false; !closed; {
		time.Sleep(storeRetry)
		err := e.store.EndTurn(record, ending)
		if err == nil {
			e.logEnd(c.Key, ending.Result)
		}
		e.mu.Lock()
		if closed = e.closed; err == nil {
			c.unstored = slices.DeleteFunc(c.unstored, func(r api.Result) bool { return r.Turn == ending.Result.Turn })
			e.releaseLocked(c)
			closed = true
		}
		e.mu.Unlock()
	}
}

func (e *Engine) logTurn(result api.Result) {
	details := []any{
		"component", "engine", "operation", "turn", "child", result.ID, "turn", result.Turn, "state", result.State,
		"route", strings.TrimSuffix(result.Agent+"/"+result.Model, "/"), "duration_ms", result.Ended.Sub(result.Accepted).Milliseconds(),
	}
	if result.Error == nil {
		e.Log.Info("turn ended", details...)
		return
	}
	e.Log.Warn(result.Error.Message, append(details, "code", result.Error.Code, "retryable", result.Error.Retryable)...)
}
