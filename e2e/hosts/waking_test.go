//go:build e2e

package hosts

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// window is a host's interactive program, in a tmux server of the test's own.
type window struct {
	*harness.World
	socket string
}

func openWindow(t *testing.T, w *harness.World, ready string, command ...string) window {
	t.Helper()
	win := window{w, filepath.Join(w.Root, "tmux")}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the screen:\n%s", win.tmux("capture-pane", "-p"))
		}
		win.tmux("kill-server")
		for _, daemon := range w.Running("app-server") { // Codex leaves its own.
			_ = syscall.Kill(daemon.PID, syscall.SIGKILL) // It may have gone with its parent.
		}
	})
	win.tmux(append([]string{"new-session", "-d", "-x", "150", "-y", "50", "--"}, command...)...)
	win.await(ready)
	return win
}

func (w window) tmux(args ...string) string {
	return w.Must("tmux", append([]string{"-S", w.socket}, args...)...)
}

func (w window) await(text string) {
	w.Eventually(text+" on the screen", func() bool { return strings.Contains(w.tmux("capture-pane", "-p"), text) })
}

// say types a message. A program takes an Enter that comes too soon for part of a paste, so it is repeated.
func (w window) say(message string) {
	w.tmux("send-keys", "-l", message)
	w.await(message)
	w.Eventually("the message to be sent", func() bool {
		time.Sleep(300 * time.Millisecond)
		w.tmux("send-keys", "Enter")
		return w.Model.Last(message) != nil
	})
}

// background scripts a host that starts a child and goes idle. The child answers once released.
func background(release chan struct{}, more scripted.Turns) scripted.Script {
	more["host-prompt"] = []scripted.Script{
		scripted.MCP("legate", "delegate", object{"agent": "lean", "task": "child-task", "background": true}),
		scripted.Say("now idle"),
	}
	more["child-task"] = []scripted.Script{func(r *scripted.Request) scripted.Reply {
		r.Await(release)
		return scripted.Reply{Text: "the heron has landed"}
	}}
	return more.Play
}

func TestIdleClaudeCodeIsWokenWithTheResult(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	w := harness.New(t, background(release, scripted.Turns{"the heron has landed": {scripted.Say("woken with the answer")}}))
	w.AddBuiltin("lean")
	w.WriteFile(filepath.Join(w.Home, ".claude.json"), fmt.Sprintf(`{"hasCompletedOnboarding": true,
		"customApiKeyResponses": {"approved": [%q]}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`, w.Getenv("ANTHROPIC_API_KEY"), w.Dir))
	w.Must("legate", "install", "claude")

	win := openWindow(t, w, "❯", "claude", "--allowedTools=mcp__legate")
	w.Eventually("the server", func() bool { return len(w.Running("legate mcp")) > 0 })
	win.say("host-prompt")
	win.await("now idle")
	close(release)
	win.await("woken with the answer")
}

func TestIdleCodexIsWokenAndItsPlanModeHolds(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	var message atomic.Value
	w := harness.New(t, background(release, scripted.Turns{
		"Call wait with their ids": {func(r *scripted.Request) scripted.Reply {
			news := regexp.MustCompile(`\[legate\].*: (\w+) \(done\).*`).FindStringSubmatch(r.Text(scripted.User))
			message.Store(news[0])
			return scripted.Do(r.MCP("legate", "wait", object{"ids": news[1:]}))
		}, scripted.Echo},
		"plan-prompt": {scripted.MCP("legate", "delegate", object{"agent": "lean", "task": "child-task"}), scripted.Say("planned")},
	}))
	w.AddBuiltin("lean")
	settings := filepath.Join(w.Home, ".codex", "config.toml")
	w.WriteFile(settings, w.ReadFile(settings)+fmt.Sprintf(`[projects.%q]
trust_level = "trusted"
[mcp_servers.legate]
command = "legate"
args = ["mcp"]
default_tools_approval_mode = "approve"
`, w.Dir))
	w.Must("legate", "install", "codex")

	win := openWindow(t, w, "for shortcuts", "codex")
	win.say("host-prompt")
	win.await("now idle")
	close(release)
	win.await("the heron has landed")
	child := onlyChild(t, w)
	if want := "[legate] Background children have results for you: " + child.ID + " (done). Call wait with their ids."; message.Load() != want || child.Permission != api.Workspace {
		t.Errorf("Codex was told %q of %+v", message.Load(), child)
	}

	// Codex drops the key until it has finished the turn. Pressed again too soon, it would undo itself.
	var pressed time.Time
	w.Eventually("plan mode", func() bool {
		planning := strings.Contains(win.tmux("capture-pane", "-p"), "Plan mode")
		if !planning && time.Since(pressed) > 15*time.Second {
			win.tmux("send-keys", "BTab")
			pressed = time.Now()
		}
		return planning
	})
	win.say("plan-prompt")
	win.await("planned")
	var status api.Status
	if w.JSON(&status, "status"); len(status.Children) != 2 || status.Children[0].Permission != api.ReadOnly {
		t.Errorf("in plan mode, the children are %+v", status.Children)
	}
}
