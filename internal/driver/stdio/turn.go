package stdio

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
)

const (
	// interruptWait is how long an interrupted agent gets to end its turn.
	interruptWait = 1500 * time.Millisecond
	// fatalErrorWait is how long an agent that reported a fatal error gets to end its turn.
	fatalErrorWait = 2 * time.Second
)

// Turn gathers one turn's events and its answer. Its methods are called under
// the link's lock, and do nothing once it has ended.
type Turn struct {
	link     *Link
	ctx      context.Context
	observer driver.Observer
	asking   sync.WaitGroup
	ended    chan struct{}

	// delivered is closed once the agent has the turn's message.
	delivered chan struct{}

	answer answer
	steers []*steer
	// hasEvents is set by the first event, hasReply by the first output of the
	// model, and hasTokens by the first output token that is counted.
	hasEvents, hasReply, hasTokens bool
	interrupted                    bool
	reason                         api.StopReason
	err                            error
	// failTimer runs from FailSoon until the agent goes on or ends the turn.
	failTimer *time.Timer
}

func idle() *Turn { return &Turn{reason: api.Aborted} }

// Run runs one turn, as driver.Conversation describes. begin sends the message,
// and interrupt asks the agent to stop. An agent that does not is ended.
func (l *Link) Run(ctx context.Context, observer driver.Observer, begin, interrupt func(*Turn)) (driver.Outcome, error) {
	if ctx.Err() != nil {
		return driver.Outcome{StopReason: api.Aborted}, nil
	}
	askCtx, stopAsking := context.WithCancel(ctx)
	turn := &Turn{link: l, ctx: askCtx, observer: observer, ended: make(chan struct{}), delivered: make(chan struct{})}
	var reused bool
	written := l.written.Load()
	l.Do(func(*Turn) {
		reused, l.used, l.turn = l.used, true, turn
		close(l.begun)
		l.begun = make(chan struct{})
		begin(turn)
		l.emitNotices()
	})
	select {
	case <-turn.ended:
	case <-l.done:
	case <-ctx.Done():
		l.Do(func(*Turn) {
			if turn.interrupted = turn.Running(); turn.interrupted {
				interrupt(turn)
			}
		})
		select {
		case <-turn.ended:
		case <-l.done:
		case <-time.After(interruptWait):
			l.abandon(api.Errorf(api.AgentExited, "%s ignored an interrupt", l.name))
		}
	}
	var outcome driver.Outcome
	l.Do(func(*Turn) {
		if turn.Running() {
			turn.finish(api.StopOnError, turn.errOr(l.cause))
		}
		l.turn = idle()
		outcome = turn.answer.outcome(turn.reason)
		outcome.Unread = turn.unreadSteers()
	})
	if len(outcome.Unread) > 0 {
		// The agent would otherwise act on them outside any turn.
		l.abandon(api.Errorf(api.AgentExited, "%s was closed", l.name))
	}
	stopAsking()
	turn.asking.Wait()
	if turn.interrupted {
		outcome.StopReason = api.Aborted
		return outcome, nil
	}
	err := l.Explain(turn.err)
	if reused && api.Is(err, api.AgentExited) && !turn.hasEvents && l.written.Load() <= written {
		err = fmt.Errorf("%w: %w", driver.ErrUndelivered, err)
	}
	return outcome, err
}

// Notice gives the running turn a notice, or else the next one. It takes the link's lock.
func (l *Link) Notice(notice api.Notice) { l.Do(func(*Turn) { l.AddNotice(notice) }) }

// AddNotice is Notice for a caller that holds the lock.
func (l *Link) AddNotice(notice api.Notice) {
	l.notices = append(l.notices, notice)
	l.emitNotices()
}

func (l *Link) emitNotices() {
	if l.turn.Running() {
		for _, notice := range l.notices {
			l.turn.observer.Emit(api.Event{Kind: api.EventNotice, Notice: &notice})
		}
		l.notices = nil
	}
}

// Running reports whether the turn has begun and not ended.
func (t *Turn) Running() bool { return t.reason == "" }

