package product

import (
	"slices"
	"strings"
)

// Layout divides an agent's State into what is the user's and what a child
// needs. An agent without one may write all of its State but Guarded.
type Layout struct {
	// Folder holds the login and the conversations. The names below are relative to it.
	Folder Path
	// Login has the patterns of the entries that every child writes: the login and its locks.
	Login []string
	// Private names the folders of which each child gets an empty one of its own.
	Private []string
	// Guarded adds to the product's. Watched can have no placeholder, since an
	// empty one would mean something. Managed is guarded too, but the agent itself
	// writes there when it can, so a change is not reported.
	Guarded, Watched, Managed []string

	// InPlace is set for an agent that saves its login without a rename. Nothing
	// but Login, Private and Writable then needs to be writable.
	InPlace  bool
	Writable []Path
	// Seeds has the text of each file that the agent must find, or else write.
	Seeds map[Path]string
	// Scratch holds downloaded programs and what the agent can make again. A child's changes there are thrown away.
	Scratch []Path

	// Transcripts has the patterns of one conversation's files. In them, {id} is
	// its id and {id8} the first eight characters.
	Transcripts []string
	// Filing is zero if each conversation has a folder of its own. Chats is the
	// folder for new transcripts in a project's, if they do not lie directly in that.
	Filing Filing
	Chats  string
	// Memory has the patterns of what the agent remembers, relative to a project's folder.
	Memory []string
	// Source is where the first line of a transcript names the conversation that
	// it was forked from, if that must be present to resume it.
	Source string

	// DatabaseVariable moves the agent's SQLite files. If it names one file,
	// Database is that file's usual name, and LoginTables must never be copied from it.
	DatabaseVariable, Database string
	LoginTables                []string
}

// Filing says in which folder an agent puts a new conversation.
type Filing int

// The ways of filing.
const (
	// ByPath is projects/ and then the project's path, with dashes.
	ByPath Filing = iota + 1
	// ByNames is the same, but only the separators between names become dashes.
	ByNames
	// ByFencedNames is sessions/ and then the name that ByNames gives, between double dashes.
	ByFencedNames
	// ByMarker is the folder in tmp/ whose .project_root names the project.
	ByMarker
	// ByDate is sessions/YEAR/MONTH/DAY.
	ByDate
)

