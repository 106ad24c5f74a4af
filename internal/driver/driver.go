// Package driver is the interface between the engine and an agent's protocol.
// A driver translates and decides nothing; each protocol has a package below.
package driver

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"legate/internal/api"
	"legate/internal/proc"
)

// Driver opens conversations with one agent, as found in one environment.
// It is safe for concurrent use.
type Driver interface {
	// Traits is cheap: it starts nothing.
	Traits() Traits
	// Check refuses what is known not to work, such as an unsupported effort,
	// and returns a notice for each part of the spec that cannot be applied.
	// It runs before the child exists and before each resume.
	Check(ctx context.Context, spec Spec) ([]api.Notice, error)
	// Open applies the whole spec, also on a resume, and makes no model
	// request. ctx bounds the opening alone. A conversation that cannot be
	// loaded is api.ResumeFailed, here or from the first Run, never a fresh one.
	// launch adds the caller's environment under the command's own.
	Open(ctx context.Context, spec Spec, launch proc.Launcher) (Conversation, error)
}

// Traits say what an agent can do and what it needs.
type Traits struct {
	// Fork and Schema are set when the agent does these natively.
	Fork, Schema bool
	Images       bool
	WebSearch    bool
	// SelfEnforced is set when the agent's own flags can hold a permission.
	SelfEnforced bool
	// InHost is set when the caller's host does the work, so no sandbox of legate's applies.
	InHost bool
	// Product names the agent's row in package product, if it has one.
	Product string
	// URL is that of a model API, for the built-in agent.
	URL string
	// Env holds the variables that the config gives the agent, over the caller's.
	Env []string
	// Writable is the agent's own state. A path that ends in a separator is a
	// folder, and is created if it is missing.
	Writable []string
	// Keys names the variables that hold this agent's API keys. AnyKey is set
	// when it may use any provider's.
	Keys   []string
	AnyKey bool
	// ResumeCommand returns the agent's own command for a conversation. It may be nil.
	ResumeCommand func(conversation string) string
}

// Spec is everything that shapes a conversation. It can be stored and sent.
type Spec struct {
	Child string `json:"child"`
	// Owner and Host are those of the child's caller; see api.Caller.
	Owner string `json:"owner,omitempty"`
	Host  string `json:"host,omitempty"`
	// Parent is the id of the child that made this one, if a child did.
	Parent string `json:"parent,omitempty"`
	// Dir is the child's folder. Work is its private one, which outlives its
	// processes and which it may write at every level.
	Dir  string `json:"dir"`
	Work string `json:"work"`
	// Settings is a folder for the files that configure the agent, such as its
	// persona or policy. The child can read it but not write it.
	Settings string `json:"settings"`
	// Model and Effort are empty for the agent's defaults.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Persona adds to the agent's own prompt. It already lists the Skills.
	Persona    string         `json:"persona,omitempty"`
	Skills     []api.Skill    `json:"skills,omitempty"`
	Permission api.Permission `json:"permission"`
	// Confined is set inside an OS sandbox, where the agent's own restrictions
	// are relaxed to match the level. Otherwise they must hold it.
	Confined bool        `json:"confined,omitempty"`
	Tools    api.ToolSet `json:"tools"`
	// MCPServers are the child's only ones. DelegationServer's tools are
	// allowed whatever Tools says.
	MCPServers []MCPServer `json:"mcp_servers,omitempty"`
	// Budgeted is set when a budget holds the child. Sub-agents whose tokens
	// the agent does not report are then turned off.
	Budgeted bool `json:"budgeted,omitempty"`
	// Schema is the JSON Schema of the child's answers, for agents that take it at launch.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Resume continues the conversation that an api.EventConversation gave.
	// Fork starts a new one from it, or from the host's if it is api.ForkParent.
	Resume string `json:"resume,omitempty"`
	Fork   string `json:"fork,omitempty"`
}

// DelegationServer is the name of legate's own MCP server in a child.
const DelegationServer = "legate"

