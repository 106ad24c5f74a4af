package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFormat edits TOML a statement at a time, since no encoder keeps comments.
type tomlFormat struct{}

func (tomlFormat) decode(text []byte) (table, error) {
	values := table{}
	err := toml.Unmarshal(text, &values)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	return values, err
}

func (tomlFormat) set(text []byte, entry []string, keys table) ([]byte, error) {
	var lines bytes.Buffer
	if err := toml.NewEncoder(&lines).SetTablesInline(true).Encode(keys); err != nil {
		return nil, err
	}
	text = cut(text, func(path []string) bool {
		return len(path) > len(entry) && within(path, entry) && keys[path[len(entry)]] != nil
	})
	// The keys go after the entry's own, and before any table inside it.
	end := -1
	for _, s := range statements(text) {
		if slices.Equal(s.table, entry) {
			end = s.end
		}
	}
	if end < 0 {
		if text = endLine(text); len(text) > 0 {
			text = append(text, '\n')
		}
		text = fmt.Appendf(text, "[%s]\n", strings.Join(entry, "."))
		end = len(text)
	}
	return slices.Concat(endLine(text[:end]), lines.Bytes(), text[end:]), nil
}

func (tomlFormat) remove(text []byte, outer []string) ([]byte, error) {
	return cut(text, func(path []string) bool { return within(path, outer) }), nil
}

// statement is a table's header or a key with its value, as whole lines.
type statement struct {
	// table is the table that it opens or stands in, and path its whole key.
	table, path []string
	start, end  int
}

// statements reads a document that is known to be valid.
func statements(text []byte) []statement {
	var (
		parser unstable.Parser
		found  []statement
		open   []string
	)
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		var path []string
		span := node.Raw
		for keys := node.Key(); keys.Next(); {
			path = append(path, string(keys.Node().Data))
			if node.Kind != unstable.KeyValue {
				span = keys.Node().Raw
			}
		}
		if node.Kind == unstable.KeyValue {
			path = slices.Concat(open, path)
		} else {
			open = path
		}
		s := statement{open, path, bytes.LastIndexByte(text[:span.Offset], '\n') + 1, len(text)}
		last := int(span.Offset + span.Length)
		if i := bytes.IndexByte(text[last:], '\n'); i >= 0 {
			s.end = last + i + 1
		}
		found = append(found, s)
	}
	return found
}

// cut removes the statements that match, and the blank line before a header among them.
func cut(text []byte, matches func(path []string) bool) []byte {
	var kept []byte
	from := 0
	for _, s := range statements(text) {
		if !matches(s.path) {
			continue
		}
		kept, from = append(kept, text[from:s.start]...), s.end
		if len(s.path) == len(s.table) && bytes.HasSuffix(kept, []byte("\n\n")) {
			kept = kept[:len(kept)-1]
		}
	}
	return append(kept, text[from:]...)
}

func within(path, outer []string) bool {
	return len(path) >= len(outer) && slices.Equal(path[:len(outer)], outer)
}

func endLine(text []byte) []byte {
	if len(text) == 0 || bytes.HasSuffix(text, []byte("\n")) {
		return text
	}
	return append(slices.Clip(text), '\n')
}
