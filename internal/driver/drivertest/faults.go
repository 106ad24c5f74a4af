package drivertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
)

// Withstand runs what only a fake agent can be made to do: the faults of a
// program, and the parts of a protocol that a model seldom reaches.
func Withstand(t *testing.T, subject func(*testing.T) Subject) {
	// This one measures the whole process, so it runs before the others start.
	t.Run("a line of 100 MB", func(t *testing.T) { survivesHugeLine(t, NewBench(t, subject(t))) })
	runCases(t, subject, map[string]func(*testing.T, *Bench){
		"the agent dies mid-turn": func(t *testing.T, b *Bench) {
			turn := b.Try("walrus !grandchild !say half !crash out of cheese")
			b.Fails(turn.Err, api.AgentExited, "out of cheese")
			if turn.Text != "half" || turn.StopReason != api.StopOnError {
				t.Errorf("got %+v, want the partial answer", turn.Outcome)
			}
			b.awaitExit()
			if history := b.Say("!history").Text; !strings.Contains(history, "walrus") {
				t.Errorf("the history is %q", history)
			}
		},
		"the agent dies between turns": func(t *testing.T, b *Bench) {
			pid, _ := strconv.Atoi(b.Say("!pid").Text)
			if agent, err := os.FindProcess(pid); err != nil || agent.Kill() != nil {
				t.Fatalf("cannot kill process %d: %v", pid, err)
			}
			b.awaitExit()
			if _, err := b.conversation.Run(t.Context(), driver.Input{Text: "hello"}, observer{b}); !errors.Is(err, driver.ErrUndelivered) {
				t.Errorf("a message to a dead agent gave %v", err)
			}
			b.Say("hello")
			if err := b.Try("!crash").Err; !api.Is(err, api.AgentExited) || errors.Is(err, driver.ErrUndelivered) {
				t.Errorf("a message that killed the agent gave %v", err)
			}
		},
		"the agent dies of a failed login": func(_ *testing.T, b *Bench) {
			b.Fails(b.Try("!crash Not logged in").Err, api.Auth, "could not log in")
		},
		"the agent reports an error and never completes": func(t *testing.T, b *Bench) {
			turn := b.Try("!stall 429 Slow down. Try again in 2h.")
			b.Fails(turn.Err, api.RateLimited, "Slow down")
			if wait := time.Until(api.AsError(turn.Err, api.Internal).RetryAt); wait < time.Hour || wait > 2*time.Hour {
				t.Errorf("the limit lifts in %v", wait)
			}
		},
		"the agent answers and never exits": func(t *testing.T, b *Bench) {
			b.Say("!linger !grandchild")
			if b.Close(); !isClosed(b.process.Done()) {
				t.Error("Close left processes behind")
			}
		},
		"the agent ignores an interrupt": func(t *testing.T, b *Bench) {
			if turn := b.Until(api.EventText, "!say half !hang"); turn.StopReason != api.Aborted || turn.Err != nil || turn.Text != "half" {
				t.Errorf("got %+v, %v", turn.Outcome, turn.Err)
			}
			b.awaitExit()
		},
		"a failure is dressed as success": func(t *testing.T, b *Bench) {
			b.Fails(b.Try("!say You've hit your usage limit. Try again in 2 days.").Err, api.RateLimited, "usage limit")
			b.Fails(b.Try("!say Invalid API key · Please run /login").Err, api.Auth, "could not log in")
			b.Say("!say The client backs off when the rate limit is exceeded (HTTP 429).")
			b.Say("!usage 50 0 9 !say API Error: 429 rate limit is what the log shows.")
			if retries := b.Say("!retry 429 !retry 503").Of(api.EventRetry); len(retries) != 2 || retries[0].Error.Code != api.RateLimited || retries[1].Error.Code != api.Network {
				t.Errorf("the retries are %+v", retries)
			}
			for _, reason := range []api.StopReason{api.MaxTokens, api.Refused} {
				if turn := b.Try("!say half !stop " + string(reason)); turn.StopReason != reason || turn.Err != nil {
					t.Errorf("got %q, %v, want %q", turn.StopReason, turn.Err, reason)
				}
			}
		},
		"the agent has lost the conversation": func(_ *testing.T, b *Bench) {
			b.Say("!forget")
			b.Close()
			b.Fails(b.Try("go on").Err, api.ResumeFailed, "could not load")
		},
		"noise, a burst and a long task": func(t *testing.T, b *Bench) {
			if answer := b.Say("!noise !think hm !say a !noise !say b !noise").Text; answer != "ab" {
				t.Errorf("amid noise, the answer is %q", answer)
			}
			if burst := b.Say("!stream 100000"); burst.Text != strings.Repeat("x", 100_000) || len(burst.Of(api.EventText)) != 100_000 {
				t.Errorf("a burst gave %d bytes in %d events", len(burst.Text), len(burst.Events))
			}
			task := strings.Repeat("<\"é\\\n", 5<<20/6) + "\n!message"
			turn := b.Say(task)
			if len(turn.Of(api.EventNotice)) > 0 {
				// It went as a file, which the second line names.
				whole, _ := os.ReadFile(strings.SplitN(turn.Text, "\n", 3)[1])
				turn.Text = string(whole)
			}
			if turn.Text != task {
				t.Errorf("%d of %d bytes arrived", len(turn.Text), len(task))
			}
		},
		"approvals and questions": answersRequests,
		"steering":                steers,
		"effort and MCP servers are passed on each resume": func(t *testing.T, b *Bench) {
			const secret = "s3cret ${HOME}"
			b.Spec.Effort = "high"
			b.Spec.MCPServers = []driver.MCPServer{{Name: "search", Command: []string{"server"}, Env: map[string]string{"TOKEN": secret}}}
			for range 2 {
				if settings := b.Settings(driver.Input{}); settings.Effort != "high" || settings.Servers["search"]["TOKEN"] != secret {
					t.Errorf("the agent has %+v", settings)
				}
				if visible := fmt.Sprint(b.Command().Argv, b.settingFiles()); strings.Contains(visible, "s3cret") {
					t.Errorf("the secret is in argv or a file: %s", visible)
				}
				b.Close()
			}
			b.Spec.Effort = "heroic"
			b.Fails(b.Open(), api.EffortUnsupported, "high")
		},
		"cost is each turn's own": func(t *testing.T, b *Bench) {
			for turn := range 3 {
				if cost := b.Say("!usage 1 0 1 0.25").Usage.CostUSD; cost != 0 && cost != 0.25 {
					t.Errorf("turn %d cost %v", turn, cost)
				}
				if turn == 1 {
					b.Close()
				}
			}
		},
	})
}

