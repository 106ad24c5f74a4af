//go:build e2e

package agents

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// native are the agents with a protocol of their own, which can do the most.
var native = []string{"claude", "codex"}

func TestAForkIsTheAgentsOwnAndTakesAnotherRole(t *testing.T) {
	forEach(t, append(slices.Clip(native), "codebuddy"), func(t *testing.T, agent string) {
		w := harness.New(t, nil)
		w.WriteFile(filepath.Join(w.Paths.Config, "roles", "mender.md"), "---\ndescription: Mends\n---\nYou mend what the review found.")
		w.Model.Use(scripted.Turns{
			"Review it": {scripted.Say("The valve leaks.")},
			"Mend it":   {scripted.Write(w.Path("valve.txt"), "mended\n"), scripted.Say("Mended.")},
			"Anything":  {scripted.Say("No.")},
		}.Play)
		review := w.Done("run", "--agent", agent, "--role", "code-review", "Review it")
		fork := w.Done("run", "--fork", review.ID, "--role", "mender", "--permission", "workspace", "Mend it")
		// A brief would have the earlier answer inside a user's message.
		request := w.Model.Last("Mend it")
		if !request.Said(scripted.Assistant, "The valve leaks.") || !request.Contains("You mend what the review found.") {
			t.Errorf("the fork's request has %+v", request.Messages)
		}
		if fork.Agent != agent || w.ReadFile("valve.txt") != "mended\n" {
			t.Errorf("the fork gave %+v", fork)
		}
		w.Done("send", review.ID, "Anything else?")
		if w.Model.Last("Anything else?").Contains("Mend it") {
			t.Error("the fork's turn reached its source")
		}
	})
}

func TestASchemaGoesByTheAgentsOwnMeans(t *testing.T) {
	forEach(t, native, func(t *testing.T, agent string) {
		w := harness.New(t, func(r *scripted.Request) scripted.Reply {
			switch {
			case r.Offers("StructuredOutput"):
				return scripted.Do(scripted.Call{Name: "StructuredOutput", Args: map[string]int{"boats": 17}})
			case strings.Contains(string(r.Body), `"json_schema"`):
				return scripted.Reply{Text: `{"boats":17}`}
			case r.Said(scripted.User, `"maxItems"`):
				return scripted.Reply{Text: `[17]`}
			}
			return scripted.Reply{Text: "Many."}
		})
		// Neither takes an array natively, so that one is asked for in words.
		for schema, want := range map[string]string{
			`{"type":"object","properties":{"boats":{"type":"integer"}},"required":["boats"],"additionalProperties":false}`: "map[boats:17]",
			`{"type":"array","maxItems":1}`: "[17]",
		} {
			result := w.Done("run", "--agent", agent, "--schema", w.WriteFile("schema.json", schema), "How many boats?")
			var output any
			if err := json.Unmarshal(result.Output, &output); err != nil || fmt.Sprint(output) != want {
				t.Errorf("%s gave %+v", schema, result)
			}
		}
	})
}

func TestAQuestionReachesTheUser(t *testing.T) {
	forEach(t, append(slices.Clip(native), "codebuddy"), func(t *testing.T, agent string) {
		question := map[string]any{"question": "Which colour?", "header": "Colour", "options": []map[string]string{
			{"label": "red", "description": "warm"}, {"label": "blue", "description": "cold"},
		}}
		tool, model := "AskUserQuestion", models[agent]
		if agent == "codex" {
			model = "gpt-5.1-codex" // An older model, whose tool waits for the answer.
			tool, question["id"] = "message_user__request_user_input", "colour"
		} else {
			question["multiSelect"] = false
		}
		ask := scripted.Always(scripted.Do(scripted.Call{Name: tool, Args: map[string]any{"questions": []any{question}}}))
		w := harness.New(t, scripted.Turns{"Paint it": {ask, scripted.Echo}}.Play)
		asking := w.Result("run", "--agent", agent, "--model", model, "Paint it")
		if asking.State != api.Asking || !strings.Contains(asking.Question, "Which colour?\n- red: warm") {
			t.Fatalf("got %+v", asking)
		}
		if result := w.Done("send", asking.ID, "teal"); result.Turn != 1 || !strings.Contains(result.Text, "teal") {
			t.Errorf("got %+v", result)
		}
	})
}

func TestAMessageSteersTheRunningTurn(t *testing.T) {
	forEach(t, native, func(t *testing.T, agent string) {
		release := make(chan struct{})
		w := harness.New(t, scripted.Turns{
			"Sail north": {scripted.Always(scripted.Reply{Text: "Going north.", Hold: release})},
			"Turn east":  {scripted.Say("Going east.")},
		}.Play)
		child := w.Result("run", "--agent", agent, "--background", "Sail north")
		w.Eventually("the model's request", func() bool { return w.Model.Last("Sail north") != nil })
		w.Result("send", child.ID, "--now", "--background", "Turn east")
		close(release)
		if result := w.Done("wait", child.ID); result.Turn != 1 || result.Text != "Going north.\n\nGoing east." {
			t.Errorf("got %+v", result)
		}
	})
}

func TestATaskTooLongForTheAgentArrivesAsAFile(t *testing.T) {
	forEach(t, harness.Sample(), func(t *testing.T, agent string) {
		search := func(r *scripted.Request) scripted.Reply {
			path := regexp.MustCompile(`/\S+/messages/\w+\.txt`).FindString(r.Text(scripted.User))
			return scripted.Do(r.Shell("grep needle " + path))
		}
		w := harness.New(t, scripted.Turns{"Find it": {search, scripted.Echo}}.Play)
		hay := strings.Repeat("Nothing but hay on this line.\n", 5<<20/60)
		run := w.Command("legate", "run", "--agent", agent, "-")
		run.Stdin = strings.NewReader(hay + "a golden needle\n" + hay + "Find it")
		if output := w.Output(run); output.Code != 0 || !strings.Contains(output.Stdout, "golden") || !strings.Contains(output.Stderr, "as a file") {
			t.Errorf("got %.900s", output)
		}
	})
}

func TestABudgetStopsARunningTurn(t *testing.T) {
	forEach(t, harness.Sample(), func(t *testing.T, agent string) {
		var round atomic.Int64
		w := harness.New(t, func(r *scripted.Request) scripted.Reply {
			return scripted.Do(r.Shell(fmt.Sprint("echo ", round.Add(1))))
		})
		result := w.Result("run", "--agent", agent, "--max-tokens", fmt.Sprint(scripted.DefaultUsage.Tokens()+1), "Go on for ever")
		if result.State != api.Failed || result.Error.Code != api.BudgetExceeded {
			t.Errorf("got %+v with %+v", result, result.Error)
		}
	})
}
