package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver/builtin"
)

// events names each event after its type, as Anthropic and the Responses API do.
func events(lines ...string) (body string) {
	for _, line := range lines {
		body += "event: " + gjson.Get(line, "type").Str + "\ndata: " + line + "\n\n"
	}
	return body
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func finished(reason string) string { return `{"choices":[{"finish_reason":"` + reason + `"}]}` }

func ask(t *testing.T, protocol builtin.API, handler http.HandlerFunc) (Reply, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	return clientOf(protocol, server.URL).Stream(t.Context(), Request{}, ignore)
}

var protocols = []builtin.API{builtin.Chat, builtin.Responses, builtin.Messages}

func clientOf(protocol builtin.API, url string) Client {
	return NewClient(builtin.Model{Endpoint: builtin.Endpoint{API: protocol, BaseURL: url}}, http.DefaultTransport)
}

func ignore(api.EventKind, string) {}

func answer(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func stream(body string) http.HandlerFunc { return answer(http.StatusOK, "text/event-stream", body) }

func TestChatReadsEachServersDialect(t *testing.T) {
	for name, tc := range map[string]struct {
		stream, sentBack string
		usage            api.Usage
	}{
		"DeepSeek, with no thought before its call": {
			": keep-alive\n\n" + events(delta(`"content":null,"reasoning_content":null`),
				delta(`"reasoning_content":null,"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}]`), finished("tool_calls"),
				`{"choices":[],"usage":{"prompt_tokens":10,"prompt_cache_hit_tokens":8,"completion_tokens":1}}`, "[DONE]"),
			`{"content":"","reasoning_content":"","role":"assistant","tool_calls":[{"function":{"arguments":"{}","name":"f"},"id":"a","type":"function"}]}`,
			api.Usage{Input: 2, Cached: 8, Output: 1},
		},
		"OpenRouter": {
			events(delta(`"reasoning":"H","reasoning_details":[{"type":"reasoning.text","index":0,"text":"H","signature":""}]`),
				delta(`"reasoning":"m","reasoning_details":[{"type":"reasoning.text","index":0,"text":"m"},{"type":"reasoning.text","index":0,"signature":"s"}]`),
				delta(`"content":"Hi","reasoning_details":[{"data":"x"},{"data":"y"}]`), finished("stop"),
				`{"error":null,"usage":{"prompt_tokens":3,"completion_tokens":1,"cost":0.5}}`),
			`{"content":"Hi","reasoning":"Hm","reasoning_details":[{"index":0,"signature":"s","text":"Hm","type":"reasoning.text"},{"data":"x"},{"data":"y"}],"role":"assistant"}`,
			api.Usage{Input: 3, Output: 1, CostUSD: 0.5},
		},
		"one index for every call, an object as arguments, and CRLF": {
			strings.ReplaceAll(events(delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":{"n":1}}}]`),
				delta(`"tool_calls":[{"index":0,"id":"b","function":{"name":"g"}}]`), finished("stop")), "\n", "\r\n"),
			`{"content":"","role":"assistant","tool_calls":[{"function":{"arguments":"{\"n\":1}","name":"f"},"id":"a","type":"function"},` +
				`{"function":{"arguments":"{}","name":"g"},"id":"b","type":"function"}]}`,
			api.Usage{},
		},
	} {
		reply, err := ask(t, builtin.Chat, stream(tc.stream))
		if got := string(encode(chatAssistant(reply.Message))); err != nil || got != tc.sentBack || reply.Usage != tc.usage {
			t.Errorf("%s: %v, %+v\n got %s\nwant %s", name, err, reply.Usage, got, tc.sentBack)
		}
	}
}

func TestInterleavedCallsAreJoinedAndGetDistinctIDs(t *testing.T) {
	part := func(index int, function string) string {
		return delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{%s}}]`, index, function))
	}
	reply, err := ask(t, builtin.Chat, stream(events(
		part(0, `"name":"f","arguments":"a"`), part(1, `"name":"g","arguments":"x"`), part(0, `"arguments":"b"`), part(1, `"arguments":"y"`), finished("tool_calls"))))
	if c := reply.Calls; err != nil || len(c) != 2 || c[0].Arguments != "ab" || c[1].Arguments != "xy" || c[0].ID == "" || c[0].ID == c[1].ID {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestFailuresGetTheirCodeAndRemedy(t *testing.T) {
	refuse := func(status int, body string) http.HandlerFunc { return answer(status, "application/json", body) }
	for name, tc := range map[string]struct {
		protocol builtin.API
		handler  http.HandlerFunc
		code     api.Code
		remedy   Remedy
		words    string
	}{
		"vLLM too long":      {builtin.Chat, refuse(400, `{"message":"This model's maximum context length is 4096 tokens."}`), api.ContextFull, Shorten, "4096"},
		"llama.cpp too long": {builtin.Chat, refuse(400, `{"error":{"code":400,"message":"the request exceeds the available context size"}}`), api.ContextFull, Shorten, "exceeds"},
		"a proxy's 413":      {builtin.Chat, answer(413, "text/html", ""), api.ContextFull, Shorten, "HTTP 413"},
		"Ollama no model":    {builtin.Chat, refuse(404, `{"error":"model 'x' not found"}`), api.ModelNotFound, NoRemedy, "HTTP 404: model 'x' not found"},
		"DeepSeek no credit": {builtin.Chat, refuse(402, `{"error":{"message":"Insufficient Balance"}}`), api.RateLimited, NoRemedy, "Balance"},
		"DeepSeek gave up":   {builtin.Chat, stream(events(finished("insufficient_system_resource"))), api.Network, TryAgain, "gave up"},
		"error in a chunk":   {builtin.Chat, stream(events(`{"error":{"code":502,"message":"Upstream broke"}}`)), api.Network, TryAgain, "Upstream"},
		"a clean early end":  {builtin.Chat, stream(events(delta(`"content":"Ha"`))), api.Network, TryAgain, "cut off"},
		"a garbled event":    {builtin.Chat, stream("data: {\n\n"), api.Network, TryAgain, "not JSON"},
		"a web page":         {builtin.Chat, answer(200, "text/html; charset=utf-8", "<p>Welcome"), api.AgentError, NoRemedy, "check base_url"},
		"a redirect":         {builtin.Chat, http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP, api.AgentError, NoRemedy, "HTTP 307; it redirects to /elsewhere"},
		"no /v1":             {builtin.Chat, http.NotFound, api.AgentError, NoRemedy, "usually ends in /v1"},
		"a passing limit that mentions billing": {
			builtin.Chat, refuse(429, `{"error":{"message":"Rate limit reached. Try again in 2s, or see /account/billing."}}`),
			api.RateLimited, TryAgain, "2s",
		},
		"a spend limit": {
			builtin.Messages, refuse(429, `{"error":{"type":"rate_limit_error","message":"Paused.","details":{"error_code":"enforced_spend_limit_reached"}}}`),
			api.RateLimited, NoRemedy, "Paused. (enforced_spend_limit_reached)",
		},
		"a timeout in a stream": {
			builtin.Messages, stream(events(`{"type":"error","error":{"type":"timeout_error","message":"Too slow"}}`)), api.Network, TryAgain, "Too slow",
		},
		"an error event": {
			builtin.Responses, stream(events(`{"type":"error","code":"context_length_exceeded","message":"Too much"}`)), api.ContextFull, Shorten, "Too much",
		},
		"overloaded": {builtin.Messages, stream(events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)), api.Network, TryAgain, "Overloaded"},
		"window filled": {
			builtin.Messages, stream(events(`{"type":"message_delta","delta":{"stop_reason":"model_context_window_exceeded"}}`, `{"type":"message_stop"}`)),
			api.AgentError, Shorten, "window",
		},
		"failed response": {
			builtin.Responses, stream(events(`{"type":"response.failed","response":{"error":{"code":"server_error","message":"Sorry"}}}`)),
			api.Network, TryAgain, "Sorry",
		},
	} {
		_, err := ask(t, tc.protocol, tc.handler)
		if !api.Is(err, tc.code) || RemedyFor(err) != tc.remedy || !strings.Contains(err.Error(), tc.words) {
			t.Errorf("%s: got %+v with remedy %d", name, api.AsError(err, api.Internal), RemedyFor(err))
		}
	}
}

func TestRetryAfterIsReadInEachForm(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for want, header := range map[time.Duration]http.Header{
		7 * time.Second:        {"Retry-After": {"7"}},
		250 * time.Millisecond: {"Retry-After": {"1"}, "Retry-After-Ms": {"250"}},
		time.Hour:              {"Retry-After": {now.Add(time.Hour).Format(http.TimeFormat)}},
	} {
		if at, ok := retryAfter(header, now); !ok || at.Sub(now) != want {
			t.Errorf("%v gave %v", header, at)
		}
	}
	if _, ok := retryAfter(http.Header{"Retry-After": {"soon"}}, now); ok {
		t.Error("a word was read as a time")
	}
}

func TestThinkingGoesBackInItsPlace(t *testing.T) {
	start := func(index int, block string) string {
		return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block)
	}
	reply, err := ask(t, builtin.Messages, stream(events(
		start(0, `{"type":"redacted_thinking","data":"x"}`),
		start(1, `{"type":"text"}`), `{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"Hi"}}`,
		start(2, `{"type":"thinking"}`), `{"type":"content_block_delta","index":2,"delta":{"type":"signature_delta","signature":"s"}}`,
		start(3, `{"type":"tool_use","id":"a","name":"f","input":{}}`), `{"type":"message_stop"}`)))
	if err != nil {
		t.Fatal(err)
	}
	kinds := func(request Request) (kinds []string) {
		request.Messages = []Message{reply.Message}
		var sent struct{ Content []struct{ Type string } }
		conversation, _ := Client{}.messageParams(request)
		if err := json.Unmarshal(encode(conversation[0]), &sent); err != nil {
			t.Fatal(err)
		}
		for _, block := range sent.Content {
			kinds = append(kinds, block.Type)
		}
		return kinds
	}
	if got := kinds(Request{}); !reflect.DeepEqual(got, []string{"redacted_thinking", "text", "thinking", "tool_use"}) {
		t.Errorf("sent back %q", got)
	}
	if got := kinds(Request{System: "Another role"}); !reflect.DeepEqual(got, []string{"text", "tool_use"}) {
		t.Errorf("under another prompt, sent back %q", got)
	}
}

// Whatever a server sends, a reply that is accepted can be stored and sent back.
func FuzzStream(f *testing.F) {
	f.Add(events(delta(`"reasoning":"a","reasoning_details":[1],"tool_calls":[{"function":{"arguments":"{"}}]`), finished("stop")))
	f.Add(events(`{"type":"response.output_item.done","item":{"type":"reasoning"}}`, `{"type":"response.completed"}`))
	f.Add(events(`{"type":"content_block_start","content_block":{"type":"thinking"}}`, `{"type":"content_block_delta","index":-1}`, `{"type":"message_stop"}`))
	f.Fuzz(func(t *testing.T, body string) {
		for _, protocol := range protocols {
			client := clientOf(protocol, "http://model.test")
			client.route.Via = canned(body)
			reply, err := client.Stream(t.Context(), Request{}, ignore)
			if err != nil {
				continue
			}
			_, unstorable := json.Marshal(reply.Message)
			_, unsendable := client.Stream(t.Context(), Request{Messages: []Message{reply.Message}}, ignore)
			if err := errors.Join(unstorable, unsendable); err != nil {
				t.Error(err)
			}
		}
	})
}

// canned answers every request with itself, and uses no network.
type canned string

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(c)))}, nil
}
