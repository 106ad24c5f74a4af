//go:build e2e

// Package hosts installs legate in the real MCP hosts, and has each delegate through it.
package hosts

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

type object = map[string]any

// headless gives the arguments with which a host takes one prompt, and may use
// legate's tools with nobody there to approve them.
var headless = map[string][]string{
	"claude":   {"--allowedTools=mcp__legate", "-p"},
	"codex":    {"exec", "--sandbox=workspace-write", "-c", `mcp_servers.legate.default_tools_approval_mode="approve"`},
	"copilot":  {"--allow-all-tools", "--allow-all-mcp-server-instructions", "-p"},
	"gemini":   {"--skip-trust", "--yolo", "-p"},
	"opencode": {"run"},
}

// setUp points a host at the scripted model, if the world has not.
func setUp(w *harness.World, host string) {
	if slices.Contains(harness.MoreAgents, host) {
		w.AddAgent(host)
	}
}

func ask(w *harness.World, host, prompt string) string {
	return w.Must(host, append(slices.Clone(headless[host]), prompt)...)
}

// childID finds the id in a result's text or in its JSON, whichever the host shows its model.
var childID = regexp.MustCompile(`(?:child |"id\\?": ?\\?")(\w+)`)

func lastChild(r *scripted.Request) string {
	if match := childID.FindStringSubmatch(strings.Join(r.Results(), "\n")); match != nil {
		return match[1]
	}
	return "none in " + strings.Join(r.Results(), "\n")
}

func onlyChild(t *testing.T, w *harness.World) api.Result {
	t.Helper()
	var status api.Status
	if w.JSON(&status, "status"); len(status.Children) != 1 {
		t.Fatalf("the children are %+v", status.Children)
	}
	return status.Children[0]
}

// OpenCode gives up on a tool call after 60 s.
func TestSlowChildIsCollectedByAnImpatientHost(t *testing.T) {
	t.Parallel()
	w := harness.New(t, scripted.Turns{
		"host-prompt": {
			scripted.MCP("legate", "delegate", object{"agent": "claude", "task": "child-task"}),
			func(r *scripted.Request) scripted.Reply {
				if !strings.Contains(strings.Join(r.Results(), ""), "Call wait") {
					return scripted.Echo(r)
				}
				return scripted.Do(r.MCP("legate", "wait", object{"ids": []string{lastChild(r)}}))
			},
		},
		"child-task": {scripted.Always(scripted.Reply{Text: "worth the wait", Delay: 90 * time.Second})},
	}.Play)
	w.Must("legate", "install", "opencode")

	if answer := ask(w, "opencode", "host-prompt"); !strings.Contains(answer, "worth the wait") {
		t.Errorf("the host said: %s", answer)
	}
	if child := onlyChild(t, w); child.State != api.Done || child.Turn != 1 || !w.Model.Last("host-prompt").Said(scripted.Tool, "running") {
		t.Errorf("the child ended as %+v, or was never seen running", child)
	}
}

func TestHostDelegatesAndFollowsUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ host, client, agent string }{
		{"claude", "claude-code", "codex"},
		{"codex", "codex-mcp-client", "gemini"},
		{"copilot", "copilot-cli", "codex"},
		{"gemini", "gemini-cli-mcp-client", "claude"},
		{"opencode", "opencode", "codex"},
	} {
		t.Run(c.host, func(t *testing.T) {
			w := harness.New(t, scripted.Turns{
				"host-prompt": {
					scripted.MCP("legate", "delegate", object{"agent": c.agent, "task": "child-task: the code word is heron"}),
					func(r *scripted.Request) scripted.Reply {
						return scripted.Do(r.MCP("legate", "send", object{"id": lastChild(r), "message": "child-follow-up"}))
					},
					scripted.Echo,
				},
				"child-task": {scripted.Say("noted")},
				"child-follow-up": {func(r *scripted.Request) scripted.Reply {
					if r.Said(scripted.User, "heron") && r.Said(scripted.Assistant, "noted") {
						return scripted.Reply{Text: "I remember the bird"}
					}
					return scripted.Reply{Text: "I forgot"}
				}},
			}.Play)
			setUp(w, c.host)
			w.Setenv("ENABLE_TOOL_SEARCH", "true") // As Claude Code has it with Anthropic's own API.
			installFromGoRun(t, w, c.host, "--permission", "readonly", "--prefer", c.agent)

			if answer := ask(w, c.host, "host-prompt"); !strings.Contains(answer, "I remember the bird") {
				t.Fatalf("the host said: %s", answer)
			}
			// The owner holds the name by which the server knows how long the host waits.
			child := onlyChild(t, w)
			if child.Agent != c.agent || child.Turn != 2 || child.Permission != api.ReadOnly || child.Owner != "mcp:"+c.client+":"+w.Dir {
				t.Errorf("the child is %+v", child)
			}
			first := w.Model.Requests()[slices.IndexFunc(w.Model.Requests(), func(r *scripted.Request) bool { return r.Said(scripted.User, "host-prompt") && len(r.Tools) > 0 })]
			for _, words := range []string{"Hand a task to another", "Delegate self-contained work", "Hand implementation work"} {
				if !strings.Contains(string(first.Body), words) {
					t.Errorf("the host's first request lacks %q", words)
				}
			}
		})
	}
}

