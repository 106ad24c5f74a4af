package engine

import (
	"context"

	"legate/internal/api"
	"legate/internal/grant"
	"legate/internal/landing"
	"legate/internal/store"
)

// Run starts a child, and returns once its first turn is stored. A refusal
// leaves no child, no file and no process.
func (e *Engine) Run(ctx context.Context, claimed api.Caller, request api.RunRequest) (api.Result, error) {
	return e.once(ctx, claimed, request.Key, func(name string) (api.Result, error) { return e.start(ctx, claimed, request, Guest{}, name) })
}

// RunGuest is Run for a child that another machine has sent to a worker's engine.
func (e *Engine) RunGuest(ctx context.Context, claimed api.Caller, request api.RunRequest, guest Guest) (api.Result, error) {
	request.Check = guest.Check.Command // so that the worker's ceiling applies to it
	return e.start(ctx, claimed, request, guest, "")
}

func (e *Engine) start(ctx context.Context, claimed api.Caller, request api.RunRequest, guest Guest, name string) (api.Result, error) {
	if err := e.begin(); err != nil {
		return api.Result{}, err
	}
	defer e.work.Done()
	who, err := e.recognise(claimed)
	if err != nil {
		return api.Result{}, err
	}
	defer e.release(who.self)
	d, m, err := e.draft(ctx, who, request, guest.Guest)
	if err != nil {
		return api.Result{}, err
	}
	m.request = name
	result, err := e.create(ctx, who, d, m, guest.Received)
	if err != nil {
		e.removeFiles(d.ID)
		return api.Result{}, m.redactError(err)
	}
	return result, nil
}

// draft checks a request's message, and decides its grant and id.
func (e *Engine) draft(ctx context.Context, who *caller, request api.RunRequest, guest *grant.Guest) (*grant.Draft, Message, error) {
	m, err := newMessage(flowTask(request), request.Files, store.Terms{Schema: request.Schema, Timeout: request.Timeout})
	if err != nil {
		return nil, m, err
	}
	request.Env = e.environment(who, request.Env)
	asked := grant.Request{RunRequest: request, Caller: &who.Caller, Guest: guest}
	if request.Fork != "" && request.Fork != api.ForkParent {
		source, err := e.find(who, request.Fork)
		if err != nil {
			return nil, m, err
		}
		defer e.release(source)
		if asked.Source, err = e.forkSource(source); err != nil {
			return nil, m, err
		}
	}
	if request.In != "" {
		if asked.Joined, err = e.folderOwner(ctx, who, request.In, request.Env); err != nil {
			return nil, m, err
		}
	}
	d, err := grant.Builder{Paths: e.Paths, Catalog: e.Catalog, Place: func(g *store.Grant) grant.Place { return e.runnerFor(g) }}.Build(ctx, asked)
	if err != nil {
		return nil, m, err
	}
	m.runIn(d.Config, request.Env)
	m.Secrets = append(m.Secrets, e.tokenOf(who)...)
	d.Redact(m.Secrets)
	if err := m.refuseSecrets(d.Check.Command, e.runnerFor(&d.Grant)); err != nil {
		return nil, m, err
	}
	if name := m.secretIn(d.Setup); name != "" {
		return nil, m, api.Errorf(api.InvalidInput, "worktree_setup in config.yaml holds the value of %s, and is stored: refer to the variable in place of its value", name)
	}
	d.ID, err = e.newID()
	return d, m, err
}

// checkRunnable asks a new child's runner whether it can work, and adds that runner's notices.
func (e *Engine) checkRunnable(ctx context.Context, d *grant.Draft, m Message) error {
	checked, err := e.runnerFor(&d.Grant).Check(ctx, e.newJob(&d.Child, m, 1))
	d.Binding().EnforcedBy, d.Notices = checked.EnforcedBy, append(d.Notices, checked.Notices...)
	if err == nil && (d.Request.Check != "" || d.Request.Guest != nil && d.Setup != "") {
		err = d.Request.Caller.MayRunUnder(checked.EnforcedBy)
	}
	if err == nil && d.Strict {
		err = grant.RefuseUnmet(d.Notices)
	}
	return err
}

// create makes the worktree and the last checks, stores the child and queues its first turn.
func (e *Engine) create(ctx context.Context, who *caller, d *grant.Draft, m Message, received *landing.Received) (result api.Result, err error) {
	if len(d.Lineage) > 0 {
		_ = e.Paths.Nest(d.ID, d.Root()) // without links, as on Windows, nothing is hidden either
	}
	if d.Flow != nil {
		if err := e.saveFlowInput(d, m); err != nil {
			return result, err
		}
	}
	if received != nil || d.Request.Worktree {
		notices, err := e.openWork(&d.Child, who.self, m.Env).Create(ctx, d.Request.From, received)
		if d.Notices = append(d.Notices, notices...); err != nil {
			return result, err
		}
	}
	if err := e.checkRunnable(ctx, d, m); err != nil {
		return result, err
	}
	if parent := who.self; parent != nil {
		parent.root().spawn.Lock()
		defer parent.root().spawn.Unlock()
		if err := e.checkRoom(who, d); err != nil {
			return result, err
		}
	}
	if err := e.Catalog.Pin(d.ID, d.Sources()); err != nil {
		return result, err
	}
	first, err := e.accept(&d.Child, m, d.Notices)
	if err != nil {
		return result, err
	}
	c, err := e.storeChild(&d.Child, first)
	if err != nil {
		return result, err
	}
	defer e.release(c)
	e.report("unmark", c.ID, e.landing.Transient.Clear(c.ID))
	return e.enqueue(who, e.newTurn(c, m, first.Result), false), nil
}

// storeChild stores a child and holds it. No other request finds it before enqueue,
// since until then its first turn could be neither awaited nor stopped.
func (e *Engine) storeChild(record *store.Child, first store.NewTurn) (c *child, err error) {
	e.mu.Lock()
	e.creating[record.ID] = true
	e.mu.Unlock()
	if err = e.store.AddChild(record, first); err == nil {
		e.loading.Lock()
		c, err = e.load(record.ID, true)
		e.loading.Unlock()
	}
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.creating, record.ID)
	}
	return c, err
}

// checkRoom refuses a descendant that its tree has no place or tokens for.
func (e *Engine) checkRoom(who *caller, d *grant.Draft) error {
	if err := e.checkTreeSize(who, d); err != nil {
		return err
	}
	_, err := e.renewBudgets(who, who.self)
	return err
}

// removeFiles deletes all that is kept for a child outside the store.
func (e *Engine) removeFiles(id string) {
	e.report("unpin", id, e.Catalog.Unpin(id))
	e.report("remove files", id, e.landing.Remove(id))
}
