// Package engine schedules children's turns: it accepts them, queues them,
// gives them to a Runner, and stores one outcome for each.
//
// A turn is accepted in run.go, send.go or resume.go, waits in slots.go, is run
// by turn.go, turnchanges.go and attempt.go, and ends in settle.go.
//
// Engine.mu guards all that is in memory. It is never held across a read or a
// write of the disk, and a name that ends in Locked needs it held. Locks are
// taken in this order:
//
//	landing's Targets, then its Folders
//	child.admit, child.spawn, child.queue
//	turn.asking, turn.joining, turn.delivery, turn.binding
//	child.reviewing, Engine.loading, Engine.mu
//
// The log's and the runners' locks come last, and are never held across a call to the engine.
package engine

import (
	"errors"
	"log/slog"
	"sync"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/config"
	"legate/internal/landing"
	"legate/internal/store"
)

// Options are what an engine is made of.
type Options struct {
	Paths   config.Paths
	Catalog *catalog.Catalog
	// Local runs children on this machine, and Fleet on workers.
	Local LocalRunner
	Fleet Runner
	Log   *slog.Logger
	// Worker is set in a worker, which counts its own slots, and whose callers hold undelivered messages.
	Worker bool
	// Notify, if set, hears of each top-level turn that asks, or has its outcome stored,
	// with its caller's config and variables if they are known. It must not block or call the engine.
	Notify func(result api.Result, cfg *config.Config, env []string)
}

// Engine is safe for concurrent use. Only one may use a state folder at a time.
type Engine struct {
	Options
	store   *store.Store
	landing *landing.Manager
	// work counts what Close waits for: requests that write, and turns.
	work sync.WaitGroup

	// requests holds a channel for each request with a key that is under way.
	requests sync.Map
	// loading lets one request at a time read a child into memory, or mark it for pruning.
	loading sync.Mutex

	mu sync.Mutex
	// closed is set once the engine drains, to the cause that ends its turns.
	closed   error
	children map[string]*child
	// creating holds the children that may be stored, while their first turn is not yet queued.
	creating map[string]bool
	pruning  map[string]bool
	slots    slots
	// limited holds each agent's latest limit.
	limited  map[limitKey]rateLimit
	watchers watchers
}

// ErrClosed refuses a request that came too late. Nothing was done for it.
var ErrClosed = errors.New("the daemon is stopping")

// Open opens the store, and fails the turns that the last daemon left unsettled.
func Open(options Options) (*Engine, error) {
	e := &Engine{
		Options:  options,
		landing:  landing.New(options.Paths),
		children: map[string]*child{},
		creating: map[string]bool{},
		pruning:  map[string]bool{},
		limited:  map[limitKey]rateLimit{},
	}
	var err error
	e.store, err = store.Open(e.Paths.Store(), func(err error) { e.report("store events", "", err) })
	if err != nil {
		return nil, err
	}
	e.recoverFiles()
	if err := e.recoverTurns(); err != nil {
		e.landing.Close()
		return nil, errors.Join(err, e.store.Close())
	}
	return e, nil
}

// Drain refuses new work, stops every turn and ends every process. Turns on
// workers go on, for the next engine to collect. What is stored can still be
// read, until Close.
func (e *Engine) Drain() { e.drain(errStopped) }

// Interrupt is Drain for a daemon that the system ends: its turns can be resumed.
func (e *Engine) Interrupt() {
	e.drain(api.Errorf(api.Interrupted, "legate's daemon was ended by a signal before this turn ended"))
}

func (e *Engine) drain(cause error) {
	e.mu.Lock()
	e.closed = cause
	var ends []<-chan struct{}
	for _, c := range e.children {
		if c.runner.Detached() {
			e.haltLocked(c, ErrDetached)
		} else {
			ends = append(ends, e.haltLocked(c, cause)...)
		}
	}
	e.mu.Unlock()
	e.work.Wait()
	for _, end := range ends {
		<-end
	}
}

// Close drains the engine and closes its store.
func (e *Engine) Close() error {
	e.Drain()
	e.landing.Close()
	return e.store.Close()
}

// Load counts the unsettled turns and the open agent processes.
func (e *Engine) Load() (turns, processes int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.children {
		if turns += len(c.turns); c.token != "" {
			processes++
		}
	}
	return turns, processes
}

// begin admits a request that writes. The caller ends it with e.work.Done.
func (e *Engine) begin() error {
	if err := e.store.InPlace(); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed != nil {
		return ErrClosed
	}
	e.work.Add(1)
	return nil
}

// report logs a fault that has no caller to return to. It does nothing for nil.
func (e *Engine) report(operation, child string, err error) {
	if failure := api.AsError(err, api.Internal); failure != nil {
		e.Log.Error(failure.Message, "component", "engine", "operation", operation, "child", child,
			"code", failure.Code, "retryable", failure.Retryable)
	}
}
