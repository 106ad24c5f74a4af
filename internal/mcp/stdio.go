package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
)

const (
	// maxRequest leaves room for the longest message once it is escaped.
	maxRequest = 4 * api.MaxMessage
	// drainTimeout is how long calls get to finish after the input has ended.
	drainTimeout = 10 * time.Second
)

// stdio is the stdio transport. Unlike the SDK's, it answers a line that is no
// message and reads on, and when its input ends it lets the calls already read
// finish, so that the end of a host is never taken for a cancellation.
type stdio struct {
	lines    chan []byte
	readErr  error // valid once lines is closed
	ctx      context.Context
	hostLeft func()
	closed   chan struct{}
	close    sync.Once

	mu       sync.Mutex
	out      io.Writer
	open     map[jsonrpc.ID]bool
	answered chan struct{}
}

// newStdio calls hostLeft when in or ctx ends.
func newStdio(ctx context.Context, in io.Reader, out io.Writer, hostLeft func()) *stdio {
	t := &stdio{
		lines: make(chan []byte), ctx: ctx, hostLeft: hostLeft, closed: make(chan struct{}),
		out: out, open: map[jsonrpc.ID]bool{}, answered: make(chan struct{}, 1),
	}
	go t.scan(in)
	return t
}

func (t *stdio) scan(in io.Reader) {
	defer close(t.lines)
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, maxRequest)
	for scanner.Scan() {
		select {
		case t.lines <- bytes.Clone(bytes.TrimSpace(scanner.Bytes())):
		case <-t.closed:
			return
		}
	}
	if t.readErr = scanner.Err(); errors.Is(t.readErr, bufio.ErrTooLong) {
		t.readErr = api.Errorf(api.LimitExceeded, "the host sent a request of more than %d MB", maxRequest>>20)
	}
}

func (t *stdio) Connect(context.Context) (sdk.Connection, error) { return t, nil }

func (t *stdio) SessionID() string { return "" }

func (t *stdio) Close() error {
	t.close.Do(func() { close(t.closed) })
	return nil
}

func (t *stdio) Read(context.Context) (jsonrpc.Message, error) {
	for {
		select {
		case <-t.closed:
			return nil, io.EOF
		case <-t.ctx.Done():
			return nil, t.drain(nil)
		case line, more := <-t.lines:
			if !more {
				return nil, t.drain(t.readErr)
			}
			if message := t.decode(line); message != nil {
				return message, nil
			}
		}
	}
}

// decode returns nil for a line that holds no message.
func (t *stdio) decode(line []byte) jsonrpc.Message {
	if len(line) == 0 {
		return nil
	}
	message, err := jsonrpc.DecodeMessage(line)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		_, _ = fmt.Fprintf(t.out, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"each line must be one JSON-RPC 2.0 message"}}`+"\n", jsonrpc.CodeParseError)
		return nil
	}
	// A subscription lasts as long as the connection, so it is not waited for.
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
		t.open[request.ID] = true
	}
	return message
}

// drain waits for the open calls, and returns the error that ends the connection.
func (t *stdio) drain(cause error) error {
	if cause == nil {
		cause = io.EOF
	}
	t.hostLeft()
	for giveUp := time.After(drainTimeout); t.busy(); {
		select {
		case <-t.answered:
		case <-t.closed:
			return cause
		case <-giveUp:
			return cause
		}
	}
	return cause
}

func (t *stdio) busy() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open) > 0
}

func (t *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	_, err = t.out.Write(append(line, '\n'))
	if response, ok := message.(*jsonrpc.Response); ok {
		delete(t.open, response.ID)
		select {
		case t.answered <- struct{}{}:
		default:
		}
	}
	return err
}
