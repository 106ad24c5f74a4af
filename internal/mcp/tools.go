package mcp

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Every host pays for tools/list with each request to its model, so it stays
// within 3,500 bytes. These bound the parts that come from the user's config.
const (
	maxName       = 32
	maxAgentNames = 110
	maxRoleNames  = 280
)

// tool is one of the six.
type tool struct {
	name, description string
	params            []param
	readOnly          bool
	// upFront keeps Claude Code from hiding the tool behind its tool search.
	upFront bool
	run     func(context.Context, *call) (*sdk.CallToolResult, error)
}

func (s *Server) tools() []tool {
	id := param{name: "id", kind: kindString, required: true}
	return []tool{{
		name: "delegate", run: s.delegate, upFront: true, params: s.delegateParams(),
		description: "Hand a task to another AI agent and get its answer. It sees nothing of this conversation: " +
			"give the goal, paths, constraints, and what to report. Calls made together run in parallel.",
	}, {
		name: "send", run: s.send, upFront: true,
		description: "Continue a child's conversation (it remembers), or answer its question.",
		params: []param{
			id,
			{name: "message", kind: kindString},
			{name: "background", kind: kindBoolean},
			{name: "now", kind: kindBoolean, description: "Steer the running turn, don't queue"},
			{name: "action", kind: kindString, choices: sendActions, description: "In place of message"},
			{name: "branch", kind: kindString, description: "With apply: commit there"},
		},
	}, {
		name: "wait", run: s.wait, readOnly: true, upFront: true,
		description: "Block until children finish or ask, and get their answers. Never poll status.",
		params: []param{
			{name: "ids", kind: kindList, required: true},
			{name: "any", kind: kindBoolean, description: "Return at the first"},
		},
	}, {
		name: "status", run: s.status, readOnly: true,
		description: "One child's step, trail and usage; without id, list your children.",
		params:      []param{{name: "id", kind: kindString}},
	}, {
		name: "stop", run: s.stop,
		description: "Stop a child and its descendants. send can continue it.",
		params:      []param{id},
	}, {
		name: "catalog", run: s.catalog, readOnly: true,
		description: "Find agents, roles, skills and flows by query, or get one by name.",
		params:      []param{{name: "query", kind: kindString}, {name: "name", kind: kindString}},
	}}
}

func (s *Server) delegateParams() []param {
	fork := "Start from this child's conversation"
	if s.opts.Host == HostDSH {
		fork = "Start from a child's conversation (its id) or this one (parent)"
	}
	return []param{
		{name: "task", kind: kindString, required: true},
		{name: "role", kind: kindString, description: s.describeRoles()},
		{name: "agent", kind: kindString, description: s.describeAgents()},
		{name: "model", kind: kindString},
		{name: "effort", kind: kindString, description: "Such as low, high"},
		{name: "permission", kind: kindString, choices: []string{"readonly", "workspace", "full"}, description: "Default: the role's"},
		{name: "cwd", kind: kindString},
		{name: "writable", kind: kindList, description: "More folders"},
		{name: "background", kind: kindBoolean, description: "Return the id at once"},
		{name: "fork", kind: kindString, description: fork},
		{name: "worktree", kind: kindBoolean, description: "Edit in its own checkout; apply with send"},
		{name: "in", kind: kindString, description: "Id of a child whose checkout to share"},
		{name: "check", kind: kindString, description: "Shell command that must pass; the child repairs"},
		{name: "schema", kind: kindObject, description: "JSON Schema for the answer"},
		{name: "flow", kind: kindString, description: "review-loop, best-of, each; see catalog"},
		{name: "args", kind: kindObject},
		{name: "on", kind: kindString, description: "Remote worker's label"},
	}
}

// describeRoles names the built-in roles as the config leaves them. It reads
// no catalog, so that listing tools takes no longer with more roles.
func (s *Server) describeRoles() string {
	var roles []string
	for _, role := range []struct{ name, use string }{
		{"general", "default"},
		{"explore", "find and explain code, read-only"},
		{"code-review", "read-only"},
		{"debug", "find the cause"},
		{"implement", "edit, then verify"},
		{"design", "specs, no code"},
		{"search_external", "web research"},
		{"search_internal_deep", "exhaustive code search"},
	} {
		override := s.opts.Config.Roles[role.name]
		if override.Name != "" {
			role.name = override.Name
		}
		if !override.Disabled {
			roles = append(roles, fmt.Sprintf("%s (%s)", role.name, role.use))
		}
	}
	return strings.Join(append(fitting(roles, maxRoleNames), "more in catalog"), ", ")
}

func (s *Server) describeAgents() string {
	agents := s.opts.Agents
	if s.opts.Host == HostDSH {
		agents = append([]string{HostDSH}, agents...)
	}
	named := fitting(agents, maxAgentNames)
	switch {
	case len(named) == 0:
		return "Optional; see catalog"
	case len(named) < len(agents):
		named = append(named, "more in catalog")
	}
	return "Optional: " + strings.Join(named, ", ")
}

// fitting keeps the names that fit, as JSON and with separators, into budget bytes.
func fitting(names []string, budget int) []string {
	var kept []string
	for _, name := range names {
		if size := len(compact(name)); size <= budget {
			kept, budget = append(kept, name), budget-size
		}
	}
	return kept
}

func (t tool) definition() *sdk.Tool {
	definition := &sdk.Tool{Name: t.name, Description: t.description, InputSchema: inputSchema(t.params)}
	if t.readOnly {
		definition.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}
	}
	if t.upFront {
		definition.Meta = sdk.Meta{"anthropic/alwaysLoad": true}
	}
	return definition
}
