package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
)

const (
	// progressGap is the least time between two progress notifications, and
	// heartbeat the most: some hosts restart their timeout with each.
	progressGap = 500 * time.Millisecond
	heartbeat   = 10 * time.Second
)

// hostTimeout is how long a host, with its default settings, waits for a tool call.
func hostTimeout(client, version string) time.Duration {
	switch client {
	case "claude-code":
		if ms, err := strconv.ParseInt(os.Getenv("MCP_TOOL_TIMEOUT"), 10, 32); err == nil && ms > 0 {
			return time.Duration(ms) * time.Millisecond
		}
		return 30 * time.Minute // It has no limit of its own.
	case "gemini-cli-mcp-client":
		return 10 * time.Minute
	case copilotClient:
		return 3 * time.Minute
	case codexClient:
		// 0.177 is the oldest that is known to wait this long. Earlier ones waited 60 or 120 s.
		var major, minor int
		if _, _ = fmt.Sscanf(version, "%d.%d", &major, &minor); major > 0 || minor >= 177 {
			return 5 * time.Minute
		}
	}
	return time.Minute
}

// deadline is when a call that starts now must stop blocking.
func (s *Server) deadline(request *sdk.CallToolRequest) time.Time {
	if s.opts.Host == HostDSH && s.opts.Block == 0 {
		return time.Time{}
	}
	timeout := hostTimeout(clientName(request), cmp.Or(request.ClientInfo(), &sdk.Implementation{}).Version)
	return time.Now().Add(cmp.Or(s.opts.Block, timeout-min(timeout/4, 15*time.Second)))
}

// cancelledByHost tells a cancellation notice from a connection that broke.
func cancelledByHost(ctx context.Context) bool {
	return errors.Is(context.Cause(ctx), context.Canceled)
}

// await waits for turns until the call's deadline or the host's exit, and
// returns them as they then stand.
func (s *Server) await(ctx context.Context, c *call, request api.WaitRequest) ([]api.Result, error) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	waiting, done := context.WithCancel(ctx)
	defer done()
	defer context.AfterFunc(s.connected, done)()
	var onStep func(api.Result)
	if token := c.request.Params.GetProgressToken(); token != nil {
		p := &progress{session: c.request.Session, token: token, changed: make(chan struct{}, 1), message: "waiting"}
		helpers.Go(func() { p.report(waiting) })
		onStep = p.step
	}
	if !c.deadline.IsZero() {
		// The deadline is kept here, where it also holds while a daemon restarts.
		defer time.AfterFunc(time.Until(c.deadline), done).Stop()
	}
	results, err := c.client.Wait(waiting, request, onStep)
	if err == nil || waiting.Err() == nil || ctx.Err() != nil {
		return results, err
	}
	request.Timeout = api.Duration(time.Nanosecond)
	lastLook, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	return c.client.Wait(lastLook, request, nil)
}

// progress tells the host what the awaited children are doing.
type progress struct {
	session *sdk.ServerSession
	token   any
	changed chan struct{}

	mu      sync.Mutex
	message string
}

// step never blocks, so that a slow host does not hold up the wait.
func (p *progress) step(r api.Result) {
	p.mu.Lock()
	p.message = fmt.Sprintf("%s (%s): %s", r.ID, r.Agent, api.Line(cmp.Or(r.Step, string(r.State)), 200))
	p.mu.Unlock()
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func (p *progress) report(ctx context.Context) {
	for count := 1.0; ; count++ {
		select {
		case <-ctx.Done():
			return
		case <-p.changed:
		case <-time.After(heartbeat - progressGap):
		}
		p.mu.Lock()
		params := &sdk.ProgressNotificationParams{ProgressToken: p.token, Progress: count, Message: p.message}
		p.mu.Unlock()
		_ = p.session.NotifyProgress(ctx, params) // A broken connection ends the call by itself.
		select {
		case <-ctx.Done():
			return
		case <-time.After(progressGap):
		}
	}
}
