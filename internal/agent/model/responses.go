package model

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"legate/internal/api"
)

// responses is OpenAI's Responses API, the only one on which its recent models
// both reason and call tools. Nothing is stored there, so the reasoning comes
// encrypted and goes back with each request.
func (c Client) responses(ctx context.Context, request Request, listen Listener) (Reply, error) {
	params := object{"model": c.Name, "instructions": request.System, "store": false, "include": []string{"reasoning.encrypted_content"}}
	if c.Effort != "" {
		params["reasoning"] = object{"effort": c.Effort}
	}
	var tools []object
	for _, tool := range request.Tools {
		// A strict schema would make every optional argument required.
		tools = append(tools, object{"type": "function", "name": tool.Name, "description": tool.Description, "parameters": tool.Parameters, "strict": false})
		params["tools"] = tools
	}
	var input []any
	scope := "responses " + c.Name
	for _, m := range request.Messages {
		input = append(input, responsesItems(m, scope)...)
	}
	return readResponses(c.post(ctx, "/responses", requestBody(params, "input", input)), listen, scope)
}

func responsesItems(m Message, scope string) (items []any) {
	for _, item := range m.native(scope) {
		items = append(items, item)
	}
	switch {
	case items != nil:
		return items
	case m.Role == Tool:
		items = append(items, object{"type": "function_call_output", "call_id": m.CallID, "output": responsesContent(m)})
	case m.Role == User || m.Text != "":
		items = append(items, object{"role": m.Role, "content": responsesContent(m)})
	}
	for _, call := range m.Calls {
		arguments, _ := call.Object()
		items = append(items, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": string(arguments)})
	}
	return items
}

// responsesContent is a string, or a list of parts if the message has images.
func responsesContent(m Message) any {
	if len(m.Images) == 0 {
		return m.Text
	}
	parts := []object{{"type": "input_text", "text": m.Text}}
	for _, image := range m.Images {
		part := object{"type": "input_image", "image_url": image.url()}
		if m.Role != Tool {
			part["detail"] = "auto"
		}
		parts = append(parts, part)
	}
	return parts
}

func readResponses(events eventStream, listen Listener, scope string) (Reply, error) {
	var (
		reply    = Reply{Stop: api.EndTurn}
		text     strings.Builder
		items    []json.RawMessage
		reasoned bool
	)
	for event, err := range events {
		if err != nil {
			return reply, err
		}
		switch kind, delta := event.Get("type").Str, event.Get("delta").Str; kind {
		case "response.refusal.delta":
			reply.Stop = api.Refused
			fallthrough
		case "response.output_text.delta":
			text.WriteString(delta)
			listen(api.EventText, delta)
		case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
			listen(api.EventThought, delta)
		case "response.output_item.done":
			item := event.Get("item")
			items = append(items, json.RawMessage(cmp.Or(item.Raw, "{}")))
			reasoned = reasoned || item.Get("type").Str == "reasoning"
			if item.Get("type").Str == "function_call" {
				reply.Calls = append(reply.Calls, Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: item.Get("arguments").String()})
			}
		case "error", "response.failed":
			return reply, streamError(cmp.Or(event.Get("response.error").Raw, event.Get("error").Raw, event.Raw))
		case "response.completed", "response.incomplete":
			usage := event.Get("response.usage")
			cached := usage.Get("input_tokens_details.cached_tokens").Int()
			reply.Usage = api.Usage{Input: usage.Get("input_tokens").Int() - cached, Cached: cached, Output: usage.Get("output_tokens").Int()}
			reply.Text = text.String()
			switch {
			case event.Get("response.incomplete_details.reason").Str == "content_filter":
				reply.Stop = api.Refused
			case kind == "response.incomplete":
				reply.Stop = api.MaxTokens
			case reasoned && reply.Stop == api.EndTurn:
				reply.Native = &Native{Scope: scope, Parts: items}
			}
			return reply, nil
		}
	}
	return reply, errUnfinished
}
