package engine

import (
	"context"
	"slices"
	"time"

	"legate/internal/api"
	"legate/internal/grant"
	"legate/internal/store"
)

// Send answers a child's question, steers its running turn, or gives it a new
// one. It returns the turn that took the message.
func (e *Engine) Send(ctx context.Context, claimed api.Caller, ref string, request api.SendRequest) (api.Result, error) {
	return e.once(ctx, claimed, request.Key, func(name string) (api.Result, error) {
		return e.send(ctx, claimed, ref, request, func(m *Message) { m.request = name })
	})
}

// send is Send with a last change to the message.
func (e *Engine) send(ctx context.Context, claimed api.Caller, ref string, request api.SendRequest, adjust func(*Message)) (api.Result, error) {
	if err := e.begin(); err != nil {
		return api.Result{}, err
	}
	defer e.work.Done()
	return withChild(e, claimed, ref, func(who *caller, c *child) (api.Result, error) {
		m, err := newMessage(request.Message, request.Files, store.Terms{Schema: request.Schema, Timeout: request.Timeout})
		if err != nil {
			return api.Result{}, err
		}
		notices, err := e.address(ctx, who, c, &m, request)
		if err != nil {
			return api.Result{}, err
		}
		adjust(&m)
		request.Now = request.Now && c.Flow == nil
		e.mu.Lock()
		leader := c.leaderLocked()
		e.mu.Unlock()
		if leader != nil {
			if joined, err := leader.offer(ctx, m, request); joined || err != nil {
				return leader.snapshot(), err
			}
			if request.Now && leader.snapshot().State == api.Queued {
				notices = append(notices, api.Noticef(api.NoticeNotApplied, "the message could not join turn %d, which has not started, and runs after it", leader.number))
			}
		}
		if request.Answers != "" {
			return api.Result{}, api.Errorf(api.Conflict, "that question of child %s is closed, so the answer was not given: look at the child again", c.ID)
		}
		if c.Flow != nil {
			return api.Result{}, errTakesNoMessage(c)
		}
		return e.addTurns(who, c, m, request.Now, notices, func(pending []store.Pending) ([]Message, error) {
			held, err := e.heldMessages(c, pending)
			// A caller who says it again does not mean it twice.
			return append(slices.DeleteFunc(held, func(h Message) bool { return h.Input.Text == m.Input.Text }), m), err
		})
	})
}

// address checks that the caller may give the child a message on the request's
// terms, and sets its config, environment, check and move.
func (e *Engine) address(ctx context.Context, who *caller, c *child, m *Message, request api.SendRequest) (notices []api.Notice, err error) {
	cfg, err := e.mayDirect(who, c)
	if err != nil {
		return nil, err
	}
	env := e.environment(who, request.Env)
	if env == nil {
		e.mu.Lock()
		env = c.env
		e.mu.Unlock()
	}
	m.runIn(cfg, env)
	m.Secrets = append(m.Secrets, e.tokenOf(who)...)
	if err := m.refuseSecrets(request.Check, c.runner); err != nil {
		return nil, err
	}
	if m.check, err = who.CheckRule(request.Check, request.NoCheck, cfg); err != nil {
		return nil, err
	}
	job := e.newJob(e.snapshot(c), *m, 0)
	enforcer := job.Binding().EnforcedBy
	wanted := store.Choice{Agent: request.Agent, Model: request.Model, Effort: request.Effort}
	if c.Flow != nil && wanted != (store.Choice{}) {
		return nil, errTakesNoMessage(c)
	}
	if m.move, err = grant.Move(ctx, c.runner, &job.Child, wanted, cfg, env); err != nil {
		return nil, err
	}
	if m.move != nil {
		job.Bindings = append(job.Bindings, store.Binding{Choice: *m.move})
		checked, err := c.runner.Check(ctx, job)
		if err != nil {
			return nil, m.redactError(err)
		}
		enforcer, notices = checked.EnforcedBy, checked.Notices
	}
	if request.Check != "" {
		err = who.MayRunUnder(enforcer)
	}
	return notices, err
}

// addTurns stores and queues the messages that choose makes of the child's
// pending turns, which are then no longer pending. They all run as like does,
// and the first on its check and agent. It returns the last turn.
func (e *Engine) addTurns(who *caller, c *child, like Message, now bool, notices []api.Notice, choose func([]store.Pending) ([]Message, error)) (result api.Result, err error) {
	c.admit.Lock()
	defer c.admit.Unlock()
	c.line.Lock()
	defer c.line.Unlock()
	if err := e.checkNotDiscarded(c); err != nil {
		return result, err
	}
	pending, err := e.store.Pending(c.Key)
	if err != nil {
		return result, err
	}
	messages, err := choose(pending)
	if err != nil {
		return result, err
	}
	renewed, err := e.renewBudgets(who, c)
	if err != nil {
		return result, err
	}
	record, accepted := e.snapshot(c), make([]store.NewTurn, len(messages))
	for i := range messages {
		m := &messages[i]
		m.Config, m.Env, m.Secrets = like.Config, like.Env, like.Secrets
		if like.check != nil {
			m.check = like.check
		}
		if like.move != nil {
			m.move = like.move
		}
		var told []api.Notice
		if i == len(messages)-1 {
			if told = slices.Concat(notices, renewed); i > 0 {
				told = append(told, api.Noticef(api.NoticeHeldDelivered, "the child's unfinished work and held messages go first, from turn %d", c.Turns+1))
			}
		}
		if accepted[i], err = e.accept(record, *m, told); err != nil {
			return result, err
		}
	}
	if err := e.store.AddTurns(c.Key, accepted...); err != nil {
		return result, err
	}
	for _, taken := range pending {
		e.forget(c.ID, taken.Number)
	}
	for i, m := range messages {
		result = e.enqueue(who, e.newTurn(c, m, accepted[i].Result), now && len(messages) == 1)
	}
	return result, nil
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
	case e.closed != nil:
		t.cancel(e.closed)
		c.turns = append(c.turns, t)
	case who.self != nil && who.self.haltedLocked():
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

// offer makes a message part of this turn if the request allows that, and reports whether it did.
func (t *turn) offer(ctx context.Context, m Message, request api.SendRequest) (joined bool, err error) {
	if m.move != nil || m.check != nil && !t.asks() {
		return false, nil // these need a turn of their own
	}
	t.joining.RLock()
	defer t.joining.RUnlock()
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
		t.join(m)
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

// join stores a message that became part of this turn. It needs joining held.
func (t *turn) join(m Message) {
	t.Record(api.Event{Kind: api.EventMessage, Text: m.Secrets.Redact(m.Input.Text)})
	if m.Schema != nil || m.TurnTimeout != 0 || m.check != nil {
		t.Notify(api.Noticef(api.NoticeNotApplied, "the message joined another's turn, which keeps its own timeout, schema and check"))
	}
	t.engine.report("store message", t.child.ID, t.engine.store.SaveRequest(m.request, t.child.Key, t.number))
}