// installFromGoRun installs from where `go run` builds, and then deletes that build as it does.
func installFromGoRun(t *testing.T, w *harness.World, args ...string) {
	t.Helper()
	build := filepath.Join(w.Root, "go-build1")
	program := w.WriteFile(filepath.Join(build, "b001", "exe", "legate"), w.ReadFile(harness.Binary(t)))
	w.Must("chmod", "+x", program)
	w.Must(program, append([]string{"install"}, args...)...)
	if err := os.RemoveAll(build); err != nil {
		t.Fatal(err)
	}
}

func TestALinkedSettingsFileKeepsItsLinkAndComments(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ host, file, text string }{
		{"claude", ".claude.json", `{"mine": "one", "mcpServers": {"other": {"command": "two", "args": ["three"]}}}`},
		{"codex", ".codex/config.toml", "# one\n[mcp_servers.other] # two\ncommand = 'o'\n\n# three\n[tui]\nanimations = false\n"},
		{"copilot", ".copilot/mcp-config.json", `{"mcpServers": {"one": {"type": "local", "command": "two", "args": ["three"]}}}`},
		{"opencode", ".config/opencode/opencode.json", "{\n  // one\n  \"mcp\": {\n    \"other\": {\"type\": \"local\", \"command\": [\"two\"]}, // three\n  },\n}\n"},
	} {
		t.Run(c.host, func(t *testing.T) {
			w := harness.New(t, nil)
			file := w.WriteFile(filepath.Join(w.Home, "dotfiles", c.host), c.text)
			w.Must("ln", "-sf", file, w.WriteFile(filepath.Join(w.Home, c.file), ""))
			for _, step := range []struct {
				args        []string
				says, holds string
			}{
				{[]string{"install", c.host, "--dry-run"}, "nothing was changed", ""},
				{[]string{"install", c.host}, "Installed", "legate"},
				{[]string{"install", c.host}, "Already installed", "legate"},
				{[]string{"install", c.host, "--permission", "full"}, "Installed", "full"},
				{[]string{"uninstall", c.host}, "Removed", ""},
			} {
				output, text := w.Must("legate", step.args...), w.ReadFile(file)
				lacks := func(word string) bool { return !strings.Contains(text, word) }
				if !strings.Contains(output, step.says) || lacks("legate") != (step.holds == "") || !lacks("dummy-") ||
					slices.ContainsFunc([]string{"one", "two", "three", step.holds}, lacks) {
					t.Fatalf("%q said\n%sand left\n%s", step.args, output, text)
				}
			}
		})
	}
}

// Gemini CLI's own command saves every variable in its settings as the value.
func TestNoKeyReachesGeminisFiles(t *testing.T) {
	t.Parallel()
	w := harness.New(t, nil)
	w.Must("legate", "install", "gemini")
	w.Must("gemini", "mcp", "add", "--scope=user", "other", "true")
	if found := w.Output(w.Command("grep", "-rl", "dummy-", filepath.Join(w.Home, ".gemini"))); found.Code != 1 {
		t.Errorf("a key was written: %v", found)
	}
}
