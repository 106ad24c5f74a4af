//go:build e2e

package upgrade

import (
	"slices"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// headless gives the arguments with which a host takes one prompt, and may use legate's tools unasked.
var headless = map[string][]string{
	"claude":   {"--allowedTools=mcp__legate", "-p"},
	"codex":    {"exec", "--sandbox=workspace-write", "-c", `mcp_servers.legate.default_tools_approval_mode="approve"`},
	"gemini":   {"--skip-trust", "--yolo", "-p"},
	"opencode": {"run"},
	"dsh":      {"--profile", "headless"},
}

func TestHostInstallsGoOn(t *testing.T) {
	for _, host := range withSlow([]string{"claude", "codex"}, "gemini", "opencode", "dsh") {
		t.Run(host, func(t *testing.T) {
			w := newWorld(t, nil)
			ask := func() harness.Output {
				return w.Output(w.Command(host, append(slices.Clone(headless[host]), "host-prompt")...))
			}
			// delegates has the host make one call, which must give the child's answer.
			delegates := func(tool string, args map[string]any) {
				t.Helper()
				call := scripted.MCP("legate", tool, args)
				if host == "dsh" {
					call = scripted.Always(scripted.Do(scripted.Call{Name: tool, Args: args}))
				}
				turns := scripted.Turns{"host-prompt": {call, scripted.Echo}, "child-task": {scripted.Say("The child's answer.")}}
				w.Model.Use(func(r *scripted.Request) scripted.Reply {
					if len(r.Tools) == 0 {
						return scripted.Reply{Text: "A title"}
					}
					return turns.Play(r)
				})
				contains(t, "the host's output", ask(), "exit status 0", "The child's answer.")
			}
			task := map[string]any{"agent": "builtin", "task": "child-task"}
			w.released("install", host, "--permission", "readonly")
			delegates("delegate", task)
			old := w.released("status", "last")

			// An MCP host goes on with its old entry, and still owns its child. DSH's plugin must be installed again.
			if w.upgrade(); host == "dsh" {
				contains(t, "DSH's output", ask(), "exit status 0", "run `legate install dsh`")
			} else {
				delegates("send", map[string]any{"id": old.ID, "message": "child-task, again"})
			}

			w.Must(w.installed, "install", host, "--permission", "readonly")
			delegates("delegate", task)
			if child := w.Result("status", "last"); child.ID == old.ID || child.Permission != api.ReadOnly {
				t.Errorf("after %+v, the host's last child is %+v", old, child)
			}
			contains(t, "uninstall", w.Must(w.installed, "uninstall", host), "Removed")
			if again := w.Must(w.installed, "uninstall", host); strings.Contains(again, "Removed") {
				t.Errorf("something was left to uninstall: %s", again)
			}
		})
	}
}
