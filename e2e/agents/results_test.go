//go:build e2e

package agents

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/drivertest"
	"legate/internal/scripted"
)

func TestAMessageIsNeverACommand(t *testing.T) {
	forEach(t, harness.Sample(), func(t *testing.T, agent string) {
		w := harness.New(t, scripted.Say("Looked."))
		id := w.Done("run", "--agent", agent, "/init returns a 500").ID
		for _, message := range []string{"/clear does not empty the cart", " /compact is slow", "$help is unset"} {
			result := w.Done("send", id, message)
			if request := w.Model.Last(strings.TrimSpace(message)); result.Text != "Looked." || request == nil || !request.Said(scripted.User, "/init returns a 500") {
				t.Errorf("%q gave %q, and the model lacks it or the task", message, result.Text)
			}
		}
	})
}

func TestATurnThatAHookBlocksFails(t *testing.T) {
	forEach(t, without(harness.Sample(), "opencode"), func(t *testing.T, agent string) {
		w := harness.New(t, scripted.Say("Did it."))
		const hooks = `"hooks": {"%s": [{"hooks": [{"type": "command", "command": "echo the queue is down >&2; exit 2"}]}]}`
		switch agent {
		case "gemini":
			editOwn(w, ".gemini/settings.json", `"model"`, fmt.Sprintf(hooks, "BeforeAgent")+",")
		case "codex":
			trustCodexHook(w, w.WriteFile(filepath.Join(w.Home, ".codex", "hooks.json"), "{"+fmt.Sprintf(hooks, "UserPromptSubmit")+"}"))
		default:
			w.WriteFile(filepath.Join(w.Home, "."+agent, "settings.json"), "{"+fmt.Sprintf(hooks, "UserPromptSubmit")+"}")
		}
		result := w.Result("run", "--agent", agent, "Do the work")
		if result.State != api.Failed || !strings.Contains(result.Error.Message, "hook") || len(w.Model.Requests()) > 0 {
			t.Errorf("got %+v with %+v", result, result.Error)
		}
		// Gemini CLI does not pass the hook's words on.
		if result.Error != nil && agent != "gemini" && !strings.Contains(result.Error.Message, "the queue is down") {
			t.Errorf("the error is %q", result.Error.Message)
		}
	})
}

