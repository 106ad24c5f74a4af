package hosts

import (
	"maps"
	"slices"

	"legate/internal/config"
	"legate/internal/product"
)

func claude() mcpHost {
	return mcpHost{
		Product: product.Named("claude"),
		entry: func(_ config.Paths, s Server) table {
			return table{"type": "stdio", "command": s.Program, "args": list(s.Args)}
		},
		add: func(s Server) []string {
			return slices.Concat([]string{"mcp", "add", "-s", "user", entryName}, envFlags("-e", s), []string{"--", s.Program}, s.Args)
		},
	}
}

func codex() mcpHost {
	return mcpHost{
		Product: product.Named("codex"),
		entry: func(paths config.Paths, s Server) table {
			return table{"command": s.Program, "args": list(s.Args), passedKey: list(agentVariables(paths))}
		},
		add: addWithEnvFlags,
		adapt: func(_ config.Paths, s Server) (Server, []string) {
			return s, []string{"Codex asks before it delegates, and `codex exec` declines. " +
				`To allow it, add default_tools_approval_mode = "approve" to the entry.`}
		},
	}
}

func gemini() mcpHost {
	return mcpHost{
		Product: product.Named("gemini"),
		entry:   func(_ config.Paths, s Server) table { return table{"command": s.Program, "args": list(s.Args)} },
		add: func(s Server) []string {
			return slices.Concat([]string{"mcp", "add", "-s", "user", entryName, s.Program}, envFlags("-e", s), []string{"--"}, s.Args)
		},
		adapt: withKeyReferences, addExpands: true,
	}
}

func opencode() mcpHost {
	return mcpHost{
		Product: product.Named("opencode"),
		entry: func(_ config.Paths, s Server) table {
			return table{"type": "local", "command": list(append([]string{s.Program}, s.Args...))}
		},
		add: addWithEnvFlags,
	}
}

func addWithEnvFlags(s Server) []string {
	return slices.Concat([]string{"mcp", "add", entryName}, envFlags("--env", s), []string{"--", s.Program}, s.Args)
}

func envFlags(flag string, s Server) []string {
	var flags []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		flags = append(flags, flag, name+"="+s.Env[name])
	}
	return flags
}
