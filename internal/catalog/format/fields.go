package format

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/config/document"
)

// Fields are settings as a form shows them: each key's text as the file has it,
// with commas between a list's items. An empty text is a key that is not set.
type Fields map[string]string

// field is a key that the form edits.
type field struct {
	// keys starts with legate's name. The others are read in its place, in order.
	keys []string
	list bool
}

var roleFields = []field{
	{keys: []string{"name"}},
	{keys: []string{"description"}},
	{keys: []string{"agent", "provider"}},
	{keys: []string{"model"}},
	{keys: []string{"effort"}},
	{keys: []string{"permission", "permissionMode"}},
	{keys: []string{"tools", "allowed-tools"}, list: true},
	{keys: []string{"skills"}, list: true},
	{keys: []string{"skills_inline"}, list: true},
	{keys: []string{"check"}},
	{keys: []string{"delegate", "allowDelegation"}},
}

func isJSON(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

func personaField(path string) field {
	if isJSON(path) {
		return field{keys: []string{"persona", "instructions"}}
	}
	return field{keys: []string{"persona", "prompt"}}
}

func settingsOf(file File) (r *reader, body string, err error) {
	r = &reader{}
	if isJSON(file.Path) {
		r.node, err = parseJSON(file.Data)
	} else {
		r.node, body, err = markdown(file.Data)
	}
	return r, trimBlankLines(body), err
}

// ReadFields returns those of a Markdown or JSON role file. It leaves out a key
// that holds rules, such as OpenCode's maps, which no text can stand for.
func ReadFields(file File) (Fields, error) {
	r, body, err := settingsOf(file)
	if err != nil {
		return nil, err
	}
	fields := Fields{}
	for _, f := range append(slices.Clone(roleFields), personaField(file.Path)) {
		node := r.get(f.keys...)
		switch {
		case f.keys[0] == "delegate":
			fields["delegate"] = strconv.FormatBool(r.flag(true, f.keys...))
		case node == nil || node.Kind == yaml.ScalarNode && !f.list || f.keys[0] == "description":
			fields[f.keys[0]] = r.prose(f.keys...)
		case f.list:
			if items, ok := document.List(node); ok {
				fields[f.keys[0]] = strings.Join(items, ", ")
			}
		}
	}
	if body != "" {
		fields["persona"] = body
	}
	return fields, nil
}

// Items reads a list that was typed over an old one. Commas part its items, and so do the spaces in a new item.
func Items(typed, old string) (items []string) {
	known := document.Split(old, ",")
	for _, item := range document.Split(typed, ",\n") {
		if slices.Contains(known, item) {
			items = append(items, item)
		} else {
			items = append(items, document.Split(item, " \t")...)
		}
	}
	return items
}

// EditFields returns the file with the changes spliced in, and every other byte as it was.
func EditFields(file File, changes Fields) ([]byte, error) {
	want, err := ReadFields(file)
	if err != nil {
		return nil, err
	}
	for key := range changes {
		if _, shown := want[key]; !shown {
			return nil, fmt.Errorf("%s cannot be changed in the form: edit the file", key)
		}
	}
	for _, f := range append(slices.Clone(roleFields), personaField(file.Path)) {
		key := f.keys[0]
		if typed, changed := changes[key]; changed {
			value, text := f.value(typed, want[key])
			if text == want[key] {
				continue
			}
			want[key] = text
			if file.Data, err = f.write(file, value); err != nil {
				return nil, err
			}
		}
	}
	got, err := ReadFields(file)
	if err != nil {
		return nil, err
	}
	if _, typed := changes["description"]; !typed {
		// In frontmatter that is not YAML a description runs on over unknown keys, until an edit makes it valid.
		want["description"] = got["description"]
	}
	if !maps.EqualFunc(got, want, func(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }) {
		return nil, errors.New("the change would not read back as it was typed, since the settings are not valid YAML or repeat a key: edit the file")
	}
	return file.Data, nil
}

// value returns what to write for a typed text, which is nil to remove the key, and how the form shows that.
func (f field) value(typed, old string) (value any, text string) {
	switch text = strings.TrimSpace(typed); {
	case f.keys[0] == "delegate":
		on, _ := document.Bool(text)
		return on, strconv.FormatBool(on)
	case f.keys[0] == "persona" && text != "":
		return trimBlankLines(typed), trimBlankLines(typed)
	case f.list && len(Items(text, old)) > 0:
		return Items(text, old), strings.Join(Items(text, old), ", ")
	case f.list || text == "":
		return nil, ""
	}
	return text, text
}

func (f field) write(file File, value any) ([]byte, error) {
	r, body, err := settingsOf(file)
	if err != nil {
		return nil, err
	}
	// The value goes under the name that the file uses, and a list stays a text with commas.
	key := f.keys[max(slices.IndexFunc(f.keys, func(key string) bool { return r.get(key) != nil }), 0)]
	if items, ok := value.([]string); ok && r.get(key) != nil && r.get(key).Kind == yaml.ScalarNode {
		value = strings.Join(items, ", ")
	}
	changes := []document.Change{{Keys: []string{key}, Value: value}}
	if value == nil {
		for _, other := range f.keys {
			changes = append(changes, document.Change{Keys: []string{other}})
		}
	}
	return document.Rewrite(file.Data, func(text string) (string, error) {
		if isJSON(file.Path) {
			return document.EditJSON(text, changes...)
		}
		parts := splitFile(text)
		if f.keys[0] == "persona" && (body != "" || r.get(f.keys...) == nil) {
			persona, _ := value.(string)
			return parts.withBody(persona), nil
		}
		return parts.withChanges(changes)
	})
}
