// Package config locates legate's files and reads config.yaml.
package config

import (
	"time"

	"go.yaml.in/yaml/v4"

	"legate/internal/product"
)

// Config is config.yaml as it applies to one folder, with defaults filled in
// and "~" expanded. It is shared, and must not be changed.
type Config struct {
	DefaultAgent string           `yaml:"default_agent" as:"lower"`
	Prefer       string           `yaml:"prefer" as:"lower"`
	Agents       map[string]Agent `yaml:"agents" as:"lower"`
	// Check is the command that must pass after a top-level turn that changed files.
	Check  string `yaml:"check"`
	Limits Limits `yaml:"limits"`
	// Sandbox is "auto", "bubblewrap", "landlock", "seatbelt" or "off".
	Sandbox string `yaml:"sandbox" oneof:"auto bubblewrap landlock seatbelt off"`
	// Writable adds paths that every workspace child may write.
	Writable []string `yaml:"writable"`
	// These five are described at api.Reach.
	Hidden   []string `yaml:"hidden"`
	Readable []string `yaml:"readable"`
	PassEnv  []string `yaml:"pass_env"`
	Allow    []string `yaml:"allow"`
	Network  []string `yaml:"network"`

	AllowedFolders []string             `yaml:"allowed_folders"`
	MCPServers     map[string]MCPServer `yaml:"mcp_servers"`
	Roles          map[string]Role      `yaml:"roles"`
	Orchestrator   Orchestrator         `yaml:"orchestrator"`
	NATS           NATS                 `yaml:"nats"`
	// Notify is run for each top-level turn that ends or asks, with its result on stdin.
	Notify []string `yaml:"notify" as:"words"`
	// WorktreeSetup is a shell command that makes a new worktree ready to build.
	WorktreeSetup string `yaml:"worktree_setup"`
	// Projects holds the overrides by folder, which Load has already applied.
	Projects map[string]*yaml.Node `yaml:"projects" json:"-"`
}

// Agent declares an agent, or adjusts the preset of the same name.
type Agent struct {
	// Type is "claude", "codex", "codebuddy", "acp", "openai" or "anthropic".
	Type    string            `yaml:"type,omitempty" oneof:"claude codex codebuddy acp openai anthropic"`
	Command []string          `yaml:"command,omitempty" as:"words"`
	Env     map[string]string `yaml:"env,omitempty"`
	// Writable lists the agent's own state, which it may write at every level.
	Writable []string `yaml:"writable,omitempty"`
	// AuthMethod is the id of the login that an ACP agent is told to use when it asks for one.
	AuthMethod    string `yaml:"auth_method,omitempty"`
	Model         string `yaml:"model,omitempty"`
	Effort        string `yaml:"effort,omitempty" as:"lower"`
	BaseURL       string `yaml:"base_url,omitempty"`
	APIKeyEnv     string `yaml:"api_key_env,omitempty"`
	ContextWindow int    `yaml:"context_window,omitempty"`
	// API is the protocol of type openai. CompactAt is in tokens.
	API       string `yaml:"api,omitempty" oneof:"chat responses"`
	CompactAt int    `yaml:"compact_at,omitempty"`
	// Headers go with each request to a model API. A value may hold ${VARIABLE}.
	Headers map[string]string `yaml:"headers,omitempty"`
}

// Limits bound the engine's work.
type Limits struct {
	Concurrent      int `yaml:"concurrent"`
	Warm            int `yaml:"warm"`
	Depth           int `yaml:"depth"`
	ChildrenPerTree int `yaml:"children_per_tree"`
	// Repairs is how often a child may mend its work after a failed check.
	Repairs int `yaml:"repairs"`
	// MaxTokens is the budget of a child that names none. Zero means no budget.
	MaxTokens int64 `yaml:"max_tokens"`
	// Timeout bounds a turn, and IdleTimeout a warm process. Zero means no bound.
	Timeout     time.Duration `yaml:"timeout"`
	IdleTimeout time.Duration `yaml:"idle_timeout"`
}

// DefaultLimits apply where config.yaml sets none.
var DefaultLimits = Limits{
	Concurrent: 8, Warm: 8, Depth: 3, ChildrenPerTree: 50, Repairs: 3,
	Timeout: 30 * time.Minute, IdleTimeout: 10 * time.Minute,
}

// Role overrides, renames or removes a role. What it leaves unset stays as it was.
type Role struct {
	Disabled     bool     `yaml:"disabled,omitempty"`
	Name         string   `yaml:"name,omitempty"`
	Description  string   `yaml:"description,omitempty"`
	Persona      string   `yaml:"persona,omitempty"`
	Agent        string   `yaml:"agent,omitempty" as:"lower"`
	Model        string   `yaml:"model,omitempty"`
	Effort       string   `yaml:"effort,omitempty" as:"lower"`
	Permission   string   `yaml:"permission,omitempty"`
	Tools        []string `yaml:"tools,omitempty"`
	Skills       []string `yaml:"skills,omitempty"`
	SkillsInline []string `yaml:"skills_inline,omitempty"`
	Delegate     *bool    `yaml:"delegate,omitempty"`
	ForkParent   *bool    `yaml:"fork_parent,omitempty"`
	Fallback     []string `yaml:"fallback,omitempty" as:"lower"`
	MaxTokens    int64    `yaml:"max_tokens,omitempty"`
	Check        string   `yaml:"check,omitempty"`
	On           string   `yaml:"on,omitempty"`
}

// Orchestrator shapes DSH's main agent in orchestrator mode.
type Orchestrator struct {
	Name         string   `yaml:"name"          json:"name"`
	ToolsAdd     []string `yaml:"tools_add"     json:"tools_add"`
	ToolsRemove  []string `yaml:"tools_remove"  json:"tools_remove"`
	Skills       []string `yaml:"skills"        json:"skills"`
	SkillsInline []string `yaml:"skills_inline" json:"skills_inline"`
	PersonaExtra string   `yaml:"persona_extra" json:"persona_extra"`
	CompactAt    int      `yaml:"compact_at"    json:"compact_at"`
}

// NATS names the server through which workers are reached.
type NATS struct {
	URL string `yaml:"url"`
	// Credentials is a .creds file, and CA the certificate that signs the server's.
	Credentials string `yaml:"credentials"`
	CA          string `yaml:"ca"`
}

// KeyVariables returns every variable that holds a known agent's key.
func (c *Config) KeyVariables() []string {
	keys := product.Collect(func(p product.Product) []string { return p.Keys })
	for _, declared := range c.Agents {
		if declared.APIKeyEnv != "" {
			keys = append(keys, declared.APIKeyEnv)
		}
	}
	return keys
}
