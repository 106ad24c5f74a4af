// Package mcp serves legate's six tools to a host over the Model Context
// Protocol. It says who is calling and words results for a model; every rule
// about children is the engine's.
package mcp

import (
	"context"
	"io"
	"sync"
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
	inbox  inbox
	// sessionLogs holds a *sessionLog for each of the host's conversations.
	sessionLogs sync.Map
	// connected ends when the host has no more to say.
	connected  context.Context
	disconnect context.CancelFunc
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
	s := &Server{client: c, opts: opts, inbox: inbox{turns: map[api.TurnRef]*awaited{}, tasks: map[api.TurnRef]int{}}}
	s.connected, s.disconnect = context.WithCancel(context.Background())
	s.sdk = sdk.NewServer(&sdk.Implementation{Name: "legate", Version: config.Version()}, &sdk.ServerOptions{
		Instructions: s.instructions(),
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Extensions: map[string]any{tasksExtension: struct{}{}}},
		//nolint:staticcheck // Roots are deprecated, and are what today's hosts send.
		RootsListChangedHandler: func(context.Context, *sdk.RootsListChangedRequest) { s.roots.forget() },
	})
	for _, t := range s.tools() {
		s.sdk.AddTool(t.definition(), s.handler(t))
	}
	s.serveTasks()
	return s
}

// Serve speaks the protocol until in ends, and may be called once. Children
// go on after it returns, also those that a call was waiting for.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	defer s.disconnect()
	session, err := s.sdk.Connect(ctx, newStdio(ctx, in, out, s.disconnect), nil)
	if err != nil {
		return err
	}
	return session.Wait()
}

// call is one tool call in progress.
type call struct {
	request *sdk.CallToolRequest
	args    arguments
	// client acts as the call's caller.
	client *client.Client
	// plugin is zero unless DSH makes the call.
	plugin pluginMeta
	// codex is nil unless Codex makes the call.
	codex *codexThread
	// deadline is when to stop blocking, and zero for never.
	deadline time.Time
}

// handler turns every refusal into a tool error, which a model gets to read,
// unlike a protocol error.
func (s *Server) handler(t tool) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		c := &call{request: request, deadline: s.deadline(request), codex: s.codexThreadOf(request)}
		var err error
		if c.args, err = t.parse(request.Params.Arguments); err != nil {
			return refusal(err), nil
		}
		c.args.acceptTaskIDs()
		if question := s.learnRoots(ctx, request); question != nil {
			return question, nil
		}
		caller, plugin, err := s.identify(request)
		if err != nil {
			return refusal(err), nil
		}
		mode := c.codex.readOnlyMode()
		if changes := t.name == "delegate" || t.name == "send"; changes && s.copilotPlans(request) {
			mode = "plan"
		}
		if mode != "" {
			caller.Ceiling = api.ReadOnly
		}
		c.client, c.plugin = s.client.As(caller), plugin
		result, err := t.run(ctx, c)
		if err != nil {
			result = refusal(err)
		}
		// A cancelled call's result is never read, and DSH's plugin follows its children itself.
		if ctx.Err() == nil && s.opts.Host != HostDSH {
			result = s.track(c, result)
		}
		if mode != "" && (t.name == "delegate" || api.Is(err, api.PermissionDenied)) {
			annotate(result, "host_mode", "You are in "+mode+" mode, so your children cannot write until the user changes it.")
		}
		return result, nil
	}
}
