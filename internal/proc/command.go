// Package proc starts a process tree under a keeper, and ends all of it.
package proc

import (
	"fmt"
	"io"
)

// Command is a program to start.
type Command struct {
	// Argv[0] is a path, or a name to find on Env's PATH.
	Argv []string
	Dir  string
	// Env holds NAME=value pairs, of which the last wins. It applies at the last
	// exec: the keeper and the sandbox's own programs never run with it.
	Env []string
	// Aside is what the program reads from descriptor 3, which keeps it out of
	// argv and the environment. Windows has no such thing.
	Aside []byte
	// Supervisor is set for a wrapper, such as bubblewrap, whose exit kills the
	// real program at once. It gets no SIGTERM, so that the program can end cleanly.
	Supervisor bool
}

// Launcher starts a command in a child's sandbox or in none.
type Launcher func(Command) (Process, error)

// Process is a running tree. When its first process exits, the rest are ended,
// so Stdout always reaches its end. Its methods are safe for concurrent use.
type Process interface {
	Stdin() io.WriteCloser
	Stdout() io.Reader
	// Stderr returns the last few kilobytes written there so far.
	Stderr() string
	// PID is the keeper's, from which every process of the tree descends.
	PID() int
	// Done is closed once the whole tree is gone.
	Done() <-chan struct{}
	// Err says how the first process ended, once Done: nil for exit status 0.
	Err() error
	// Close ends the tree, by SIGTERM and then SIGKILL, and returns when it is gone,
	// within five seconds. It frees the pipes, and may be called again.
	Close()
}

// ExitError says that a tree's first process failed.
type ExitError struct {
	// Code is the exit status, or -1 after a signal.
	Code   int
	Signal string
}

func (e *ExitError) Error() string {
	if e.Signal != "" {
		return "signal: " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}
