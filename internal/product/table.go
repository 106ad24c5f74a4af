package product

import (
	"cmp"
	"runtime"
	"sync"
)

// All returns every product. Agents are in the order in which legate picks
// one that is available. The caller must not change the result.
func All() []Product { return table() }

var table = sync.OnceValue(func() []Product {
	return append([]Product{claude(), codex(), gemini(), openCode(), codeBuddy(), dsh(), deepSeekAPI(), anthropicAPI(), openAIAPI()}, moreAgents()...)
})

// within returns the paths of the names in a folder.
func within(folder Path, names ...Path) []Path {
	paths := make([]Path, len(names))
	for i, name := range names {
		paths[i] = folder + "/" + name
	}
	return paths
}

func claude() Product {
	const home = "${CLAUDE_CONFIG_DIR:-~/.claude}"
	return Product{
		Name: "claude", Title: "Claude Code", Aliases: []string{"claude-code", "claudecode"}, Type: TypeClaude,
		Program: "claude", NPM: "@anthropic-ai/claude-code", Resume: "claude --resume",
		Login:  "run `claude auth login`, or set a valid ANTHROPIC_API_KEY",
		Models: []string{"fable", "opus", "sonnet", "haiku"}, Efforts: []string{"low", "medium", "high", "xhigh", "max"},
		Home: home,
		// ~/.claude.json is left out: it declares MCP servers, and a turn needs no change to it.
		State:     []Path{home + "/"},
		Guarded:   within(home, "settings.json", "hooks/", "agents/", "skills/", "commands/", "CLAUDE.md"),
		Keys:      []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
		Variables: []string{"ANTHROPIC_BASE_URL", "CLAUDE_CONFIG_DIR"}, Prefixes: []string{"ANTHROPIC_", "CLAUDE_"},
		Marks: []string{
			"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID",
			"CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_PROJECT_DIR",
		},
		Places: []Place{
			{RoleFiles, "claude", ".claude/agents", home + "/agents"},
			{SkillFolders, "claude", ".claude/skills", home + "/skills"},
		},
		MCP: &MCPFile{Paths: []Path{"${CLAUDE_CONFIG_DIR:-~}/.claude.json"}, Section: "mcpServers", EnvKey: "env"},
	}
}

func codex() Product {
	const home = "${CODEX_HOME:-~/.codex}"
	return Product{
		Name: "codex", Title: "Codex", Aliases: []string{"codex-cli", "openai-codex"}, Type: TypeCodex,
		Program: "codex", Args: []string{"app-server"}, NPM: "@openai/codex", Resume: "codex resume",
		Login: "run `codex login`, or set the key of the model provider in Codex's config.toml",
		// These are the efforts of all its models. The provider refuses one that its model lacks.
		Efforts:   []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"},
		Home:      home,
		State:     []Path{home + "/"},
		Guarded:   within(home, "config.toml", "hooks.json", "rules/", "agents/", "AGENTS.md"),
		Keys:      []string{"OPENAI_API_KEY", "CODEX_API_KEY"},
		Variables: []string{"OPENAI_BASE_URL", "CODEX_HOME"}, Prefixes: []string{"OPENAI_"},
		Marks: []string{"CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID", "CODEX_CI"},
		Places: []Place{
			{CodexConfig, "codex.toml", ".codex/config.toml", home + "/config.toml"},
			{RoleFiles, "codex", ".codex/agents", home + "/agents"},
			{SkillFolders, "codex", ".codex/skills", home + "/skills"},
		},
		MCP: &MCPFile{Paths: []Path{home + "/config.toml"}, Section: "mcp_servers", EnvKey: "env"},
	}
}

func gemini() Product {
	const home = "${GEMINI_CLI_HOME:-~}/.gemini"
	return Product{
		Name: "gemini", Title: "Gemini CLI", Aliases: []string{"gemini-cli"}, Type: TypeACP,
		Program: "gemini", Args: []string{"--acp"}, NPM: "@google/gemini-cli", Resume: "gemini --resume",
		Login:     "run `gemini` and sign in, or set a valid GEMINI_API_KEY",
		Models:    []string{"auto", "pro", "flash", "flash-lite"},
		Home:      home,
		State:     []Path{home + "/"},
		Guarded:   within(home, "settings.json", "policies/", "extensions/", "agents/", "skills/", "commands/", "GEMINI.md", ".env"),
		Keys:      []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		Variables: []string{"GEMINI_CLI_HOME", "GOOGLE_GEMINI_BASE_URL"}, Prefixes: []string{"GEMINI_", "GOOGLE_"},
		Marks: []string{"GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH"},
		Places: []Place{
			{RoleFiles, "gemini", ".gemini/agents", home + "/agents"},
			{SkillFolders, "gemini", ".gemini/skills", home + "/skills"},
		},
		MCP: &MCPFile{Paths: []Path{home + "/settings.json"}, Section: "mcpServers", EnvKey: "env"},
	}
}

// The XDG base folders.
const (
	xdgConfig = "${XDG_CONFIG_HOME:-~/.config}"
	xdgData   = "${XDG_DATA_HOME:-~/.local/share}"
	xdgState  = "${XDG_STATE_HOME:-~/.local/state}"
	xdgCache  = "${XDG_CACHE_HOME:-~/.cache}"
)

