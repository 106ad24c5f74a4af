// Package gemini is the ACP preset of Google's Gemini CLI.
package gemini

import (
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/acp"
	"legate/internal/driver/stdio"
)

// New returns the driver of Gemini CLI.
func New(program stdio.Program) driver.Driver {
	if slices.Contains(program.Command, "--experimental-acp") {
		program.Product.Args = nil
	}
	return acp.New(acp.Preset{
		Program: program,
		Traits:  driver.Traits{Images: true, WebSearch: true, SelfEnforced: true},
		Check: func(spec driver.Spec) ([]api.Notice, error) {
			if spec.Effort != "" {
				// It reads a thinking budget only from its settings files, and takes an extra one only from root.
				return nil, api.Errorf(api.EffortUnsupported, "%s takes no effort for one run: leave it out, or set a thinkingConfig in its settings.json", program.Name)
			}
			if !managed() {
				return nil, nil
			}
			return []api.Notice{api.Noticef(api.NoticeNotApplied, "the rules in %s outrank legate's, so %s may be offered tools that the role leaves out", systemPolicies, program.Name)}, nil
		},
		Prepare:      func(spec driver.Spec) (acp.Launch, error) { return prepare(program, spec) },
		ProgramText:  programText,
		NoReply:      func(reason string) *api.Error { return noReply(program.Name, reason) },
		Escape:       strings.NewReplacer("$", `\$`).Replace,
		CommandMarks: "/$", TryServers: true, UsedPerRequest: true,
		MaxMessage: stdio.MaxInline,
	})
}

func prepare(program stdio.Program, spec driver.Spec) (acp.Launch, error) {
	rules, err := policy(spec)
	if err != nil {
		return acp.Launch{}, err
	}
	path, err := stdio.WriteSetting(spec, "policy.toml", rules)
	if err != nil {
		return acp.Launch{}, err
	}
	if strings.Contains(path, ",") {
		// It would split the path, find no file, and go on without the policy.
		return acp.Launch{}, api.Errorf(api.AgentUnavailable, "%s cannot read its policy from %s: give LEGATE_HOME a path without a comma", program.Name, path)
	}
	// In a folder that it does not trust, it drops MCP servers silently.
	args := []string{"--skip-trust", "--approval-mode=default", "--admin-policy=" + path}
	if managed() {
		// It then ignores --admin-policy. --policy replaces the user's own rules, so they are named too.
		args = []string{"--skip-trust", "--approval-mode=default", "--policy=" + path, "--policy=" + program.Path(program.Product.Home+"/policies")}
	}
	if spec.Model != "" {
		args = append(args, "--model="+spec.Model)
	}
	// An empty list would allow all of the user's own servers.
	args = append(args, "--allowed-mcp-server-names=none")
	for _, server := range spec.MCPServers {
		args = append(args, "--allowed-mcp-server-names="+server.Name)
	}
	// Its tools read nothing outside its folders.
	for _, skill := range spec.Skills {
		if filepath.IsAbs(skill.Source) {
			args = append(args, "--include-directories="+filepath.Dir(skill.Source))
		}
	}
	messages, err := stdio.MessageFolder(spec.Settings)
	args = append(args, "--include-directories="+messages)
	return acp.Launch{
		Args: args, Model: true,
		Env:      []string{"GEMINI_CLI_NO_RELAUNCH=true", "GEMINI_SANDBOX=false"}, // Either would start it a second time.
		ToolName: func(call stdio.Message) string { return toolName(spec, call) },
	}, err
}

// toolName reads the tool's own name, with which the id of its call starts.
func toolName(spec driver.Spec, call stdio.Message) string {
	id := call.Get("toolCallId").Str
	own := id[:max(0, strings.LastIndex(id, "__"))]
	for standard, names := range ownTools {
		if slices.Contains(names, own) {
			return standard
		}
	}
	return stdio.ServerTool(spec.MCPServers, "mcp_", "_", own)
}

// noReply explains the endings for which the CLI gives no error.
func noReply(name, reason string) *api.Error {
	switch reason {
	case "end_turn":
		return api.Errorf(api.AgentError, "%s ended the turn with no reply from its model: a BeforeAgent or BeforeModel hook may have blocked the message", name)
	case "max_tokens":
		return api.Errorf(api.ContextFull, "%s did not send the message, since it would overflow the model's context window", name)
	}
	return nil
}

// programText handles the CLI's own messages, which arrive as its model's text.
func programText(turn *stdio.Turn, text string) bool {
	if strings.HasPrefix(text, "[Retry ") && strings.Contains(text, "Retrying in") {
		_, cause, _ := strings.Cut(text, "] ")
		cause, _, _ = strings.Cut(cause, ". Retrying in")
		turn.Retrying(driver.Classify(0, cause))
		return true
	}
	return strings.HasPrefix(text, "[MODE_UPDATE]")
}
