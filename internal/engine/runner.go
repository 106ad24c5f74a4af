package engine

import (
	"context"
	"time"

	"legate/internal/answer"
	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/grant"
	"legate/internal/landing"
	"legate/internal/proc"
	"legate/internal/store"
	"legate/internal/turnlog"
)

// Runner does children's work in one place: on this machine, or on workers.
// It is safe for concurrent use.
type Runner interface {
	grant.Place
	// Agents lists those that a caller could use there.
	Agents(ctx context.Context, cfg *config.Config, env []string, host string) []api.AgentInfo
	// Check refuses a job that cannot work. It starts nothing.
	Check(context.Context, Job) (Checked, error)
	// Run works on the job's binding, retries and repairs included, until the
	// context ends. It does not use the Turn after it returns.
	Run(context.Context, Job, Turn) Outcome
	// Release ends a child's processes once no Run uses them, and closes the
	// channel when they are gone. It never blocks or calls back.
	Release(child string) <-chan struct{}
	// Detached reports whether turns there outlive the daemon, take no slot and time themselves.
	Detached() bool
}

// LocalRunner is the Runner on this machine, where every child's worktree is.
type LocalRunner interface {
	Runner
	// Launcher starts legate's own commands on a child's folder, in its sandbox.
	Launcher(Job) (proc.Launcher, error)
	// Shell runs a command line in a child's folder and sandbox, and returns its exit status and the end of its output.
	Shell(ctx context.Context, job Job, command string) (code int, output string, err error)
}

// Released is what Release returns for a child that has no processes.
var Released = func() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// Job is one turn's message, with a copy of its child's record.
type Job struct {
	store.Child
	Message
	Turn int
	// Round counts the turn's earlier Runs on this binding. Instead, if set, is
	// what to tell an agent that has had the message in one of them.
	Round   int
	Instead string
	// Budgeted is set when the child or an ancestor has a budget.
	Budgeted bool
	// CheckIn is the child in whose folder a flow's check runs, if not in its own.
	CheckIn *Job
	// Fork is the conversation that the agent may fork, in place of a brief.
	Fork string
	// Mentioned has the ids of the project's other children whose files the message names.
	Mentioned []string
	// GitStore, if set, holds the git objects of the worktree that the child works in.
	GitStore string
	// Shelf, if set, returns the folder of git objects that a repository's worktrees share; see landing.Manager.Shelf.
	Shelf func(root string, hidden []string) string
	// Reattached is set for a turn that an earlier daemon left running.
	// Relayed is how much of its worker's log that daemon stored.
	Reattached bool
	Relayed    uint64
}

// Checked is what a result can say of a job before it runs.
type Checked struct {
	EnforcedBy api.Enforcer
	Notices    []api.Notice
}

// Outcome is how a Run ended.
type Outcome struct {
	answer.Outcome
	// Lost is set when the place no longer has the conversation, and a new binding could go on from a brief.
	Lost bool
	// Undelivered is set when the message was taken, and yet no agent got it.
	Undelivered bool
	// PassedTree is the id of the files that passed the check, if they did.
	PassedTree string
}

// Turn is the engine's side of a Run. It is safe for concurrent use.
type Turn interface {
	// Log gives the turn's secrets and progress. Events go through Record.
	Log() *turnlog.Log
	Record(api.Event)
	// Notify gives each notice that the turn does not have yet.
	Notify(...api.Notice)
	// Ask blocks until the caller answers. ok is false if nobody will.
	Ask(ctx context.Context, question string) (answer string, ok bool)
	// Working says that an agent has the message and may be steered, or with nil that none has.
	Working(Steerer)
	// Binding returns the current binding. SaveBinding stores a change to it
	// at once, and UpdateBinding with the turn's outcome.
	Binding() store.Binding
	SaveBinding(change func(*store.Binding))
	UpdateBinding(change func(*store.Binding))
	// Take returns the whole message. Until then others may join it, and a crash leaves it held.
	Take() driver.Input
	// History is what a new conversation must be told before the message.
	History() ([]api.Exchange, error)
	// Tree identifies the child's files, or is empty if it cannot, and says whether the turn has changed them.
	Tree() (id string, changed bool)
	// Checkout returns the child's worktree on this machine.
	Checkout() *landing.Work
	// CanFallBack reports whether another agent would take over after a passing failure.
	CanFallBack() bool
	// Retain keeps the child in memory while its processes may call with the token.
	Retain(token string) (release func())
}

// Steerer adds a message to a running turn, or returns driver.ErrCannotSteer.
type Steerer interface {
	Steer(context.Context, driver.Input) error
}

// runnerFor is the one place in which local and remote children differ.
func (e *Engine) runnerFor(g *store.Grant) Runner {
	if g.Remote != nil {
		return e.Fleet
	}
	return e.Local
}

// Agents lists the agents as the caller's environment finds them, then the workers'.
func (e *Engine) Agents(ctx context.Context, claimed api.Caller, env []string) ([]api.AgentInfo, error) {
	who, err := e.recognise(claimed)
	if err != nil {
		return nil, err
	}
	defer e.release(who.self)
	cfg, err := grant.Settings(e.Paths, who.Chain, who.Dir)
	if err != nil {
		return nil, err
	}
	env = e.environment(who, env)
	list := e.Local.Agents(ctx, cfg, env, who.Host)
	for i := range list {
		list[i].LimitedUntil = e.limitedUntil(limitKey{e.Local, list[i].Name})
	}
	return append(list, e.Fleet.Agents(ctx, cfg, env, who.Host)...), nil
}

// Sleep waits for the duration, unless ctx ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
