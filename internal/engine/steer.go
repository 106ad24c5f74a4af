package engine

import (
	"context"
	"time"

	"legate/internal/api"
)

// tryJoin makes a message part of this turn if the request allows that, and reports whether it did.
func (t *turn) tryJoin(ctx context.Context, m Message, request api.SendRequest) (joined bool, err error) {
	if m.move != nil || m.check != nil && !t.asks() {
		return false, nil // these need a turn of their own
	}
	t.joining.RLock()
	defer t.joining.RUnlock()
	t.log.Hide(m.Secrets...) // the agent may quote the message as soon as it has it
	if !request.Queue && t.answer(m, request.Answers) {
		return true, nil
	}
	if !request.Now || request.Answers != "" || m.Schema != nil {
		return false, nil
	}
	if joined, err = t.extend(m); !joined && err == nil {
		joined = t.steer(ctx, m)
	}
	if joined {
		t.recordJoined(m)
	}
	return joined, err
}

func (t *turn) asks() bool { return t.snapshot().State == api.Asking }

// steerTimeout bounds the wait for an agent to take a message, which it does at once unless it is stuck.
const steerTimeout = 10 * time.Second

// steer gives a message to the working agent, and reports whether it took it.
func (t *turn) steer(ctx context.Context, m Message) bool {
	t.engine.mu.Lock()
	steerer, phase := t.steerer, t.phase
	t.engine.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, steerTimeout)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	return phase == working && steerer != nil && steerer.Steer(ctx, m.Input) == nil
}

// recordJoined stores a message that became part of this turn. It needs joining held.
func (t *turn) recordJoined(m Message) {
	t.Record(api.Event{Kind: api.EventMessage, Text: m.Input.Text})
	if m.Schema != nil || m.TurnTimeout != 0 || m.check != nil {
		t.Notify(api.Noticef(api.NoticeNotApplied, "the message joined another's turn, which keeps its own timeout, schema and check"))
	}
	t.engine.report("store message", t.child.ID, t.engine.store.SaveRequest(m.request, t.child.Key, t.number))
}
