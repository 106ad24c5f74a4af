package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"legate/internal/api"
)

// messages is Anthropic's Messages API.
func (c Client) messages(ctx context.Context, request Request, listen Listener) (Reply, error) {
	params := object{
		"model": c.Name, "max_tokens": c.MaxOutput, "system": []object{textBlock(request.System)},
		// At the top level, the cache's mark follows the last message, so no message has to change.
		"cache_control": object{"type": "ephemeral"},
	}
	if c.Effort != "" {
		params["output_config"] = object{"effort": c.Effort}
		if c.AdaptiveThinking {
			params["thinking"] = object{"type": "adaptive"}
		}
	}
	var tools []object
	for _, tool := range request.Tools {
		tools = append(tools, object{"name": tool.Name, "description": tool.Description, "input_schema": tool.Parameters})
		params["tools"] = tools
	}
	conversation, scope := c.messageParams(request)
	return readMessages(c.post(ctx, "/v1/messages", requestBody(params, "messages", conversation)), listen, scope)
}

// messageParams also returns the scope of the reply. Anthropic refuses a
// thinking block if anything before it has changed, as after a compaction, so
// the scope of a reply's thinking is a hash of the request that it answered.
func (c Client) messageParams(request Request) (conversation []object, replyScope string) {
	prefix := sha256.New()
	prefix.Write(encode([]any{c.Name, request.Tools, request.System}))
	scope := func() string { return fmt.Sprintf("messages %.12x", prefix.Sum(nil)) }

	var blocks []any
	for i, m := range request.Messages {
		native := m.native(scope())
		prefix.Write(encode([]any{m.Role, m.Text, m.Images, m.Calls, m.CallID, m.Failed, native}))
		blocks = append(blocks, messageBlocks(m, native)...)
		switch {
		case m.Role == Assistant:
			conversation, blocks = append(conversation, object{"role": Assistant, "content": blocks}), nil
		case m.Role == User || lastResult(request.Messages, i): // The results of one reply go in one message.
			conversation, blocks = append(conversation, object{"role": User, "content": blocks}), nil
		}
	}
	return conversation, scope()
}

func messageBlocks(m Message, native []json.RawMessage) (blocks []any) {
	for _, block := range native {
		blocks = append(blocks, block)
	}
	if blocks != nil {
		return blocks
	}
	if strings.TrimSpace(m.Text) != "" {
		blocks = append(blocks, textBlock(m.Text))
	}
	for _, image := range m.Images {
		blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": image.MediaType, "data": image.base64()}})
	}
	for _, call := range m.Calls {
		blocks = append(blocks, toolUseBlock(call))
	}
	if m.Role != Tool {
		return blocks
	}
	result := object{"type": "tool_result", "tool_use_id": m.CallID, "is_error": m.Failed}
	if blocks != nil {
		result["content"] = blocks
	}
	return []any{result}
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func toolUseBlock(call Call) object {
	input, _ := call.Object()
	return object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": input}
}

// messagesReply gathers the events of one reply.
type messagesReply struct {
	blocks     []*contentBlock
	stopReason string
	// The counts of tokens. Each event gives running totals.
	input, cacheWritten, cacheRead, output int64
}

// contentBlock is the event that started a block, and what its deltas added.
type contentBlock struct {
	start                            gjson.Result
	text, thinking, signature, input strings.Builder
}

func readMessages(events eventStream, listen Listener, scope string) (Reply, error) {
	var r messagesReply
	for event, err := range events {
		if err == nil {
			err = r.add(event, listen)
		}
		if err != nil {
			return Reply{Usage: r.usage()}, err
		}
		if event.Get("type").Str == "message_stop" {
			return r.finish(scope)
		}
	}
	return Reply{Usage: r.usage()}, errUnfinished
}

func (r *messagesReply) add(event gjson.Result, listen Listener) error {
	if report := event.Get("error"); report.Type != gjson.Null {
		return streamError(report.Raw)
	}
	switch index := event.Get("index").Int(); event.Get("type").Str {
	case "message_start":
		r.count(event.Get("message.usage"))
	case "message_delta":
		r.count(event.Get("usage"))
		r.stopReason = cmp.Or(event.Get("delta.stop_reason").Str, r.stopReason)
	case "content_block_start":
		if index != int64(len(r.blocks)) {
			return fmt.Errorf("block %d started after %d others", index, len(r.blocks))
		}
		r.blocks = append(r.blocks, &contentBlock{start: event.Get("content_block")})
		r.blocks[index].add(event.Get("content_block"), listen)
	case "content_block_delta":
		if index < 0 || index >= int64(len(r.blocks)) {
			return fmt.Errorf("block %d never started", index)
		}
		r.blocks[index].add(event.Get("delta"), listen)
	}
	return nil
}

func (b *contentBlock) add(piece gjson.Result, listen Listener) {
	text, thinking := piece.Get("text").Str, piece.Get("thinking").Str
	b.text.WriteString(text)
	b.thinking.WriteString(thinking)
	b.signature.WriteString(piece.Get("signature").Str)
	b.input.WriteString(piece.Get("partial_json").Str)
	listen(api.EventText, text)
	listen(api.EventThought, thinking)
}

func (r *messagesReply) count(usage gjson.Result) {
	for name, total := range map[string]*int64{
		"input_tokens": &r.input, "cache_creation_input_tokens": &r.cacheWritten, "cache_read_input_tokens": &r.cacheRead, "output_tokens": &r.output,
	} {
		if count := usage.Get(name); count.Type == gjson.Number {
			*total = count.Int()
		}
	}
}

func (r *messagesReply) usage() api.Usage {
	return api.Usage{Input: r.input + r.cacheWritten, Cached: r.cacheRead, Output: r.output}
}

func (r *messagesReply) finish(scope string) (Reply, error) {
	reply := Reply{Message: r.message(scope), Stop: api.EndTurn, Usage: r.usage()}
	switch r.stopReason {
	case "max_tokens":
		reply.Stop, reply.Native = api.MaxTokens, nil
	case "refusal":
		reply.Stop, reply.Native = api.Refused, nil
	case "model_context_window_exceeded":
		return reply, &Failure{api.Errorf(api.AgentError, "the reply filled the context window"), Shorten}
	}
	return reply, nil
}

// message also keeps the blocks in their order if any is thinking, which must go back in its place.
func (r *messagesReply) message(scope string) Message {
	var (
		m       Message
		parts   []json.RawMessage
		thought bool
	)
	for _, b := range r.blocks {
		switch kind, text := b.start.Get("type").Str, b.text.String(); {
		case kind == "text" && strings.TrimSpace(text) != "":
			m.Text, parts = m.Text+text, append(parts, encode(textBlock(text)))
		case kind == "thinking":
			thought, parts = true, append(parts, encode(object{"type": kind, "thinking": b.thinking.String(), "signature": b.signature.String()}))
		case kind == "redacted_thinking":
			thought, parts = true, append(parts, encode(object{"type": kind, "data": b.start.Get("data").Str}))
		case kind == "tool_use":
			call := Call{ID: b.start.Get("id").Str, Name: b.start.Get("name").Str, Arguments: cmp.Or(b.input.String(), b.start.Get("input").Raw)}
			m.Calls, parts = append(m.Calls, call), append(parts, encode(toolUseBlock(call)))
		}
	}
	if thought {
		m.Native = &Native{Scope: scope, Parts: parts}
	}
	return m
}
