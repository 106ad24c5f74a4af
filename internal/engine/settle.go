package engine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/policy"
	"legate/internal/store"
)

// storeRetry is the pause before another try at storing an outcome.
const storeRetry = time.Second

// ending is a turn's outcome, with what must be on disk before it is stored.
type ending struct {
	store.Ending
	// text is the whole answer, and unread what the agent never got.
	text   string
	unread *driver.Input
}

// settle gives the turn its outcome: first on disk, and only then to those who
// wait. While the disk has no room, it keeps trying.
func (t *turn) settle(outcome Outcome) {
	e, c := t.engine, t.child
	t.cancel(errFinished)
	e.mu.Lock()
	t.setPhaseLocked(settling)
	t.stopClockLocked()
	e.mu.Unlock()
	if cause := context.Cause(t.ctx); !errors.Is(cause, errFinished) {
		if len(t.attempts) > 0 {
			<-c.runner.Release(c.ID)
		}
		outcome.StopReason, outcome.Failure = api.Aborted, nil
		if !errors.Is(cause, errStopped) && !errors.Is(cause, errSuperseded) {
			outcome.Failure = api.AsError(cause, api.Internal)
		}
	}
	t.joining.Lock()
	end := t.conclude(outcome)
	t.joining.Unlock()
	last := api.Event{Kind: api.EventEnd, Text: string(end.Result.State), Error: end.Result.Error}
	t.log.Record(last)
	stalled := false
	for err := t.commit(&end); err != nil; err = t.commit(&end) {
		if stalled = true; !t.showStoreError(err) {
			return // the next daemon finds the turn unsettled
		}
		time.Sleep(storeRetry)
	}
	if stalled {
		e.report("end log", c.ID, t.log.EndWith(last))
	}
	e.logTurn(end.Result)
}

// conclude makes the turn's result.
func (t *turn) conclude(outcome Outcome) (end ending) {
	if outcome.Text == "" && !outcome.Finished() {
		outcome.Text = t.log.Partial()
	}
	if end.text = t.log.Redact(outcome.Text); end.text != outcome.Text {
		t.Notify(api.Noticef(api.NoticeRedacted, "the answer held the value of a credential from the environment, which now reads %s", policy.Redacted))
	}
	result := t.snapshot()
	result.Step, result.Question, result.QuestionID, result.Ended = "", "", "", time.Now().UTC()
	outcome.Conclude(&result)
	end.text = strings.ToValidUTF8(end.text, "\uFFFD")
	result.Text = api.Cut(end.text, api.MaxText)
	t.reportChanges(&result)

	end.unread, result.Undelivered = t.unread(outcome)
	switch {
	case end.unread == nil:
	case t.engine.Worker && result.Undelivered: // its caller holds the message
	case result.State == api.Failed && !t.engine.Worker:
		end.Held = true
	default:
		result.Notices = append(result.Notices, droppedNotice(t.number, t.log.Redact(end.unread.Text)))
	}
	end.Cut = !result.Undelivered && result.Error != nil && policy.Resumable(result.Error)
	result.Held, result.Resumable = end.Held, end.Held || end.Cut
	result.Next = policy.Next(result)
	end.Result, end.Attempts = result, t.attempts
	t.noteCheck(result)
	return end
}

// commit stores the ending and shows it. After a failure it holds the turns
// that are queued behind, before any other can be added.
func (t *turn) commit(end *ending) (err error) {
	e, c := t.engine, t.child
	if len(end.text) > api.MaxText && end.Result.TextPath == "" {
		if end.Result.TextPath, err = t.log.Save(end.text, "answer"); err != nil {
			return err
		}
	}
	if end.Held && t.taken {
		if err := e.saveMessage(c.ID, t.number, *end.unread, false); err != nil {
			return err
		}
	}
	record, worked := e.snapshot(c), len(t.attempts) > 0
	if worked || t.taken {
		end.ChildState = &record.ChildState
	}
	holdsOthers := end.Result.State == api.Failed && t.hasBegun()
	if holdsOthers {
		c.queue.Lock()
		defer c.queue.Unlock()
	}
	if err := e.store.EndTurn(record, end.Ending); err != nil {
		return err
	}
	if mayRepeat := end.Cut && !t.log.Heard(); !end.Held && !mayRepeat {
		e.removeMessage(c.ID, t.number)
	}
	for _, held := range t.publish(end.Result, holdsOthers) {
		<-held.ended
	}
	return nil
}

// hasBegun reports whether the turn began its work, or tried to.
func (t *turn) hasBegun() bool {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	return t.began
}

// showStoreError tells those who wait that the outcome cannot be stored yet. It reports whether to keep trying.
func (t *turn) showStoreError(err error) bool {
	e := t.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if t.storeErr == nil {
		e.report("store outcome", t.child.ID, err)
		t.storeErr = api.Errorf(api.Internal, "turn %d of child %s has ended, but its outcome is not stored yet (%v): if the disk is full, free some space, then wait for it again",
			t.number, t.child.ID, err)
		close(t.ended)
		e.freeSlotLocked(t)
		e.changedLocked(t.child)
	}
	return e.closed == nil
}

// publish shows the outcome, and lets the child's next turn begin. With hold it
// fails the queued turns instead, and returns them.
func (t *turn) publish(result api.Result, hold bool) (held []*turn) {
	e, c := t.engine, t.child
	e.mu.Lock()
	defer e.mu.Unlock()
	if t.storeErr == nil {
		close(t.ended)
	}
	t.result, t.storeErr, c.Usage = result, nil, c.Usage.Plus(result.Usage)
	c.turns = slices.DeleteFunc(c.turns, func(other *turn) bool { return other == t })
	e.freeSlotLocked(t)
	if hold {
		cause := *result.Error
		cause.Message = "the message is held, since turn " + strconv.Itoa(t.number) + " failed: " + cause.Message
		for _, other := range c.turns {
			if other.ctx.Err() == nil {
				other.cancel(&cause)
				held = append(held, other)
			}
		}
	}
	e.promoteLocked(c)
	close(t.done)
	t.setPhaseLocked(settled)
	e.releaseLocked(c)
	return held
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
