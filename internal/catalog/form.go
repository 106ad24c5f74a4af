package catalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/catalog/format"
	"legate/internal/config/document"
)

// RoleForm is a role as its file has it, before config.yaml adjusts it.
type RoleForm struct {
	Fields format.Fields `json:"fields"`
	// Overrides holds what config.yaml sets in place of a field, in this view's folder.
	Overrides format.Fields `json:"overrides"`
	// Own is set for a file in the user's roles folder, which is edited in place. Any other role is copied there.
	Own bool `json:"own"`
	// Obstacle says why the role cannot be saved under its name, if it cannot.
	Obstacle string `json:"obstacle,omitempty"`
	api.Origin

	// file is the user's own, or the one that a copy starts as.
	file format.File
}

// RoleForm returns the named role for editing, or a new one if the name is empty.
func (v *View) RoleForm(name string) (form RoleForm, err error) {
	if form.file, form.Origin, err = v.roleFile(name); err != nil {
		return form, err
	}
	if form.Fields, err = format.ReadFields(form.file); err != nil {
		return form, api.Errorf(api.InvalidInput, "%s", describe(form.file.Path, err))
	}
	form.Own = form.file.Path != ""
	if form.Own && form.Fields["name"] == "" {
		form.Fields["name"] = format.Stem(form.file.Path)
	}
	if err := v.checkFree(form.Fields["name"], true); name != "" && !form.Own && err != nil {
		form.Obstacle = err.Error()
	}
	form.Overrides, err = v.overriddenFields(form.Fields["name"])
	return form, err
}

// roleFile returns the user's own file for the role, or else the text of a copy, with no path.
func (v *View) roleFile(name string) (format.File, api.Origin, error) {
	if name == "" {
		return format.File{}, api.Origin{}, nil
	}
	role, err := v.Role(name)
	if err != nil {
		return format.File{}, api.Origin{}, err
	}
	for key, override := range v.overrides() {
		if override.Name != "" && !override.Disabled && keyOf(override.Name) == keyOf(name) {
			name = key
		}
	}
	m, _ := v.find(roles, name)
	switch own := v.ownRoles(); {
	case m.entry == nil: // config.yaml alone makes the role.
		role = api.Role{Name: name, Delegate: true, Origin: role.Origin}
	case m.place.path == own.path && !strings.EqualFold(filepath.Ext(m.path), ".toml"):
		data, err := own.read(m.path, maxFile)
		return format.File{Path: m.path, Data: data}, api.Origin{Level: levelUser, Source: m.path, Hash: format.Hash(data)}, err
	default:
		// A copy keeps the limits of its level, and takes nothing from the config's overrides.
		plain, settings := *v, *v.config
		plain.config, settings.Roles = &settings, nil
		role, _ = plain.role(m)
		role.Name = m.Name
	}
	data, err := render(role)
	return format.File{Data: data}, role.Origin, err
}

func (v *View) ownRoles() place {
	return ownPlaces(v.catalog.paths.Config, place{level: levelUser, label: "legate"})[0]
}

// overriddenFields returns what config.yaml sets for the user's own role of this name.
func (v *View) overriddenFields(name string) (format.Fields, error) {
	fields := format.Fields{}
	for key, override := range v.overrides() {
		if !slices.Contains([]string{keyOf(name), levelUser + ":" + keyOf(name)}, keyOf(key)) {
			continue
		}
		var set yaml.Node
		if err := set.Encode(override); err != nil {
			return nil, err
		}
		for _, entry := range document.Entries(&set) {
			items, _ := document.List(entry.Value)
			fields[entry.Key.Value] = cmp.Or(entry.Value.Value, strings.Join(items, ", "))
		}
	}
	return fields, nil
}

// render writes a role as a new Markdown file, without the keys that it leaves at their defaults.
func render(role api.Role) ([]byte, error) {
	persona := role.Persona
	role.Persona, role.Notices, role.Origin = "", nil, api.Origin{}
	// A role's JSON has the keys of its file.
	encoded, err := json.Marshal(role)
	if err != nil {
		return nil, err
	}
	settings, err := document.Parse(string(encoded))
	if err != nil {
		return nil, err
	}
	var changes []document.Change
	for _, entry := range document.Entries(settings) {
		var value any
		if err := entry.Value.Decode(&value); err != nil {
			return nil, err
		}
		if key := entry.Key.Value; value != "" && (key != "delegate" || !role.Delegate) {
			changes = append(changes, document.Change{Keys: []string{key}, Value: value})
		}
	}
	head, err := document.Edit("", changes...)
	return []byte("---\n" + head + "---\n" + persona + "\n"), err
}

// FormEdit is what was typed into a form.
type FormEdit struct {
	// Before holds the fields as the form was given them, and Changes those that were edited.
	Before  format.Fields `json:"before"`
	Changes format.Fields `json:"changes"`
}

// Check refuses an edit to a field that has another value in the file by now. Edits to other fields merge.
func (e FormEdit) Check(now format.Fields, file string) error {
	for _, key := range slices.Sorted(maps.Keys(e.Changes)) {
		if now[key] != e.Before[key] && now[key] != e.Changes[key] {
			return api.Errorf(api.Conflict, "nothing was saved: since this page read %s, its %s has changed to %q. Reload the page, which keeps what you typed, and save again to replace that",
				file, key, api.Line(now[key], 300))
		}
	}
	return nil
}
