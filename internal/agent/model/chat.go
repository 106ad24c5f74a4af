package model

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"legate/internal/driver/builtin"
)

// chat is OpenAI's chat completions, which most other servers speak too.
func (c Client) chat(ctx context.Context, request Request, listen Listener) (Reply, error) {
	params := object{"model": c.Name, "stream_options": object{"include_usage": true}}
	if c.Effort != "" {
		params["reasoning_effort"] = c.Effort
	}
	if c.AskForCache {
		params["cache_control"] = object{"type": "ephemeral"}
	}
	var tools []object
	for _, tool := range request.Tools {
		tools = append(tools, object{"type": "function", "function": tool})
		params["tools"] = tools
	}
	return readChat(c.post(ctx, "/chat/completions", requestBody(params, "messages", chatMessages(request))), listen)
}

func chatMessages(request Request) []object {
	messages := []object{{"role": "system", "content": request.System}}
	var shown []Image
	for i, m := range request.Messages {
		switch m.Role {
		case User:
			messages = append(messages, chatUser(m.Text, m.Images))
		case Assistant:
			messages = append(messages, chatAssistant(m))
		case Tool:
			messages = append(messages, object{"role": Tool, "content": m.Text, "tool_call_id": m.CallID})
			// A result cannot hold an image, and nothing may stand between two results.
			if shown = append(shown, m.Images...); shown != nil && lastResult(request.Messages, i) {
				messages, shown = append(messages, chatUser("The images from those calls:", shown)), nil
			}
		}
	}
	return messages
}

func chatUser(text string, images []Image) object {
	if len(images) == 0 {
		return object{"role": User, "content": text}
	}
	parts := []object{{"type": "text", "text": text}}
	for _, image := range images {
		parts = append(parts, object{"type": "image_url", "image_url": object{"url": image.url()}})
	}
	return object{"role": User, "content": parts}
}

func chatAssistant(m Message) object {
	message := object{"role": Assistant, "content": m.Text}
	var calls []object
	for _, call := range m.Calls {
		arguments, _ := call.Object()
		calls = append(calls, object{"type": "function", "id": call.ID, "function": object{"name": call.Name, "arguments": string(arguments)}})
		if json.Valid([]byte(call.Extra)) {
			calls[len(calls)-1]["extra_content"] = json.RawMessage(call.Extra)
		}
		message["tool_calls"] = calls
	}
	for _, reasoning := range m.native(string(builtin.Chat)) {
		for name, value := range gjson.ParseBytes(reasoning).Map() {
			message[name] = raw(value)
		}
	}
	return message
}