// Layout returns the product's, if it has one.
func (p Product) Layout() (Layout, bool) {
	switch p.Name {
	case "claude":
		return Layout{
			Folder: p.Home, Login: []string{".credentials.json*", "*.lock"},
			Private:     []string{"projects", "sessions", "session-env", "shell-snapshots", "backups", "file-history", "tasks", "plans", "rm-guard", "ide"},
			Guarded:     []string{"settings.local.json", "rules/", "output-styles/", "workflows/", "agent-memory/"},
			Watched:     []string{".config.json", "plugins/installed_plugins.json"},
			Managed:     []string{"plugins/"},
			Transcripts: []string{"projects/*/{id}.jsonl", "projects/*/{id}/*/*"}, Filing: ByPath, Memory: []string{"memory/*.md"},
		}, true
	case "codebuddy":
		return Layout{
			Folder: p.Home, Login: []string{"*.lock"},
			Private:     []string{"projects", "sessions", "shell-snapshots", "file-history", "tasks", "plans", "logs", "traces", "local_storage", "blobs"},
			Guarded:     []string{"settings.local.json", "mcp.json", "rules/", "output-styles/"},
			Watched:     []string{"models.json"},
			Managed:     []string{"plugins/"},
			Transcripts: []string{"projects/*/{id}.jsonl", "projects/*/{id}/*/*"}, Filing: ByNames, Memory: []string{"memory/*.md"},
		}, true
	case "codex":
		return Layout{
			Folder: p.Home, Login: []string{"auth.json*", "*.lock", "thread-writer-locks", "installation_id"},
			Private:     []string{"sessions", "archived_sessions", "tmp", ".tmp", "shell_snapshots", "log"},
			Guarded:     []string{"AGENTS.override.md", ".env", "skills/", "prompts/"},
			Managed:     []string{"plugins/", "memories/"},
			Transcripts: []string{"sessions/*/*/*/rollout-*-{id}.jsonl*"}, Filing: ByDate, Source: "payload.forked_from_id",
			DatabaseVariable: "CODEX_SQLITE_HOME",
		}, true
	case "gemini":
		return Layout{
			Folder: p.Home, Login: []string{"oauth_creds.json*", "google_accounts.json*", "gemini-credentials.json*", "projects.json*", "*.lock"},
			Private:     []string{"tmp", "history"},
			Guarded:     []string{"trustedFolders.json", "trusted_hooks.json", "hooks/"},
			Transcripts: []string{"tmp/*/chats/session-*-{id8}.json*"}, Filing: ByMarker, Chats: "chats", Memory: []string{"memory/*.md"},
		}, true
	case "opencode":
		return Layout{
			Folder: xdgData + "/opencode", Login: []string{"auth.json", "mcp-auth.json"}, InPlace: true,
			Private:  []string{"log", "tool-output", "snapshot", "repos", "storage"},
			Writable: []Path{xdgState + "/opencode/locks/"}, Scratch: []Path{xdgCache + "/opencode/"},
			Seeds:            map[Path]string{p.Home + "/.gitignore": "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n"},
			DatabaseVariable: "OPENCODE_DB", Database: "opencode.db",
			LoginTables: []string{"account", "account_state", "control_account", "credential"},
		}, true
	case "kilo":
		return Layout{
			Folder: xdgData + "/kilo", Login: []string{"auth.json", "mcp-auth.json"}, InPlace: true,
			Private:  []string{"log", "tool-output", "snapshot", "repos", "storage"},
			Writable: []Path{xdgState + "/kilo/locks/"},
			Scratch:  []Path{xdgCache + "/kilo/", xdgState + "/kilo/", xdgState + "/kilo-sandbox-policy/"},
			Seeds: map[Path]string{
				p.Home + "/.gitignore": "node_modules\npackage.json\npackage-lock.json\npnpm-lock.yaml\nbun.lock\nyarn.lock\n.gitignore\nagent-manager.json\n",
			},
			DatabaseVariable: "KILO_DB", Database: "kilo.db",
			LoginTables: []string{"account", "account_state", "control_account", "credential"},
		}, true
	case "copilot":
		return Layout{
			Folder: p.Home, Login: []string{"config.json*", "mcp-oauth-config", "*.lock"},
			Private: []string{"session-state", "logs"},
			Managed: []string{"installed-plugins/"},
			Transcripts: []string{
				"session-state/{id}/events.jsonl", "session-state/{id}/workspace.yaml", "session-state/{id}/plan.md",
				"session-state/{id}/checkpoints/*", "session-state/{id}/files/*",
			},
		}, true
	case "qwen":
		return Layout{
			Folder: p.Home, Login: []string{"oauth_creds.json*", "mcp-oauth-tokens*", "*.lock"},
			Private:     []string{"projects", "sessions", "tmp", "debug", "todos", "plans", "file-history", "extension-store"},
			Guarded:     []string{"rules/"},
			Transcripts: []string{"projects/*/chats/{id}.jsonl"}, Filing: ByPath, Chats: "chats", Memory: []string{"memory/*.md", "memory/*/*.md"},
		}, true
	case "pi":
		return Layout{
			Folder: p.Home, Login: []string{"auth.json*", "mcp-auth.json*", "*.lock"},
			Private: []string{"sessions"}, Scratch: []Path{"~/.pi/pi-acp/"},
			Watched:     []string{"models.json"},
			Transcripts: []string{"sessions/*/*_{id}.jsonl"}, Filing: ByFencedNames,
		}, true
	case "cline": // Its database is only an index: it finds a conversation by its files too.
		return Layout{
			Folder: p.Home + "/data", Login: []string{"settings", "secrets.json*", "*.lock"},
			Private:     []string{"sessions", "db", "logs", "locks", "cache"},
			Transcripts: []string{"sessions/{id}/*.json"},
		}, true
	}
	return Layout{}, false
}

