package agent

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"legate/internal/agent/model"
	"legate/internal/api"
	"legate/internal/driver/builtin"
	"legate/internal/scripted"
)

func asksForSummary(r *scripted.Request) bool {
	return strings.Contains(r.Messages[len(r.Messages)-1].Text, summaryRequest)
}

// tokens is the scripted model's count of a request.
func tokens(r *scripted.Request) int { return len(r.Body) / 4 }

// reader scripts a model that reads a different range of big.txt in each of its steps.
func reader(steps int) scripted.Script {
	step := 0
	return func(r *scripted.Request) scripted.Reply {
		reply := scripted.Reply{Text: "All read.", Usage: api.Usage{Input: int64(tokens(r)), Output: 20}}
		if asksForSummary(r) {
			reply.Text = fmt.Sprintf("Read %d ranges.", step)
		} else if step++; step <= steps {
			reply.Reasoning, reply.Text = fmt.Sprint("Thought ", step), ""
			reply.Calls = []scripted.Call{{Name: "read", Args: args{"path": "big.txt", "offset": step, "limit": 20}}, {Name: "glob", Args: args{"pattern": "*"}}}
		}
		return reply
	}
}

func writeBig(c *child) { c.write("big.txt", strings.Repeat(strings.Repeat("word ", 20)+"\n", 200)) }

func TestALongResultKeepsItsEndsAndThePathOfTheWhole(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, call("bash", args{"command": "seq 10000"}), scripted.Say("Done."))
	c.say("Go")
	parts := regexp.MustCompile(`(?s)^(.*)\n\[… \d+ characters cut; the whole is in (.*) …\]\n(.*)$`).FindStringSubmatch(c.last().Results()[0])
	whole, err := os.ReadFile(parts[2])
	must(t, err)
	if text := string(whole); strings.Count(text, "\n") != 9999 || parts[1] != text[:4096] || parts[3] != text[len(text)-1024:] {
		t.Errorf("the result was %q", parts[0])
	}
}

func TestHistoryIsCompactedAtTheThreshold(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		c := newChild(t, protocol, reader(40))
		c.config.ContextWindow = 20_000
		writeBig(c)
		c.say("Read it all, and never touch vendor/")

		requests, compactions := c.model.Requests(), 0
		for i, r := range requests[1:] {
			checkValid(t, r)
			previous := requests[i]
			switch {
			case tokens(r) >= 9000:
				t.Fatalf("request %d has %d tokens", i+1, tokens(r))
			case asksForSummary(r):
				compactions++
			case asksForSummary(previous):
				contains(t, r.Messages[1].Text, "ranges.", "never touch vendor/")
				if kept := tokens(r); kept < 2000 || kept > 4500 || len(r.Results()) != 2 {
					t.Errorf("the compaction kept %d tokens and %d of the last results", kept, len(r.Results()))
				}
				// Anthropic refuses thinking whose prefix has changed, and DeepSeek refuses a call without it.
				if strings.Contains(string(r.Body), "Thought") == (protocol == builtin.Messages) {
					t.Errorf("the reasoning after a compaction: %s", r.Body)
				}
			case !extends(r, previous):
				t.Fatalf("request %d does not extend the one before", i+1)
			}
		}
		if compactions < 3 || compactions > 7 {
			t.Errorf("%d compactions", compactions)
		}
		last := c.last()
		c.release()
		if c.say("Thanks"); !extends(c.last(), last) && !asksForSummary(c.model.Requests()[len(requests)]) {
			t.Error("the resumed history is not the compacted one")
		}
	})
}

func TestHistoryIsCompactedOnDemand(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, reader(10))
	writeBig(c)
	contains(t, c.say("/compact is a route: read it all"), "All read.")
	before := tokens(c.last())
	contains(t, c.say(" /Compact the line numbers"), "Compacted the conversation")
	contains(t, c.last().Text(scripted.User), "Above all: the line numbers")
	if c.say("Thanks"); tokens(c.last()) > before/2 || !c.last().Contains("Read 11 ranges.") {
		t.Errorf("%d tokens became %d: %s", before, tokens(c.last()), c.last().Body)
	}
}

// within scripts a provider that refuses a request past its window.
func within(window int, script scripted.Script) scripted.Script {
	return func(r *scripted.Request) scripted.Reply {
		if tokens(r) > window {
			return scripted.Reply{Status: 400, Code: "context_length_exceeded", Text: "Too many tokens."}
		}
		return script(r)
	}
}

func TestHistoryIsCompactedWhenTheProviderSaysItIsTooLong(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		c := newChild(t, protocol, within(5000, reader(20)))
		writeBig(c)
		contains(t, c.say("Read it all"), "All read.")
		for _, r := range c.model.Requests() {
			checkValid(t, r)
		}
		contains(t, c.last().Messages[1].Text, summaryHeading, "Read it all")
	})
}

func TestAMessageThatCannotFitDoesNotSpoilTheConversation(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, within(5000, reader(0)))
	c.say("Hello")
	c.fails(strings.Repeat("long ", 20_000), api.LimitExceeded, "does not fit")
	contains(t, c.say("A short one, then"), "All read.")
}

func TestAModelThatCallsAToolInsteadOfSummarisingIsAskedWithoutTools(t *testing.T) {
	t.Parallel()
	script := reader(10)
	c := newChild(t, builtin.Chat, func(r *scripted.Request) scripted.Reply {
		if asksForSummary(r) && len(r.Tools) > 0 {
			return scripted.Do(scripted.Call{Name: "glob"})
		}
		return script(r)
	})
	writeBig(c)
	c.say("Read it all")
	contains(t, c.say("/compact"), "Compacted")
	contains(t, c.last().Text(scripted.User), "user: Read it all", "call: read")
}

func TestSplitNeverPartsACallFromItsResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := func() string { return strings.Repeat("x", rapid.IntRange(0, 9000).Draw(t, "length")) }
		messages := []model.Message{{Role: model.User, Text: text()}}
		lastStep := 0
		for _, calls := range rapid.SliceOfN(rapid.IntRange(0, 3), 0, 30).Draw(t, "steps") {
			lastStep = len(messages)
			messages = append(messages, model.Message{Role: model.Assistant, Text: text(), Calls: make([]model.Call, calls)})
			for range calls {
				messages = append(messages, model.Message{Role: model.Tool, Text: text()})
			}
		}
		share := rapid.Float64Range(0, 1).Draw(t, "share")
		cut := split(messages, share)
		if cut > lastStep || messages[cut].Role == model.Tool {
			t.Fatalf("cut at %d; the last step starts at %d", cut, lastStep)
		}
		if kept := model.Estimate(messages[cut:]...); cut < lastStep && float64(kept) > share*float64(model.Estimate(messages...)) {
			t.Fatalf("%d tokens are kept", kept)
		}
	})
}
