package engine

import (
	"cmp"
	"context"
	"slices"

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
		notices, err := e.prepareMessage(ctx, who, c, &m, request)
		if err != nil {
			return api.Result{}, err
		}
		adjust(&m)
		request.Now = request.Now && c.Flow == nil
		e.mu.Lock()
		leader := c.leaderLocked()
		e.mu.Unlock()
		if leader != nil {
			if joined, err := leader.tryJoin(ctx, m, request); joined || err != nil {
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
		return e.addTurns(who, c, m, request.Now, func(pending []store.Pending) ([]Message, []api.Notice, error) {
			messages, told, err := e.afterPending(c, pending, m)
			return messages, append(notices, told...), err
		})
	})
}

// prepareMessage checks that the caller may make the request, and sets the
// message's config, environment, check and move from it.
func (e *Engine) prepareMessage(ctx context.Context, who *caller, c *child, m *Message, request api.SendRequest) (notices []api.Notice, err error) {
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

// planTurns decides which messages a request adds, given the child's pending turns. The notices are for the last.
type planTurns func([]store.Pending) ([]Message, []api.Notice, error)

// addTurns stores and queues the planned messages in place of the child's pending
// turns. All get the request's config and environment, and its check and agent
// if it names them. It returns the last turn.
func (e *Engine) addTurns(who *caller, c *child, request Message, now bool, plan planTurns) (result api.Result, err error) {
	c.admit.Lock()
	defer c.admit.Unlock()
	c.queue.Lock()
	defer c.queue.Unlock()
	if err := e.checkNotDiscarded(c); err != nil {
		return result, err
	}
	pending, err := e.store.Pending(c.Key)
	if err != nil {
		return result, err
	}
	messages, notices, err := plan(pending)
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
		m.Config, m.Env, m.Secrets = request.Config, request.Env, request.Secrets
		m.check, m.move = cmp.Or(request.check, m.check), cmp.Or(request.move, m.move)
		var told []api.Notice
		if i == len(messages)-1 {
			told = slices.Concat(notices, renewed)
		}
		if accepted[i], err = e.accept(record, *m, told); err != nil {
			return result, err
		}
	}
	if err := e.store.AddTurns(c.Key, accepted...); err != nil {
		return result, err
	}
	for _, taken := range pending {
		e.removeMessage(c.ID, taken.Number)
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
	delete(e.creating, c.ID)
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
