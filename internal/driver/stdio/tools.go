package stdio

import (
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"legate/internal/api"
	"legate/internal/driver"
)

// Tools returns the spec's tools. With no sandbox, the only way to keep a
// child from writing is to take its writing tools and its shell.
func Tools(spec driver.Spec) api.ToolSet {
	if spec.Confined || spec.Permission != api.ReadOnly {
		return spec.Tools
	}
	return spec.Tools.Within(api.ToolSet{Deny: []string{api.ToolBash, api.ToolWrite, api.ToolEdit}})
}

// ServerTools returns the names and globs, without their prefix, of the MCP
// server's tools that the set allows and denies. allow is nil for all of them.
func ServerTools(set api.ToolSet, server string) (allow, deny []string) {
	if server == driver.DelegationServer {
		return nil, nil
	}
	within := func(patterns []string) []string {
		tools := []string{}
		for _, pattern := range patterns {
			rest, isMCP := strings.CutPrefix(pattern, "mcp__")
			serverPattern, tool, hasTool := strings.Cut(rest, "__")
			switch {
			case isMCP && hasTool && doublestar.MatchUnvalidated(serverPattern, server):
				tools = append(tools, tool)
			case strings.HasSuffix(pattern, "*") && doublestar.MatchUnvalidated(pattern, "mcp__"+server+"__"):
				tools = append(tools, "*")
			}
		}
		return tools
	}
	if allow = within(set.Allow); set.Allow == nil || slices.Contains(allow, "*") {
		allow = nil
	}
	return allow, within(set.Deny)
}

// IsGlob reports whether a tool's name is a pattern.
func IsGlob(name string) bool { return strings.ContainsAny(name, "*?[{") }

// AskForSchema returns the message's text with a request to answer in its
// schema, for a schema that the agent does not take natively.
func AskForSchema(input driver.Input) string {
	return input.Text + "\n\nYour final answer must be one JSON value and nothing else, valid against this JSON Schema:\n" + string(input.Schema)
}

// AsText keeps an agent from taking a message for one of its own commands, such
// as /clear. marks has the characters with which those start.
func AsText(text, marks string) string {
	if start := strings.TrimLeftFunc(text, isBlank); start != "" && strings.IndexByte(marks, start[0]) >= 0 {
		return "Message: " + text
	}
	return text
}

// isBlank includes the byte order mark, which JavaScript trims too.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// ServerFailed is the notice for an MCP server that did not start. why may be empty.
func ServerFailed(name, why string) api.Notice {
	return api.Noticef(api.NoticeAgent, "%s", api.Line(strings.TrimSuffix("the MCP server "+name+" did not start, so its tools are missing: "+why, ": "), 500))
}

// WithPersona puts a persona before a message, for an agent that has no other place for one.
func WithPersona(persona, text string) string {
	if persona == "" {
		return text
	}
	return "<instructions>\n" + persona + "\n</instructions>\n\n" + text
}

// ServerTool returns legate's name for a tool that the agent calls
// PREFIXSERVER_TOOL, or "" if it is of none of the servers.
func ServerTool(servers []driver.MCPServer, prefix, name string) string {
	var longest, found string
	for _, server := range servers {
		if tool, ok := strings.CutPrefix(name, prefix+server.Name+"_"); ok && len(server.Name) > len(longest) {
			longest, found = server.Name, "mcp__"+server.Name+"__"+tool
		}
	}
	return found
}
