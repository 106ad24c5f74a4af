package model

import (
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"legate/internal/driver/builtin"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

// sent is one request as a server sees it.
type sent struct {
	Path    string      `json:"path"`
	Headers http.Header `json:"headers"`
	Body    any         `json:"body"`
	raw     []byte
}

// record returns the request that a model's client sends, and the reply that it reads from the given stream.
func record(t *testing.T, m builtin.Model, request Request, events string) (sent, Reply) {
	t.Helper()
	requests := make(chan sent, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := sent{Path: r.Method + " " + r.URL.String(), Headers: r.Header}
		s.raw, _ = io.ReadAll(r.Body)
		requests <- s
		stream(events)(w, r)
	}))
	defer server.Close()
	m.BaseURL = server.URL + m.BaseURL
	reply, _ := NewClient(m, http.DefaultTransport).Stream(t.Context(), request, ignore) // Without events, only the request matters.
	s := <-requests
	if err := json.Unmarshal(s.raw, &s.Body); err != nil {
		t.Fatal(err)
	}
	return s, reply
}

// The files were recorded from the makers' own Go SDKs, openai-go 3.111 and anthropic-sdk-go 2.27.
func TestRequestsMatchTheRecordedOnes(t *testing.T) {
	reasoningReplies := map[builtin.API]string{
		builtin.Chat: events(delta(`"reasoning_content":"Hm"`), delta(`"content":"Looking."`),
			delta(`"tool_calls":[{"index":0,"id":"c","function":{"name":"read","arguments":"{\"path\": \"c\"}"}}]`), finished("tool_calls")),
		builtin.Responses: events(`{"type":"response.output_item.done","item":{"type":"reasoning","id":"r","summary":[],"encrypted_content":"x"}}`,
			`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"c","name":"read","arguments":"{\"path\": \"c\"}"}}`,
			`{"type":"response.completed"}`),
		builtin.Messages: events(`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm"}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"x"}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"Looking."}}`,
			`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"c","name":"read","input":{}}}`,
			`{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"path\":"}}`,
			`{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":" \"c\"}"}}`, `{"type":"message_stop"}`),
	}
	images := []Image{{MediaType: "image/png", Data: []byte{1}}}
	for _, protocol := range protocols {
		m := builtin.Model{Endpoint: builtin.Endpoint{API: protocol, BaseURL: "/base"}, Name: "m", MaxOutput: 100}
		least, _ := record(t, m, Request{System: "Be brief.", Messages: []Message{{Role: User, Text: "Hi"}}}, "")

		m.Key, m.Effort, m.AdaptiveThinking = "key", "high", true
		request := Request{
			System: "Be <brief> & kind.",
			Tools:  []Definition{{"read", "Reads.", json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)}},
			Messages: []Message{
				{Role: User, Text: "Compare", Images: images},
				{Role: Assistant, Calls: []Call{
					{ID: "a", Name: "read", Arguments: `{"path":"a"}`}, {ID: "b", Name: "read", Arguments: `{"path`}, {ID: "e", Name: "read"},
				}},
				{Role: Tool, CallID: "a", Text: "One", Images: images},
				{Role: Tool, CallID: "b", Text: "Malformed", Failed: true},
				{Role: Tool, CallID: "e"},
				{Role: Assistant, Text: "They differ."},
				{Role: User, Images: images},
			},
		}
		_, reply := record(t, m, request, reasoningReplies[protocol])
		request.Messages = append(request.Messages, reply.Message, Message{Role: Tool, CallID: "c", Text: "Three"})
		most, _ := record(t, m, request, "")

		var last string
		gjson.ParseBytes(most.raw).ForEach(func(key, _ gjson.Result) bool { last = key.Str; return true })
		if last != "messages" && last != "input" {
			t.Errorf("%s: the last field is %s, so a longer conversation would not extend the request", protocol, last)
		}
		compareWithFile(t, filepath.Join("testdata", string(protocol)+".json"), least, most)
	}
}

func compareWithFile(t *testing.T, path string, requests ...sent) {
	t.Helper()
	for _, s := range requests {
		s.Headers.Del("Content-Length")
		s.Headers.Del("Accept-Encoding")
		s.Headers.Del("User-Agent")
	}
	got, err := json.MarshalIndent(requests, "", " ")
	if got = append(got, '\n'); err == nil && *update {
		err = os.WriteFile(path, got, 0o600)
	}
	want, unread := os.ReadFile(path)
	if err != nil || unread != nil {
		t.Fatal(err, unread)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s (-recorded +sent):\n%s", path, diff)
	}
}

func TestWhatOtherServersNeedIsSent(t *testing.T) {
	m := builtin.Model{Endpoint: builtin.Endpoint{API: builtin.Chat, Headers: map[string]string{"x-team": "a"}}, AskForCache: true}
	const signature = `{"google":{"thought_signature":"s"}}`
	_, reply := record(t, m, Request{}, events(delta(`"tool_calls":[{"id":"a","function":{"name":"f"},"extra_content":`+signature+`}]`),
		delta(`"tool_calls":[{"function":{"arguments":"{}"}}]`), finished("stop")))
	s, _ := record(t, m, Request{Messages: []Message{reply.Message}}, "")
	body := gjson.ParseBytes(s.raw)
	if body.Get("messages.1.tool_calls.0.extra_content").Raw != signature || body.Get("cache_control.type").Str != "ephemeral" || s.Headers.Get("X-Team") != "a" {
		t.Errorf("sent %v and %s", s.Headers, s.raw)
	}
}

func TestAModelThatNeedsResponsesIsAskedThere(t *testing.T) {
	var paths []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if paths = append(paths, r.URL.Path); r.URL.Path == "/responses" {
			stream(events(`{"type":"response.completed"}`))(w, r)
			return
		}
		answer(400, "application/json", `{"error":{"message":"Function tools with reasoning_effort are not supported for this model. Please use /v1/responses instead."}}`)(w, r)
	}))
	client := clientOf(builtin.Chat, server.URL)
	for range 2 {
		if _, err := client.Stream(t.Context(), Request{}, ignore); err != nil {
			t.Error(err)
		}
	}
	server.Close()
	if diff := cmp.Diff([]string{"/chat/completions", "/responses", "/responses"}, paths); diff != "" {
		t.Error(diff)
	}
}
