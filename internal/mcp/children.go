package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
)

// listed is how many settled children the status tool lists.
const listed = 20

func (s *Server) delegate(ctx context.Context, c *call) (*sdk.CallToolResult, error) {
	request := api.RunRequest{
		Task:       c.args.text("task"),
		Role:       c.args.word("role"),
		Agent:      c.args.word("agent"),
		Model:      c.args.word("model"),
		Effort:     c.args.word("effort"),
		Permission: c.args.word("permission"),
		Cwd:        s.opts.Paths.Expand(c.args.text("cwd")),
		Fork:       c.args.word("fork"),
		Worktree:   c.args.flag("worktree"),
		In:         c.args.word("in"),
		Schema:     c.args.object("schema"),
		Check:      c.args.text("check"),
		On:         c.args.word("on"),
	}
	for _, path := range c.args.list("writable") {
		request.Writable = append(request.Writable, s.opts.Paths.Expand(path))
	}
	request.Flow = c.args.word("flow")
	_ = json.Unmarshal(c.args.object("args"), &request.Args) // It is an object, or absent.
	if request.Fork == api.ForkParent {
		request.History = c.plugin.History
	}
	return s.runTurn(ctx, c, func(ctx context.Context) (api.Result, error) { return c.client.Run(ctx, request) })
}

func (s *Server) send(ctx context.Context, c *call) (*sdk.CallToolResult, error) {
	id, message, action := c.args.word("id"), c.args.text("message"), strings.ToLower(c.args.word("action"))
	switch {
	case message == "" && action == "":
		return nil, api.Errorf(api.InvalidInput, "send needs a message, or an action: %s", strings.Join(sendActions, ", "))
	case message != "" && action != "":
		return nil, api.Errorf(api.InvalidInput, "send takes a message or an action, not both: make two calls")
	case c.args.word("branch") != "" && action != "apply":
		return nil, api.Errorf(api.InvalidInput, "branch goes with the action apply")
	case action == "resume":
		return s.runTurn(ctx, c, func(ctx context.Context) (api.Result, error) { return c.client.Resume(ctx, id, api.ResumeRequest{}) })
	case action != "":
		return actOnChanges(ctx, c, action)
	}
	request := api.SendRequest{Message: message, Now: c.args.flag("now")}
	return s.runTurn(ctx, c, func(ctx context.Context) (api.Result, error) { return c.client.Send(ctx, id, request) })
}

// runTurn starts a turn and, unless it is for the background, waits for it. A
// cancelled call stops the turn.
func (s *Server) runTurn(ctx context.Context, c *call, start func(context.Context) (api.Result, error)) (*sdk.CallToolResult, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Abandoning the request half way could leave a turn whose id nobody knows.
	result, err := start(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	if !c.args.flag("background") {
		results, err := s.await(ctx, c, api.WaitRequest{Turns: []api.TurnRef{result.Ref()}})
		switch {
		case err == nil:
			result = results[0]
		case cancelledByHost(ctx):
			if result, err = c.client.Stop(context.WithoutCancel(ctx), result.Ref()); err != nil {
				return nil, err
			}
		default:
			lost := *api.AsError(err, api.Internal)
			lost.Message = "child " + result.ID + " was started, but waiting for it failed: " + lost.Message + ". Call wait with its id"
			return nil, &lost
		}
	}
	if c.args.flag("background") && !needsHost(result.State) && c.codex.wakes() {
		result.Next = "The work goes on, and a message will tell you when it ends. To block until then, call wait."
	}
	reply := s.turnResult(result)
	reply.IsError = unsuccessful(result)
	return reply, nil
}

func (s *Server) wait(ctx context.Context, c *call) (*sdk.CallToolResult, error) {
	request := api.WaitRequest{Any: c.args.flag("any")}
	seen := map[string]bool{}
	for _, id := range c.args.list("ids") {
		if id = strings.TrimSpace(id); !seen[id] {
			seen[id] = true
			request.Turns = append(request.Turns, api.TurnRef{ID: id, Turn: c.plugin.Turn})
		}
	}
	results, err := s.await(ctx, c, request)
	if err != nil {
		return nil, err
	}
	reply := s.turnsResult(results)
	// A host may hide the content of an error, so the result is one only if every child failed.
	reply.IsError = !slices.ContainsFunc(results, func(r api.Result) bool { return !unsuccessful(r) })
	return reply, nil
}

func (s *Server) status(ctx context.Context, c *call) (*sdk.CallToolResult, error) {
	if id := c.args.word("id"); id != "" {
		result, err := c.client.Child(ctx, api.TurnRef{ID: id})
		return s.statusResult(result), err
	}
	status, err := c.client.Status(ctx, api.StatusRequest{Limit: listed})
	return listResult(status), err
}

func (s *Server) stop(ctx context.Context, c *call) (*sdk.CallToolResult, error) {
	result, err := c.client.Stop(context.WithoutCancel(ctx), api.TurnRef{ID: c.args.word("id"), Turn: c.plugin.Turn})
	return s.turnResult(result), err
}

func unsuccessful(r api.Result) bool { return r.State == api.Failed || r.State == api.Stopped }
