package migrate

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/catalog"
	"legate/internal/catalog/format"
	"legate/internal/config"
	"legate/internal/config/document"
)

const paodingFile = "dsh-paoding.config.yml"

var paodingKeys = []string{
	"profile", "roles", "roles_remove", "skills", "main_agent_extra", "main_agent_remove", "main_agent_skills",
	"main_agent_skills_inline", "main_agent_persona_extra", "main_agent_display_name", "main_agent_name", "workspaces",
}

// adjustable lists the built-in roles that the plugin's config may change or remove.
var adjustable = []string{"search_external", "design", "implement"}

func isCustom(id string) bool {
	return !slices.Contains(adjustable, id) && id != "search_internal_deep"
}

// settings is one whole config of the plugin, under legate's keys.
type settings struct {
	roles        map[string]map[string]any
	orchestrator map[string]any
}

func (p *plan) paoding(root *yaml.Node) {
	p.Format = "dsh-paoding"
	if document.Get(root, "profile") != nil {
		p.skipf("profile: legate's config holds for every DSH profile")
	}
	base := p.paodingSettings(root, "")
	p.setAll(base)
	for _, workspace := range p.entries(root, "workspaces") {
		dir := workspace.Key.Value
		if !filepath.IsAbs(p.paths.Expand(dir)) {
			p.skipf("workspaces.%s: it is not an absolute path on this machine", dir)
			continue
		}
		own := p.paodingSettings(workspace.Value, "workspaces."+dir+".")
		p.undo(base, own)
		p.setAll(own, "projects", dir)
		p.differf("a project's settings apply over the general ones, by folder and with no preset of their own; the import undoes there what the workspace did not have")
	}
	p.differf("one tool, delegate, takes the role as a parameter, and any role can run on any agent")
	p.differf("a role whose tools hold no write, edit or bash is readonly, and the others may write only their workspace")
	p.differf("edits to config.yaml apply to the next child, with nothing to generate")
}

