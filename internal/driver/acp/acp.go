// Package acp drives any agent that speaks version 1 of the Agent Client
// Protocol. A Preset holds what the protocol leaves to each agent.
package acp

import (
	"cmp"
	"context"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
)

// legate's extensions of the protocol, which any agent may use. Each has a sessionId too.
const (
	// MethodAsk requests the user's answer: {question} gets {answer, ok}.
	MethodAsk = "_legate/ask"
	// MethodUsage notifies of {usage}, an api.Usage not reported before. It
	// replaces the usage in the reply to the prompt. {cutOff} is set if the output limit ended the request.
	MethodUsage = "_legate/usage"
	// MethodEvent notifies of {event}, an api.Event of a retry, a notice or the model.
	// An agent that takes MethodSteer also sends one of a message, with no text,
	// when it has the prompt and when it adds each steer to its conversation.
	MethodEvent = "_legate/event"
	// MethodSteer asks the agent to add {prompt} to the running turn.
	MethodSteer = "_legate/steer"
)

// Preset describes one agent. Only Program is required.
type Preset struct {
	stdio.Program
	// Traits says what the agent can do. Its product's row gives the rest.
	Traits driver.Traits
	// Login tells the user how to log in, for an agent that has no such row.
	Login string
	// Check is driver.Driver's. Without one, a tool list gets a notice.
	Check func(driver.Spec) ([]api.Notice, error)
	// Prepare applies what the protocol cannot express.
	Prepare func(driver.Spec) (Launch, error)
	// Steer is set if the agent takes MethodSteer.
	Steer bool
	// CommandMarks has the characters with which the agent's own commands start.
	// A message that starts with one is made plain text.
	CommandMarks string
	// TryServers is set if the agent is silent about an MCP server that does not start.
	TryServers bool
	// Relay is set unless the agent is known to offer only some of an MCP server's
	// tools, and to reach one at a URL through a company's proxy. legate then does both.
	Relay bool
	// Escape keeps the agent from expanding a value of an MCP server's variable or header.
	Escape func(value string) string
	// UsedPerRequest is set if a usage_update follows each model request, with its tokens as "used".
	UsedPerRequest bool
	// RunningUsage is set if the reply to a prompt has the process's total usage, not the turn's.
	RunningUsage bool
	// ErrorPrefix is set if the agent gives an error as a last piece of text that starts so, and then ends the turn as usual.
	ErrorPrefix string
	// NoticePrefixes start the warnings that the agent gives as a sentence of text before its model's.
	NoticePrefixes []string
	// NoReply explains a prompt that ended for the reason with nothing from the model, or returns nil.
	NoReply func(reason string) *api.Error
	// MaxMessage is the longest text that the agent takes inline, or 0 for any.
	MaxMessage int
	// LateArguments is set if a tool call has no arguments while it is pending.
	LateArguments bool
	// LoggedRetry returns the error in a line of stderr after which the agent
	// may try again, or nil. It is for agents that retry without a word.
	LoggedRetry func(line string) *api.Error
	// ProgramText handles a piece of text or thought that the agent's program wrote,
	// not its model, and reports whether it was one.
	ProgramText func(turn *stdio.Turn, text string) bool
}

// Launch is how a Preset applies a spec.
type Launch struct {
	Args, Env []string
	// Meta is the _meta of the request that opens the session.
	Meta any
	// Mode is selected once the session is open.
	Mode string
	// ToolName returns legate's name for a tool call, or "" to go by its name and kind.
	ToolName func(call stdio.Message) string
	// These are set where the above apply that part of the spec. The rest go by the protocol.
	Model, Effort, Persona, Servers bool
}

// New returns the driver of a preset.
func New(preset Preset) driver.Driver {
	preset.Traits = preset.Program.Traits(preset.Traits)
	return &agent{preset}
}

// Plain returns the driver of an agent that has no package of its own.
// Whether it takes images shows once it runs, and it may well search the web.
func Plain(program stdio.Program) driver.Driver {
	preset := Preset{
		Program:      program,
		Traits:       driver.Traits{Images: true, WebSearch: true, AnyKey: program.Product.Name == ""},
		CommandMarks: "/", TryServers: true, Relay: true,
		Login: "log in with its own command, or set its API key",
	}
	addQuirks(&preset)
	return New(preset)
}

type agent struct{ preset Preset }

func (a *agent) Traits() driver.Traits { return a.preset.Traits }

func (a *agent) Check(_ context.Context, spec driver.Spec) ([]api.Notice, error) {
	if a.preset.Check != nil {
		return a.preset.Check(spec)
	}
	if spec.Tools.Unlimited() {
		return nil, nil
	}
	return []api.Notice{api.Noticef(api.NoticeNotApplied,
		"ACP cannot limit the tools of %s, so the role's list holds only where it asks for approval", a.preset.Name)}, nil
}

func (a *agent) Open(ctx context.Context, spec driver.Spec, launch proc.Launcher) (driver.Conversation, error) {
	var plan Launch
	if a.preset.Prepare != nil {
		var err error
		if plan, err = a.preset.Prepare(spec); err != nil {
			return nil, err
		}
	}
	link, err := stdio.Start(launch, a.preset.With(spec.Dir, plan.Args, plan.Env), a.preset.Name, cmp.Or(a.preset.Product.Login, a.preset.Login))
	if err != nil {
		return nil, err
	}
	s := &session{Link: link, preset: &a.preset, toolName: plan.ToolName, costKnown: spec.Resume == "" && spec.Fork == ""}
	s.overflow = stdio.Overflow{Folder: spec.Settings, Limit: a.preset.MaxMessage}
	link.ListenRPC(s.handle)
	opening, cancel := context.WithCancel(ctx)
	serversTried := s.tryServers(opening, spec, launch)
	defer serversTried()
	defer cancel()
	if err := s.open(ctx, spec, plan, serversTried); err != nil {
		link.Close()
		return nil, link.Explain(translate(err))
	}
	return s, nil
}
