package migrate

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/catalog/format"
	"legate/internal/config/document"
)

const subagentsPackage = "dsh-plugin-product-subagents"

// stockAgents has the agents of the roles that come with the plugin.
var stockAgents = map[string]string{"code-review": "claude", "explore": "claude", "debug": "codex"}

// inSubagentsPackage finds a file or folder of the plugin in any profile, or returns "".
func inSubagentsPackage(home, name string) string {
	profiles, _ := os.ReadDir(filepath.Join(home, "profiles"))
	for _, profile := range profiles {
		path := filepath.Join(home, "profiles", profile.Name(), "node_modules", subagentsPackage, name)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

var subagentsKeys = []string{"providers", "rolesDir", "registryPath", "idleTimeoutMs", "maxConcurrentChildren"}

// subagentsRow finds the plugin's row in a DSH patch. Of several, the last
// with a config wins, as in DSH.
func subagentsRow(patch *yaml.Node) (found *yaml.Node) {
	if patch.Kind != yaml.SequenceNode {
		return nil
	}
	for _, outer := range patch.Content {
		rows := []*yaml.Node{outer}
		if insert := document.Get(outer, "insert"); insert != nil {
			rows = insert.Content
		}
		for _, row := range rows {
			id, name := document.Get(row, "id"), document.Get(row, "name")
			isPlugin := id != nil && id.Value == "product-subagents" || name != nil && name.Value == subagentsPackage
			if isPlugin && (found == nil && document.Get(row, "disabled") == nil || document.Get(row, "config") != nil) {
				found = row
			}
		}
	}
	return found
}

// subagents plans the import of a patch's row, or of its bare config.
func (p *plan) subagents(row *yaml.Node) {
	p.Format = subagentsPackage
	settings := document.Get(row, "config")
	if settings == nil && hasAny(row, subagentsKeys) {
		settings = row
	}
	p.skipUnknown(settings, "", subagentsKeys...)
	if milliseconds, ok := get[int64](p, settings, "idleTimeoutMs"); ok {
		p.set((time.Duration(milliseconds) * time.Millisecond).String(), "limits", "idle_timeout")
	}
	if most, ok := get[int](p, settings, "maxConcurrentChildren"); ok {
		p.set(most, "limits", "concurrent")
	}
	for _, provider := range p.entries(settings, "providers") {
		p.provider(provider.Key.Value, provider.Value)
	}
	p.subagentsRoles(settings)
	if document.Get(settings, "registryPath") != nil {
		p.skipf("registryPath: legate has its own store, and cannot continue the plugin's children")
	}
	p.differf("an unknown role runs as general but readonly when a model asks for it, and is refused on the command line")
	p.differf("a child past the limit of concurrent ones waits in a queue")
	p.differf("the tools are delegate, send, wait, status, stop and catalog, and delegate waits for the answer unless background is set")
}

// subagentsRoles carries over the roles of rolesDir, or else those that come with the plugin.
func (p *plan) subagentsRoles(settings *yaml.Node) {
	var roles map[string]api.Role
	if dir, ok := get[string](p, settings, "rolesDir"); ok {
		roles = p.roleFiles(dir)
	} else if dir := inSubagentsPackage(p.paths.DSHHome(), "roles"); dir != "" {
		roles = p.roleFiles(dir, "general.json") // It is full, and every call that names no role would be.
	} else {
		for _, role := range slices.Sorted(maps.Keys(stockAgents)) {
			p.set(stockAgents[role], "roles", role, "agent")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if roles[name].Permission == api.Full {
			p.differf("the imported role %s keeps permission full, so it runs with no sandbox, unlike the built-in roles", name)
		}
	}
	usesACP := slices.ContainsFunc(slices.Collect(maps.Values(roles)), func(role api.Role) bool { return role.Agent == "acp" })
	if usesACP && document.Get(settings, "providers", "acp") == nil {
		p.provider("acp", nil)
	}
	if _, imported := roles["general"]; !imported {
		p.differf("the built-in general role may write its workspace only, not everything; set roles.general.permission to full for that")
	}
}

func (p *plan) provider(key string, node *yaml.Node) {
	prefix := "providers." + key + "."
	p.skipUnknown(node, prefix, "type", "command", "args", "env", "timeoutMs")
	name, kind := strings.ToLower(key), "acp"
	switch name {
	case "claude-code":
		name, kind = "claude", "claude"
	case "codex":
		kind = "codex"
	}
	given, _ := get[string](p, node, "type")
	kind = cmp.Or(strings.ToLower(given), kind)
	program, _ := get[string](p, node, "command")
	args, _ := get[[]string](p, node, "args")
	switch {
	case !slices.Contains([]string{"claude", "codex", "acp"}, kind):
		p.skipf("providers.%s: its type %q is none of claude, codex and acp", key, given)
		return
	case program == "" && name == "acp":
		if program = "opencode"; args == nil {
			args = []string{"acp"}
		}
	case program == "" && kind == "acp":
		p.skipf("providers.%s: it has no command", key)
		return
	case program == "" && len(args) > 0:
		program = kind
	}
	p.set(kind, "agents", name, "type")
	if program != "" {
		p.set(slices.Concat([]string{program}, args), "agents", name, "command")
	}
	for _, variable := range p.entries(node, "env") {
		if value, ok := get[string](p, document.Get(node, "env"), variable.Key.Value); ok {
			p.set(value, "agents", name, "env", variable.Key.Value)
		}
	}
	if document.Get(node, "timeoutMs") != nil {
		p.skipf("%stimeoutMs: one timeout, limits.timeout, holds for every agent, and --timeout for one call", prefix)
	}
	if kind == "acp" {
		p.differf("an ACP agent runs in a sandbox; if it must write its own state, list those folders in agents.NAME.writable")
	}
}

// roleFiles plans to copy the folder's roles, which legate reads as they are,
// and returns them by name.
func (p *plan) roleFiles(dir string, except ...string) map[string]api.Role {
	roles := map[string]api.Role{}
	if dir = p.paths.Expand(dir); !filepath.IsAbs(dir) {
		dir = filepath.Join(filepath.Dir(p.File), dir)
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		p.skipf("rolesDir: %v", err)
	}
	for _, child := range children {
		if !strings.EqualFold(filepath.Ext(child.Name()), ".json") || slices.Contains(except, child.Name()) {
			continue
		}
		from, to := filepath.Join(dir, child.Name()), filepath.Join(p.paths.Config, "roles", child.Name())
		data, readErr := os.ReadFile(from)
		items, err := format.OwnRole(format.File{Path: from, Data: data})
		if err := cmp.Or(readErr, err); err != nil {
			p.skipf("%s", document.Describe(from, err))
			continue
		} else if len(items) == 0 { // It is disabled.
			continue
		}
		old, err := os.ReadFile(to)
		_, markdownErr := os.Stat(strings.TrimSuffix(to, filepath.Ext(to)) + ".md")
		switch {
		case markdownErr == nil || err == nil && !bytes.Equal(old, data):
			p.skipf("%s: you have another role of that name, which stays", from)
			continue
		case err != nil:
			p.files = append(p.files, roleFile{to, data})
			p.Imported = append(p.Imported, filepath.Join("roles", child.Name()))
		}
		roles[items[0].Name] = items[0].Role
	}
	return roles
}
