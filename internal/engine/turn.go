package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/landing"
	"legate/internal/store"
	"legate/internal/turnlog"
)

// turn is one unsettled message. Its goroutine, run, is the only one to settle it.
type turn struct {
	Message
	engine *Engine
	child  *child
	number int
	log    *turnlog.Log
	// reattached and relayed are set for a turn that an earlier daemon left running; see Job.
	reattached bool
	relayed    uint64

	// ctx ends with one of the causes below, or an *api.Error.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// admitted closes when the turn may start, done when its outcome is shown,
	// and ended before that, if the outcome has to wait for room on the disk.
	admitted, done, ended chan struct{}

	// The engine's mutex guards these. Until the turn is settled, result lacks what the log adds up.
	phase  phase
	result api.Result
	slot   slotState
	clock  clock
	// began is set once the turn went to work, and storeErr while its outcome cannot be stored.
	began    bool
	storeErr *api.Error
	steerer  Steerer
	// reply takes the answer while the turn is asking.
	reply chan string
	// flowWrote is set by noteFlowWrites.
	flowWrote bool

	// The turn's goroutine changes these, between runs.
	attempts []store.Attempt
	// tried holds the agents that this turn has given up on, and rebound is set once it changed its binding.
	tried   []string
	rebound bool
	// runs counts the Runs on the current binding, and instead is as in Job.
	runs    int
	instead string

	// changes is set once the snapshot after the turn has been taken.
	changes *landing.TurnChanges
	// returned is where the work is that a flow returned.
	returned api.Work

	// delivery guards input, which is the message with all that joined it before a runner took it.
	delivery sync.Mutex
	input    driver.Input
	taken    bool

	// asking lets one question at a time through, and binding one change to the binding.
	asking, binding sync.Mutex
	// joining is read-locked while a message joins the turn, so that the result includes it.
	joining sync.RWMutex
}

// Why a turn's context ends.
var (
	errStopped    = errors.New("stopped")
	errSuperseded = errors.New("interrupted by a newer message")
	errFinished   = errors.New("finished")
	// ErrDetached tells a detached runner to stop following a turn, and leave it running.
	ErrDetached = errors.New("detached")
)

// newTurn makes the turn of a stored result.
func (e *Engine) newTurn(c *child, m Message, accepted api.Result) *turn {
	t := &turn{Message: m, engine: e, child: c, number: accepted.Turn, result: accepted, input: m.Input}
	t.admitted, t.done, t.ended = make(chan struct{}), make(chan struct{}), make(chan struct{})
	t.ctx, t.cancel = context.WithCancelCause(context.Background())
	t.log = turnlog.New(turnlog.Options{
		Store: e.store, Key: c.Key, Folder: e.Paths.Records(c.ID), Secrets: m.Secrets,
		Failed: func(err error) { e.report("save long text", c.ID, err) },
	}, accepted)
	if c.Flow != nil {
		var err error
		t.result.TreeUsage, err = e.store.UsageBelow(e.snapshot(c))
		e.report("sum usage", c.ID, err)
	}
	return t
}

func (t *turn) run() {
	select {
	case <-t.admitted:
	case <-t.ctx.Done():
	}
	var outcome Outcome
	// A reattached turn that is stopped at once still has a worker to tell.
	if t.ctx.Err() == nil || t.reattached && t.taken {
		t.engine.mu.Lock()
		t.began = true
		t.engine.mu.Unlock()
		outcome = t.workOnFiles()
	}
	if !errors.Is(context.Cause(t.ctx), ErrDetached) {
		t.settle(outcome)
	}
}

func (t *turn) snapshot() api.Result {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	return t.snapshotLocked()
}

func (t *turn) snapshotLocked() api.Result {
	result := t.result
	if t.phase != settled {
		t.log.Describe(&result)
		describe(&result, &t.child.Child)
	}
	return result
}

// Log implements Turn.
func (t *turn) Log() *turnlog.Log { return t.log }

// Record implements Turn.
func (t *turn) Record(event api.Event) {
	if _, visible := t.log.Record(event); visible {
		t.engine.mu.Lock()
		defer t.engine.mu.Unlock()
		t.engine.chargeLocked(t.child, event.Usage)
		t.engine.changedLocked(t.child)
	}
}

// Notify implements Turn.
func (t *turn) Notify(notices ...api.Notice) {
	for _, notice := range notices {
		if !slices.Contains(t.snapshot().Notices, notice) {
			t.Record(api.Event{Kind: api.EventNotice, Notice: &notice})
		}
	}
}

// Retain implements Turn.
func (t *turn) Retain(token string) (release func()) {
	e, c := t.engine, t.child
	t.log.Hide(token)
	e.mu.Lock()
	defer e.mu.Unlock()
	c.holds++
	c.token, c.halted = token, false
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		c.token = ""
		e.releaseLocked(c)
	}
}