func (p *plan) setAll(s settings, prefix ...string) {
	for _, id := range slices.Sorted(maps.Keys(s.roles)) {
		for _, key := range slices.Sorted(maps.Keys(s.roles[id])) {
			p.set(s.roles[id][key], append(prefix, "roles", id, key)...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.orchestrator)) {
		p.set(s.orchestrator[key], append(prefix, "orchestrator", key)...)
	}
}

func (p *plan) paodingSettings(node *yaml.Node, prefix string) settings {
	p.skipUnknown(node, prefix, paodingKeys...)
	s := settings{roles: map[string]map[string]any{}, orchestrator: map[string]any{}}
	for _, role := range p.entries(node, "roles") {
		s.roles[role.Key.Value] = p.paodingRole(role.Key.Value, role.Value, prefix+"roles."+role.Key.Value+".")
	}
	for _, skill := range p.entries(node, "skills") {
		ids, _ := get[[]string](p, document.Get(node, "skills"), skill.Key.Value)
		for _, id := range ids {
			if s.roles[id] == nil && isCustom(id) {
				p.skipf("%sskills.%s: there is no role %s", prefix, skill.Key.Value, id)
				continue
			}
			had, _ := s.role(id)["skills"].([]string)
			s.role(id)["skills"] = append(had, skill.Key.Value)
		}
	}
	removed, _ := get[[]string](p, node, "roles_remove")
	for _, id := range removed {
		if slices.Contains(adjustable, id) {
			s.role(id)["disabled"] = true
		} else {
			p.skipf("%sroles_remove: the plugin ignored %s; set roles.%s.disabled to remove it", prefix, id, id)
		}
	}
	for from, to := range map[string]string{
		"main_agent_extra": "tools_add", "main_agent_remove": "tools_remove", "main_agent_skills": "skills", "main_agent_skills_inline": "skills_inline",
	} {
		if list, _ := get[[]string](p, node, from); len(list) > 0 {
			s.orchestrator[to] = list
		}
	}
	for _, key := range [][2]string{{"main_agent_name", "name"}, {"main_agent_display_name", "name"}, {"main_agent_persona_extra", "persona_extra"}} {
		if text, _ := get[string](p, node, key[0]); text != "" {
			s.orchestrator[key[1]] = text
		}
	}
	if _, given := get[string](p, node, "main_agent_persona_extra"); !given {
		p.differf("the main agent gets no extra persona text by default; set orchestrator.persona_extra for some")
	}
	return s
}

func (s settings) role(id string) map[string]any {
	if s.roles[id] == nil {
		s.roles[id] = map[string]any{}
	}
	return s.roles[id]
}

func (p *plan) paodingRole(id string, node *yaml.Node, prefix string) map[string]any {
	p.skipUnknown(node, prefix, "persona", "tools", "name", "model", "provider", "background_mode", "start_mode")
	role := map[string]any{}
	persona, _ := get[string](p, node, "persona")
	if persona = strings.TrimSpace(persona); persona != "" {
		role["persona"] = persona
	} else if isCustom(id) {
		role["description"] = "Takes the tasks that are meant for " + id + "."
	}
	if name, _ := get[string](p, node, "name"); name != "" && persona == "" && slices.Contains(adjustable, id) {
		role["name"] = name
		p.differf("%sname renames the role in lists and leaves its persona alone; %s still reaches it", prefix, id)
	} else if name != "" {
		p.skipf("%sname: the plugin ignored it for a role with its own persona", prefix)
	}
	names, _ := get[[]string](p, node, "tools")
	if len(names) > 0 {
		tools, notices := format.Tools(names)
		for _, notice := range notices {
			p.skipf("%stools: %s", prefix, notice.Message)
		}
		if role["tools"] = tools; tools == nil {
			role["tools"] = []string{"*"}
		}
		if slices.ContainsFunc(tools, func(tool string) bool { return strings.HasPrefix(tool, "mcp__") }) {
			p.differf("a native child has DSH's MCP servers; on another agent a role gets one only if config.yaml declares it under mcp_servers")
		}
	} else if isCustom(id) {
		role["tools"] = []string{}
		p.differf("the role %s has no tools, so it is refused until roles.%s.tools names some", id, id)
	}
	model, _ := get[string](p, node, "model")
	provider, _ := get[string](p, node, "provider")
	if mode, _ := get[string](p, node, "start_mode"); mode == "fork" {
		role["fork_parent"] = true
		if model != "" {
			p.skipf("%smodel: the plugin ignored it for a role that forks", prefix)
		}
	} else if model != "" {
		role["agent"], role["model"] = "dsh", strings.TrimPrefix(provider+"/"+model, "/")
		p.differf("a role with a model of DSH's has agent: dsh; name another agent and model to use it outside DSH")
	} else if provider != "" {
		p.skipf("%sprovider: it has no model, so the plugin ignored it too", prefix)
	}
	if document.Get(node, "background_mode") != nil {
		p.skipf("%sbackground_mode: every child can be continued", prefix)
	}
	return role
}

// undo adds to a workspace's settings what cancels the general ones, since the
// plugin's workspace stands alone and legate's project inherits.
func (p *plan) undo(base, own settings) {
	cancel := func(from, to map[string]any) {
		for key, value := range from {
			if _, set := to[key]; !set {
				to[key] = zeroLike(value)
			}
		}
	}
	cancel(base.orchestrator, own.orchestrator)
	for id, general := range base.roles {
		builtIn, err := catalog.New(p.paths).In("", &config.Config{}).Role("built-in:" + id)
		if own.roles[id] == nil && err != nil {
			own.role(id)["disabled"] = true
			continue
		}
		role := own.role(id)
		if general["tools"] != nil && role["tools"] == nil {
			if role["tools"] = builtIn.Tools; builtIn.Tools == nil {
				role["tools"] = []string{"*"}
			}
		}
		cancel(general, role)
	}
}

func zeroLike(value any) any {
	switch value.(type) {
	case bool:
		return false
	case []string:
		return []string{}
	}
	return ""
}