func openCode() Product {
	const home = xdgConfig + "/opencode"
	return Product{
		Name: "opencode", Title: "OpenCode", Aliases: []string{"open-code", "opencode-ai"}, Type: TypeACP,
		Program: "opencode", Args: []string{"acp"}, NPM: "opencode-ai", Resume: "opencode --session",
		Login: "run `opencode auth login`, or set the provider's API key",
		Home:  home,
		State: []Path{home + "/", xdgData + "/opencode/", xdgState + "/opencode/", xdgCache + "/opencode/"},
		Guarded: within(home, "opencode.json", "opencode.jsonc", "config.json", "AGENTS.md",
			"plugin/", "plugins/", "tool/", "tools/", "agent/", "agents/", "skills/"),
		Keys: []string{"OPENCODE_API_KEY"}, AnyKey: true,
		Variables: []string{"XDG_CACHE_HOME", "XDG_DATA_HOME"}, Prefixes: []string{"OPENCODE_"},
		Marks: []string{"OPENCODE", "OPENCODE_PID"},
		Places: []Place{
			{RoleFiles, "opencode", ".opencode/agents", home + "/agents"},
			{RoleFiles, "opencode-agent", ".opencode/agent", home + "/agent"},
			{OpenCodeConfig, "opencode.json", "opencode.json", home + "/opencode.json"},
			{OpenCodeConfig, "opencode.jsonc", "opencode.jsonc", home + "/opencode.jsonc"},
			{SkillFolders, "opencode", ".opencode/skills", home + "/skills"},
		},
		MCP: &MCPFile{Paths: within(home, "opencode.json", "opencode.jsonc"), Section: "mcp", EnvKey: "environment"},
	}
}

// appData is the platform's folder for a program's data, for programs that ignore XDG.
func appData() Path {
	return cmp.Or(map[string]Path{"darwin": "~/Library/Application Support", "windows": "~/AppData/Local"}[runtime.GOOS], "~/.local/share")
}

// userCache is the platform's folder for caches.
func userCache() Path {
	return cmp.Or(map[string]Path{"darwin": "~/Library/Caches", "windows": "~/AppData/Local"}[runtime.GOOS], xdgCache)
}

func codeBuddy() Product {
	const home = "${CODEBUDDY_CONFIG_DIR:-~/.codebuddy}"
	return Product{
		Name: "codebuddy", Title: "CodeBuddy", Aliases: []string{"codebuddy-code", "code-buddy", "cbc"}, Type: TypeCodeBuddy,
		Program: "codebuddy", NPM: "@tencent-ai/codebuddy-code", ProgramVariable: "CODEBUDDY_BIN", Script: "bin/codebuddy",
		Resume: "codebuddy --resume", Login: "run `codebuddy` and then /login, or set a valid CODEBUDDY_API_KEY",
		Efforts:   []string{"minimal", "low", "medium", "high", "xhigh", "max"},
		Home:      home,
		State:     []Path{home + "/", appData() + "/CodeBuddyExtension/Data/Public/auth/"},
		Guarded:   within(home, "settings.json", "hooks/", "agents/", "skills/", "commands/", "CODEBUDDY.md", ".mcp.json"),
		Keys:      []string{"CODEBUDDY_API_KEY", "CODEBUDDY_AUTH_TOKEN"},
		Variables: []string{"CODEBUDDY_BASE_URL", "CODEBUDDY_BIN"}, Prefixes: []string{"CODEBUDDY_"},
		Marks: []string{"CODEBUDDY_PROJECT_DIR"},
		Places: []Place{
			{RoleFiles, "codebuddy", ".codebuddy/agents", home + "/agents"},
			{SkillFolders, "codebuddy", ".codebuddy/skills", home + "/skills"},
		},
	}
}

func dsh() Product {
	const home = "${DSH_HOME:-~/.dsh}"
	return Product{
		Name: "dsh", Title: "DeepSeek Harness", Program: "dsh", Home: home,
		Places: []Place{{SkillFolders, "dsh", ".dsh/skills", home + "/skills"}},
	}
}

func deepSeekAPI() Product {
	return Product{
		Name: "deepseek", Title: "DeepSeek's API", Type: TypeOpenAI,
		URL: "https://api.deepseek.com", URLVariable: "DEEPSEEK_BASE_URL", DefaultModel: "deepseek-flash",
		Keys: []string{"DEEPSEEK_API_KEY"}, Variables: []string{"DEEPSEEK_BASE_URL"}, Prefixes: []string{"DEEPSEEK_"},
	}
}

func anthropicAPI() Product {
	return Product{
		Name: "anthropic", Title: "Anthropic's API", Type: TypeAnthropic,
		URL: "https://api.anthropic.com", URLVariable: "ANTHROPIC_BASE_URL", DefaultModel: "claude-sonnet-5-6",
		Keys: []string{"ANTHROPIC_API_KEY"}, Variables: []string{"ANTHROPIC_BASE_URL"}, Prefixes: []string{"ANTHROPIC_"},
	}
}

func openAIAPI() Product {
	return Product{
		Name: "openai", Title: "OpenAI's API", Type: TypeOpenAI,
		URL: "https://api.openai.com/v1", URLVariable: "OPENAI_BASE_URL", DefaultModel: "gpt-6.2-sol",
		Keys: []string{"OPENAI_API_KEY"}, Variables: []string{"OPENAI_BASE_URL"}, Prefixes: []string{"OPENAI_"},
	}
}
