// Package mcp serves legate's six tools to a host over the Model Context
// Protocol. It says who is calling and words results for a model; every rule
// about children is the engine's.
package mcp

import (
	"cmp"
	"context"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
	"legate/internal/client"
	"legate/internal/config"
	"legate/internal/files"
)

// HostDSH is the Options.Host of legate's own DSH plugin, whose calls describe
// their caller in _meta.legate and may block for any time.
const HostDSH = "dsh"

// Options says how the server was started.
type Options struct {
	// Paths says what "~" means in a call's folder.
	Paths config.Paths
	// Dir is the folder in which the host started the server.
	Dir string
	// Ceiling caps every child. Empty means Workspace, or inside a child its own level.
	Ceiling api.Permission
	// InChild is set when the client holds a child's token, and so acts as that child.
	InChild bool
	// Host is empty or HostDSH.
	Host string
	// Prefer names the agent to which the host should hand implementation first.
	// It overrides the config's.
	Prefer string
	// Block is the longest that a call blocks. Zero goes by the host's name.
	Block time.Duration
	// Agents names the agents found, for the tools' descriptions.
	Agents []string
	// Config is nil when config.yaml cannot be read. The tools are listed all
	// the same, and calls report the fault.
	Config *config.Config
}

// Server serves one host.
type Server struct {
	client *client.Client
	opts   Options
	sdk    *sdk.Server
	roots  rootCache
	// hostLeft is closed when the host has no more to say.
	hostLeft chan struct{}
}

// New makes a server. The daemon is not contacted before the first tool call.
func New(c *client.Client, opts Options) *Server {
	if opts.Config == nil {
		opts.Config = &config.Config{}
	}
	if opts.Ceiling == "" && !opts.InChild && opts.Host != HostDSH {
		opts.Ceiling = api.Workspace
	}
	opts.Dir = files.Resolve(opts.Dir) // A host is one owner, by whichever path it was started.
	s := &Server{client: c, opts: opts, hostLeft: make(chan struct{})}
	s.sdk = sdk.NewServer(&sdk.Implementation{Name: "legate", Version: config.Version()}, &sdk.ServerOptions{
		Instructions: s.instructions(),
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		//nolint:staticcheck // Roots are deprecated, and are what today's hosts send.
		RootsListChangedHandler: func(context.Context, *sdk.RootsListChangedRequest) { s.roots.forget() },
	})
	for _, t := range s.tools() {
		s.sdk.AddTool(t.definition(), s.handler(t))
	}
	return s
}

// Serve speaks the protocol until in ends, and may be called once. Children
// go on after it returns, also those that a call was waiting for.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	session, err := s.sdk.Connect(ctx, newStdio(ctx, in, out, s.hostLeft), nil)
	if err != nil {
		return err
	}
	return session.Wait()
}

// instructions is empty unless an agent is preferred. A child is never told
// to pass its work on: it may well be that agent.
func (s *Server) instructions() string {
	if s.opts.InChild {
		return ""
	}
	return Preference(cmp.Or(s.opts.Prefer, s.opts.Config.Prefer))
}

// Preference tells a host to hand implementation to the agent first. It is empty for no agent.
func Preference(agent string) string {
	if agent = api.Line(agent, maxName); agent == "" {
		return ""
	}
	return "Hand implementation work (writing code, fixing bugs, refactoring, running builds and tests) to " + agent +
		` first: call legate's delegate tool with agent "` + agent + `" and a self-contained task, then check what it changed.` +
		" Do the work yourself only if it is trivial, the user asks you to, or " + agent + " is unavailable or has failed twice."
}

// call is one tool call in progress.
type call struct {
	request *sdk.CallToolRequest
	args    arguments
	// client acts as the call's caller.
	client *client.Client
	// plugin is zero unless DSH makes the call.
	plugin pluginMeta
	// deadline is when to stop blocking, and zero for never.
	deadline time.Time
}

// handler turns every refusal into a tool error, which a model gets to read,
// unlike a protocol error.
func (s *Server) handler(t tool) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		c := &call{request: request, deadline: s.deadline(request)}
		var err error
		if c.args, err = t.parse(request.Params.Arguments); err != nil {
			return refusal(err), nil
		}
		if question := s.learnRoots(ctx, request); question != nil {
			return question, nil
		}
		caller, plugin, err := s.identify(request)
		if err != nil {
			return refusal(err), nil
		}
		c.client, c.plugin = s.client.As(caller), plugin
		result, err := t.run(ctx, c)
		if err != nil {
			return refusal(err), nil
		}
		return result, nil
	}
}
