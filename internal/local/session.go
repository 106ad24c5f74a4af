package local

import (
	"bytes"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"legate/internal/agentstate"
	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/engine"
	"legate/internal/policy"
	"legate/internal/proc"
)

// session is an open conversation, and the processes that hold it.
type session struct {
	*launch
	runner       *Runner
	conversation driver.Conversation
	start        proc.Launcher
	// secrets are what its processes have and the caller's environment lacks.
	secrets policy.Secrets
	// blank is set until a conversation that began from nothing gets its first message.
	blank bool
	// usedTools is set once the agent may have left something running.
	usedTools bool
	// release lets the engine forget the child.
	release func()
	closing sync.Once
	closed  chan struct{}

	// starting is held while a process starts, so that it is in keepers before it can call.
	starting sync.Mutex
	keepers  []proc.Process

	// The runner's mutex guards these. released is set once it may serve no further turn.
	released bool
	idle     *time.Timer
}

// open starts the agent. ctx bounds the opening alone.
func (r *Runner) open(ctx context.Context, l *launch, turn engine.Turn) (*session, error) {
	for _, folder := range []string{l.spec.Work, l.spec.Settings} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, api.AsError(err, api.Internal)
		}
	}
	if err := l.state.Prepare(l.origin); err != nil {
		return nil, err
	}
	start, variables, err := l.launcher(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{launch: l, runner: r, start: withOwnState(start, l.state), secrets: append(policy.FindSecrets(variables, nil), l.token), blank: l.spec.Resume == "" && l.spec.Fork == "", release: turn.Retain(l.token), closed: make(chan struct{})}
	r.mu.Lock()
	r.sessions[l.spec.Child] = s
	r.mu.Unlock()
	conversation, err := l.agent.Driver.Open(ctx, l.spec, proc.Launcher(s.startProcess).WithEnv(l.env))
	if err != nil {
		turn.Notify(l.withheldNotices(err)...)
		s.close()
		return nil, err
	}
	s.conversation = conversation
	go func() {
		select {
		case <-conversation.Done():
			r.mu.Lock()
			defer r.mu.Unlock()
			r.releaseLocked(s)
		case <-s.closed:
		}
	}()
	return s, nil
}

// withOwnState moves the agent's databases, even where the config's variables say otherwise.
func withOwnState(start proc.Launcher, state agentstate.State) proc.Launcher {
	return func(command proc.Command) (proc.Process, error) {
		command.Env = slices.Concat(command.Env, state.Variables())
		return start(command)
	}
}

func (s *session) startProcess(command proc.Command) (proc.Process, error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	process, err := s.start(command)
	if err == nil {
		s.keepers = append(s.keepers, process)
	}
	return process, err
}

func (s *session) processes() []proc.Process {
	s.starting.Lock()
	defer s.starting.Unlock()
	return slices.Clone(s.keepers)
}

// serves reports whether the session's processes are as the job would start them.
func (s *session) serves(job *engine.Job) bool {
	return !isClosed(s.conversation.Done()) && s.fingerprint == policy.Fingerprint(job.Env) && s.inPlace() &&
		(!s.traits.Schema || bytes.Equal(s.spec.Schema, job.Input.Schema))
}

// close ends the session's processes and waits for that. It may be called
// again, and does nothing for nil.
func (s *session) close() {
	if s == nil {
		return
	}
	s.closing.Do(func() {
		if s.conversation != nil {
			s.conversation.Close()
		}
		for _, keeper := range s.processes() {
			keeper.Close()
		}
		s.release()
		s.runner.mu.Lock()
		defer s.runner.mu.Unlock()
		s.released = true
		delete(s.runner.sessions, s.spec.Child)
		close(s.closed)
	})
}

// take returns the child's warm session, if it has one, for a turn to use.
func (r *Runner) take(child string) *session {
	r.mu.Lock()
	s := r.sessions[child]
	warm := s != nil && r.takeLocked(s)
	r.mu.Unlock()
	if !warm {
		s.close() // it is closing already, and must be gone before another opens
		return nil
	}
	return s
}

// takeLocked reports whether the session was warm.
func (r *Runner) takeLocked(s *session) bool {
	i := slices.Index(r.warm, s)
	if i >= 0 {
		r.warm = slices.Delete(r.warm, i, i+1)
	}
	if s.idle != nil {
		s.idle.Stop()
		s.idle = nil
	}
	return i >= 0
}

// putBack keeps a session for its child's next turn, within the limits. It does nothing for nil.
func (r *Runner) putBack(s *session, limits config.Limits) {
	if s == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.released {
		go s.close()
		return
	}
	r.warm = append(r.warm, s)
	if limits.IdleTimeout > 0 {
		var timer *time.Timer
		timer = time.AfterFunc(limits.IdleTimeout, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if s.idle == timer {
				r.releaseLocked(s)
			}
		})
		s.idle = timer
	}
	for len(r.warm) > limits.Warm {
		r.releaseLocked(r.warm[0])
	}
}

// releaseLocked closes a warm session without waiting. One that is in use closes after its turn.
func (r *Runner) releaseLocked(s *session) {
	if s.released = true; r.takeLocked(s) {
		go s.close()
	}
}

// Release implements engine.Runner.
func (r *Runner) Release(child string) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.sessions[child]
	if s == nil {
		return engine.Released
	}
	r.releaseLocked(s)
	return s.closed
}

// ReleaseIdle ends the idle processes of the children that a host started. It does not wait.
func (r *Runner) ReleaseIdle(host string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range slices.Clone(r.warm) {
		if s.spec.Host == host {
			r.releaseLocked(s)
		}
	}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
