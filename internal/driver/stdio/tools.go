package stdio

import (
	"fmt"
	"maps"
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

// WriteServers writes the spec's MCP servers in the format of Claude Code's
// .mcp.json, each with the extra keys. The file refers to each secret by a
// variable, and env holds those.
func WriteServers(spec driver.Spec, extra Object) (path string, env []string, err error) {
	refer := func(value string) string {
		name := fmt.Sprint("LEGATE_MCP_VALUE_", len(env))
		env = append(env, name+"="+value)
		return "${" + name + "}"
	}
	referAll := func(values map[string]string) map[string]string {
		references := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			references[name] = refer(values[name])
		}
		return references
	}
	entries := Object{}
	for _, server := range spec.MCPServers {
		entry := maps.Clone(extra)
		if server.URL != "" {
			entry["type"], entry["url"], entry["headers"] = "http", refer(server.URL), referAll(server.Headers)
		} else {
			entry["command"], entry["args"], entry["env"] = server.Command[0], server.Command[1:], referAll(server.Env)
		}
		entries[server.Name] = entry
	}
	path, err = WriteSetting(spec, "mcp.json", JSON(Object{"mcpServers": entries}))
	return path, env, err
}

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
// PREFIX, SERVER, SEPARATOR and TOOL joined, or "" if it is of none of the servers.
func ServerTool(servers []driver.MCPServer, prefix, separator, name string) string {
	var longest, found string
	for _, server := range servers {
		if tool, ok := strings.CutPrefix(name, prefix+server.Name+separator); ok && len(server.Name) > len(longest) {
			longest, found = server.Name, "mcp__"+server.Name+"__"+tool
		}
	}
	return found
}
