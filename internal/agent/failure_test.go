package agent

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"legate/internal/agent/model"
	"legate/internal/agent/tools"
	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/builtin"
	"legate/internal/scripted"
)

func busy(status int, retryAfter string) scripted.Script {
	return scripted.Always(scripted.Reply{Status: status, Text: "Not now.", Header: map[string]string{"Retry-After": retryAfter}})
}

func TestAPassingFailureIsRetried(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		var limited, retried time.Time
		c := newChild(t, protocol,
			func(r *scripted.Request) scripted.Reply { limited = time.Now(); return busy(429, "1")(r) },
			func(r *scripted.Request) scripted.Reply { retried = time.Now(); return busy(503, "0")(r) },
			call("glob", args{"pattern": "*"}),
			scripted.Always(scripted.Reply{Text: "Half an ans", Calls: []scripted.Call{{Name: "bash", Args: args{"command": "true"}}}, Cut: true}),
			scripted.Say("Whole."))
		if got := c.say("Go"); got != "Whole." || c.last().Contains("Half") || len(c.seen(api.EventToolCall)) != 1 {
			t.Errorf("answer %q to %s", got, c.last().Body)
		}
		var codes []api.Code
		for _, event := range c.seen(api.EventRetry) {
			codes = append(codes, event.Error.Code)
		}
		if fmt.Sprint(codes) != "[RATE_LIMITED NETWORK NETWORK]" || retried.Sub(limited) < time.Second {
			t.Errorf("retried after %v, the first time within %v", codes, retried.Sub(limited))
		}
	})
}

func TestEachFailureEndsClearly(t *testing.T) {
	cases := []struct {
		name     string
		script   scripted.Script
		code     api.Code
		words    string
		requests int
	}{
		{"bad key", scripted.Fail(401, "Wrong key."), api.Auth, "check the key in TEST_KEY", 1},
		{"unknown model", scripted.Fail(404, "model: small"), api.ModelNotFound, "small", 1},
		{"long limit", busy(429, "3600"), api.RateLimited, "Not now.", 1},
		{"lasting limit", busy(429, "0"), api.RateLimited, "Not now.", 3},
		{"no credit", scripted.Always(scripted.Reply{Status: 429, Code: "insufficient_quota", Text: "Pay up."}), api.RateLimited, "Pay up.", 1},
		{"outage", busy(500, "0"), api.Network, "HTTP 500", 3},
		{"cut stream", scripted.Always(scripted.Reply{Text: "Ha", Cut: true}), api.Network, "cut off", 3},
		{"empty reply", scripted.Always(scripted.Reply{Reasoning: "Hm.", Text: " \n"}), api.AgentError, "empty reply", 2},
		{"one call for ever", call("glob", args{"pattern": "*.go"}), api.AgentError, "kept repeating the call glob", 2 + maxStale},
		{"malformed arguments", func(r *scripted.Request) scripted.Reply {
			return call("read", fmt.Sprintf(`{"path": "%d`, len(r.Messages)))(r)
		}, api.AgentError, "not a JSON object", maxUnusable},
		{"too long from the start", scripted.Fail(400, "prompt is too long: 9 tokens > 8 maximum"), api.LimitExceeded, "does not fit", 1},
	}
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		var failing scripted.Script
		c := newChild(t, protocol, func(r *scripted.Request) scripted.Reply { return failing(r) })
		for _, tc := range cases {
			failing, c.conversation = tc.script, nil
			before := len(c.model.Requests())
			failure := c.fails("Go", tc.code, tc.words)
			if n := len(c.model.Requests()) - before; n != tc.requests {
				t.Errorf("%s took %d requests, want %d", tc.name, n, tc.requests)
			}
			if tc.name == "long limit" && time.Until(failure.RetryAt) < 50*time.Minute {
				t.Errorf("the limit lifts at %v", failure.RetryAt)
			}
			failing = scripted.Say("Recovered.")
			c.say("Go")
			checkValid(t, c.last())
			if n := strings.Count(c.last().Text(scripted.User), "Go"); tc.code != api.AgentError && n != 1 {
				t.Errorf("after %s the message is there %d times", tc.name, n)
			}
		}
	})
}

