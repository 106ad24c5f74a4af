package model

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver/builtin"
)

// chatReply gathers the chunks of one reply, in the dialect of any server.
type chatReply struct {
	text, thought strings.Builder
	// thoughtField is the server's name for the reasoning. DeepSeek wants it
	// back even when it was empty.
	thoughtField string
	details      []*detail
	calls        []*partialCall
	byIndex      map[int64]*partialCall
	refused      bool
}

type partialCall struct {
	id, name, extra string
	arguments       strings.Builder
}

func readChat(chunks eventStream, listen Listener) (Reply, error) {
	var (
		reply  Reply
		finish string
		r      = chatReply{byIndex: map[int64]*partialCall{}}
	)
	for chunk, err := range chunks {
		if err != nil && finish == "" { // After the finish, only the usage can be lost.
			return reply, err
		}
		if report := chunk.Get("error"); report.Type != gjson.Null {
			return reply, streamError(report.Raw)
		}
		if usage := chunk.Get("usage"); usage.IsObject() {
			reply.Usage = chatUsage(usage)
		}
		finish = cmp.Or(chunk.Get("choices.0.finish_reason").Str, finish)
		r.add(chunk.Get("choices.0.delta"), listen)
	}
	reply.Message, reply.Stop = r.message(), api.EndTurn
	switch {
	case finish == "":
		return reply, errUnfinished
	case finish == "error" || finish == "abort" || finish == "aborted" || finish == "insufficient_system_resource":
		return reply, failure(api.Network, "the server gave up on its reply (%s)", finish)
	case finish == "length":
		reply.Stop = api.MaxTokens
	case finish == "content_filter" || r.refused:
		reply.Stop = api.Refused
	}
	return reply, nil
}

// chatUsage also reads DeepSeek's count of cached tokens, and OpenRouter's cost.
func chatUsage(usage gjson.Result) api.Usage {
	cached := max(usage.Get("prompt_tokens_details.cached_tokens").Int(), usage.Get("prompt_cache_hit_tokens").Int())
	return api.Usage{
		Input: usage.Get("prompt_tokens").Int() - cached, Cached: cached, Output: usage.Get("completion_tokens").Int(), CostUSD: usage.Get("cost").Num,
	}
}

func (r *chatReply) add(delta gjson.Result, listen Listener) {
	r.addReasoning(delta, listen)
	refusal := delta.Get("refusal").Str
	text := delta.Get("content").Str + refusal
	r.refused = r.refused || refusal != ""
	r.text.WriteString(text)
	listen(api.EventText, text)

	for _, part := range delta.Get("tool_calls").Array() {
		index, id, name := part.Get("index").Int(), part.Get("id").Str, part.Get("function.name").Str
		// Some servers give every call the index 0, and only a new id tells them apart.
		call := r.byIndex[index]
		if call == nil || id != "" && id != call.id && name != "" {
			call = &partialCall{id: id}
			r.byIndex[index], r.calls = call, append(r.calls, call)
		}
		call.name = cmp.Or(call.name, name)
		if extra := part.Get("extra_content"); extra.IsObject() {
			call.extra = extra.Raw
		}
		// Some send the arguments as an object, and not as its text.
		call.arguments.WriteString(part.Get("function.arguments").String())
	}
}

// addReasoning reads the fields that other servers have added to the protocol.
func (r *chatReply) addReasoning(delta gjson.Result, listen Listener) {
	if delta.Get("reasoning_content").Exists() {
		r.thoughtField = cmp.Or(r.thoughtField, "reasoning_content")
	}
	for _, field := range []string{"reasoning_content", "reasoning"} {
		if piece := delta.Get(field); piece.Type == gjson.String {
			r.thoughtField = field
			r.thought.WriteString(piece.Str)
			listen(api.EventThought, piece.Str)
			break
		}
	}
	for _, fragment := range delta.Get("reasoning_details").Array() {
		r.addDetail(fragment)
	}
}

// detail is one of OpenRouter's blocks of reasoning. It streams in fragments,
// but its signature holds only for the whole.
type detail struct {
	identity string
	fields   map[string]any
	text     strings.Builder
}

func (r *chatReply) addDetail(fragment gjson.Result) {
	kind := strings.TrimPrefix(fragment.Get("type").Str, "reasoning.")
	identity, streams := kind+fragment.Get("index").Raw, kind == "text" || kind == "summary"
	if !streams || len(r.details) == 0 || r.details[len(r.details)-1].identity != identity {
		r.details = append(r.details, &detail{identity: identity, fields: map[string]any{}})
	}
	d := r.details[len(r.details)-1]
	for name, value := range fragment.Map() {
		if streams && name == kind {
			d.text.WriteString(value.Str)
			d.fields[name] = d.text.String()
		} else if value.String() != "" {
			d.fields[name] = raw(value)
		}
	}
}

func (r *chatReply) message() Message {
	m := Message{Text: r.text.String()}
	for _, call := range r.calls {
		m.Calls = append(m.Calls, Call{ID: call.id, Name: call.name, Arguments: call.arguments.String(), Extra: call.extra})
	}
	reasoning := map[string]any{}
	if r.thoughtField != "" {
		reasoning[r.thoughtField] = r.thought.String()
	}
	var details []map[string]any
	for _, d := range r.details {
		details = append(details, d.fields)
		reasoning["reasoning_details"] = details
	}
	if len(reasoning) > 0 {
		m.Native = &Native{Scope: string(builtin.Chat), Parts: []json.RawMessage{encode(reasoning)}}
	}
	return m
}