// Secrets lists where the product keeps logins, keys and conversations. Only its own children read them.
func (p Product) Secrets() []Path {
	paths := slices.DeleteFunc(slices.Clone(p.State), func(path Path) bool { return strings.Contains(strings.ToLower(string(path)), "cache") })
	if p.Home != "" {
		paths = append(paths, p.Home)
	}
	if p.Name == "claude" {
		paths = append(paths, p.MCP.Paths...) // it holds the key of a console login
	}
	return paths
}

// Shared lists what other agents' children may read of Secrets.
func (p Product) Shared() []Path {
	var paths []Path
	for _, place := range p.Places {
		if place.Holds == SkillFolders || place.Holds == RoleFiles {
			paths = append(paths, place.User)
		}
	}
	if p.Name == "claude" {
		paths = append(paths, within(p.Home, "CLAUDE.md", "plugins/cache", "plugins/marketplaces")...)
	}
	return paths
}

// Access is what an agent needs to reach its model.
type Access struct {
	// Hosts serve its API and renew its login.
	Hosts []string
	// Settings may name other hosts, keys and a cloud.
	Settings []Path
	// Keys has the patterns of its credentials, beside the product's Keys and Prefixes.
	Keys   []string
	Clouds []Cloud
}

// Cloud is a provider that takes the user's cloud credentials.
type Cloud struct {
	// Signs are the variables, or the words in the agent's settings or model, that choose it.
	Signs []string
	Keys  []string
	Files []Path
	Hosts []string
}

func aws(signs ...string) Cloud {
	return Cloud{signs, []string{"AWS_*"}, []Path{"~/.aws", "${AWS_SHARED_CREDENTIALS_FILE}"}, []string{"*.amazonaws.com", "*.api.aws"}}
}

func google(signs ...string) Cloud {
	return Cloud{signs, []string{"GOOGLE_*"}, []Path{"~/.config/gcloud", "${CLOUDSDK_CONFIG}"}, []string{"*.googleapis.com"}}
}

func azure(signs ...string) Cloud {
	return Cloud{signs, []string{"AZURE_*"}, []Path{"~/.azure", "${AZURE_CONFIG_DIR}"}, []string{"*.azure.com", "login.microsoftonline.com"}}
}

// Access returns the product's. It is empty for one that needs only its Keys.
func (p Product) Access() Access {
	anthropic := []string{"api.anthropic.com", "platform.claude.com", "claude.ai"}
	openAI := []string{"api.openai.com", "auth.openai.com", "chatgpt.com"}
	switch p.Name {
	case "claude":
		return Access{Hosts: anthropic, Settings: within(p.Home, "settings.json"), Clouds: []Cloud{
			aws("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_ANTHROPIC_AWS"),
			google("CLAUDE_CODE_USE_VERTEX"), azure("CLAUDE_CODE_USE_FOUNDRY"),
		}}
	case "codebuddy":
		return Access{Hosts: []string{"*.codebuddy.ai", "*.codebuddy.cn", "copilot.tencent.com"}, Settings: within(p.Home, "settings.json", "models.json")}
	case "codex":
		return Access{Hosts: openAI, Settings: within(p.Home, "config.toml"), Keys: []string{"CODEX_*"}, Clouds: []Cloud{aws("amazon-bedrock")}}
	case "gemini":
		return Access{
			Hosts:    []string{"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"},
			Settings: within(p.Home, "settings.json", ".env"), Clouds: []Cloud{google("GOOGLE_GENAI_USE_VERTEXAI", "vertex-ai")},
		}
	case "opencode":
		return Access{
			Hosts:    slices.Concat(anthropic, openAI, []string{"opencode.ai", "models.dev", "generativelanguage.googleapis.com", "api.deepseek.com", "openrouter.ai"}),
			Settings: append(within(p.Home, "opencode.json", "opencode.jsonc", "config.json"), "${OPENCODE_CONFIG}"),
			Keys:     []string{"*_API_KEY"}, Clouds: []Cloud{aws("amazon-bedrock"), google("google-vertex")},
		}
	}
	return Access{}
}
