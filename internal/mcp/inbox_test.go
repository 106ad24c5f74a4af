package mcp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func TestAnEndedChildIsNamedOnceInALaterResult(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	h := m.connect()
	start := func() string { return h.call("delegate", object{"task": m.held(), "background": true}).Get("id").Str }
	left, collected := start(), start()
	expect(t, h.call("status", object{}), "uncollected", "")
	m.release()

	var news []string
	note := func(result gjson.Result) {
		if line := result.Get("structuredContent.uncollected").Str; line != "" {
			if news = append(news, line); !strings.Contains(result.Get("content.0.text").Str, line) {
				t.Errorf("the text lacks the line: %s", result.Raw)
			}
		}
	}
	note(h.answer(h.request("tools/call", object{"name": "wait", "arguments": object{"ids": collected}})))
	eventually(t, "the line", func() bool {
		note(h.answer(h.request("tools/call", object{"name": "status"})))
		return news != nil
	})
	note(h.answer(h.request("tools/call", object{"name": "status"})))
	if want := "Background children have results for you: " + left + " (done). Call wait with their ids."; len(news) != 1 || news[0] != want {
		t.Errorf("the host was told %q", news)
	}
}

// withTasks makes a request as a host with the tasks extension does.
func (h *host) withTasks(method string, params object) gjson.Result {
	h.t.Helper()
	params["_meta"] = object{
		"io.modelcontextprotocol/protocolVersion":    "2026-07-28",
		"io.modelcontextprotocol/clientInfo":         object{"name": "editor", "version": "1"},
		"io.modelcontextprotocol/clientCapabilities": object{"extensions": object{"io.modelcontextprotocol/tasks": object{}}},
	}
	return h.answer(h.request(method, params))
}

func TestABackgroundTurnIsATask(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	h := m.start("mcp")
	call := func(tool string, args object) gjson.Result {
		return h.withTasks("tools/call", object{"name": tool, "arguments": args})
	}
	ended := func(id string) (task gjson.Result) {
		eventually(t, "the task's end", func() bool {
			task = h.withTasks("tasks/get", object{"taskId": id})
			return task.Get("status").Str != "working"
		})
		return task
	}
	started := call("delegate", object{"task": "!ask Which? " + m.held(), "background": true})
	expect(t, started, "resultType", "task", "status", "working")
	first := started.Get("taskId").Str
	child, _, _ := strings.Cut(first, "#")
	expect(t, ended(first), "status", "completed", "result.structuredContent.question", "Which?", "result.structuredContent.id", child)

	second := call("send", object{"id": first, "message": "this", "background": true}).Get("taskId").Str
	expect(t, h.withTasks("tasks/get", object{"taskId": second}), "status", "working", "taskId", child+"#1.2")
	m.release()
	h = m.start("mcp") // A task outlives its server.
	expect(t, ended(second), "status", "completed", "result.structuredContent.state", "done")

	third := call("send", object{"id": child, "message": "!say secret", "background": true}).Get("taskId").Str
	expect(t, call("wait", object{"ids": third}), "structuredContent.results.0.text", "secret", "structuredContent.uncollected", "")
	if task := ended(third); strings.Contains(task.Raw, "secret") {
		t.Errorf("an answer came twice: %s", task.Raw)
	}

	fourth := call("send", object{"id": child, "message": "!sleep 1h", "background": true}).Get("taskId").Str
	h.withTasks("tasks/cancel", object{"taskId": fourth})
	expect(t, ended(fourth), "result.structuredContent.state", "stopped", "result.isError", "true")
	expect(t, h.withTasks("tasks/get", object{"taskId": "nothing"}), "status", "")
}

// codexHost calls as Codex does, from the thread "abc".
type codexHost struct {
	*host
	machine *machine
	log     string
}

func newCodexHost(t *testing.T) *codexHost {
	m := newMachine(t, "default_agent: fake")
	self, err := os.Executable()
	must(t, err)
	m.write("bin/README", "")
	must(t, os.Symlink(self, filepath.Join(m.root, "bin", "codex")))
	h := m.start("mcp")
	h.greet("codex-mcp-client")
	return &codexHost{host: h, machine: m}
}

func (h *codexHost) logEvent(payload object) {
	h.log += encode(object{"type": "event_msg", "payload": payload}) + "\n"
	h.machine.write(".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-abc.jsonl", h.log)
}

func (h *codexHost) callIn(sandbox, tool string, args object) gjson.Result {
	turn := object{"thread_id": "abc", "thread_source": "user", "turn_trigger": "user", "sandbox_mode": sandbox}
	return h.answer(h.request("tools/call", object{"name": tool, "arguments": args, "_meta": object{"x-codex-turn-metadata": turn}})).Get("structuredContent")
}

func TestCodexIsWokenForWhatItLeftUncollected(t *testing.T) {
	t.Parallel()
	h := newCodexHost(t)
	h.logEvent(object{"type": "task_started"})
	start := func(task string) string {
		return h.callIn("workspace-write", "delegate", object{"task": task, "background": true}).Get("id").Str
	}
	h.callIn("workspace-write", "wait", object{"ids": start("!say early")})
	left := start(h.machine.held())
	h.logEvent(object{"type": "task_complete"})
	h.machine.release()

	var queued []byte
	eventually(t, "the message", func() bool {
		queued, _ = os.ReadFile(filepath.Join(h.machine.root, "queued"))
		return len(queued) > 0
	})
	if want := "[--thread abc --message [legate] Background children have results for you: " + left + " (done). Call wait with their ids.]\n"; string(queued) != want {
		t.Errorf("codex queue got %s", queued)
	}
	expect(t, h.callIn("workspace-write", "status", object{}), "uncollected", "")
}

func TestCodexWritesNothingInReadOnlyOrPlanMode(t *testing.T) {
	t.Parallel()
	h := newCodexHost(t)
	task := object{"task": "!say done"}
	writer := h.callIn("workspace-write", "delegate", task)
	expect(t, writer, "permission", "workspace", "host_mode", "")
	for _, mode := range [][2]string{{"read-only", "default"}, {"workspace-write", "plan"}} {
		h.logEvent(object{"type": "task_started", "collaboration_mode_kind": mode[1]})
		if child := h.callIn(mode[0], "delegate", task); child.Get("permission").Str != "readonly" || !child.Get("host_mode").Exists() {
			t.Errorf("%v: %s", mode, child.Raw)
		}
		expect(t, h.callIn(mode[0], "send", object{"id": writer.Get("id").Str, "message": "more"}), "error.code", "PERMISSION_DENIED")
		for _, action := range []string{"apply", "sync", "undo", "discard", "resume"} {
			if reply := h.callIn(mode[0], "send", object{"id": writer.Get("id").Str, "action": action}); reply.Get("error.code").Str != "PERMISSION_DENIED" {
				t.Errorf("%v: %s gave %s", mode, action, reply.Raw)
			}
		}
	}
	h.logEvent(object{"type": "task_started", "collaboration_mode_kind": "default"})
	expect(t, h.callIn("workspace-write", "delegate", task), "permission", "workspace")
}
