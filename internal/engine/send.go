package engine

import (
	"context"
	"slices"
	"time"

	"legate/internal/api"
)

// steerTimeout is how long a message waits for a turn that is only starting.
const steerTimeout = 30 * time.Second

// Send answers a child's question, steers its running turn, or gives it a new
// one. It returns the turn that took the message.
func (e *Engine) Send(ctx context.Context, claimed api.Caller, ref string, request api.SendRequest) (api.Result, error) {
	if err := e.begin(); err != nil {
		return api.Result{}, err
	}
	defer e.work.Done()
	return withChild(e, claimed, ref, func(who *caller, c *child) (api.Result, error) {
		m, err := newMessage(request.Message, request.Files, request.Schema, request.Timeout)
		if err != nil {
			return api.Result{}, err
		}
		cfg, err := e.mayDirect(who, c)
		if err != nil {
			return api.Result{}, err
		}
		env := e.environment(who, request.Env)
		e.mu.Lock()
		if env == nil {
			env = c.env
		}
		leader := c.leaderLocked()
		e.mu.Unlock()
		m.runIn(cfg, env)
		m.Secrets = append(m.Secrets, e.tokenOf(who)...)
		if leader != nil && (leader.answer(m) || request.Now && leader.steer(ctx, m)) {
			return leader.snapshot(), nil
		}
		return e.addTurn(who, c, m, request.Now)
	})
}

func (e *Engine) addTurn(who *caller, c *child, m Message, now bool) (api.Result, error) {
	c.admit.Lock()
	defer c.admit.Unlock()
	record := e.snapshot(c)
	if err := e.checkNotDiscarded(c); err != nil {
		return api.Result{}, err
	}
	notices, err := e.renewBudgets(who, c)
	if err != nil {
		return api.Result{}, err
	}
	accepted, err := e.accept(record, m, notices)
	if err == nil {
		err = e.store.AddTurn(c.Key, accepted)
	}
	if err != nil {
		return api.Result{}, err
	}
	return e.enqueue(who, e.newTurn(c, m, accepted.Result), now), nil
}

// enqueue hands a stored turn to its own goroutine. With now it goes ahead of
// the queued turns, and interrupts the running one.
func (e *Engine) enqueue(who *caller, t *turn, now bool) api.Result {
	c := t.child
	t.Record(api.Event{Kind: api.EventMessage, Text: t.Input.Text})

	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.arriving, c.ID)
	c.holds++
	c.Turns = t.number
	switch leader := c.leaderLocked(); {
	case e.closed || who.self != nil && who.self.haltedLocked():
		t.cancel(errStopped)
		c.turns = append(c.turns, t)
	case now && leader != nil && leader.started():
		leader.cancel(errSuperseded)
		c.turns = slices.Insert(c.turns, 1, t)
	default:
		c.turns = append(c.turns, t)
	}
	e.promoteLocked(c)
	e.changedLocked(c)
	e.work.Go(t.run)
	return t.snapshotLocked()
}

// steer adds a message to the running turn, and reports whether the agent took it.
func (t *turn) steer(ctx context.Context, m Message) bool {
	if m.Schema != nil {
		return false
	}
	t.awaitStart(ctx)
	t.joining.RLock()
	defer t.joining.RUnlock()
	t.engine.mu.Lock()
	steerer, phase := t.steerer, t.phase
	t.engine.mu.Unlock()
	if phase != working || steerer == nil || steerer.Steer(ctx, m.Input) != nil {
		return false
	}
	t.join(m)
	return true
}

// awaitStart returns once the turn is not starting, or has been for too long.
func (t *turn) awaitStart(ctx context.Context) {
	e := t.engine
	ctx, cancel := context.WithTimeout(ctx, steerTimeout)
	defer cancel()
	changed, stop := e.subscribe(&t.child.watchers)
	defer stop()
	for ctx.Err() == nil {
		e.mu.Lock()
		phase := t.phase
		e.mu.Unlock()
		if phase != starting {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// join logs a message that became part of this turn. It needs joining held.
func (t *turn) join(m Message) {
	t.Record(api.Event{Kind: api.EventMessage, Text: m.Secrets.Redact(m.Input.Text)})
	if m.Schema != nil || m.TurnTimeout != 0 {
		t.Notify(api.Noticef(api.NoticeNotApplied, "the message joined a running turn, which keeps its own timeout and schema"))
	}
}
