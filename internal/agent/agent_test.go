package agent

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/builtin"
	"legate/internal/driver/drivertest"
	"legate/internal/proc"
	"legate/internal/scripted"
)

const picture = "\x89PNG\r\n\x1a\n and some pixels"

func TestConformance(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		drivertest.Conform(t, func(t *testing.T) drivertest.Subject {
			c := newChild(t, protocol, drivertest.Model)
			d, err := builtin.New("test", c.config, c.env)
			must(t, err)
			return drivertest.Subject{Driver: d, Env: c.env, Model: "large"}
		})
	})
}

func TestATurnReportsItsStepsAndOnlyItsAnswer(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		c := newChild(t, protocol,
			scripted.Always(scripted.Reply{Text: "Let me see.", Usage: api.Usage{Input: 5, Cached: 70, Output: 3}, Calls: []scripted.Call{
				{Name: "write", Args: args{"path": "new/a.txt", "content": "héllo\n"}},
				{Name: "read", Args: args{"path": "new/a.txt"}},
			}}),
			scripted.Echo)
		if got, want := c.say("Go"), "The tools said: Wrote 7 bytes to new/a.txt.\n1\théllo\n"; got != want {
			t.Errorf("answer %q, want %q", got, want)
		}
		var usage api.Usage
		for _, event := range c.seen(api.EventUsage) {
			usage = usage.Plus(*event.Usage)
		}
		if want := (api.Usage{Input: 105, Cached: 70, Output: 13}); usage != want {
			t.Errorf("usage %+v, want %+v", usage, want)
		}
		calls := c.seen(api.EventToolCall)
		if len(calls) != 2 || calls[0].Tool != "write" || !slices.Equal(calls[0].Paths, []string{filepath.Join(c.spec.Dir, "new/a.txt")}) || len(c.seen(api.EventToolResult)) != 2 {
			t.Errorf("events %+v", c.events)
		}
		contains(t, c.last().Header.Get("Authorization"), key)
	})
}

func TestEachRequestExtendsTheLastByteForByte(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		look := scripted.Always(scripted.Reply{Reasoning: "A <thought> & more", Text: "Looking.", Calls: []scripted.Call{
			{Name: "read", Args: `{ "path" : "a.png" }`}, {Name: "read", Args: args{"path": "odd.txt"}}, {Name: "grep", Args: "{broken"},
		}})
		c := newChild(t, protocol, look, call("bash", args{"command": "seq 9000"}), scripted.Say("One."), look, scripted.Say("Two."))
		c.write("a.png", picture)
		c.write("odd.txt", "not UTF-8: \xff\xfe, <b>\u2028")
		c.spec.MCPServers = []driver.MCPServer{{Name: "legate", Command: []string{proc.Self(), "mcp-server"}}}
		c.say("First")
		c.release()
		c.say("Second, after a resume")
		c.say("Third")

		requests := c.model.Requests()
		for i, request := range requests[1:] {
			checkValid(t, request)
			if !extends(request, requests[i]) {
				t.Fatalf("request %d does not extend the one before:\n%s\n%s", i+1, requests[i].Body, request.Body)
			}
		}
		if n := strings.Count(string(c.last().Body), "thought"); len(requests) != 6 || n != 2 {
			t.Errorf("%d requests, and the reasoning was sent back %d times", len(requests), n)
		}
		contains(t, string(c.last().Body), base64.StdEncoding.EncodeToString([]byte(picture)))
	})
}

func TestEffortGoesInEachProtocolsField(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		c := newChild(t, protocol, scripted.Say("Yes."))
		c.spec.Model, c.spec.Effort = "large", "high"
		c.say("Go")
		field := map[builtin.API]string{builtin.Chat: "reasoning_effort", builtin.Responses: "reasoning.effort", builtin.Messages: "output_config.effort"}[protocol]
		if r := c.last(); r.Model != "large" || gjson.GetBytes(r.Body, field).Str != "high" {
			t.Errorf("request %s", r.Body)
		}
	})
}

