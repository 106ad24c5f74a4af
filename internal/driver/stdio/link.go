// Package stdio is what the drivers of local programs share: a process that
// speaks one JSON object a line, JSON-RPC on top of that, and turns that always end.
package stdio

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/proc"
)

const (
	// maxUnread is how many messages an agent may leave unread.
	maxUnread = 1024
	// After a line this long, memory is handed back to the system.
	hugeLine = 8 << 20
	// exitWait is how long an agent that closed its output gets to exit by itself.
	exitWait = time.Second
)

// Link is the connection to one agent process.
//
// Its lock orders everything that a driver does with its own state: the
// message handler, reply callbacks, and the functions given to Run and Do all
// run under it, and must not block.
type Link struct {
	name    string
	login   string
	process proc.Process
	outbox  chan any
	// done is closed when no more turns can start.
	done   chan struct{}
	ending sync.Once
	// cause is why the link ended. It is set before done is closed.
	cause *api.Error
	// written counts the messages that were written, less one if the agent exited before it read them all.
	written atomic.Int64

	mu   sync.Mutex
	turn *Turn
	// begun is closed and replaced when a turn begins. used is set by the first.
	begun chan struct{}
	used  bool
	// notices wait for the next turn.
	notices []api.Notice
	lastID  int64
	pending map[int64]func(Message, error)
}

// Start launches an agent. login says how the user logs in to it. Call Listen next.
func Start(launch proc.Launcher, command proc.Command, name, login string) (*Link, error) {
	process, err := launch(command)
	if err != nil {
		return nil, api.AsError(err, api.AgentUnavailable)
	}
	return &Link{
		name: name, login: login, process: process,
		outbox: make(chan any, maxUnread), done: make(chan struct{}),
		turn: idle(), begun: make(chan struct{}), pending: map[int64]func(Message, error){},
	}, nil
}

// Listen passes each message to handle, with the running turn. Between turns
// that is one which has ended, so that a replayed history goes nowhere.
func (l *Link) Listen(handle func(*Turn, Message)) {
	go l.write()
	go l.read(handle)
}

// Send queues a message. It never blocks, even if the agent has stopped reading.
func (l *Link) Send(message any) {
	select {
	case l.outbox <- message:
	default:
		l.abandon(api.Errorf(api.AgentError, "%s left %d messages unread", l.name, maxUnread))
	}
}

// Do calls f under the link's lock, with the running turn or an ended one.
func (l *Link) Do(f func(*Turn)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f(l.turn)
}

// Stderr returns the end of what the agent has written there.
func (l *Link) Stderr() string { return l.process.Stderr() }

// Done is closed when the link can take no more turns.
func (l *Link) Done() <-chan struct{} { return l.done }

// Close ends the agent's processes and waits for them.
func (l *Link) Close() {
	l.end(api.Errorf(api.AgentExited, "%s was closed", l.name))
	l.process.Close()
}

// abandon is Close without the wait.
func (l *Link) abandon(cause *api.Error) {
	if l.end(cause) {
		go l.process.Close()
	}
}

func (l *Link) end(cause *api.Error) (first bool) {
	l.ending.Do(func() {
		l.cause, first = cause, true
		close(l.done)
	})
	return first
}

func (l *Link) write() {
	encoder := json.NewEncoder(l.process.Stdin())
	encoder.SetEscapeHTML(false)
	for {
		select {
		case message := <-l.outbox:
			if err := encoder.Encode(message); err != nil {
				// The usual cause is an exit, of which the reader will know more.
				select {
				case <-l.done:
				case <-time.After(3 * exitWait):
					l.abandon(api.Errorf(api.AgentExited, "cannot write to %s: %v", l.name, err))
				}
				return
			}
			l.written.Add(1)
		case <-l.done:
			return
		}
	}
}

func (l *Link) read(handle func(*Turn, Message)) {
	reader := bufio.NewReaderSize(l.process.Stdout(), 64<<10)
	var noise string
	for {
		line, err := readLine(reader, api.MaxLine)
		if len(line) > hugeLine || errors.Is(err, errLineTooLong) {
			time.AfterFunc(time.Second, debug.FreeOSMemory)
		}
		if message, ok := parseLine(line); ok {
			l.Do(func(turn *Turn) { handle(turn, message) })
		} else {
			noise = cmp.Or(api.Line(string(line[:min(len(line), 4096)]), 300), noise)
		}
		switch {
		case errors.Is(err, errLineTooLong):
			l.abandon(api.Errorf(api.LimitExceeded, "%s wrote a line of more than %d MB", l.name, api.MaxLine>>20))
			return
		case err != nil:
			l.abandon(l.exited(noise))
			return
		}
	}
}

// exited explains the end of the agent's output by its exit status and the end of its stderr.
func (l *Link) exited(noise string) *api.Error {
	how := "closed its output"
	select {
	case <-l.process.Done():
		how = "exited"
		if hasUnread(l.process.Stdin()) {
			l.written.Add(-1)
		}
		if err := l.process.Err(); err != nil {
			how += " (" + err.Error() + ")"
		}
	case <-time.After(exitWait):
	}
	lines := strings.Split(strings.TrimSpace(regexp.MustCompile(`\x1b\[[\d;]*m`).ReplaceAllString(l.process.Stderr(), "")), "\n")
	// Only the very last line can be the cause: agents log errors that they survive.
	if failure := driver.Classify(0, cmp.Or(lines[len(lines)-1], noise)); failure.Code != api.AgentError {
		failure.Message = l.name + " " + how + ": " + failure.Message
		return failure
	}
	if words := cmp.Or(api.Cut(strings.Join(lines[max(0, len(lines)-12):], "\n"), 1200), noise); words != "" {
		how += ": " + api.Printable(words)
	}
	return api.Errorf(api.AgentExited, "%s %s", l.name, how)
}

// BlockedByHook is the error for a turn that one of the agent's hooks refused or stopped.
func (l *Link) BlockedByHook(why string) *api.Error {
	return api.Errorf(api.PermissionDenied, "a hook in the settings of %s blocked the turn: %s", l.name, cmp.Or(api.Line(why, 500), "it gave no reason"))
}

// Explain returns err as an api.Error, which for a failed login says how to log in.
func (l *Link) Explain(err error) error {
	if err == nil {
		return nil
	}
	failure := *api.AsError(err, api.AgentError)
	if failure.Code == api.Auth && l.login != "" {
		failure.Message = l.name + " could not log in (" + failure.Message + "): " + l.login
	}
	return &failure
}