// MCPServer is a stdio server that the agent starts, or one that it reaches at
// a URL by streamable HTTP. Env, URL and Headers hold secrets, so they reach
// the agent by its protocol or environment, never by argv or a file.
type MCPServer struct {
	Name    string            `json:"name"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Variables returns Env as NAME=value.
func (s MCPServer) Variables() (env []string) {
	for name, value := range s.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// Relayed is a server that `legate relay` stands for. It offers only the tools that the set has.
type Relayed struct {
	MCPServer
	Tools api.ToolSet `json:"tools"`
}

// Input is one message.
type Input struct {
	Text   string           `json:"text"`
	Images []api.Attachment `json:"images,omitempty"`
	// Schema is the JSON Schema of this turn's answer. The engine validates it too.
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Join returns one message of this and the later ones, with this one's schema.
func (i Input) Join(later ...Input) Input {
	for _, input := range later {
		if i.Text != "" {
			i.Text += "\n\n"
		}
		i.Text, i.Images = i.Text+input.Text, slices.Concat(i.Images, input.Images)
	}
	return i
}

// Outcome is how a turn ended. Its usage travels as events.
type Outcome struct {
	// Text is the final answer: no narration, tool output or replayed history.
	// It has several parts if the agent finished one and then went on, as after a steer.
	Text string `json:"text"`
	// LastPartAt is where the last of those parts starts in Text.
	LastPartAt int            `json:"last_part_at,omitempty"`
	StopReason api.StopReason `json:"stop_reason"`
	// Unread holds, in order, the messages that Steer accepted and the agent
	// never read. They are not in its conversation, so they can be sent again.
	Unread []Input `json:"unread,omitempty"`
	// Returned is the value of a flow's script, and WorkOf the child whose work that names.
	Returned json.RawMessage `json:"-"`
	WorkOf   string          `json:"-"`
}

// LastPart returns the last part of the answer, to which a schema applies.
func (o Outcome) LastPart() string { return o.Text[min(o.LastPartAt, len(o.Text)):] }

// Conversation is an open conversation. One Run is active at a time; the other
// methods may be called at any moment.
type Conversation interface {
	// Run blocks for one turn. It emits api.EventConversation as soon as the
	// conversation could be resumed. A failure is an *api.Error, beside
	// whatever partial answer there is. When ctx ends, Run interrupts the agent
	// and returns api.Aborted and no error within two seconds. It does not use
	// observer after it returns.
	Run(ctx context.Context, input Input, observer Observer) (Outcome, error)
	// Steer adds a message to the running turn, or returns ErrCannotSteer. It may
	// be called as soon as Run has been, and waits until the agent has Run's message.
	Steer(ctx context.Context, input Input) error
	// Done is closed when the conversation can take no more turns.
	Done() <-chan struct{}
	// Close ends the conversation's processes and waits. It may be called again.
	Close()
}

// ErrCannotSteer means that a message cannot join the running turn.
var ErrCannotSteer = errors.New("the agent cannot be steered")

// ErrUndelivered wraps the failure of a Run whose agent had died since its last
// turn, and never read the message. It is safe to resume and send it again.
var ErrUndelivered = errors.New("the agent never read the message")

// Observer is the engine's side of a turn. It is safe for concurrent use.
type Observer interface {
	// Emit records an event. No reader of the log can slow it.
	Emit(api.Event)
	// Approve decides an approval request at once, and records a denial.
	Approve(Action) bool
	// Ask blocks until the user answers. ok is false if nobody will.
	Ask(ctx context.Context, question string) (answer string, ok bool)
}

// Action is something that an agent asks permission to do.
type Action struct {
	// Tool is one of legate's tool names where one fits, else the agent's own.
	Tool string `json:"tool"`
	// Summary is the command or the arguments, in one line.
	Summary string `json:"summary"`
	// Paths are the files that it would write, where known.
	Paths []string `json:"paths,omitempty"`
	// Escalates is set when it would leave the agent's own sandbox or mode.
	Escalates bool `json:"escalates,omitempty"`
}
