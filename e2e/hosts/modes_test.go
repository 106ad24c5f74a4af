//go:build e2e

package hosts

import (
	"slices"
	"testing"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

// Each host has every approval that it can be given, so that only its mode stands in the way.
func TestAReadOnlyModeHolds(t *testing.T) {
	t.Parallel()
	const approve = `mcp_servers.legate.default_tools_approval_mode="approve"`
	for host, readOnly := range map[string][]string{
		"claude":   {"--allowedTools=mcp__legate", "--permission-mode=plan", "-p"},
		"codex":    {"exec", "--sandbox=read-only", "-c", approve},
		"copilot":  {"--allow-all-tools", "--mode=plan", "-p"},
		"gemini":   {"--skip-trust", "--allowed-mcp-server-names=legate", "--allowed-tools=mcp_legate_delegate", "--approval-mode=plan", "-p"},
		"opencode": {"run", "--agent=plan"},
	} {
		t.Run(host, func(t *testing.T) {
			w := harness.New(t, scripted.Turns{
				"host-prompt": {scripted.MCP("legate", "delegate", object{"agent": "lean", "task": "child-task"}), scripted.Say("asked")},
				"child-task":  {scripted.Write("made.txt", "hi"), scripted.Say("tried")},
			}.Play)
			w.AddBuiltin("lean")
			setUp(w, host)
			w.Must("legate", "install", host)

			output := w.Output(w.Command(host, append(slices.Clone(readOnly), "host-prompt")...))
			if w.Model.Last("host-prompt") == nil || w.Exists("made.txt") {
				t.Fatalf("the host never ran, or a child wrote: %v", output)
			}
			if testing.Short() {
				return
			}
			if answer := ask(w, host, "host-prompt"); !w.Exists("made.txt") {
				t.Errorf("outside that mode, the child did not write either: %s", answer)
			}
		})
	}
}
