//go:build e2e

package agents

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// effortOnWire is how each agent that takes an effort passes "low" to its model.
var effortOnWire = map[string]string{"claude": `"effort":"low"`, "codex": `"effort":"low"`, "opencode": `"reasoning_effort":"low"`, "codebuddy": `"reasoning_effort":"low"`}

// webTools is each agent's name for a tool that the role below leaves out.
var webTools = map[string]string{"claude": "WebFetch", "codex": "web_search", "gemini": "web_fetch", "opencode": "webfetch", "codebuddy": "WebFetch"}

// agentPID finds the agent's own process: the last of the chain that starts it.
func agentPID(t *testing.T, w *harness.World, agent string) int {
	t.Helper()
	mark := map[string]string{"claude": "stream-json", "codex": "app-server", "gemini": "--acp", "opencode": " acp ", "codebuddy": "stream-json"}[agent]
	chain := w.Running(mark)
	for _, p := range chain {
		if !slices.ContainsFunc(chain, func(other harness.Process) bool { return other.Parent == p.PID }) && strings.Contains(p.Command, agent) {
			return p.PID
		}
	}
	t.Fatalf("%s is not among %+v", agent, w.Processes())
	return 0
}

func TestAChildOutlivesItsAgentAndTheDaemon(t *testing.T) {
	forEach(t, harness.Agents, func(t *testing.T, agent string) {
		const persona = "You are the harbour master, and you count the boats."
		w := harness.New(t, nil)
		w.WriteFile(filepath.Join(w.Paths.Config, "roles", "harbour.md"), "---\ndescription: Counts boats\npermission: readonly\ntools: read, grep, bash\n---\n"+persona)
		w.Model.Use(scripted.Turns{
			"Read the log":  {scripted.Read(w.WriteFile("log.txt", "seventeen boats\n")), scripted.Echo},
			"second remark": {scripted.Say("second answer")},
			"third remark":  {scripted.Say("third answer")},
			"fourth remark": {scripted.Say("fourth answer")},
		}.Play)
		run := []string{"run", "--agent", agent, "--role", "harbour", "--model", models[agent], "Read the log"}
		if effortOnWire[agent] != "" {
			run = append(run, "--effort", "low")
		}
		first := w.Done(run...)
		if !strings.Contains(first.Text, "seventeen boats") || !strings.Contains(w.Result("status", first.ID).ResumeCommand, agent+" ") {
			t.Fatalf("the first turn gave %+v", first)
		}
		if first.Usage.Tokens() != 2*scripted.DefaultUsage.Tokens() {
			t.Errorf("a turn of two model requests used %+v", first.Usage)
		}

		said := []string{"Read the log", "seventeen boats", persona}
		followUp := func(ordinal string) {
			t.Helper()
			result := w.Done("send", first.ID, ordinal+" remark")
			if result.Text != ordinal+" answer" || result.Usage.Tokens() != scripted.DefaultUsage.Tokens() || result.Permission != api.ReadOnly {
				t.Errorf("the %s turn gave %+v", ordinal, result)
			}
			request := w.Model.Last(ordinal + " remark")
			for _, earlier := range said {
				if !request.Contains(earlier) {
					t.Errorf("the %s turn's request lacks %q", ordinal, earlier)
				}
			}
			if request.Model != path.Base(models[agent]) || !strings.Contains(string(request.Body), effortOnWire[agent]) {
				t.Errorf("the %s turn's request has the model %q, or lacks the effort", ordinal, request.Model)
			}
			if request.Offers(webTools[agent]) || request.Offers("Write") || len(request.Tools) == 0 {
				t.Errorf("the %s turn's request offers %q", ordinal, request.Tools)
			}
			said = append(said, ordinal+" remark", ordinal+" answer")
		}

		pid := agentPID(t, w, agent)
		followUp("second")
		if now := agentPID(t, w, agent); now != pid {
			t.Errorf("process %d took the follow-up, and not %d", now, pid)
		}

		w.Kill(pid)
		followUp("third")

		w.KillDaemon()
		w.Eventually("the agent to follow the daemon", func() bool { return len(w.Processes()) == 0 })
		followUp("fourth")
	})
}

func TestCodexFinishesWhatClaudeCodeBegan(t *testing.T) {
	t.Parallel()
	w := harness.New(t, nil)
	claude := scripted.Turns{"Write the greeting": {
		scripted.Write(w.Path("greeting.txt"), "hello\n"), scripted.Fail(429, "You have hit your usage limit"),
	}}
	w.Model.Use(func(r *scripted.Request) scripted.Reply {
		if r.Protocol == scripted.Anthropic {
			return claude.Play(r)
		}
		return scripted.Reply{Text: "Finished."}
	})
	result := w.Done("run", "--agent", "claude", "--fallback", "codex", "Write the greeting")
	fellBack := slices.ContainsFunc(result.Notices, func(n api.Notice) bool { return n.Code == api.NoticeFallback })
	if result.Agent != "codex" || result.Text != "Finished." || !fellBack || !slices.Contains(result.ChangedFiles, "greeting.txt") {
		t.Errorf("got %+v", result)
	}
	if request := w.Model.Last("Write the greeting"); request.Protocol != scripted.Responses || !request.Said(scripted.User, "greeting.txt") {
		t.Errorf("the last request is %s, with %q", request.Protocol, request.Text(scripted.User))
	}
	if text := w.ReadFile("greeting.txt"); text != "hello\n" {
		t.Errorf("the file holds %q", text)
	}
}

// An agent's login shell could replace the PATH, and with it the project's toolchain.
func TestAChildsShellHasTheCallersPath(t *testing.T) {
	forEach(t, withCodeBuddy(), func(t *testing.T, agent string) {
		w := harness.New(t, scripted.Turns{"greet": {scripted.Shell("greeter"), scripted.Echo}}.Play)
		greeter := w.WriteFile("tools/greeter", "#!/bin/sh\necho found on the path\n")
		w.Must("chmod", "+x", greeter)
		w.Setenv("PATH", w.Path("tools")+":"+w.Getenv("PATH"))
		if text := w.Done("run", "--agent", agent, "greet").Text; !strings.Contains(text, "found on the path") {
			t.Errorf("got %s", text)
		}
	})
}

func TestAFailedLoginNamesTheCommand(t *testing.T) {
	logins := map[string]string{"claude": "claude auth login", "codex": "codex login", "gemini": "run `gemini`", "opencode": "opencode auth login", "codebuddy": "/login"}
	forEach(t, harness.Sample(), func(t *testing.T, agent string) {
		w := harness.New(t, scripted.Fail(401, "Incorrect API key provided"))
		result := w.Result("run", "--agent", agent, "hello")
		if result.State != api.Failed || result.Error.Code != api.Auth || !strings.Contains(result.Error.Message, logins[agent]) {
			t.Errorf("got %+v with %+v", result, result.Error)
		}
	})
}

func TestAnUnknownModelIsNeverSwapped(t *testing.T) {
	forEach(t, []string{"claude", "codex"}, func(t *testing.T, agent string) {
		model := map[string]string{"claude": "claude-opus-5-6", "codex": "no-such-model"}[agent]
		w := harness.New(t, func(r *scripted.Request) scripted.Reply {
			if r.Model == model {
				return scripted.Reply{Status: 404, Text: "The model " + model + " does not exist"}
			}
			return scripted.Reply{Text: "Another model answered."}
		})
		if result := w.Result("run", "--agent", agent, "--model", model, "hello"); result.State != api.Failed || result.Error.Code != api.ModelNotFound {
			t.Errorf("got %+v with %+v", result, result.Error)
		}
	})
}
