package proc

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// stderrKept is how much of a tree's stderr is remembered.
	stderrKept = 8 << 10
	// drainTimeout is how long an empty pipe may stay open after its tree is gone.
	drainTimeout = 500 * time.Millisecond
)

// stdio is one side of a process's three pipes.
type stdio struct{ in, out, err *os.File }

func openPipes() (ours, theirs stdio, err error) {
	var failures [3]error
	theirs.in, ours.in, failures[0] = os.Pipe()
	ours.out, theirs.out, failures[1] = os.Pipe()
	ours.err, theirs.err, failures[2] = os.Pipe()
	if err = errors.Join(failures[:]...); err != nil {
		ours.close()
		theirs.close()
	}
	return ours, theirs, err
}

func (s stdio) close() { closeAll(s.in, s.out, s.err) }

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// outputReader reads a tree's output. It reaches its end even if the pipe was handed
// to a process outside the tree, as ssh does with a shared connection.
type outputReader struct {
	file     *os.File
	draining atomic.Bool
}

// drain is called when the tree is gone. It wakes a blocked Read.
func (o *outputReader) drain() {
	_ = o.file.SetReadDeadline(time.Now())
	o.draining.Store(true)
}

func (o *outputReader) Read(buffer []byte) (int, error) {
	for {
		last := o.draining.Load()
		if last {
			_ = o.file.SetReadDeadline(time.Now().Add(drainTimeout))
		}
		n, err := o.file.Read(buffer)
		expired := errors.Is(err, os.ErrDeadlineExceeded)
		if expired && !last {
			continue
		}
		if expired || errors.Is(err, os.ErrClosed) {
			err = io.EOF
		}
		return n, err
	}
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, data[max(0, len(data)-stderrKept):]...)
	t.kept = t.kept[max(0, len(t.kept)-stderrKept):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.kept), "")
}
