// Package notify runs the user's notify command for turns that end or ask.
// A command that is slow or broken holds up no turn.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/policy"
	"legate/internal/proc"
)

const (
	// timeout ends a command with everything that it started.
	timeout = 30 * time.Second
	// closeTimeout is how long a stopping daemon waits for the last commands.
	closeTimeout = 2 * time.Second
	// At most maxRunning commands run at once, and maxWaiting wait.
	maxRunning, maxWaiting = 4, 1000
)

// Notifier is safe for concurrent use.
type Notifier struct {
	paths config.Paths
	log   *slog.Logger
	// ctx ends the commands.
	ctx     context.Context
	cancel  context.CancelFunc
	waiting chan notification
	workers sync.WaitGroup
	// closing is closed when no more notifications will come.
	closing chan struct{}
}

type notification struct {
	result  api.Result
	command []string
	env     []string
}

// Failure describes the last run of the command, if that failed.
type Failure struct {
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
}

// New returns a Notifier, which must be closed.
func New(paths config.Paths, log *slog.Logger) *Notifier {
	n := &Notifier{paths: paths, log: log, waiting: make(chan notification, maxWaiting), closing: make(chan struct{})}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	for range maxRunning {
		n.workers.Go(n.work)
	}
	return n
}

// Send runs the config's command with the result on its stdin, and never blocks.
// cfg and env are the caller's. They are nil for a turn that an earlier daemon accepted.
func (n *Notifier) Send(result api.Result, cfg *config.Config, env []string) {
	next := notification{result: result, env: env}
	if cfg != nil {
		if next.command = cfg.Notify; len(next.command) == 0 {
			return
		}
	}
	select {
	case n.waiting <- next:
	default:
		go n.record(next, fmt.Errorf("it was not run, since %d earlier results wait for it", maxWaiting))
	}
}

// Close gives the last commands a moment, and ends them.
func (n *Notifier) Close() {
	close(n.closing)
	defer n.cancel()
	defer time.AfterFunc(closeTimeout, n.cancel).Stop()
	n.workers.Wait()
}

func (n *Notifier) work() {
	for n.ctx.Err() == nil {
		select {
		case next := <-n.waiting:
			n.run(next)
		case <-n.closing:
			if len(n.waiting) == 0 {
				return
			}
		}
	}
}

func (n *Notifier) run(next notification) {
	if next.command == nil {
		cfg, err := config.Load(n.paths, next.result.Project)
		if err != nil || len(cfg.Notify) == 0 {
			return
		}
		next.command = cfg.Notify
	}
	if next.env == nil {
		next.env = os.Environ()
	}
	ctx, cancel := context.WithTimeout(n.ctx, timeout)
	defer cancel()
	input, err := json.Marshal(next.result)
	if err == nil {
		// The command is unconfined, so it starts in no folder that a child can write.
		_, err = proc.Output(ctx, proc.Start, proc.Command{Argv: next.command, Dir: n.paths.State, Env: next.env}, append(input, '\n'))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it was ended after %v", timeout)
	}
	if n.ctx.Err() == nil {
		n.record(next, err)
	}
}

// record keeps a failure for doctor, until a run succeeds.
func (n *Notifier) record(run notification, err error) {
	if err == nil {
		_ = os.Remove(failurePath(n.paths))
		return
	}
	message := api.Line(policy.FindSecrets(run.env, nil).Redact(err.Error()), 500)
	n.log.Warn(message, "component", "notify", "operation", "run", "child", run.result.ID)
	if data, err := json.Marshal(Failure{Time: time.Now().UTC(), Message: message}); err == nil {
		_ = files.Replace(failurePath(n.paths), data, 0o600) // The log has it too.
	}
}

// LastFailure returns nil unless the command's last run failed.
func LastFailure(paths config.Paths) *Failure {
	var failure Failure
	if data, err := os.ReadFile(failurePath(paths)); err != nil || json.Unmarshal(data, &failure) != nil {
		return nil
	}
	return &failure
}

func failurePath(paths config.Paths) string { return filepath.Join(paths.State, "notify-failure.json") }
