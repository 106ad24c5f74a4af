package codex

import (
	"slices"
	"strconv"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// serverNames gives each of the spec's MCP servers its name in Codex. Codex
// merges an entry into the user's of the same name, which would add their URL,
// variables or tool list, so such a server gets a name that is free.
func serverNames(spec driver.Spec, own stdio.Message) map[string]string {
	taken := own.Get("mcp_servers").Map()
	names := map[string]string{}
	for _, server := range spec.MCPServers {
		name := server.Name
		// The user's entry for legate is the same program, and its tools keep their usual names.
		sameProgram := name == driver.DelegationServer && taken[name].Get("args.0").Str == "mcp"
		for n := 2; !sameProgram && (taken[name].Exists() || name != server.Name && hasServer(spec, name)); n++ {
			name = server.Name + strconv.Itoa(n)
		}
		names[server.Name] = name
	}
	return names
}

func hasServer(spec driver.Spec, name string) bool {
	return slices.ContainsFunc(spec.MCPServers, func(s driver.MCPServer) bool { return s.Name == name })
}

// threadConfig returns what a thread lays over the user's own config. A resume forgets it.
func threadConfig(spec driver.Spec, own stdio.Message) stdio.Object {
	servers, names := stdio.Object{}, serverNames(spec, own)
	for name := range own.Get("mcp_servers").Map() {
		servers[name] = stdio.Object{"enabled": false}
	}
	for _, server := range spec.MCPServers {
		// Newer models would otherwise have to search for the role's tools.
		entry := stdio.Object{"enabled": true, "default_tools_approval_mode": "approve", "omit_tools_from": []string{"deferred", "code_mode"}}
		if server.URL != "" {
			entry["url"] = server.URL
		} else {
			entry["command"], entry["args"] = server.Command[0], server.Command[1:]
		}
		if len(server.Env) > 0 {
			entry["env"] = server.Env
		}
		if len(server.Headers) > 0 {
			entry["http_headers"] = server.Headers
		}
		allow, deny := stdio.ServerTools(spec.Tools, server.Name)
		if allow != nil && !slices.ContainsFunc(allow, stdio.IsGlob) {
			entry["enabled_tools"] = allow
		}
		if len(deny) > 0 {
			entry["disabled_tools"] = deny
		}
		servers[names[server.Name]] = entry
	}
	config := stdio.Object{"mcp_servers": servers}
	for _, feature := range []string{
		// These bring tools that the role does not name, and that act outside the sandbox.
		"apps", "plugins", "tool_suggest", "skill_mcp_dependency_install", "browser_use", "computer_use",
		"goals",             // A goal would start turns of its own.
		"instant_interrupt", // A steer would discard the answer that is being written.
	} {
		config["features."+feature] = false
	}
	config["allow_login_shell"] = false                       // /etc/profile would replace the caller's PATH, which also holds legate
	config["features.default_mode_request_user_input"] = true // Otherwise it asks the user only while planning.
	if spec.Effort != "" {
		config["model_reasoning_effort"] = spec.Effort
	}
	if !spec.Tools.Has(api.ToolWebSearch) {
		config["web_search"] = "disabled"
	}
	if !needsShell(spec.Tools) {
		config["features.shell_tool"] = false
	}
	if spec.Tools.Allow != nil {
		config["features.multi_agent"], config["agents.enabled"], config["features.image_generation"] = false, false, false
	}
	return config
}

// needsShell reports whether the set has a tool that in Codex is the shell.
func needsShell(tools api.ToolSet) bool {
	return slices.ContainsFunc([]string{api.ToolBash, api.ToolRead, api.ToolGlob, api.ToolGrep}, tools.Has)
}

// unapplied names the parts of a tool list that Codex has no switch for.
func unapplied(name string, spec driver.Spec) []api.Notice {
	var notices []api.Notice
	if !spec.Tools.Has(api.ToolBash) && needsShell(spec.Tools) {
		notices = append(notices, api.Noticef(api.NoticeNotApplied, "%s reads files through its shell, so it keeps bash, at the permission %s", name, spec.Permission))
	}
	if spec.Permission != api.ReadOnly && (!spec.Tools.Has(api.ToolWrite) || !spec.Tools.Has(api.ToolEdit)) {
		notices = append(notices, api.Noticef(api.NoticeNotApplied, "%s cannot go without its patch tool, so it keeps write and edit", name))
	}
	for _, server := range spec.MCPServers {
		if allow, deny := stdio.ServerTools(spec.Tools, server.Name); slices.ContainsFunc(slices.Concat(allow, deny), stdio.IsGlob) {
			notices = append(notices, api.Noticef(api.NoticeNotApplied, "%s takes no globs for some of an MCP server's tools: name those of %s one by one", name, server.Name))
		}
	}
	return notices
}

// maxSchemaDepth is the provider's bound on a strict schema.
const maxSchemaDepth = 10

// isStrict reports whether the provider's strict mode, in which Codex sends every
// schema, is sure to take this one: closed objects, and every property required.
func isStrict(schema stdio.Message, depth int) bool {
	plain := []string{"type", "properties", "required", "additionalProperties", "items", "enum", "description", "title"}
	for keyword := range schema.Map() {
		if !slices.Contains(plain, keyword) {
			return false
		}
	}
	kind := schema.Get("type").Str
	switch {
	case depth > maxSchemaDepth || kind == "" || depth == 0 && kind != "object":
		return false
	case kind == "array":
		return isStrict(schema.Get("items"), depth+1)
	case kind != "object":
		return true
	}
	required := stdio.Strings(schema.Get("required"))
	for name, property := range schema.Get("properties").Map() {
		if !slices.Contains(required, name) || !isStrict(property, depth+1) {
			return false
		}
	}
	return schema.Get("additionalProperties").Raw == "false"
}
