package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/product"
)

const (
	codexClient = "codex-mcp-client"
	// idleCheck is how often a busy thread's log is read, and queueTimeout bounds `codex queue`.
	idleCheck    = time.Second
	queueTimeout = time.Minute
)

// codexThread is what Codex says of its conversation with each call. Its methods accept nil.
type codexThread struct {
	ID      string `json:"thread_id"`
	Source  string `json:"thread_source"`
	Trigger string `json:"turn_trigger"`
	Sandbox string `json:"sandbox_mode"`
	log     *sessionLog
}

// codexThreadOf is nil for another host, and in a child, whose permission already holds.
func (s *Server) codexThreadOf(request *sdk.CallToolRequest) *codexThread {
	if s.opts.InChild || clientName(request) != codexClient {
		return nil
	}
	var thread codexThread
	if json.Unmarshal([]byte(compact(request.Params.Meta["x-codex-turn-metadata"])), &thread) != nil {
		return nil
	}
	// The id goes into a glob and an argument.
	if strings.Trim(thread.ID, "0123456789abcdef-") != "" || strings.HasPrefix(thread.ID, "-") {
		thread.ID = ""
	}
	sessions := (product.Named("codex").Home + "/sessions").Expand(s.opts.Paths.Home, os.Getenv)
	thread.log = s.sessionLog(thread.ID, func() string {
		found, _ := fs.Glob(os.DirFS(sessions), "*/*/*/rollout-*-"+thread.ID+".jsonl")
		if len(found) == 0 {
			return ""
		}
		return filepath.Join(sessions, found[len(found)-1])
	}, updateFromCodex)
	return &thread
}

// readOnlyMode names the mode in which the thread must change no file, if it is in one.
func (t *codexThread) readOnlyMode() string {
	switch {
	case t == nil:
		return ""
	case t.Sandbox == "read-only":
		return "read-only"
	case t.log.read().planning:
		return "plan"
	}
	return ""
}

// wakes reports whether a person's window shows the thread. `codex exec` and a sub-agent have none.
func (t *codexThread) wakes() bool {
	return t != nil && t.ID != "" && t.Source == "user" && t.Trigger != "exec"
}

// awaitIdle is false if ctx ends first.
func (t *codexThread) awaitIdle(ctx context.Context) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(idleCheck):
		}
		if !t.log.read().busy {
			return true
		}
	}
}

// queue starts a turn in the thread, as if the user had typed the message.
func (t *codexThread) queue(ctx context.Context, message string) error {
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	return exec.CommandContext(ctx, product.Named("codex").Program, "queue", "--thread", t.ID, "--message", message).Run()
}

func updateFromCodex(s *hostState, line []byte) {
	var entry struct {
		Payload struct {
			Type string
			Mode string `json:"collaboration_mode_kind"`
		}
	}
	if !bytes.Contains(line, []byte(`"event_msg"`)) || json.Unmarshal(line, &entry) != nil {
		return
	}
	switch entry.Payload.Type {
	case "task_started":
		s.busy, s.planning = true, entry.Payload.Mode == "plan"
	case "task_complete", "turn_aborted":
		s.busy = false
	}
}
