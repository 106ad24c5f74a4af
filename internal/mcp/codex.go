package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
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
	log     *codexLog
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
	log, _ := s.codexLogs.LoadOrStore(thread.ID, &codexLog{sessions: sessions, thread: thread.ID})
	thread.log = log.(*codexLog)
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

// codexLog follows a thread's session file, the one place that shows plan mode and a turn's end.
type codexLog struct {
	sessions, thread string

	mu     sync.Mutex
	path   string
	offset int64
	state  codexState
}

type codexState struct{ busy, planning bool }

// read takes in the lines that are new. Without a file the state is zero.
func (l *codexLog) read() codexState {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.path == "" && l.thread != "" {
		if found, _ := fs.Glob(os.DirFS(l.sessions), "*/*/*/rollout-*-"+l.thread+".jsonl"); len(found) > 0 {
			l.path = filepath.Join(l.sessions, found[len(found)-1])
		}
	}
	file, err := os.Open(l.path)
	if err != nil {
		return codexState{}
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(l.offset, io.SeekStart); err != nil {
		return l.state
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil { // A line without its end is read again next time.
			return l.state
		}
		l.offset += int64(len(line))
		l.state.update(line)
	}
}

func (s *codexState) update(line []byte) {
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
