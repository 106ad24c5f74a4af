package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Change sets the value at Keys. A nil Value removes it.
type Change struct {
	Keys  []string
	Value any
}

// Edit splices the changes into a YAML text. All else stays as it is written,
// and no comment is removed, not even that of a removed key. A list is changed
// item by item. A change that would alter another value is refused.
func Edit(text string, changes ...Change) (string, error) { return edit(readYAML, text, changes) }

type readFunc func(text string) (*source, error)

func edit(read readFunc, text string, changes []Change) (string, error) {
	whole := text
	if text != "" && !strings.HasSuffix(text, "\n") {
		whole += "\n"
	}
	s, err := read(whole)
	if err != nil {
		return "", err
	}
	for _, change := range changes {
		if len(change.Keys) == 0 {
			return "", errors.New("a change needs a key")
		}
		var value *yaml.Node
		if change.Value != nil {
			value = &yaml.Node{}
			if err := value.Encode(change.Value); err != nil {
				return "", err
			}
		}
		edited, err := splice(read, s, change.Keys, value, false)
		if err != nil {
			edited, err = splice(read, s, change.Keys, value, true)
		}
		if err != nil {
			return "", err
		}
		s = edited
	}
	switch whole {
	case s.text:
		return text, nil
	case text:
		return s.text, nil
	}
	// The last line stays unended, unless that would change a block of text.
	if unended, err := read(strings.TrimSuffix(s.text, "\n")); err == nil && outline(unended.root) == outline(s.root) {
		return unended.text, nil
	}
	return s.text, nil
}

// splice makes one change in steps, and reads the text again after each to check it.
func splice(read readFunc, s *source, keys []string, value *yaml.Node, cautious bool) (*source, error) {
	refusal := fmt.Errorf("%s cannot be changed without rewriting more of the file: edit it by hand", strings.Join(keys, "."))
	others, comments := outside(s.root, keys), len(s.comments(0, len(s.text)))
	for steps := len(s.text) + len(outline(value)); !holds(s.root, keys, value); steps-- {
		text, err := writer{s, cautious}.set(s.root, keys, value)
		if err != nil {
			return nil, err
		}
		if text == s.text || steps < 0 {
			return nil, refusal
		}
		if s, err = read(text); err != nil || outside(s.root, keys) != others || len(s.comments(0, len(s.text))) != comments {
			return nil, refusal
		}
	}
	return s, nil
}

// holds reports whether the value at the keys is the wanted one, where nil wants none.
func holds(node *yaml.Node, keys []string, wanted *yaml.Node) bool {
	for _, key := range keys {
		var pairs []*yaml.Node
		for _, entry := range Entries(node) {
			pairs = append(pairs, entry.Key, entry.Value)
		}
		i := index(pairs, key)
		if i < 0 {
			return wanted == nil
		}
		node = pairs[i+1]
	}
	return wanted != nil && outline(node) == outline(wanted)
}

// outline is a text that two nodes share only if they hold the same.
func outline(node *yaml.Node) string {
	if node == nil || node.Kind != yaml.AliasNode && IsNull(node) {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "(%d%q", node.Kind, node.Value)
	for _, child := range node.Content {
		text.WriteString(outline(child) + ",")
	}
	return text.String() + ")"
}

// outside outlines all but the value at the keys.
func outside(node *yaml.Node, keys []string) string {
	if node == nil || len(keys) == 0 {
		return ""
	}
	pairs := node.Content
	if node.Kind == yaml.AliasNode {
		pairs = []*yaml.Node{mergeKey(), node}
	}
	var text strings.Builder
	for pair := range slices.Chunk(pairs, 2) {
		if index(pair, keys[0]) == 0 && len(pair) == 2 {
			text.WriteString(outside(pair[1], keys[1:]))
		} else {
			text.WriteString(outline(&yaml.Node{Content: pair}))
		}
	}
	return text.String()
}

func mergeKey() *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: "<<"} }

// index finds the key among a mapping's pairs as written, else in another
// spelling. Paths and the names of variables differ by case, so they must match exactly.
func index(pairs []*yaml.Node, key string) int {
	found, exact := -1, strings.ContainsAny(key, `/\`) || key == strings.ToUpper(key)
	for i := 0; i < len(pairs); i += 2 {
		if written := pairs[i].Value; written == key {
			return i
		} else if !exact && found < 0 && Fold(written) == Fold(key) {
			found = i
		}
	}
	return found
}
