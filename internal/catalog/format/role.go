package format

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/config/document"
)

// OwnRole parses a file in one of legate's folders: Markdown or JSON with all of
// legate's keys, or a Codex agent file.
func OwnRole(file File) ([]Item, error) {
	if !strings.EqualFold(filepath.Ext(file.Path), ".json") {
		return markdownOrTOML(file, (*reader).ownRole)
	}
	node, err := parseJSON(file.Data)
	if err != nil {
		return nil, err
	}
	r := &reader{node: node}
	if r.flag(false, "disabled") {
		return nil, nil
	}
	role := r.ownRole()
	if _, err := api.ParsePermission(r.prose("permissionMode")); err != nil && r.get("instructions") != nil && r.get("permissionMode") != nil {
		role.Permission = cmp.Or(role.Permission, api.Workspace) // As dsh-plugin-product-subagents reads any other mode.
	}
	return r.finish(file.item(r.prose("name"), r.prose("description"), r.prose("persona", "instructions")), role)
}

// ForeignRole parses another product's agent file, whose settings can only narrow a role.
func ForeignRole(file File) ([]Item, error) { return markdownOrTOML(file, (*reader).foreignRole) }

func markdownOrTOML(file File, settings func(*reader) api.Role) ([]Item, error) {
	switch strings.ToLower(filepath.Ext(file.Path)) {
	case ".toml":
		return codexRole(file, "", "")
	case ".json":
		return nil, nil
	}
	head, body, err := markdown(file.Data)
	if isDocumentation(file.Path, head != nil) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if head == nil && !strings.EqualFold(filepath.Ext(file.Path), ".md") {
		return nil, nil // Cline's files are named .yaml, and so is much else.
	}
	r := &reader{node: head, editWrites: strings.HasSuffix(strings.ToLower(file.Path), copilotSuffix)}
	if r.flag(false, "disable", "disabled") {
		return nil, nil
	}
	if strings.EqualFold(r.prose("kind"), "remote") {
		return nil, errors.New("a remote Gemini CLI agent has no persona to load")
	}
	body = cmp.Or(strings.TrimSpace(body), r.prose("persona", "prompt"))
	return r.finish(file.item(r.prose("name"), r.prose("description"), body), settings(r))
}

func (r *reader) finish(item Item, role api.Role) ([]Item, error) {
	if r.err != nil {
		return nil, r.err
	}
	if item.Description == "" && len(r.entries()) == 0 {
		return nil, errors.New("the file is empty")
	}
	r.lowerIfInDoubt(&role)
	item.Role = role
	item.Role.Notices = r.notices
	return []Item{item}, nil
}

// foreignRole reads the keys of every product that keeps its agents in Markdown.
func (r *reader) foreignRole() api.Role {
	tools := r.toolSet()
	role := api.Role{
		Tools: tools.allow, DeniedTools: tools.deny, Permission: r.narrowedPermission(),
		Delegate: tools.delegate && r.flag(true, "delegate"),
	}
	// Kimi's and Copilot's lists of the agents that it may start, which legate cannot hold it to.
	if node := r.get("subagents", "agents"); node != nil {
		names, _ := document.List(node)
		role.Delegate = role.Delegate && slices.Contains(names, "*")
	}
	if node := r.get("skills"); node != nil {
		names, _ := document.List(node)
		role.Skills = r.bounded(node, names)
	}
	role.Check = r.prose("check") // only the user's own keep it
	r.noteCommands()
	return role
}

func (r *reader) noteCommands() {
	if r.get("hooks") != nil {
		r.notef(api.NoticeNotApplied, "its hooks are not run: a role file never supplies commands")
	}
	if r.get("mcpServers") != nil {
		r.notef(api.NoticeNotApplied, "its own MCP servers are not started: declare them under mcp_servers in config.yaml, and name them in its tools")
	}
}

// claudeAliases mean something to Claude Code alone.
var claudeAliases = []string{"sonnet", "opus", "haiku", "fable"}

func (r *reader) ownRole() api.Role {
	role := r.foreignRole()
	role.Agent = strings.ToLower(r.word("agent", "provider"))
	if role.Agent == "claude-code" {
		role.Agent = "claude"
	}
	role.Model, role.Effort, role.On = r.word("model"), strings.ToLower(r.word("effort")), r.word("on")
	if alias := strings.ToLower(role.Model); alias == "inherit" {
		role.Model = ""
	} else if role.Agent == "" && slices.Contains(claudeAliases, alias) {
		r.notef(api.NoticeModelDropped, `its model %q is Claude Code's name and is not used: add "agent: claude" to use it`, role.Model)
		role.Model = ""
	}
	role.Permission = cmp.Or(r.permission(), role.Permission)
	role.Skills, role.SkillsInline = r.list("skills"), r.list("skills_inline")
	for _, agent := range r.list("fallback") {
		role.Fallback = append(role.Fallback, strings.ToLower(agent))
	}
	role.Delegate, role.NeedsSearch = r.flag(true, "delegate", "allowDelegation"), r.flag(false, "needs_search")
	role.MaxTokens, role.ForkParent = r.count("max_tokens"), r.flag(false, "fork_parent")
	for _, entry := range r.entries() {
		if !isKnownKey(document.Fold(entry.Key.Value)) {
			if hint := api.Suggest(entry.Key.Value, ownKeys); hint != "" {
				r.notef(api.NoticeNotApplied, "its key %q is not known%s", api.Line(entry.Key.Value, 80), hint)
			}
		}
	}
	return role
}

// permission reads legate's key, where a mapping or a list is OpenCode's, and then
// permissionMode, where the other values are Claude Code's.
func (r *reader) permission() api.Permission {
	if node := r.get("permission"); node != nil && node.Kind == yaml.ScalarNode {
		permission, err := api.ParsePermission(api.Line(node.Value, 80))
		if err != nil {
			r.failf(node, "%v", err)
		}
		return permission
	}
	permission, _ := api.ParsePermission(r.prose("permissionMode"))
	return permission
}
