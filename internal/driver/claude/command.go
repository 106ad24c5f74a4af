package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
)

// ownTools has the product's tools behind each of legate's. CodeBuddy has only the first of each.
var ownTools = map[string][]string{
	api.ToolRead: {"Read"}, api.ToolGlob: {"Glob"}, api.ToolGrep: {"Grep"},
	api.ToolBash: {"Bash", "PowerShell", "Monitor"}, api.ToolWrite: {"Write"}, api.ToolEdit: {"Edit", "MultiEdit", "NotebookEdit"},
	api.ToolWebSearch: {"WebSearch"}, api.ToolWebFetch: {"WebFetch"}, api.ToolSkill: {"Skill"},
}

const askTool = "AskUserQuestion"

// maxSchemaArgument keeps the command line within Windows' 32,767 characters.
const maxSchemaArgument = 12 << 10

// standardName returns legate's name for one of the product's tools, or else its own.
func standardName(tool string) string {
	for standard, own := range ownTools {
		if slices.Contains(own, tool) {
			return standard
		}
	}
	return tool
}

// command applies the whole spec, since a resume forgets most of it.
func (a *agent) command(spec driver.Spec) (proc.Command, error) {
	args := []string{"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"}
	for _, option := range [][2]string{{"--model", spec.Model}, {"--effort", spec.Effort}, {"--resume", spec.Resume}, {"--json-schema", string(a.nativeSchema(spec))}} {
		if strings.HasPrefix(option[1], "-") {
			return proc.Command{}, api.Errorf(api.InvalidInput, "%q is no value for %s", option[1], option[0])
		}
		if option[1] != "" {
			args = append(args, option[:]...)
		}
	}
	args = append(args, a.permissionArgs(spec)...)
	args = append(args, a.toolArgs(spec)...)

	// Without alwaysLoad, the model would have to search for the role's tools.
	path, env, err := stdio.WriteServers(spec, stdio.Object{"alwaysLoad": true})
	if err != nil {
		return proc.Command{}, err
	}
	if !a.hasManagedServers() {
		args = append(args, "--strict-mcp-config", "--mcp-config", path)
	}
	args = append(args, "--include-partial-messages")
	if spec.Resume == "" && spec.Fork != "" {
		args = append(args, "--resume", spec.Fork, "--fork-session")
	}
	if a.codeBuddy {
		// With no cache of its own, its start and its MCP servers wait for each other until this timeout, by default 30 s.
		timeout := "10000"
		if len(spec.MCPServers) == 1 && spec.MCPServers[0].Name == driver.DelegationServer {
			timeout = "4000"
		}
		env = append(env, "MCP_TIMEOUT="+cmp.Or(a.Getenv("MCP_TIMEOUT"), timeout))
		env = append(env, "CODEBUDDY_DISABLE_SHELL_SNAPSHOT=1") // Its login shell would replace the caller's PATH, which also holds legate.
		// Deferred MCP tools need two tools that --tools removes. The rest keeps work from going on after its turn.
		return a.With(spec.Dir, args, append(env, "CODEBUDDY_DEFER_TOOL_LOADING=0", "CODEBUDDY_DISABLE_CRON=1",
			"CODEBUDDY_DISABLE_BACKGROUND_TASKS=1", "CODEBUDDY_BASH_AUTO_BACKGROUND_DISABLED=1", "CODEBUDDY_DISABLE_WORKFLOWS=1")), nil
	}

	args = append(args, "--permission-prompt-tool", "stdio")
	if spec.Persona != "" {
		if path, err = stdio.WriteSetting(spec, "persona.md", []byte(spec.Persona)); err != nil {
			return proc.Command{}, err
		}
		args = append(args, "--append-system-prompt-file", path)
	}
	if spec.Resume != "" || spec.Fork != "" {
		// Otherwise a fork keeps the prompt and the tools of its source, also when it is resumed.
		args = append(args, "--system-prompt-snapshot", "off")
	}
	// The transcript must survive a kill, and no work may go on after its turn.
	env = append(env, "CLAUDE_CODE_EAGER_FLUSH=1", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_DISABLE_CRON=1")
	env = append(env, "CLAUDE_CODE_FORWARD_SUBAGENT_TEXT=1") // These lines carry the sub-agents' tokens.
	if spec.Model != "" {
		env = append(env, "CLAUDE_CODE_NO_MODEL_FALLBACK=1")
	}
	if spec.Effort != "" {
		env = append(env, "CLAUDE_CODE_EFFORT_LEVEL="+spec.Effort) // An inherited one would outrank the flag.
	}
	return a.With(spec.Dir, args, env), nil
}

// managedFolder holds an administrator's settings for Claude Code.
var managedFolder = cmp.Or(map[string]string{
	"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`,
}[runtime.GOOS], "/etc/claude-code")

// hasManagedServers reports whether an administrator has fixed Claude Code's
// MCP servers. It then refuses to start with any flag that names others.
func (a *agent) hasManagedServers() bool {
	_, err := os.Stat(filepath.Join(managedFolder, "managed-mcp.json"))
	return err == nil && !a.codeBuddy
}

// nativeSchema returns the spec's schema if the product can take it. It becomes a tool's input, so must be an object's.
// CodeBuddy takes one too, but then repeats an earlier turn's output in a turn that gave none.
func (a *agent) nativeSchema(spec driver.Spec) json.RawMessage {
	if a.codeBuddy || len(spec.Schema) > maxSchemaArgument || gjson.GetBytes(spec.Schema, "type").Str != "object" {
		return nil
	}
	return spec.Schema
}

// permissionArgs never bypass the checks, which root may not do. What the mode
// leaves open arrives as an approval request.
func (a *agent) permissionArgs(spec driver.Spec) []string {
	args := []string{"--permission-mode", "acceptEdits"}
	// CodeBuddy's acceptEdits accepts edits outside the folder too.
	if spec.Permission == api.ReadOnly || a.codeBuddy && spec.Permission == api.Workspace && !spec.Confined {
		args[1] = "default" // Claude Code now lists this mode as "manual", a name that its older versions refuse.
	}
	if spec.Permission == api.ReadOnly && !spec.Confined {
		args = append(args, "--setting-sources", "user") // The project's hooks could write.
	}
	if spec.Confined && !a.codeBuddy {
		args = append(args, "--settings", `{"sandbox":{"enabled":false}}`) // Its own cannot start inside Landlock.
	}
	return args
}

// toolArgs give each tool as an argument of its own, which CodeBuddy needs.
func (a *agent) toolArgs(spec driver.Spec) []string {
	tools := stdio.Tools(spec)
	// These would change the child's mode or folder, or wake it between turns.
	denied := []string{"EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree", "ScheduleWakeup"}
	offered, approved := []string{askTool}, []string(nil)
	if a.codeBuddy {
		denied = append(denied, "LeaveWorktree", "TeamCreate", "TeamDelete")
	}
	if a.hasManagedServers() {
		denied = append(denied, "mcp__*")
	}
	for _, tool := range api.StandardTools {
		own := ownTools[tool]
		if !tools.Has(tool) {
			denied = append(denied, own...)
			continue
		}
		offered = append(offered, own[0])
	}
	for _, server := range spec.MCPServers {
		prefix := "mcp__" + server.Name
		allow, deny := stdio.ServerTools(tools, server.Name)
		if allow == nil {
			approved = append(approved, prefix)
		}
		for _, tool := range allow {
			approved = append(approved, prefix+"__"+tool)
		}
		for _, tool := range deny {
			denied = append(denied, prefix+"__"+tool)
		}
	}
	args := append([]string{"--disallowedTools"}, denied...)
	if len(approved) > 0 {
		args = append(append(args, "--allowedTools"), approved...)
	}
	// A list also drops the tools that legate has no name for, some of which write.
	if tools.Allow != nil || !tools.Writes() {
		args = append(args, "--tools", strings.Join(offered, ","))
	}
	return args
}