// trustCodexHook approves the hook as Codex's own interface does, by saving its hash.
func trustCodexHook(w *harness.World, file string) {
	const ask = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}` + "\n" + `{"id":2,"method":"hooks/list","params":{}}`
	hash := w.Must("bash", "-c", `coproc codex app-server; echo "$0" >&${COPROC[1]}; grep -m1 -o 'sha256:[0-9a-f]*' <&${COPROC[0]}`, ask)
	editOwn(w, ".codex/config.toml", "[model_providers", fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", file+":user_prompt_submit:0:0", strings.TrimSpace(hash)))
}

func TestASteerThatWasNeverReadIsReported(t *testing.T) {
	forEach(t, native, func(t *testing.T, agent string) {
		w := harness.New(t, drivertest.Model)
		b := drivertest.NewBench(t, subject(t, w, agent))
		ctx, stop := context.WithCancel(t.Context())
		b.OnEvent = func(event api.Event) {
			if event.Kind == api.EventToolCall {
				go func() {
					defer stop()
					if err := b.Steer("Spare the pangolin"); err != nil {
						t.Error(err)
					}
				}()
			}
		}
		turn := b.Run(ctx, driver.Input{Text: "!sh sleep 600"})
		b.OnEvent = nil
		if len(turn.Unread) != 1 || turn.Unread[0].Text != "Spare the pangolin" {
			t.Errorf("got %+v, %v", turn.Outcome, turn.Err)
		}
		if history := b.Say("!history").Text; strings.Contains(history, "pangolin") || !strings.Contains(history, "sleep 600") {
			t.Errorf("the history is %q", history)
		}
	})
}

func TestAResumeTakesAnotherModelAndEffort(t *testing.T) {
	forEach(t, harness.Sample(), func(t *testing.T, agent string) {
		w := harness.New(t, drivertest.Model)
		b := drivertest.NewBench(t, subject(t, w, agent))
		b.Say("The password is walrus. !say noted")
		b.Spec.Model = models[agent]
		for _, effort := range []string{"high", "low"} {
			if effortOnWire[agent] != "" {
				b.Spec.Effort = effort
			}
			b.Close()
			b.Say("Go " + effort + " !say on")
			request := w.Model.Last("Go " + effort)
			if request == nil {
				t.Fatal("the model was not asked")
			}
			if want := strings.Replace(effortOnWire[agent], "low", effort, 1); request.Model != path.Base(models[agent]) || !strings.Contains(string(request.Body), want) || !request.Contains("walrus") {
				t.Errorf("the request has the model %s, or lacks the history or %s", request.Model, want)
			}
		}
	})
}

func TestABudgetStopsTheAgentsOwnSubAgent(t *testing.T) {
	forEach(t, without(harness.Sample(), "gemini"), func(t *testing.T, agent string) {
		const task = "Survey the coast"
		start := map[string]scripted.Call{
			"claude":    {Name: "Agent", Args: map[string]string{"description": "survey", "subagent_type": "general-purpose", "prompt": task}},
			"codebuddy": {Name: "Agent", Args: map[string]string{"description": "survey", "subagent_type": "general-purpose", "prompt": task}},
			"opencode":  {Name: "task", Args: map[string]string{"description": "survey", "subagent_type": "general", "prompt": task}},
			"codex":     {Name: "collaboration__spawn_agent", Args: map[string]string{"task_name": "survey", "message": task, "fork_turns": "none"}},
		}[agent]
		var round atomic.Int64
		w := harness.New(t, func(r *scripted.Request) scripted.Reply {
			switch {
			case !r.Said(scripted.User, "Audit it"):
				return scripted.Reply{Calls: []scripted.Call{r.Shell(fmt.Sprint("sleep 0.2; echo ", round.Add(1)))}, Usage: api.Usage{Input: 50_000, Output: 100}}
			case len(r.Results()) == 0:
				return scripted.Do(start)
			}
			return scripted.Hang(r) // Codex does not wait for its sub-agent.
		})
		result := w.Result("run", "--agent", agent, "--max-tokens", "60000", "--timeout", "2m", "Audit it")
		if result.State != api.Failed || result.Error.Code != api.BudgetExceeded || round.Load() > 4 {
			t.Errorf("after %d requests of the sub-agent, got %+v with %+v", round.Load(), result, result.Error)
		}
	})
}

// Codex's current models ask without waiting, and take the reply as a new message.
func TestAQuestionOutlastsCodexsTurn(t *testing.T) {
	t.Parallel()
	ask := scripted.Call{Name: "request_user_input_async", Args: map[string]any{"questions": []any{map[string]any{"title": "Which database?", "options": []string{"sqlite", "postgres"}}}}}
	tell := scripted.Call{Name: "send_message_to_user_async", Args: map[string]string{"message": "The schema is broken."}}
	w := harness.New(t, scripted.Turns{
		"Store it":  {scripted.Always(scripted.Do(tell)), scripted.Always(scripted.Do(ask)), scripted.Say("Waiting.")},
		"cockroach": {scripted.Say("Stored.")},
	}.Play)
	asking := w.Result("run", "--agent", "codex", "Store it")
	if asking.State != api.Asking || asking.Question != "Which database?\n- sqlite\n- postgres" {
		t.Fatalf("got %+v", asking)
	}
	w.Eventually("Codex to end its turn", func() bool { return strings.Contains(w.Must("legate", "logs", asking.ID), "Waiting.") })
	if result := w.Done("send", asking.ID, "cockroach"); result.Turn != 1 || result.Text != "The schema is broken.\n\nWaiting.\n\nStored." {
		t.Errorf("got %+v", result)
	}
}

func TestCodexUsesItsKeyAndKeepsTheSavedLogin(t *testing.T) {
	t.Parallel()
	w := harness.New(t, scripted.Say("Hello."))
	config := filepath.Join(w.Home, ".codex", "config.toml")
	w.WriteFile(config, strings.Replace(w.ReadFile(config), `env_key = "SCRIPTED_CODEX_KEY"`, "requires_openai_auth = true", 1))
	const saved = `{"OPENAI_API_KEY":"dummy-saved-key"}`
	login := w.WriteFile(filepath.Join(w.Home, ".codex", "auth.json"), saved)
	w.Setenv("CODEX_API_KEY", "dummy-given-key")
	result := w.Done("run", "--agent", "codex", "Say hello")
	if sent := w.Model.Last("Say hello").Header.Get("Authorization"); sent != "Bearer dummy-given-key" || w.ReadFile(login) != saved {
		t.Errorf("Codex sent %q, and saved %s", sent, w.ReadFile(login))
	}
	if len(result.Notices) != 1 || result.Notices[0].Code != api.NoticeKeyOverridesLogin {
		t.Errorf("the notices are %v", result.Notices)
	}
}

// Gemini CLI gives no sign of it.
func TestAnAnswerThatTheOutputLimitCutsIsNotDone(t *testing.T) {
	forEach(t, without(harness.Sample(), "gemini"), func(t *testing.T, agent string) {
		w := harness.New(t, scripted.Always(scripted.Reply{Text: "And then", Truncated: true}))
		if result := w.Result("run", "--agent", agent, "Run on"); result.State != api.Failed {
			t.Errorf("got %+v", result)
		}
	})
}