func TestOnlyTheRolesToolsAreOfferedOrRun(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, scripted.Always(scripted.Do(
		scripted.Call{Name: "bash", Args: args{"command": "touch made"}},
		scripted.Call{Name: "mcp__t__other", Args: args{"name": "GREETING"}},
		scripted.Call{Name: "mcp__t__env", Args: args{"name": "GREETING"}},
	)), scripted.Echo)
	server := []string{proc.Self(), "mcp-server"}
	c.spec.Tools = api.ToolSet{Allow: []string{"read", "grep", "skill", "mcp__t__e*"}}
	c.spec.MCPServers = []driver.MCPServer{{Name: "t", Command: server, Env: map[string]string{"GREETING": "hi"}}, {Name: "legate", Command: server}}

	contains(t, c.say("Go"), `no tool "bash"; yours are: read, grep`, `no tool "mcp__t__other"`, "GREETING=hi")
	want := []string{"read", "grep", "mcp__legate__env", "mcp__legate__meet", "mcp__legate__other", "mcp__legate__plain", "mcp__t__env"}
	if !slices.Equal(c.last().Tools, want) {
		t.Errorf("offered %q, want %q", c.last().Tools, want)
	}
	if _, err := os.Stat(filepath.Join(c.spec.Dir, "made")); err == nil {
		t.Error("the command ran")
	}
}

func TestAToolWithNoArgumentsStillListsItsProperties(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, call("mcp__t__plain", ""), scripted.Echo)
	c.spec.Tools = api.ToolSet{Allow: []string{"mcp__t__plain"}}
	c.spec.MCPServers = []driver.MCPServer{{Name: "t", Command: []string{proc.Self(), "mcp-server"}}}
	contains(t, c.say("Go"), `{"ready":true}`)
	if schema := gjson.GetBytes(c.last().Body, "tools.0.function.parameters").Raw; schema != `{"properties":{},"type":"object"}` {
		t.Errorf("the schema is %s", schema)
	}
}

func TestCallsThatChangeNothingRunTogether(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, scripted.Always(scripted.Do(
		scripted.Call{Name: "mcp__t__meet", Args: args{"name": "A"}}, scripted.Call{Name: "mcp__t__meet", Args: args{"name": "B"}},
	)), scripted.Echo)
	c.spec.MCPServers = []driver.MCPServer{{Name: "t", Command: []string{proc.Self(), "mcp-server"}}}
	contains(t, c.say("Go"), "A=\nB=")
}

func TestAServerThatDoesNotStartIsReported(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, scripted.Say("Unused."))
	c.spec.MCPServers = []driver.MCPServer{{Name: "t", Command: []string{"/bin/sh", "-c", "echo no licence >&2"}}}
	c.say("Go")
	contains(t, c.seen(api.EventNotice)[0].Notice.Message, "server t did not start", "no licence")
}

func TestADeniedWriteDoesNotHappen(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, call("write", args{"PATH": "a.txt", "path": "a.txt", "content": "x"}), scripted.Echo)
	c.deny = true
	contains(t, c.say("Go"), "permission denied")
	path := filepath.Join(c.spec.Dir, "a.txt")
	if _, err := os.Stat(path); err == nil || len(c.denied) != 1 || !slices.Equal(c.denied[0].Paths, []string{path}) {
		t.Errorf("stat: %v; denied: %+v", err, c.denied)
	}
}

func TestThePromptHoldsThePersonaAndTheProjectsInstructions(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, call("skill", args{"name": "Release"}), scripted.Echo)
	c.write(".git/HEAD", "ref: refs/heads/main\n")
	c.write("AGENTS.md", "\uFEFFUse tabs.\r\nNo globals.\r\n")
	c.write("web/Agents.md", "Prefer plain CSS.")
	c.write("other/AGENTS.md", "Elsewhere.")
	c.spec.Skills = []api.Skill{{Name: "release", Origin: api.Origin{Source: c.write("skills/release/SKILL.md", "Tag it first.")}}}
	c.spec.Dir, c.spec.Persona = filepath.Join(c.spec.Dir, "web"), "You review code."

	contains(t, c.say("Go"), "Tag it first.")
	system := c.last().Text(scripted.System)
	contains(t, system, "You review code.", "\n\nUse tabs.\nNo globals.\n\n# ", "Prefer plain CSS.")
	if strings.Contains(system, "Elsewhere.") {
		t.Error("another folder's instructions were included")
	}
}

func TestQuestionsReachTheCaller(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, scripted.Always(scripted.Do(
		scripted.Call{Name: "ask", Args: args{"question": "Which colour?"}}, scripted.Call{Name: "ask", Args: args{"question": "Why?"}},
	)), scripted.Echo)
	contains(t, c.say("Go"), "blue\nNobody will answer.")
}

