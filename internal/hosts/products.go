package hosts

import (
	"legate/internal/config"
	"legate/internal/product"
)

func claude() mcpHost {
	return mcpHost{
		Product: product.Named("claude"),
		entry: func(_ config.Paths, s Server) table {
			return table{"type": "stdio", "command": s.Program, "args": list(s.Args)}
		},
	}
}

func codex() mcpHost {
	return mcpHost{
		Product: product.Named("codex"),
		entry: func(paths config.Paths, s Server) table {
			return table{"command": s.Program, "args": list(s.Args), passedKey: list(agentVariables(paths))}
		},
		// Without this, Codex shows its current models only the server's name.
		defaults: []setting{{[]string{"mcp_servers", entryName, "omit_tools_from"}, []any{"deferred", "code_mode"}}},
		note:     "Codex asks before it delegates, and `codex exec` declines. " + `To allow it, add default_tools_approval_mode = "approve" to the entry.`,
	}
}

func copilot() mcpHost {
	return mcpHost{
		Product: product.Named("copilot"),
		entry: func(_ config.Paths, s Server) table {
			return table{"type": "local", "command": s.Program, "args": list(s.Args)}
		},
		defaults: []setting{{[]string{"mcpServers", entryName, "tools"}, []any{"*"}}},
		note:     "Copilot CLI shows legate's instructions, and so --prefer, only with --allow-all-mcp-server-instructions.",
	}
}

func opencode() mcpHost {
	return mcpHost{
		Product: product.Named("opencode"),
		entry: func(_ config.Paths, s Server) table {
			return table{"type": "local", "command": list(append([]string{s.Program}, s.Args...))}
		},
		// OpenCode's plan mode allows every MCP tool, and a call does not show the mode.
		defaults: []setting{
			{[]string{"agent", "plan", "permission", entryName + "_delegate"}, "deny"},
			{[]string{"agent", "plan", "permission", entryName + "_send"}, "deny"},
		},
	}
}
