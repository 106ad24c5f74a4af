package format

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/config/document"
)

// chunk is the lines of one key, from its colon on.
type chunk struct {
	key   string
	line  int
	lines []string
}

// salvage reads frontmatter that is not valid YAML, one key at a time, so that
// a fault in one value costs no other.
func salvage(head string) *yaml.Node {
	var chunks []*chunk
	for i, line := range strings.Split(head, "\n") {
		var open *chunk
		if len(chunks) > 0 {
			open = chunks[len(chunks)-1]
		}
		if match := keyLine().FindStringSubmatch(line); match != nil && open.endsAt(match[2], match[1] != "") {
			chunks = append(chunks, &chunk{match[2], i + 1, []string{line[len(match[0]):]}})
		} else if open != nil {
			open.lines = append(open.lines, strings.ReplaceAll(line, "\t", "  "))
		}
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, c := range chunks {
		value := c.value()
		value.Line = c.line
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: c.key, Line: c.line}, value)
	}
	return mapping
}

// endsAt reports whether a line that starts with the key opens the next chunk.
// A description runs on over lines such as "user: ...", and a block keeps what
// is indented under it.
func (c *chunk) endsAt(key string, indented bool) bool {
	if c == nil {
		return true
	}
	first := strings.TrimSpace(c.lines[0])
	if indented {
		isBlock := first == "" || strings.ContainsAny(first[:1], "|>{")
		return !isBlock && isKnownKey(document.Fold(key))
	}
	return document.Fold(c.key) != "description" || isKnownKey(document.Fold(key)) || key[0] >= 'a' && mayRestrict(key)
}

// value reads the chunk as YAML, or else as plain text.
func (c *chunk) value() *yaml.Node {
	text := strings.Join(c.lines, "\n")
	if node, err := document.Parse("key: " + text); err == nil && len(node.Content) == 2 {
		return node.Content[1]
	}
	text = strings.TrimSpace(strings.TrimLeft(strings.Join(c.lines[:valueLines(c.lines)], "\n"), "|>-"))
	if len(text) > 1 && text[0] == text[len(text)-1] && strings.ContainsAny(text[:1], `"'`) {
		text = text[1 : len(text)-1]
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ReplaceAll(text, `\n`, "\n")}
}

// valueLines counts the lines of a plain text, without the blank lines and comments at its end.
func valueLines(lines []string) int {
	end := len(lines)
	for end > 1 && (strings.TrimSpace(lines[end-1]) == "" || lines[end-1][0] == '#') {
		end--
	}
	return end
}
