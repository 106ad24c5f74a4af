package builtin

import "legate/internal/api"

// Settings is the _meta with which the agent's session is opened. The key
// travels in it, so that it is in no process's arguments or environment.
type Settings struct {
	Model Model `json:"model"`
	// CompactAt is the size of a request, in tokens, at which the history is compacted.
	CompactAt int `json:"compact_at"`
	// Work is the child's private folder, which holds its history.
	Work       string         `json:"work"`
	Persona    string         `json:"persona,omitempty"`
	Skills     []api.Skill    `json:"skills,omitempty"`
	Permission api.Permission `json:"permission"`
	Tools      api.ToolSet    `json:"tools"`
}

// API names a protocol for talking to a model.
type API string

// The protocols: two of OpenAI's, and Anthropic's.
const (
	Chat      API = "chat"
	Responses API = "responses"
	Messages  API = "messages"
)

// Model is a model at an endpoint, and how to ask it.
type Model struct {
	Endpoint
	Name   string `json:"name"`
	Effort string `json:"effort,omitempty"`
	// MaxOutput and AdaptiveThinking are for the Messages API alone.
	MaxOutput        int  `json:"max_output,omitempty"`
	AdaptiveThinking bool `json:"adaptive_thinking,omitempty"`
	// AskForCache is set where chat completions cache a prompt only on request.
	AskForCache bool `json:"ask_for_cache,omitempty"`
}
