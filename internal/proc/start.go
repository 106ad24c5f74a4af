package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	// killDelay is how long a tree has between SIGTERM and SIGKILL.
	killDelay = 2 * time.Second
	// endTimeout bounds the wait for a tree to end, since a process of another user cannot be killed.
	endTimeout = 4 * time.Second
)

// Start runs a command, unconfined, as a tree that cannot outlive this process.
// It is a Launcher. A missing program is an exec.ErrNotFound.
func Start(command Command) (Process, error) {
	return StartPrepared(func() (Command, error) { return command, nil })
}

// StartPrepared is Start for a command that takes time to work out. The keeper
// needs some milliseconds to be ready, and prepare runs meanwhile.
func StartPrepared(prepare func() (Command, error)) (Process, error) {
	ours, theirs, err := openPipes()
	if err != nil {
		return nil, err
	}
	running, err := startTree(prepare, theirs)
	theirs.close()
	if err != nil {
		ours.close()
		return nil, err
	}
	p := &process{
		tree: running, pipes: ours, done: make(chan struct{}),
		stdout: &outputReader{file: ours.out},
	}
	go p.watch()
	return p, nil
}

// startTree starts the prepared command in a new keeper.
func startTree(prepare func() (Command, error), pipes stdio) (tree, error) {
	k, err := newKeeper(pipes)
	if err != nil {
		return tree{}, fmt.Errorf("start a keeper: %w", err)
	}
	command, err := prepare()
	if err == nil {
		command, err = Resolve(command)
	}
	if err != nil {
		k.dismiss()
		return tree{}, err
	}
	running, err := k.start(command)
	if err != nil {
		return tree{}, fmt.Errorf("start %s: %w", command.Argv[0], err)
	}
	return running, nil
}

// Resolve checks a command's folder, and returns the command with the absolute
// paths of that folder and its program, and each variable once.
func Resolve(command Command) (Command, error) {
	if len(command.Argv) == 0 {
		return command, errors.New("the command is empty")
	}
	dir, err := filepath.Abs(command.Dir)
	if err != nil {
		return command, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return command, fmt.Errorf("cannot run %s in %s: %w", command.Argv[0], dir, cmp.Or(errors.Unwrap(err), errors.New("not a folder")))
	}
	name := command.Argv[0]
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	program, err := LookPath(name, command.Env)
	if err != nil {
		return command, err
	}
	command.Argv = append([]string{program}, command.Argv[1:]...)
	command.Dir, command.Env = dir, lastWins(command.Env)
	for _, text := range append(command.Argv[1:len(command.Argv):len(command.Argv)], command.Env...) {
		if strings.ContainsRune(text, 0) {
			return command, fmt.Errorf("cannot run %s: an argument or a variable holds a NUL byte", name)
		}
	}
	return command, nil
}

// MaxOutput is the most that Output reads.
const MaxOutput = 256 << 20

// ErrTooMuchOutput means that a command printed more than MaxOutput.
var ErrTooMuchOutput = errors.New("the output is larger than 256 MiB")

// Output runs a command to its end, with input on its stdin, and returns its
// stdout. A failure wraps the *ExitError and quotes stderr.
func Output(ctx context.Context, launch Launcher, command Command, input []byte) ([]byte, error) {
	p, err := launch(command)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	defer context.AfterFunc(ctx, p.Close)()
	go func() {
		_, _ = p.Stdin().Write(input) // a program need not read its input
		_ = p.Stdin().Close()
	}()
	output, err := io.ReadAll(io.LimitReader(p.Stdout(), MaxOutput+1))
	if len(output) > MaxOutput {
		return nil, ErrTooMuchOutput
	}
	<-p.Done()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if p.Err() != nil {
		return output, fmt.Errorf("%s: %w: %s", filepath.Base(command.Argv[0]), p.Err(), strings.TrimSpace(p.Stderr()))
	}
	return output, err
}

// tree is a process and its descendants, as each platform controls them.
type tree struct {
	pid int
	// wait blocks until all are gone, and says how the first ended.
	wait func() error
	// end tells them to end, and does not wait. It is called at most once.
	end func()
}

type process struct {
	tree    tree
	pipes   stdio
	stdout  *outputReader
	stderr  tail
	done    chan struct{}
	err     error
	closing sync.Once
}

func (p *process) watch() {
	stderr, copied := &outputReader{file: p.pipes.err}, make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(&p.stderr, stderr)
	}()
	p.err = p.tree.wait()
	p.stdout.drain()
	stderr.drain()
	select {
	case <-copied:
	case <-time.After(drainTimeout):
	}
	close(p.done)
}

func (p *process) Stdin() io.WriteCloser { return p.pipes.in }
func (p *process) Stdout() io.Reader     { return p.stdout }
func (p *process) Stderr() string        { return p.stderr.String() }
func (p *process) PID() int              { return p.tree.pid }
func (p *process) Done() <-chan struct{} { return p.done }

func (p *process) Err() error {
	select {
	case <-p.done:
		return p.err
	default:
		return nil
	}
}

func (p *process) Close() {
	p.closing.Do(func() {
		p.tree.end()
		_ = p.pipes.in.Close()
		<-p.done
		p.pipes.close()
	})
}
