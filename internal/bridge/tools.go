package bridge

import (
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/config"
	"legate/internal/driver"
)

// DSH's tools, by what they are for.
var (
	legateTools = []string{"delegate", "send", "wait", "status", "stop", "catalog"}
	jobTools    = []string{"job_output", "job_list", "job_kill"}
	goalTools   = []string{"create_goal", "get_goal", "update_goal"}
	// hotPath is what an orchestrator keeps, beside the three lists above.
	hotPath = []string{"glob", "grep", "read", "read_image", "bash", "pwsh", "todo_write", "ask_user_question", "exit_plan_mode"}
	// withheld would let a child out of its role, its folder or legate's limits.
	withheld = api.ToolSet{Allow: []string{
		"subagent", "subagent_*", "list_subagent_models", "workflow", "ralph", "send_message", "interrupt_agent", "list_agents", "wait_agent",
		"team_*", "session_send_message", "schedule_*", "plugin_*", "cordis_*", "user_terminal_*", "enter_worktree", "exit_worktree", "working_directory",
	}}
)

// selection is the tools to offer, out of those available.
type selection struct {
	Tools   []string     `json:"tools"`
	Notices []api.Notice `json:"notices,omitempty"`
}

type mainRequest struct {
	Orchestrator config.Orchestrator `json:"orchestrator"`
	Available    []string            `json:"available"`
}

// mainTools chooses an orchestrator's tools. Removal wins.
func mainTools(request mainRequest) (selection, error) {
	settings := request.Orchestrator
	set := api.ToolSet{Allow: slices.Concat(hotPath, jobTools, goalTools, legateTools, settings.ToolsAdd), Deny: settings.ToolsRemove}
	chosen := selection{Tools: keep(request.Available, set.Has)}
	if len(chosen.Tools) == 0 {
		return chosen, api.Errorf(api.InvalidInput, "orchestrator.tools_remove leaves no tool at all: shorten it in config.yaml")
	}
	for _, pattern := range unmatched(slices.Concat(settings.ToolsAdd, settings.ToolsRemove), request.Available) {
		chosen.Notices = append(chosen.Notices, api.Noticef(api.NoticeUnknownTool,
			"the orchestrator's config names the tool %q, which DSH does not have%s", pattern, api.Suggest(pattern, request.Available)))
	}
	return chosen, nil
}

type childRequest struct {
	Spec      driver.Spec `json:"spec"`
	Available []string    `json:"available"`
	// ShellConfined is set when DSH runs commands in its sandbox.
	ShellConfined bool `json:"shell_confined"`
}

// childTools chooses a native child's tools.
func childTools(request childRequest) (selection, error) {
	spec := request.Spec
	chosen := selection{Tools: keep(request.Available, request.allows)}
	if spec.Tools.Has(api.ToolBash) && !request.mayRunCommands() {
		chosen.Notices = append(chosen.Notices, api.Noticef(api.NoticeNotApplied,
			"this DSH does not confine its shell, so a %s child gets none", spec.Permission))
	}
	known := slices.Concat(request.Available, []string{"ask_user_question"})
	if slices.Contains(known, "pwsh") {
		known = append(known, api.ToolBash)
	}
	missing := keep(unmatched(spec.Tools.Allow, known), func(pattern string) bool {
		return !slices.ContainsFunc(spec.MCPServers, func(s driver.MCPServer) bool { return api.ToolSet{Allow: []string{pattern}}.Names(s.Name) })
	})
	if len(missing) > 0 {
		chosen.Notices = append(chosen.Notices, api.Noticef(api.NoticeUnknownTool,
			"a native child has DSH's tools and those of mcp_servers in config.yaml, and neither has %s", strings.Join(missing, ", ")))
	}
	return chosen, nil
}

func (r childRequest) allows(tool string) bool {
	set, readOnly := r.Spec.Tools, r.Spec.Permission == api.ReadOnly
	delegates := slices.ContainsFunc(r.Spec.MCPServers, func(s driver.MCPServer) bool { return s.Name == driver.DelegationServer })
	switch {
	case slices.Contains(legateTools, tool):
		return delegates
	case withheld.Has(tool):
		return false
	case tool == "exit_plan_mode", slices.Contains(goalTools, tool):
		return false // DSH keeps plans and goals for the agent that a person talks to.
	case slices.Contains(jobTools, tool), tool == "todo_write":
		return r.hasAs(tool, api.ToolBash)
	case tool == api.ToolBash, tool == "pwsh", strings.HasPrefix(tool, "terminal_"):
		return r.hasAs(tool, api.ToolBash) && r.mayRunCommands()
	case searchesTheWeb(tool) && slices.Contains(set.Allow, api.ToolWebSearch):
		return r.hasAs(tool, api.ToolWebSearch)
	}
	switch tool {
	case "read_image":
		return r.hasAs(tool, api.ToolRead)
	case api.ToolWrite, api.ToolEdit:
		return set.Has(tool) && !readOnly
	case "str_replace_editor", "apply_patch":
		return set.Has(tool) && set.Has(api.ToolWrite) && set.Has(api.ToolEdit) && !readOnly
	}
	// An unknown tool may be of any kind, so a role that lacks one kind must name it.
	lacksAKind := readOnly || slices.ContainsFunc(api.StandardTools, func(kind string) bool { return !set.Has(kind) })
	return set.Has(tool) && (slices.Contains(api.StandardTools, tool) || !lacksAKind || r.names(tool))
}

// searchesTheWeb reports whether the tool is of an MCP server that is named like a web search.
func searchesTheWeb(tool string) bool {
	rest, isMCP := strings.CutPrefix(tool, "mcp__")
	server, _, _ := strings.Cut(rest, "__")
	return isMCP && catalog.IsSearchServer(server)
}

// names reports whether the role's list has the tool by more than a leading wildcard.
func (r childRequest) names(tool string) bool {
	patterns := keep(r.Spec.Tools.Allow, func(pattern string) bool { return !strings.HasPrefix(pattern, "*") })
	return api.ToolSet{Allow: patterns, Deny: r.Spec.Tools.Deny}.Has(tool)
}

// hasAs reports whether the role has a tool that comes with a standard one.
func (r childRequest) hasAs(tool, standard string) bool {
	set := r.Spec.Tools
	denied := !api.ToolSet{Deny: set.Deny}.Has(tool)
	return !denied && set.Has(standard) || r.names(tool)
}

func (r childRequest) mayRunCommands() bool { return r.ShellConfined || r.Spec.Permission == api.Full }

func keep(tools []string, wanted func(string) bool) []string {
	return slices.DeleteFunc(append([]string{}, tools...), func(tool string) bool { return !wanted(tool) })
}

// unmatched returns the patterns that match none of the tools.
func unmatched(patterns, tools []string) []string {
	return keep(patterns, func(pattern string) bool {
		return !slices.ContainsFunc(tools, api.ToolSet{Allow: []string{pattern}}.Has)
	})
}