func TestACallInATruncatedReplyDoesNotRun(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		c := newChild(t, protocol, scripted.Always(scripted.Reply{
			Reasoning: "Hm.", Text: "I will", Truncated: true, Calls: []scripted.Call{{Name: "bash", Args: args{"command": "rm -r build"}}},
		}), scripted.Say("Done."))
		outcome, err := c.try("Go")
		if want := (driver.Outcome{Text: "I will", StopReason: api.MaxTokens}); !reflect.DeepEqual(outcome, want) || err != nil || len(c.seen(api.EventToolCall)) > 0 {
			t.Errorf("got %+v, %v after %+v", outcome, err, c.events)
		}
		c.say("Go on")
		if checkValid(t, c.last()); strings.Contains(string(c.last().Body), "rm -r") {
			t.Errorf("the call was sent back: %s", c.last().Body)
		}
	})
}

func TestARefusalEndsTheTurnAsOne(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		stream := map[builtin.API][]string{
			builtin.Chat:      {`{"choices":[{"delta":{"refusal":"No."},"finish_reason":"stop"}]}`},
			builtin.Responses: {`{"type":"response.refusal.delta","delta":"No."}`, `{"type":"response.completed"}`},
			builtin.Messages: {
				`{"type":"content_block_start","content_block":{"type":"text"}}`, `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"No."}}`,
				`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, `{"type":"message_stop"}`,
			},
		}[protocol]
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for _, event := range stream {
				_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", gjson.Get(event, "type").Str, event)
			}
		}))
		defer server.Close()
		c := newChild(t, protocol, scripted.Hang)
		c.config.BaseURL = server.URL
		if outcome, err := c.try("Go"); !reflect.DeepEqual(outcome, driver.Outcome{Text: "No.", StopReason: api.Refused}) || err != nil {
			t.Errorf("got %+v, %v", outcome, err)
		}
	})
}

func TestAModelCanRecoverFromItsMistakes(t *testing.T) {
	t.Parallel()
	same := call("glob", args{"pattern": "*"})
	c := newChild(t, builtin.Chat, call("read", "{oops"), call("read", args{"file": "a"}), same, same, same, same, scripted.Say(""), scripted.Say("Done."))
	contains(t, c.say("Go"), "Done.")
	contains(t, c.last().Text(scripted.Tool), "not a JSON object: {oops", `"path" is missing; read takes path, offset, limit`, repeating)
}

func TestWorkThatGetsSomewhereIsNotCalledALoop(t *testing.T) {
	t.Parallel()
	var p progress
	for i := range 3 * maxRepeats {
		for _, step := range []model.Call{{Name: "edit", Arguments: fmt.Sprint(i)}, {Name: "bash", Arguments: "make test"}} {
			if p.note(step, outcome{}) || p.endStep() != nil {
				t.Fatalf("round %d was taken for a loop", i)
			}
		}
	}
	for i := range 3 * maxRepeats {
		if p.note(model.Call{Name: "mcp__legate__wait"}, outcome{took: waiting}) || p.endStep() != nil {
			t.Fatalf("wait %d was taken for a loop", i)
		}
	}
	for i := 1; i <= maxRepeats; i++ {
		p.note(model.Call{Name: "bash", Arguments: "date"}, outcome{Result: tools.Result{Text: fmt.Sprint(i)}})
		if err := p.endStep(); err != nil {
			t.Fatalf("poll %d: %v", i, err)
		}
	}
	if p.note(model.Call{Name: "bash", Arguments: "date"}, outcome{Result: tools.Result{Text: "new"}}); p.endStep() == nil {
		t.Error("polling never ends")
	}
}

func TestARefusedImageDoesNotSpoilTheConversation(t *testing.T) {
	eachAPI(t, func(t *testing.T, protocol builtin.API) {
		c := newChild(t, protocol, scripted.Fail(400, "This model does not support image input."), scripted.Say("I cannot see it."))
		_, err := c.run(t.Context(), driver.Input{Text: "Look", Images: []api.Attachment{{MediaType: "image/png", Data: []byte(picture)}}})
		must(t, err)
		if !strings.Contains(string(c.model.Requests()[0].Body), "image/png") || strings.Contains(string(c.last().Body), "image/png") {
			t.Errorf("the second request: %s", c.last().Body)
		}
		contains(t, c.seen(api.EventNotice)[0].Notice.Message, "did not accept an image")
	})
}

func TestAHugeMessageIsRefusedAndTheConversationLives(t *testing.T) {
	t.Parallel()
	c := newChild(t, builtin.Chat, scripted.Say("Fine."))
	c.fails(strings.Repeat("x", 12<<20), api.LimitExceeded, "9 MB")
	c.say("Small")
}