func steers(t *testing.T, b *Bench) {
	b.Say("open")
	// The steer does not wait for any event of the turn.
	steered := make(chan error, 1)
	steer := func(conversation driver.Conversation, text string, then func()) {
		err := conversation.Steer(t.Context(), driver.Input{Text: text})
		if steered <- err; err != nil {
			conversation.Close()
		}
		then()
	}
	go steer(b.conversation, "turn left", func() {})
	turn := b.Try("!say the report !steered")
	if err := <-steered; errors.Is(err, driver.ErrCannotSteer) && b.Driver.Traits().Product == "" {
		return
	} else if err != nil || turn.Text != "the report\n\nturn left" || turn.LastPart() != "turn left" || turn.Unread != nil {
		t.Errorf("Steer gave %v, and the turn %+v, %v", err, turn.Outcome, turn.Err)
	}
	if err := b.Steer("too late"); !errors.Is(err, driver.ErrCannotSteer) {
		t.Errorf("between turns, Steer gave %v", err)
	}

	ctx, stop := context.WithCancel(t.Context())
	go steer(b.conversation, "turn right", stop)
	turn = b.Run(ctx, driver.Input{Text: "!sleep 1h"})
	if err := <-steered; err != nil || turn.StopReason != api.Aborted || len(turn.Unread) != 1 || turn.Unread[0].Text != "turn right" {
		t.Errorf("a steer before a stop gave %v, and the turn %+v, %v", err, turn.Outcome, turn.Err)
	}
}

func answersRequests(t *testing.T, b *Bench) {
	for _, b.Approves = range []bool{true, false} {
		turn := b.Say("!approve edit /etc/motd")
		if (turn.Text == "approved") != b.Approves || len(turn.Actions) != 1 || turn.Actions[0].Tool != api.ToolEdit || fmt.Sprint(turn.Actions[0].Paths) != "[/etc/motd]" {
			t.Errorf("got %q after %+v", turn.Text, turn.Actions)
		}
	}
	if turn := b.Say("!approve bash make test"); len(turn.Actions) != 1 || turn.Actions[0].Tool != api.ToolBash || turn.Actions[0].Summary != "make test" {
		t.Errorf("the requests are %+v", turn.Actions)
	}
	for answer, want := range map[string]string{"blue": "answer: blue", "": "declined"} {
		b.Answer = answer
		if turn := b.Say("!ask Which colour?"); turn.Text != want || fmt.Sprint(turn.Questions) != "[Which colour?]" {
			t.Errorf("got %q after %q", turn.Text, turn.Questions)
		}
	}
}

func survivesHugeLine(t *testing.T, b *Bench) {
	const size = 100 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	turn := b.Say(fmt.Sprintf("!huge %d !say done", size))
	if results := turn.Of(api.EventToolResult); turn.Text != "done" || len(results) != 1 || len(results[0].Text) != size {
		t.Fatalf("got the answer %.100q, and %d results", turn.Text, len(results))
	}
	// The engine keeps an event's small fields.
	for i := range turn.Events {
		turn.Events[i].Text = ""
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	if used, kept := after.TotalAlloc-before.TotalAlloc, int64(after.HeapAlloc-before.HeapAlloc); used > size*5/2 || kept > size/10 {
		t.Errorf("the line took %d MB, of which %d MB are still held", used>>20, kept>>20)
	}
	runtime.KeepAlive(turn)
}

// awaitExit checks that the driver ends the agent's tree without being told to.
func (b *Bench) awaitExit() {
	b.t.Helper()
	for what, done := range map[string]<-chan struct{}{"the agent's processes": b.process.Done(), "the conversation": b.conversation.Done()} {
		select {
		case <-done:
		case <-time.After(patience):
			b.t.Fatalf("%s did not end", what)
		}
	}
}