// Emit records an event. Text before a tool call is narration, and not the answer.
func (t *Turn) Emit(event api.Event) {
	if !t.Running() {
		return
	}
	t.hasEvents = true
	switch event.Kind {
	case api.EventText, api.EventThought, api.EventToolCall:
		t.cancelFailure()
		t.hasReply = true
		if event.Kind == api.EventToolCall {
			t.NewMessage()
		}
	case api.EventUsage:
		t.hasTokens = t.hasTokens || event.Usage.Output > 0
	}
	// A short string must not keep a huge line alive.
	event.Tool, event.CallID, event.Paths = strings.Clone(event.Tool), strings.Clone(event.CallID), slices.Clone(event.Paths)
	for i, path := range event.Paths {
		event.Paths[i] = strings.Clone(path)
	}
	t.observer.Emit(event)
}

// Think records a piece of the agent's reasoning.
func (t *Turn) Think(text string) {
	if text != "" {
		t.Emit(api.Event{Kind: api.EventThought, Text: text})
	}
}

// HasReply reports whether the model has written, thought or called anything in this turn.
func (t *Turn) HasReply() bool { return t.hasReply }

// Count records tokens that were not reported before.
func (t *Turn) Count(usage api.Usage) {
	usage = api.Usage{Input: max(0, usage.Input), Cached: max(0, usage.Cached), Output: max(0, usage.Output), CostUSD: max(0, usage.CostUSD)}
	if usage != (api.Usage{}) {
		t.Emit(api.Event{Kind: api.EventUsage, Usage: &usage})
	}
}

// Retrying records the error after which the agent is trying again.
func (t *Turn) Retrying(cause *api.Error) {
	if t.Running() {
		t.cancelFailure()
		t.NewMessage()
		t.Emit(api.Event{Kind: api.EventRetry, Error: api.AsError(t.link.Explain(cause), cause.Code)})
	}
}

// Warn records something that the agent wants the user to know.
func (t *Turn) Warn(text string) {
	t.Emit(api.Event{Kind: api.EventNotice, Notice: &api.Notice{Code: api.NoticeAgent, Message: api.Line(text, 500)}})
}

// Approve decides an approval request. Outside a turn, nothing is approved.
func (t *Turn) Approve(action driver.Action) bool { return t.Running() && t.observer.Approve(action) }

// Ask puts the questions to the user, one after the other, and calls reply
// from another goroutine with an answer to each, or with none.
func (t *Turn) Ask(questions []string, reply func(answers []string)) {
	if !t.Running() {
		reply(nil)
		return
	}
	t.asking.Go(func() {
		var answers []string
		for _, question := range questions {
			answer, ok := t.observer.Ask(t.ctx, question)
			if !ok {
				reply(nil)
				return
			}
			answers = append(answers, answer)
		}
		reply(answers)
	})
}

// End ends the turn as the agent said, unless the agent had reported a fatal
// error, or its answer is a provider's error that no model wrote.
func (t *Turn) End(reason api.StopReason) {
	if !t.Running() {
		return
	}
	if t.err != nil && reason != api.Aborted {
		t.Fail(t.err)
		return
	}
	if reason == api.EndTurn && t.answer.narration {
		t.SetAnswer("")
	}
	if reason == api.EndTurn && !t.hasTokens {
		if failure := driver.ErrorInAnswer(t.answer.last.String()); failure != nil {
			t.SetAnswer("")
			t.Fail(failure)
			return
		}
	}
	t.finish(reason, nil)
}

// Fail ends the turn with an error.
func (t *Turn) Fail(err error) { t.finish(api.StopOnError, err) }

// FailSoon notes a fatal error. Unless the agent soon ends the turn or goes on
// working, the turn fails with it and the agent is ended.
func (t *Turn) FailSoon(cause *api.Error) {
	if t.Running() {
		t.cancelFailure()
		t.err = cause
		t.failTimer = time.AfterFunc(fatalErrorWait, func() { t.link.abandon(cause) })
	}
}

func (t *Turn) cancelFailure() {
	if t.failTimer != nil {
		t.failTimer.Stop()
		t.failTimer, t.err = nil, nil
	}
}

func (t *Turn) errOr(other error) error {
	if t.err != nil {
		return t.err
	}
	return other
}

func (t *Turn) finish(reason api.StopReason, err error) {
	if t.Running() {
		t.cancelFailure()
		t.reason, t.err = reason, err
		close(t.ended)
	}
}
