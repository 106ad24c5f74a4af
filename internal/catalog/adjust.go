package catalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/catalog/format"
	"legate/internal/config"
)

// role applies the config and the level's limits to a match.
func (v *View) role(m match) (role api.Role, enabled bool) {
	role = m.Role
	role.Name, role.Description, role.Persona, role.Origin = m.name, m.Description, m.Body, m.origin()
	role.Notices = slices.Clone(role.Notices)
	if role.Level == levelProject || role.Level == levelPack {
		v.distrust(&role)
	}
	if role.Level == levelBuiltIn && role.NeedsSearch {
		role.Tools = slices.Concat(role.Tools, v.searchServers())
	}
	for _, name := range slices.Compact([]string{m.name, m.place.scope() + ":" + m.Name}) {
		for key, override := range v.overrides() {
			if keyOf(key) != keyOf(name) {
				continue
			}
			if override.Disabled {
				return api.Role{}, false
			}
			apply(&role, override)
		}
	}
	if role.Level == levelProject {
		// A child can write this persona, so not even the config lifts it.
		capAtWorkspace(&role)
	}
	v.checkServers(&role)
	if !role.ToolSet().Writes() {
		if role.Permission.Exceeds(api.ReadOnly) {
			notef(&role, api.NoticePermissionLowered, "it is readonly, not %s, since its tools hold no write, edit or bash", role.Permission)
		}
		role.Permission = api.ReadOnly
	}
	role.Permission = cmp.Or(role.Permission, api.Workspace)
	for i := range role.Notices {
		role.Notices[i].Message = "role " + role.Name + ": " + role.Notices[i].Message
	}
	return role, true
}

func notef(role *api.Role, code api.NoticeCode, format string, args ...any) {
	role.Notices = append(role.Notices, api.Noticef(code, format, args...))
}

// distrust takes from a role what only the user may grant.
func (v *View) distrust(role *api.Role) {
	capAtWorkspace(role)
	if role.On != "" {
		role.On = ""
		notef(role, api.NoticeNotApplied, `a %s's role cannot choose the machine: set "on" for it in config.yaml`, role.Level)
	}
	if role.Check != "" {
		role.Check = ""
		notef(role, api.NoticeNotApplied, `a %s's role cannot supply a command, so its check is not run: pass --check, or set "check" in config.yaml`, role.Level)
	}
	if budget := v.config.Limits.MaxTokens; budget > 0 && role.MaxTokens > budget {
		role.MaxTokens = budget
		notef(role, api.NoticeNotApplied, "a %s's role cannot raise max_tokens above the config's %d", role.Level, budget)
	}
}

func capAtWorkspace(role *api.Role) {
	if role.Permission.Exceeds(api.Workspace) {
		role.Permission = api.Workspace
		notef(role, api.NoticePermissionLowered, "a %s's role is at most workspace, not full: pass --permission full to allow it", role.Level)
	}
}

// apply lays the config's override over a role, and drops the notices about what it replaces.
func apply(role *api.Role, o config.Role) {
	forget := func(code api.NoticeCode) {
		role.Notices = slices.DeleteFunc(role.Notices, func(n api.Notice) bool { return n.Code == code })
	}
	if o.Agent != "" && role.Agent != "" && o.Agent != role.Agent && o.Model == "" && role.Model != "" {
		notef(role, api.NoticeModelDropped, "its model %s is for %s, and config.yaml moves it to %s", role.Model, role.Agent, o.Agent)
		role.Model = ""
	}
	if o.Model != "" {
		forget(api.NoticeModelDropped)
	}
	if o.Permission != "" {
		forget(api.NoticePermissionLowered)
		role.Permission = api.Permission(o.Permission)
	}
	if o.Tools != nil {
		forget(api.NoticeUnknownTool)
		tools, notices := format.Tools(o.Tools)
		role.Tools, role.DeniedTools, role.Notices = tools, nil, append(role.Notices, notices...)
		if o.Permission == "" && role.Permission == api.Workspace {
			role.Permission = ""
		}
	}
	role.Name, role.Description = cmp.Or(api.Line(o.Name, 128), role.Name), cmp.Or(api.Line(o.Description, 4096), role.Description)
	role.Persona, role.On = cmp.Or(strings.TrimSpace(o.Persona), role.Persona), cmp.Or(o.On, role.On)
	role.Agent, role.Model, role.Effort = cmp.Or(o.Agent, role.Agent), cmp.Or(o.Model, role.Model), cmp.Or(o.Effort, role.Effort)
	role.Skills, role.SkillsInline, role.Fallback = listOr(o.Skills, role.Skills), listOr(o.SkillsInline, role.SkillsInline), listOr(o.Fallback, role.Fallback)
	role.MaxTokens, role.Check = cmp.Or(o.MaxTokens, role.MaxTokens), cmp.Or(o.Check, role.Check)
	if o.Delegate != nil {
		role.Delegate = *o.Delegate
	}
	if o.ForkParent != nil {
		role.ForkParent = *o.ForkParent
	}
	settings, _ := json.Marshal(o)
	role.Hash = format.Hash(append(settings, role.Hash...))
}

func listOr(list, otherwise []string) []string {
	if list != nil {
		return list
	}
	return otherwise
}

const undeclaredServers = "its tools name MCP servers that config.yaml does not declare under mcp_servers: "

// AboutUndeclaredServers reports whether a role's notice says that the config lacks an MCP server.
func AboutUndeclaredServers(notice api.Notice) bool {
	return strings.Contains(notice.Message, undeclaredServers)
}

// checkServers notes each MCP tool whose server the config lacks.
func (v *View) checkServers(role *api.Role) {
	var missing []string
	for _, tool := range role.Tools {
		rest, isMCP := strings.CutPrefix(tool, "mcp__")
		server, _, _ := strings.Cut(rest, "__")
		declared := !isMCP || server == "*" || tool == format.DelegationTools
		for name := range v.config.MCPServers {
			declared = declared || api.ToolSet{Allow: []string{tool}}.Names(name)
		}
		if !declared && !slices.Contains(missing, server) {
			missing = append(missing, server)
		}
	}
	if len(missing) > 0 {
		notef(role, api.NoticeUnknownTool, undeclaredServers+"%s", api.Line(strings.Join(missing, ", "), 300))
	}
}

// IsSearchServer reports whether an MCP server is named like a web search.
func IsSearchServer(name string) bool {
	return slices.ContainsFunc(words(name), func(word string) bool {
		return slices.Contains([]string{"search", "websearch", "tavily", "exa", "brave", "perplexity", "kagi", "duckduckgo", "searxng"}, word)
	})
}

// searchServers returns the tools of the config's MCP servers that are named
// like a web search, which the built-in role that searches gets unasked.
func (v *View) searchServers() []string {
	var tools []string
	for _, server := range slices.Sorted(maps.Keys(v.config.MCPServers)) {
		if IsSearchServer(server) {
			tools = append(tools, "mcp__"+server+"__*")
		}
	}
	return tools
}
