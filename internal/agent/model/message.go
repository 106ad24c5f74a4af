// Package model talks to model APIs: one conversation format, streamed through
// OpenAI's chat completions or Responses, or Anthropic's Messages.
package model

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation. It is stored as it is, so its JSON only grows.
type Message struct {
	Role   Role    `json:"role"`
	Text   string  `json:"text,omitempty"`
	Images []Image `json:"images,omitempty"`
	// Calls and Native belong to the assistant.
	Calls  []Call  `json:"calls,omitempty"`
	Native *Native `json:"native,omitempty"`
	// Context is the provider's count of the tokens up to the end of this reply.
	Context int `json:"context,omitempty"`
	// CallID and Failed belong to a tool's result.
	CallID string `json:"call_id,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Native is the model's reasoning in its protocol's own form, to be sent back unchanged.
type Native struct {
	// Scope names the requests that may carry it. Any other leaves it out.
	Scope string            `json:"scope"`
	Parts []json.RawMessage `json:"parts"`
}

// native returns the message's own parts, if they may be sent in the scope.
func (m Message) native(scope string) []json.RawMessage {
	if m.Native == nil || m.Native.Scope != scope {
		return nil
	}
	return m.Native.Parts
}

// Image is a picture in a user's message or a tool's result.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (i Image) base64() string { return base64.StdEncoding.EncodeToString(i.Data) }

func (i Image) url() string { return "data:" + i.MediaType + ";base64," + i.base64() }

// Call is the model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is what the model wrote, which need not be JSON.
	Arguments string `json:"arguments"`
	// Extra is the JSON of a chat server's extra_content, which it wants back. Gemini keeps a signature there.
	Extra string `json:"extra,omitempty"`
}

// Object returns the arguments as a JSON object, which is empty unless they
// are well formed. Providers refuse a history that holds anything else.
func (c Call) Object() (object json.RawMessage, wellFormed bool) {
	text := strings.TrimSpace(c.Arguments)
	if strings.HasPrefix(text, "{") && json.Valid([]byte(text)) {
		return json.RawMessage(text), true
	}
	return json.RawMessage("{}"), text == ""
}

// Definition describes a tool to the model.
type Definition struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// What an estimate assumes. Providers scale images down to about this cost.
const (
	bytesPerToken    = 4
	tokensPerImage   = 1600
	tokensPerMessage = 8
)

// Estimate guesses how many tokens the messages take.
func Estimate(messages ...Message) int {
	tokens := 0
	for _, m := range messages {
		size := len(m.Text)
		for _, call := range m.Calls {
			size += len(call.ID) + len(call.Name) + len(call.Arguments)
		}
		if m.Native != nil {
			native := 0
			for _, part := range m.Native.Parts {
				native += len(part)
			}
			size = max(size, native)
		}
		tokens += tokensPerMessage + size/bytesPerToken + len(m.Images)*tokensPerImage
	}
	return tokens
}