func TestTheKeyReachesNoToolHistoryOrError(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat,
		call("bash", args{"command": `echo "lengths ${#TEST_KEY} ${#COPY}"; cat .env; seq 9000; cat .env`}), scripted.Echo,
		scripted.Fail(401, "Incorrect API key provided: "+key))
	c.env = append(c.env, "COPY=Bearer "+key)
	c.write(".env", "KEY="+key+"\n")
	contains(t, c.say("My key is "+key), "lengths 0 0", "KEY=[redacted]")
	texts := []string{c.fails("Again", api.Auth, "TEST_KEY").Message, string(c.last().Body), fmt.Sprint(c.events)}

	for _, pattern := range []string{"*.jsonl", "results/*"} {
		paths, _ := filepath.Glob(filepath.Join(c.spec.Work, pattern))
		saved, err := os.ReadFile(paths[0])
		must(t, err)
		texts = append(texts, string(saved))
	}
	for _, text := range texts {
		if strings.Contains(text, key) {
			t.Errorf("the key is in %s", api.Cut(text, 500))
		}
	}
}

func TestAResumeAfterSIGKILLInAToolCallHasAValidHistory(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		// The shell's parent is its keeper, whose parent is the agent.
		const killAgent = `read -r _ _ _ agent _ < /proc/$PPID/stat || agent=$(ps -o ppid= $PPID); kill -9 $agent; sleep 60`
		c := newChild(t, protocol, scripted.Always(scripted.Reply{Reasoning: "Three things.", Calls: []scripted.Call{
			{Name: "bash", Args: args{"command": "echo finished"}}, {Name: "bash", Args: args{"command": killAgent}}, {Name: "bash", Args: args{"command": "echo never"}},
		}}), scripted.Echo)
		c.fails("Start", api.AgentExited, "killed")
		c.release()

		if got := c.say("Go on"); strings.Count(got, "interrupted") != 2 || !strings.Contains(got, "finished") {
			t.Errorf("the results were %q", got)
		}
		checkValid(t, c.last())
		if !extends(c.last(), c.model.Requests()[0]) {
			t.Error("the resumed request does not extend the first")
		}
	})
}

func TestAStoppedTurnCanBeContinued(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	c := newChild(t, builtin.Messages, scripted.Always(scripted.Do(
		scripted.Call{Name: "bash", Args: args{"command": "echo > started; sleep 600"}}, scripted.Call{Name: "write", Args: args{"path": "late", "content": ""}},
	)), scripted.Echo)
	go func() {
		defer stop()
		awaitFile(ctx, filepath.Join(c.spec.Dir, "started"))
	}()
	if outcome, err := c.run(ctx, driver.Input{Text: "Start"}); err != nil || outcome.StopReason != api.Aborted {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	c.release()
	contains(t, c.say("Go on"), "interrupted")
	checkValid(t, c.last())
	if _, err := os.Stat(filepath.Join(c.spec.Dir, "late")); err == nil {
		t.Error("a call ran after the stop")
	}
}

func TestAMessageJoinsTheRunningTurn(t *testing.T) {
	t.Parallel()
	var c *child
	c = newChild(t, builtin.Chat, func(*scripted.Request) scripted.Reply {
		if err := c.conversation.Steer(t.Context(), driver.Input{Text: "In French"}); err != nil {
			t.Error(err)
		}
		if err := c.conversation.Steer(t.Context(), driver.Input{Text: "/compact"}); err == nil {
			t.Error("a command went to the model as a message")
		}
		return scripted.Reply{Text: "Hello."}
	}, scripted.Say("Bonjour."))
	if got := c.say("Greet"); got != "Hello.\n\nBonjour." || !c.last().Said(scripted.User, "In French") {
		t.Errorf("answer %q to %s", got, c.last().Body)
	}
	if err := c.conversation.Steer(t.Context(), driver.Input{Text: "Late"}); err == nil {
		t.Error("a turn that had ended was steered")
	}
}

func TestAForkSharesTheCompletedTurns(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		source := newChild(t, protocol, scripted.Say("Noted."), scripted.Fail(400, "No."), scripted.Say("Still here."))
		source.say("The word is plum")
		source.fails("Unfinished", api.AgentError, "No.")

		fork := newChild(t, protocol, scripted.Say("Plum."))
		fork.spec.Fork = source.seen(api.EventConversation)[0].Text
		fork.say("Only in the fork")
		if r := fork.last(); !r.Contains("The word is plum") || !r.Contains("Noted.") || r.Contains("Unfinished") {
			t.Errorf("the fork's request: %s", r.Body)
		}
		if source.say("And you?"); source.last().Contains("Only in the fork") {
			t.Error("the fork wrote to its source")
		}
	})
}

func TestALostHistoryIsNeverStartedAfresh(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, scripted.Say("Noted."))
	c.say("Remember")
	c.release()
	must(t, os.Remove(c.spec.Resume))
	c.fails("Recall", api.ResumeFailed, filepath.Base(c.spec.Resume))
}
