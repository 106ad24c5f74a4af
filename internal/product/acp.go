package product

// moreAgents speak ACP and need little beyond their row. legate picks one of
// them only if no other agent is available.
func moreAgents() []Product {
	return []Product{copilot(), qwen(), pi(), cline(), kilo(), cursor(), kimi(), droid(), goose(), amp()}
}

func copilot() Product {
	const home = "${COPILOT_HOME:-~/.copilot}"
	return Product{
		Name: "copilot", Title: "Copilot CLI", Aliases: []string{"copilot-cli", "github-copilot"}, Type: TypeACP, Rank: PickedLast,
		Program: "copilot", Args: []string{"--acp"}, NPM: "@github/copilot", Resume: "copilot --resume",
		Login: "run `copilot login`, or set a valid COPILOT_GITHUB_TOKEN",
		Home:  home, State: []Path{home + "/", userCache() + "/copilot/"},
		Guarded: within(home, "settings.json", "mcp-config.json", "copilot-instructions.md", "hooks/", "agents/", "skills/", "extensions/"),
		Keys:    []string{"COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"}, Prefixes: []string{"COPILOT_"},
		Marks:  []string{"COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"},
		Places: usualPlaces("copilot", ".github", home),
		MCP:    &MCPFile{Paths: []Path{home + "/mcp-config.json"}, Section: "mcpServers", EnvKey: "env"},
	}
}

func qwen() Product {
	const home = "${QWEN_HOME:-~/.qwen}"
	return Product{
		Name: "qwen", Title: "Qwen Code", Aliases: []string{"qwen-code"}, Type: TypeACP, Rank: PickedLast,
		Program: "qwen", Args: []string{"--acp"}, NPM: "@qwen-code/qwen-code", Resume: "qwen --resume",
		Login: "run `qwen` and then /auth, or set the provider's API key",
		Home:  home, State: []Path{home + "/"},
		Guarded: within(home, "settings.json", "QWEN.md", ".env", "agents/", "skills/", "commands/"),
		AnyKey:  true, Prefixes: []string{"QWEN_", "DASHSCOPE_"}, Marks: []string{"QWEN_CODE", "QWEN_CODE_NO_RELAUNCH"},
		Places: usualPlaces("qwen", ".qwen", home),
	}
}

func pi() Product {
	const home = "${PI_CODING_AGENT_DIR:-~/.pi/agent}"
	return Product{
		Name: "pi", Title: "Pi", Aliases: []string{"pi-acp"}, Type: TypeACP, Rank: PickedLast,
		Program: "pi-acp", NPM: "@earendil-works/pi-coding-agent pi-acp", Resume: "pi --session",
		Login: "run `pi` and then /login, or set the provider's API key",
		Home:  home, State: []Path{home + "/", "~/.pi/pi-acp/"},
		Guarded: within(home, "settings.json", "mcp.json", "AGENTS.md", "extensions/", "skills/", "prompts/"),
		AnyKey:  true, Variables: []string{"PI_CODING_AGENT_DIR"},
		Places: usualPlaces("pi", ".pi", home),
	}
}

func cline() Product {
	const home = "${CLINE_DIR:-~/.cline}"
	return Product{
		Name: "cline", Title: "Cline", Type: TypeACP, Rank: PickedLast,
		Program: "cline", Args: []string{"--acp"}, NPM: "cline", Resume: "cline --id",
		Login: "run `cline auth` and sign in, or set CLINE_API_KEY and CLINE_PROVIDER",
		Home:  home, State: []Path{home + "/"},
		Guarded: within(home, "data/settings/cline_mcp_settings.json", "hooks/", "plugins/", "rules/", "skills/", "agents/"),
		Keys:    []string{"CLINE_API_KEY"}, AnyKey: true, Prefixes: []string{"CLINE_"},
		Places: usualPlaces("cline", ".cline", home),
	}
}

