package catalog

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/catalog/format"
	"legate/internal/config"
	"legate/internal/config/document"
	"legate/internal/files"
)

// SaveRole makes the role one of the user's own, in roles/ beside config.yaml,
// where it hides a pack's or a built-in role of that name. A file that exists
// keeps its comments and its other keys. Settings that config.yaml overrides are
// changed there too, so that what was saved is what applies.
func (c *Catalog) SaveRole(role api.Role) error {
	if !validName(role.Name) {
		return api.Errorf(api.InvalidInput, "%q cannot name a role: use up to 64 letters, digits, - and _", api.Line(role.Name, 80))
	}
	cfg, err := config.Load(c.paths, "")
	if err != nil {
		return err
	}
	key, override := role.Name, config.Role{}
	for k, o := range cfg.Roles {
		if keyOf(k) == keyOf(role.Name) || keyOf(o.Name) == keyOf(role.Name) && validName(k) {
			key, override = k, o
		}
	}
	role.Name = key
	own := ownPlaces(c.paths.Config, place{level: levelUser, label: "legate"})[0]
	path, old := filepath.Join(own.path, role.Name+".md"), api.Role{}
	if m, _ := (query{key: keyOf(role.Name)}).among([]*listing{c.folder(own).snapshot().listing("")}); m.entry != nil && !strings.HasSuffix(m.path, ".toml") {
		path, old = m.path, m.Role
		old.Name, old.Description = m.Name, m.Description
	}
	data, err := render(path, old, role)
	if err != nil {
		return err
	}
	if items, err := format.OwnRole(format.File{Path: path, Data: data}); err != nil {
		return api.Errorf(api.InvalidInput, "the role was not saved: %v", err)
	} else if len(items) == 0 || len(data) > maxFile {
		return api.Errorf(api.InvalidInput, "the role was not saved: %s would be disabled, a README or larger than 1 MB", path)
	}
	if err := files.Write(path, data); err != nil {
		return err
	}
	return c.updateOverride(key, override, role)
}

func validName(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsAny(name[:1], ".-") && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	})
}

// setting is one key of a role file. Its value is nil where the key is best left out.
type setting struct {
	key   string
	value any
	// synonym is another product's key for the same thing.
	synonym string
}

func settings(role api.Role) []setting {
	var tools, delegate any
	if role.Tools != nil {
		tools = role.Tools
	}
	if !role.Delegate {
		delegate = false
	}
	return []setting{
		{"name", role.Name, ""},
		{"description", unlessZero(role.Description), ""},
		{"agent", unlessZero(role.Agent), "provider"},
		{"model", unlessZero(role.Model), ""},
		{"effort", unlessZero(role.Effort), ""},
		{"permission", unlessZero(string(role.Permission)), "permissionMode"},
		{"tools", tools, "allowed-tools"},
		{"denied_tools", unlessEmpty(role.DeniedTools), "disallowedTools"},
		{"skills", unlessEmpty(role.Skills), ""},
		{"skills_inline", unlessEmpty(role.SkillsInline), ""},
		{"delegate", delegate, "allowDelegation"},
		{"fallback", unlessEmpty(role.Fallback), ""},
		{"max_tokens", unlessZero(role.MaxTokens), ""},
		{"on", unlessZero(role.On), ""},
		{"needs_search", unlessZero(role.NeedsSearch), ""},
	}
}

func unlessZero[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

func unlessEmpty(list []string) any {
	if len(list) == 0 {
		return nil
	}
	return list
}

// render returns the file at path as it is with the role in place of the old one.
func render(path string, old, role api.Role) ([]byte, error) {
	existing, _ := os.ReadFile(path)
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return renderJSON(document.Text(existing), role)
	}
	head, _, _ := format.Split(document.Text(existing))
	// Frontmatter that only the lenient reader understands is written anew, as
	// is OpenCode's, whose maps both allow and deny tools.
	if node, err := document.Parse(head); err != nil || len(node.Content) == 0 || hasToolMap(node) {
		head, old = "", api.Role{Delegate: true}
	}
	var changes []document.Change
	before := settings(old)
	for i, s := range settings(role) {
		if reflect.DeepEqual(s.value, before[i].value) {
			continue
		}
		changes = append(changes, document.Change{Keys: []string{s.key}, Value: s.value})
		if s.synonym != "" {
			changes = append(changes, document.Change{Keys: []string{s.synonym}})
		}
	}
	head, err := document.Edit(strings.TrimLeft(head, "\n"), changes...)
	return []byte("---\n" + head + "---\n" + strings.TrimSpace(role.Persona) + "\n"), err
}

// renderJSON keeps the keys that are not legate's, if the text is plain JSON.
func renderJSON(existing string, role api.Role) ([]byte, error) {
	object := map[string]any{}
	_ = json.Unmarshal([]byte(existing), &object)
	for _, s := range append(settings(role), setting{"persona", role.Persona, "instructions"}) {
		spellings := []string{document.Fold(s.key), document.Fold(s.synonym)}
		maps.DeleteFunc(object, func(key string, _ any) bool { return slices.Contains(spellings, document.Fold(key)) })
		if s.value != nil {
			object[s.key] = s.value
		}
	}
	data, err := json.MarshalIndent(object, "", "  ")
	return append(data, '\n'), err
}

func hasToolMap(head *yaml.Node) bool {
	return slices.ContainsFunc([]*yaml.Node{document.Get(head, "permission"), document.Get(head, "tools")}, func(node *yaml.Node) bool {
		return node != nil && node.Kind == yaml.MappingNode
	})
}

// updateOverride gives each key that the config's override sets the role's value.
func (c *Catalog) updateOverride(key string, override config.Role, role api.Role) error {
	var set yaml.Node
	if err := set.Encode(override); err != nil {
		return err
	}
	var changes []config.Change
	for _, s := range slices.Concat(settings(role)[1:], []setting{{key: "persona", value: unlessZero(role.Persona)}}) {
		if document.Get(&set, s.key) != nil || s.key == "tools" && override.Tools != nil {
			changes = append(changes, config.Change{Keys: []string{"roles", key, s.key}, Value: s.value})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return config.Edit(c.paths, changes...)
}
