package document

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// source is a parsed text that knows where each of its nodes is written.
type source struct {
	text string
	// code is the text with each comment's bytes replaced by commentMask.
	code string
	// root is nil if the text holds no value.
	root  *yaml.Node
	spans map[*yaml.Node]span
	json  bool
}

// span is a range of bytes. A node's span leaves out its anchor and tag.
type span struct{ from, to int }

const (
	commentMask = "\x00"
	// filler is what may stand in code between two tokens.
	filler = " \t\n" + commentMask
)

var yamlComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`#.*`) })

// nodePrefix matches a node's anchor and tag, with the blanks and comments after them.
var nodePrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[&!][^\s,\[\]{}]*(?:\s|#.*)*)*`) })

func readYAML(text string) (*source, error) {
	doc, err := parse(text)
	if err != nil {
		return nil, err
	}
	s := &source{text: text, spans: map[*yaml.Node]span{}}
	var values []span
	if doc != nil {
		s.root = doc.Content[0]
		values = s.locateScalars(s.root, &cursor{text: text, line: 1, column: 1}, nil)
	}
	s.maskComments(values, yamlComment())
	if doc != nil {
		s.locateEnds(s.root)
	}
	return s, nil
}

// cursor turns the parser's lines and columns into offsets, in rising order.
type cursor struct {
	text                 string
	offset, line, column int
}

func (c *cursor) seek(node *yaml.Node) int {
	for c.offset < len(c.text) && (c.line < node.Line || c.line == node.Line && c.column < node.Column) {
		r, size := utf8.DecodeRuneInString(c.text[c.offset:])
		c.offset, c.column = c.offset+size, c.column+1
		if strings.ContainsRune("\n\u0085\u2028\u2029", r) {
			c.line, c.column = c.line+1, 1
		}
	}
	return c.offset
}

// locateScalars finds where each node starts, and where each scalar and alias
// ends. It adds to values the ranges in which "#" starts no comment.
func (s *source) locateScalars(node *yaml.Node, at *cursor, values []span) []span {
	if isAbsent(node) {
		return values
	}
	from := at.seek(node)
	from += len(nodePrefix().FindString(s.text[from:]))
	value := span{from, from}
	switch {
	case node.Kind == yaml.AliasNode:
		value.to += len("*" + node.Value)
	case node.Kind != yaml.ScalarNode:
		s.spans[node] = value
		for _, child := range node.Content {
			values = s.locateScalars(child, at, values)
		}
		return values
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		value.to = s.afterQuoted(from)
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		value.from = s.lineEnd(from)
		value.to = s.afterWords(value.from, node.Value)
	default:
		value.to = s.afterWords(from, node.Value)
	}
	s.spans[node] = span{from, value.to}
	return append(values, value)
}

// isAbsent reports whether nothing is written for the node, as after "key:".
func isAbsent(node *yaml.Node) bool { return IsNull(node) && node.Value == "" }

func (s *source) afterQuoted(from int) int {
	quote := s.text[from]
	for i := from + 1; i < len(s.text); i++ {
		if quote == '"' && s.text[i] == '\\' || quote == '\'' && strings.HasPrefix(s.text[i:], "''") {
			i++
		} else if s.text[i] == quote {
			return i + 1
		}
	}
	return len(s.text)
}

// afterWords returns the end of a value without escapes, which differs from what is written only in its blanks.
func (s *source) afterWords(at int, value string) int {
	for word := range strings.FieldsSeq(value) {
		at = min(len(s.text)-len(strings.TrimLeftFunc(s.text[at:], unicode.IsSpace))+len(word), len(s.text))
	}
	return at
}

func (s *source) maskComments(values []span, comment *regexp.Regexp) {
	var code strings.Builder
	for _, value := range append(values, span{len(s.text), len(s.text)}) {
		gap := s.text[code.Len():max(value.from, code.Len())]
		code.WriteString(comment.ReplaceAllStringFunc(gap, func(found string) string { return strings.Repeat(commentMask, len(found)) }))
		code.WriteString(s.text[code.Len():max(value.to, code.Len())])
	}
	s.code = code.String()
}

// locateEnds completes the spans of lists and mappings, and places each absent value after its ":" or "-".
func (s *source) locateEnds(node *yaml.Node) {
	if node.Kind != yaml.MappingNode && node.Kind != yaml.SequenceNode {
		return
	}
	end := s.spans[node].from
	for _, child := range node.Content {
		if isAbsent(child) {
			if next := s.nextToken(end); s.isAt(next, ":-") {
				end = next + 1
			}
			s.spans[child] = span{end, end}
		}
		s.locateEnds(child)
		end = s.spans[child].to
	}
	if isFlow(node) && s.isAt(s.spans[node].from, "[{") {
		end += strings.IndexAny(s.code[end:], "]}") + 1
	}
	s.spans[node] = span{s.spans[node].from, end}
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func (s *source) nextToken(at int) int {
	return len(s.code) - len(strings.TrimLeft(s.code[at:], filler))
}

// previousToken returns the offset of the last byte of code before at.
func (s *source) previousToken(at int) int { return len(strings.TrimRight(s.code[:at], filler)) - 1 }

func (s *source) isAt(at int, characters string) bool {
	return at >= 0 && at < len(s.code) && strings.IndexByte(characters, s.code[at]) >= 0
}

func (s *source) lineStart(at int) int { return strings.LastIndexByte(s.text[:at], '\n') + 1 }

func (s *source) lineEnd(at int) int {
	line, _, _ := strings.Cut(s.text[at:], "\n")
	return at + len(line)
}

// indent returns the blanks that start the line at the offset.
func (s *source) indent(at int) string {
	line := s.text[s.lineStart(at):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (s *source) startsLine(at int) bool { return s.lineStart(at)+len(s.indent(at)) == at }

// comments lists the comments within a range.
func (s *source) comments(from, to int) (found []span) {
	for {
		skip := strings.Index(s.code[from:to], commentMask)
		if skip < 0 {
			return found
		}
		end := to - len(strings.TrimLeft(s.code[from+skip:to], commentMask))
		found, from = append(found, span{from + skip, end}), end
	}
}
