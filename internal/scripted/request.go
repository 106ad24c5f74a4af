package scripted

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Protocol names a model API.
type Protocol string

// The protocols, with the agents that speak them.
const (
	Anthropic Protocol = "anthropic" // Claude Code
	Chat      Protocol = "chat"      // OpenCode, DSH
	Responses Protocol = "responses" // Codex
	Gemini    Protocol = "gemini"    // Gemini CLI
)

// Role says who wrote a message.
type Role string

// The roles. System stands for OpenAI's "developer" too.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation. Each tool result is a Message of its own.
type Message struct {
	Role  Role
	Text  string
	Calls []Call
}

// Request is a model request, in the same shape for every protocol.
type Request struct {
	Protocol Protocol
	Model    string
	// Messages starts with the system prompt, if there is one.
	Messages []Message
	// Tools names the tools on offer. One in a namespace is NAMESPACE__NAME.
	Tools []string
	// Path, Header and Body are as they came.
	Path   string
	Header http.Header
	Body   []byte

	offers  map[string]offer
	streams bool
	gone    <-chan struct{}
}

// offer is what the server keeps of a tool's definition.
type offer struct {
	namespace, description string
	// custom is set for a tool that takes plain text.
	custom     bool
	Properties map[string]json.RawMessage
	Required   []string
}

// Text joins the messages of one role.
func (r *Request) Text(role Role) string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == role {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Said reports whether a message of the role holds the text.
func (r *Request) Said(role Role, text string) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Role == role && strings.Contains(m.Text, text) })
}

// Contains reports whether any message holds the text, the system prompt included.
func (r *Request) Contains(text string) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return strings.Contains(m.Text, text) })
}

// Offers reports whether the named tool is on offer.
func (r *Request) Offers(tool string) bool { return slices.Contains(r.Tools, tool) }

// Results returns the tool results that answer the assistant's last message.
func (r *Request) Results() []string {
	var results []string
	for _, m := range r.Messages {
		switch m.Role {
		case Assistant:
			results = nil
		case Tool:
			results = append(results, m.Text)
		}
	}
	return results
}

// Await blocks until the channel yields, or returns false once the agent hangs
// up. With a nil channel it waits for that alone.
func (r *Request) Await(ready <-chan struct{}) bool {
	select {
	case <-ready:
		return true
	case <-r.gone:
		return false
	}
}

func (r *Request) sleep(delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-r.gone:
		return false
	}
}

// add appends a message, and joins the pieces in which some protocols give one
// reply of the assistant.
func (r *Request) add(role Role, text string, calls ...Call) {
	if role == "developer" {
		role = System
	}
	switch last := len(r.Messages) - 1; {
	case role == Assistant && last >= 0 && r.Messages[last].Role == Assistant:
		r.Messages[last].Text += text
		r.Messages[last].Calls = append(r.Messages[last].Calls, calls...)
	case text != "" || role == Assistant || role == Tool:
		r.Messages = append(r.Messages, Message{role, text, calls})
	}
}

func (r *Request) offer(name string, o offer) {
	if r.offers == nil {
		r.offers = map[string]offer{}
	}
	r.Tools = append(r.Tools, name)
	r.offers[name] = o
}

// content reads a string, or a list of parts of which it joins the text.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(data, &parts)
	var texts []string
	for _, part := range parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	*c = content(strings.Join(texts, "\n"))
	return err
}
