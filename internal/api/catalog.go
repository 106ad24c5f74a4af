package api

import "time"

// Role is a persona with its permission, tools, skills and preferred agent.
type Role struct {
	Name        string     `json:"name"`
	Description string     `json:"description"`
	Permission  Permission `json:"permission"`
	// Tools is null for every tool. DeniedTools is taken from it.
	Tools        []string `json:"tools"`
	DeniedTools  []string `json:"denied_tools,omitempty"`
	Agent        string   `json:"agent,omitempty"`
	Model        string   `json:"model,omitempty"`
	Effort       string   `json:"effort,omitempty"`
	Skills       []string `json:"skills,omitempty"`
	SkillsInline []string `json:"skills_inline,omitempty"`
	Delegate     bool     `json:"delegate"`
	Fallback     []string `json:"fallback,omitempty"`
	MaxTokens    int64    `json:"max_tokens,omitempty"`
	Check        string   `json:"check,omitempty"`
	On           string   `json:"on,omitempty"`
	// NeedsSearch refuses the role on an agent that has no way to search the web.
	NeedsSearch bool `json:"needs_search,omitempty"`
	// ForkParent starts each child from the conversation that delegates to it, which only DSH can give.
	ForkParent bool `json:"fork_parent,omitempty"`
	// Persona is left out of lists.
	Persona string `json:"persona,omitempty"`
	// Notices, such as a tool name that matches nothing, go to each child of the role.
	Notices []Notice `json:"notices,omitempty"`
	Origin
}

// ToolSet returns the role's tools.
func (r Role) ToolSet() ToolSet { return ToolSet{Allow: r.Tools, Deny: r.DeniedTools} }

// Skill is a SKILL.md, which its Source names.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Body is left out of lists.
	Body string `json:"body,omitempty"`
	Origin
}

// Origin says where a role or skill comes from.
type Origin struct {
	// Level is "project", "user", "pack" or "built-in".
	Level string `json:"level"`
	Pack  string `json:"pack,omitempty"`
	// Source is the file's path.
	Source  string   `json:"source,omitempty"`
	Hash    string   `json:"hash,omitempty"`
	Shadows []string `json:"shadows,omitempty"`
}

// AgentInfo describes an agent as one caller's environment finds it.
type AgentInfo struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Available bool   `json:"available"`
	Default   bool   `json:"default,omitempty"`
	// Path is the program, or the model API's address.
	Path string `json:"path,omitempty"`
	// Problem says why the agent is not available, and what to install or set.
	Problem      string    `json:"problem,omitempty"`
	Models       []string  `json:"models,omitempty"`
	Efforts      []string  `json:"efforts,omitempty"`
	LimitedUntil time.Time `json:"limited_until,omitzero"`
	// These are set for an agent that a worker offers. Busy of its Slots are in use.
	Slots   int      `json:"slots,omitempty"`
	Busy    int      `json:"busy,omitempty"`
	Machine string   `json:"machine,omitempty"`
	Labels  []string `json:"labels,omitempty"`
}
