package gemini

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// ownTools has the CLI's tools behind each of legate's.
var ownTools = map[string][]string{
	api.ToolRead: {"read_file", "read_many_files"}, api.ToolGlob: {"glob", "list_directory"}, api.ToolGrep: {"grep_search"},
	api.ToolBash:  {"run_shell_command", "list_background_processes", "read_background_output"},
	api.ToolWrite: {"write_file"}, api.ToolEdit: {"replace"},
	api.ToolWebSearch: {"google_web_search"}, api.ToolWebFetch: {"web_fetch"}, api.ToolSkill: {"activate_skill"},
}

// systemPolicies is the folder of an administrator's rules.
var systemPolicies = cmp.Or(map[string]string{
	"darwin": "/Library/Application Support/GeminiCli/policies", "windows": `C:\ProgramData\gemini-cli\policies`,
}[runtime.GOOS], "/etc/gemini-cli/policies")

// managed reports whether an administrator has given the CLI any rules.
func managed() bool {
	entries, _ := os.ReadDir(systemPolicies)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".toml") })
}

// rule is one of the CLI's policy. Of those that match, the highest priority decides.
type rule struct {
	Tools    []string `toml:"toolName"`
	Server   string   `toml:"mcpName,omitempty"`
	Decision string   `toml:"decision"`
	Priority int      `toml:"priority"`
}

// policy outranks the user's own rules. A denied tool is not offered to the
// model, and one that asks comes to legate as an approval request.
func policy(spec driver.Spec) ([]byte, error) {
	const rest, anyServer, restOfServer, allowed, denied = 900, 910, 920, 950, 990
	tools := stdio.Tools(spec)
	rules := []rule{{Tools: []string{"enter_plan_mode", "exit_plan_mode"}, Decision: "deny", Priority: denied}}
	if spec.Budgeted {
		// The CLI does not report its sub-agents' tokens.
		rules = append(rules, rule{Tools: []string{"invoke_agent"}, Decision: "deny", Priority: denied})
	}
	if tools.Allow != nil || !tools.Writes() {
		rules = append(rules, rule{Tools: []string{"*"}, Decision: "deny", Priority: rest})
	}
	for _, tool := range api.StandardTools {
		r := rule{Tools: ownTools[tool], Decision: "allow", Priority: allowed}
		switch {
		case !tools.Has(tool):
			r.Decision = "deny"
		case tool == api.ToolBash || tool == api.ToolWrite || tool == api.ToolEdit:
			r.Decision = "ask_user"
		}
		rules = append(rules, r)
	}
	// A rule that names a server decides what is offered, but does not match the call itself.
	rules = append(rules, rule{Tools: []string{"*"}, Server: "*", Decision: "ask_user", Priority: anyServer})
	for _, server := range spec.MCPServers {
		rules = append(rules, rule{Tools: []string{"*"}, Server: server.Name, Decision: "deny", Priority: restOfServer})
		allow, deny := stdio.ServerTools(tools, server.Name)
		if allow == nil || slices.ContainsFunc(allow, stdio.IsGlob) {
			allow = []string{"*"} // The approval request holds it to the globs.
		}
		if len(allow) > 0 {
			rules = append(rules, rule{Tools: allow, Server: server.Name, Decision: "ask_user", Priority: allowed})
		}
		if deny = slices.DeleteFunc(deny, stdio.IsGlob); len(deny) > 0 {
			rules = append(rules, rule{Tools: deny, Server: server.Name, Decision: "deny", Priority: denied})
		}
	}
	return toml.Marshal(map[string][]rule{"rule": rules})
}
