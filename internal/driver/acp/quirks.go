package acp

import (
	"strings"

	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// addQuirks adjusts a plain preset for what its product is known to do differently.
func addQuirks(p *Preset) {
	switch p.Product.Name {
	case "copilot":
		p.RunningUsage, p.ErrorPrefix, p.NoticePrefixes, p.Prepare = true, "Error: ", []string{"Warning: ", "Info: "}, prepareCopilot
	case "qwen":
		p.Prepare = func(spec driver.Spec) (Launch, error) {
			return Launch{
				Args: modelFlag(spec), Model: true,
				Env: []string{
					"QWEN_CODE_NO_RELAUNCH=true", "QWEN_SANDBOX=false", "QWEN_CODE_DISABLE_CRON=1",
					"QWEN_CODE_LEGACY_MCP_BLOCKING=1", // Otherwise a first request may lack the servers' tools.
				},
				Mode: "default", // In its usual mode, a model decides each approval.
				ToolName: func(call stdio.Message) string {
					return stdio.ServerTool(spec.MCPServers, "mcp__", "__", call.Get("_meta.toolName").Str)
				},
			}, nil
		}
	case "pi":
		p.Prepare = func(spec driver.Spec) (Launch, error) { return preparePi(p.Program, spec) }
	case "cline":
		p.Prepare = prepareCline
	}
}

func modelFlag(spec driver.Spec) []string {
	if spec.Model == "" {
		return nil
	}
	return []string{"--model=" + spec.Model}
}

func prepareCopilot(spec driver.Spec) (Launch, error) {
	spec.MCPServers = relayedIfNeeded(spec.MCPServers, spec.Tools)
	// It drops the stdio servers that a session gives it. Its built-in server would let any child act on GitHub as the user.
	path, env, err := stdio.WriteServers(spec, stdio.Object{"tools": []string{"*"}})
	return Launch{
		Args: append(modelFlag(spec), "--additional-mcp-config=@"+path, "--disable-builtin-mcps", "--no-auto-update", "--no-ask-user"),
		Env:  env, Model: true, Servers: true,
		ToolName: func(call stdio.Message) string {
			return stdio.ServerTool(spec.MCPServers, "", "-", call.Get("title").Str)
		},
	}, err
}

// prepareCline names the MCP servers in a file that stands for the user's own, since it drops a session's.
func prepareCline(spec driver.Spec) (Launch, error) {
	entries, env := relayedEntries(spec)
	path, err := stdio.WriteSetting(spec, "mcp.json", stdio.JSON(stdio.Object{"mcpServers": entries}))
	return Launch{
		Env: append(env, "CLINE_MCP_SETTINGS_PATH="+path), Servers: true,
		ToolName: func(call stdio.Message) string {
			name, _, _ := strings.Cut(call.Get("title").Str, ":")
			return stdio.ServerTool(spec.MCPServers, "", "__", name)
		},
	}, err
}
