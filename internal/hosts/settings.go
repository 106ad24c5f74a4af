package hosts

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"

	"legate/internal/api"
)

const byteOrderMark = "\ufeff"

// table is a decoded JSON object or TOML table.
type table = map[string]any

// list is a list of strings as the decoders give it.
func list(words []string) []any {
	values := make([]any, len(words))
	for i, word := range words {
		values[i] = word
	}
	return values
}

// format reads and edits one syntax. An edit leaves every comment, and the text
// around the change, as it was. Line ends are LF.
type format interface {
	decode(text []byte) (table, error)
	// set gives keys of the table at path their values, making the table if need be.
	set(text []byte, path []string, keys table) ([]byte, error)
	// remove takes out the value at path, and the tables that this leaves empty.
	remove(text []byte, path []string) ([]byte, error)
}

// settings is a host's settings file, with the edits so far. A missing one is empty.
type settings struct {
	path, section string
	format        format
	exists        bool
	// raw is the file as it was read, and text the edited one as a format takes it.
	raw, text []byte
	crlf      bool
	values    table
}

func readSettings(path string, format format, section string) (*settings, error) {
	raw, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, api.Errorf(api.InvalidInput, "cannot read the host's settings: %v", err)
	}
	s := &settings{path: path, section: section, format: format, exists: err == nil, raw: raw}
	s.text = bytes.TrimPrefix(raw, []byte(byteOrderMark))
	if ends := bytes.Count(raw, []byte("\r\n")); ends > 0 && ends == bytes.Count(raw, []byte("\n")) {
		s.text, s.crlf = bytes.ReplaceAll(s.text, []byte("\r\n"), []byte("\n")), true
	}
	if s.values, err = format.decode(s.text); err != nil {
		return nil, api.Errorf(api.InvalidInput, "%s: %v. Correct the file, or save it as UTF-8, and try again", path, err)
	}
	servers, isTable := s.values[section].(table)
	if _, present := s.values[section]; present && !isTable {
		return nil, api.Errorf(api.InvalidInput, "%s: %s must hold servers by name. Correct it and try again", path, section)
	}
	if entry, present := servers[entryName]; present {
		if _, isTable := entry.(table); !isTable {
			return nil, api.Errorf(api.InvalidInput, "%s: %s.%s describes no server. Remove it and try again", path, section, entryName)
		}
	}
	return s, nil
}

// at returns the value at a path of keys, or nil.
func (s *settings) at(path ...string) any {
	var value any = s.values
	for _, key := range path {
		inner, _ := value.(table)
		value = inner[key]
	}
	return value
}

// entry is nil when the file has no server of legate's name.
func (s *settings) entry() table {
	entry, _ := s.at(s.entryPath()...).(table)
	return entry
}

func (s *settings) entryPath() []string { return []string{s.section, entryName} }

// accepts reports whether a key can be set at the path without replacing a value on the way.
func (s *settings) accepts(path []string) bool {
	for end := 1; end < len(path); end++ {
		value := s.at(path[:end]...)
		if _, isTable := value.(table); value != nil && !isTable {
			return false
		}
	}
	return true
}

// set gives the table at path these keys beside its others.
func (s *settings) set(path []string, keys table) error {
	text, err := s.format.set(s.text, path, keys)
	return s.adopt(text, err, path, changed(s.values, path, keys))
}

func (s *settings) remove(path []string) error {
	text, err := s.format.remove(s.text, path)
	last := len(path) - 1
	return s.adopt(text, err, path, changed(s.values, path[:last], table{path[last]: nil}))
}

// adopt reads an edit back, and refuses it unless it gives the wanted values.
func (s *settings) adopt(text []byte, editErr error, path []string, want table) error {
	got, err := s.format.decode(text)
	// Printed values compare equal even where they hold a NaN.
	if cmp.Or(editErr, err) != nil || fmt.Sprint(changed(got, path, nil)) != fmt.Sprint(changed(want, path, nil)) {
		return api.Errorf(api.InvalidInput, "cannot edit %s safely the way it is written: give each server a table of its own under %s, or remove %s, and try again",
			s.path, s.section, strings.Join(path, "."))
	}
	s.text, s.values = text, got
	return nil
}

// changed returns a copy of values with the keys set in the table at path. A
// nil value deletes its key, and an empty table on the path is left out.
func changed(values table, path []string, keys table) table {
	copied := table{}
	maps.Copy(copied, values)
	if len(path) > 0 {
		inner, _ := values[path[0]].(table)
		if inner = changed(inner, path[1:], keys); len(inner) > 0 {
			copied[path[0]] = inner
		} else {
			delete(copied, path[0])
		}
		return copied
	}
	for key, value := range keys {
		if copied[key] = value; value == nil {
			delete(copied, key)
		}
	}
	return copied
}

// save writes the edited text in the file's own style, unless the file has changed since it was read.
func (s *settings) save() error {
	text := s.text
	if s.crlf {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	if bytes.HasPrefix(s.raw, []byte(byteOrderMark)) {
		text = append([]byte(byteOrderMark), text...)
	}
	if now, _ := os.ReadFile(s.path); !bytes.Equal(now, s.raw) {
		return fmt.Errorf("%s changed while it was being edited, and was left alone: try again", s.path)
	}
	return rewrite(s.path, text)
}