// kilo is a fork of OpenCode, and has its driver.
func kilo() Product {
	const home = xdgConfig + "/kilo"
	return Product{
		Name: "kilo", Title: "Kilo", Aliases: []string{"kilocode", "kilo-code"}, Type: TypeACP, Rank: PickedLast,
		Program: "kilo", Args: []string{"acp"}, NPM: "@kilocode/cli", Resume: "kilo --session",
		Login: "run `kilo auth login`, or set the provider's API key",
		Home:  home, State: []Path{home + "/", xdgData + "/kilo/", xdgState + "/kilo/", xdgState + "/kilo-sandbox-policy/", xdgCache + "/kilo/"},
		Guarded: within(home, "kilo.json", "kilo.jsonc", "AGENTS.md", "plugin/", "plugins/", "tool/", "tools/", "agent/", "agents/", "skills/"),
		Keys:    []string{"KILO_API_KEY"}, AnyKey: true, Prefixes: []string{"KILO_"}, Marks: []string{"KILO", "KILO_PID"},
		Places: append(usualPlaces("kilo", ".kilo", home),
			Place{RoleFiles, "kilo-agent", ".kilo/agent", home + "/agent"},
			Place{OpenCodeConfig, "kilo.json", "kilo.json", home + "/kilo.json"},
			Place{OpenCodeConfig, "kilo.jsonc", "kilo.jsonc", home + "/kilo.jsonc"}),
	}
}

// The rest are from their documentation, and have never been run.

func cursor() Product {
	const home = "~/.cursor"
	return Product{
		Name: "cursor", Title: "Cursor CLI", Aliases: []string{"cursor-agent", "cursor-cli"}, Type: TypeACP, Rank: NeverPicked,
		Program: "cursor-agent", Args: []string{"acp"}, Website: "https://cursor.com/cli", AuthMethod: "cursor_login",
		Login: "run `cursor-agent login`, or set a valid CURSOR_API_KEY",
		Home:  home, State: []Path{home + "/", xdgConfig + "/cursor/"},
		Guarded: within(home, "mcp.json", "hooks.json", "rules/", "agents/", "skills/", "commands/", "extensions/"),
		Keys:    []string{"CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"},
		Places:  usualPlaces("cursor", ".cursor", home),
	}
}

func kimi() Product {
	const home = "${KIMI_CODE_HOME:-~/.kimi-code}"
	return Product{
		Name: "kimi", Title: "Kimi Code", Aliases: []string{"kimi-code"}, Type: TypeACP, Rank: NeverPicked,
		Program: "kimi", Args: []string{"acp"}, Website: "https://github.com/MoonshotAI/kimi-code",
		Login: "run `kimi` and then /login",
		Home:  home, State: []Path{home + "/"}, Guarded: within(home, "config.toml", "mcp.json", "AGENTS.md", "skills/", "bin/"),
		AnyKey: true, Prefixes: []string{"KIMI_"},
		Places: usualPlaces("kimi", ".kimi-code", home),
	}
}

func droid() Product {
	const home = "~/.factory"
	return Product{
		Name: "droid", Title: "Droid", Aliases: []string{"factory"}, Type: TypeACP, Rank: NeverPicked,
		Program: "droid", Args: []string{"exec", "--output-format", "acp"}, NPM: "droid",
		Login: "run `droid` and sign in, or set a valid FACTORY_API_KEY",
		Home:  home, State: []Path{home + "/"}, Guarded: within(home, "settings.json", "mcp.json", "AGENTS.md", "droids/", "skills/", "commands/", "bin/"),
		Keys: []string{"FACTORY_API_KEY"}, AnyKey: true,
		Places: []Place{{RoleFiles, "droid", ".factory/droids", home + "/droids"}, {SkillFolders, "droid", ".factory/skills", home + "/skills"}},
	}
}

func goose() Product {
	const home = xdgConfig + "/goose"
	return Product{
		Name: "goose", Title: "Goose", Type: TypeACP, Rank: NeverPicked,
		Program: "goose", Args: []string{"acp"}, Website: "https://github.com/block/goose",
		Login: "set the provider's API key, since a child cannot reach the keyring",
		Home:  home, State: []Path{home + "/", xdgData + "/goose/", xdgState + "/goose/"}, Guarded: within(home, "config.yaml", ".goosehints", "recipes/", "skills/"),
		AnyKey: true, Prefixes: []string{"GOOSE_"},
	}
}

func amp() Product {
	return Product{
		Name: "amp", Title: "Amp", Aliases: []string{"amp-acp"}, Type: TypeACP, Rank: NeverPicked,
		Program: "amp-acp", Website: "https://github.com/tao12345666333/amp-acp",
		Login: "run `amp login`, or set a valid AMP_API_KEY",
		Home:  xdgConfig + "/amp", State: []Path{xdgData + "/amp/", xdgCache + "/amp/", xdgState + "/amp-acp/"},
		Keys: []string{"AMP_API_KEY"},
	}
}
