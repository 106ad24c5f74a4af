package acp

import (
	"strings"

	"legate/internal/api"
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
				Env:  []string{"QWEN_CODE_NO_RELAUNCH=true", "QWEN_SANDBOX=false", "QWEN_CODE_DISABLE_CRON=1"},
				Mode: "default", // In its usual mode, a model decides each approval.
				ToolName: func(call stdio.Message) string {
					return stdio.ServerTool(spec.MCPServers, "mcp__", "__", call.Get("_meta.toolName").Str)
				},
			}, nil
		}
	case "pi":
		p.IgnoresServers, p.SilentErrors, p.ProgramText = true, true, piText
	case "cline":
		p.IgnoresServers = true
	}
}

func modelFlag(spec driver.Spec) []string {
	if spec.Model == "" {
		return nil
	}
	return []string{"--model=" + spec.Model}
}

func prepareCopilot(spec driver.Spec) (Launch, error) {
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

// piText handles the messages of Pi's adapter, which arrive as its model's text.
func piText(turn *stdio.Turn, text string) bool {
	if strings.HasPrefix(text, "Retrying (attempt ") {
		turn.Retrying(api.Errorf(api.Network, "the model request failed, and Pi's adapter does not say why"))
		return true
	}
	return text == "Retry finished, resuming." || strings.HasPrefix(text, "Context nearing limit") || strings.HasPrefix(text, "Automatic compaction finished")
}
