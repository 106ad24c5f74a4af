package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/config/document"
)

// reader takes settings from a mapping, which may be nil. It collects notices,
// and keeps the first fault.
type reader struct {
	node    *yaml.Node
	listed  []document.Entry
	notices []api.Notice
	err     error
	// unapplied describes a restriction that could not be read or applied.
	unapplied string
	// editWrites is set for a file of Copilot's, whose tool "edit" also creates files.
	editWrites bool
}

func (r *reader) entries() []document.Entry {
	if r.listed == nil {
		r.listed = document.Entries(r.node)
	}
	return r.listed
}

func (r *reader) failf(at *yaml.Node, format string, args ...any) {
	if r.err == nil && at.Line > 0 {
		r.err = document.Errorf(at, format, args...)
	} else if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *reader) notef(code api.NoticeCode, format string, args ...any) {
	const most = 20
	if notice := api.Noticef(code, format, args...); len(r.notices) < most && !slices.Contains(r.notices, notice) {
		r.notices = append(r.notices, notice)
	}
}

// get returns the value of the first key that has one, or nil.
func (r *reader) get(keys ...string) *yaml.Node {
	entries := r.entries()
	for _, key := range keys {
		var found *yaml.Node
		key = document.Fold(key)
		for _, entry := range entries {
			switch {
			case document.Fold(entry.Key.Value) != key || document.IsNull(entry.Value):
			case found == nil:
				found = entry.Value
			case slices.Contains(narrowingKeys, key) && (found.Value != entry.Value.Value || found.Kind != yaml.ScalarNode):
				r.failf(entry.Key, "%s is set twice: keep one of the two", entry.Key.Value)
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// prose reads free text, even where YAML took it for a list or a mapping.
func (r *reader) prose(keys ...string) string {
	node := r.get(keys...)
	if node == nil {
		return ""
	}
	words := []string{node.Value}
	for _, child := range node.Content {
		words = append(words, child.Value)
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// word reads a value that may end up in an agent's arguments.
func (r *reader) word(keys ...string) string {
	node := r.get(keys...)
	if node == nil {
		return ""
	}
	word := strings.TrimSpace(node.Value)
	if node.Kind != yaml.ScalarNode || !isWord(word) {
		r.failf(node, "%s must be one word that does not start with -", keys[0])
	}
	return word
}

func isWord(text string) bool {
	return !strings.HasPrefix(text, "-") && !strings.ContainsFunc(text, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsGraphic(c) })
}

func (r *reader) list(key string) []string {
	node := r.get(key)
	if node == nil {
		return nil
	}
	items, ok := document.List(node)
	if !ok {
		r.failf(node, "%s must be a list of names, such as [a, b]", key)
	}
	return r.bounded(node, items)
}

// maxListed bounds the names in one list.
const maxListed = 500

// bounded refuses a list that is too long, as YAML's aliases can make one in a few bytes.
func (r *reader) bounded(at *yaml.Node, items []string) []string {
	size := 0
	for _, item := range items {
		size += len(item)
	}
	if len(items) > maxListed || size > maxFrontmatter {
		r.failf(at, "a list holds more than %d names or 64 KB: shorten it, or use a glob", maxListed)
		return nil
	}
	return items
}

func (r *reader) flag(otherwise bool, keys ...string) bool {
	node := r.get(keys...)
	if node == nil {
		return otherwise
	}
	value, ok := document.Bool(node.Value)
	if !ok {
		r.failf(node, "%s must be true or false", keys[0])
	}
	return value
}

func (r *reader) count(key string) int64 {
	node := r.get(key)
	if node == nil {
		return 0
	}
	number, err := strconv.ParseUint(strings.ReplaceAll(strings.TrimSpace(node.Value), "_", ""), 10, 63)
	if err != nil {
		r.failf(node, "%s must be a whole number: write digits only", key)
	}
	return int64(number)
}
