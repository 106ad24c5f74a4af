package document

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v4"

	"legate/internal/api"
)

// EditJSON is Edit for JSON, which may have comments and trailing commas.
func EditJSON(text string, changes ...Change) (string, error) { return edit(readJSON, text, changes) }

var jsonComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`//.*|(?s:/\*.*?\*/)`) })

// readJSON gives JSON the nodes of YAML's flow style, so that one editor serves both.
func readJSON(text string) (*source, error) {
	top, err := hujson.Parse([]byte(text))
	if err != nil {
		return nil, errors.New("not valid JSON")
	}
	s := &source{text: text, spans: map[*yaml.Node]span{}, json: true}
	var values []span
	var convert func(hujson.Value) *yaml.Node
	convert = func(value hujson.Value) *yaml.Node {
		node := &yaml.Node{Style: yaml.FlowStyle}
		s.spans[node] = span{value.StartOffset, value.EndOffset}
		switch value := value.Value.(type) {
		case *hujson.Object:
			node.Kind = yaml.MappingNode
			for _, member := range value.Members {
				node.Content = append(node.Content, convert(member.Name), convert(member.Value))
			}
		case *hujson.Array:
			node.Kind = yaml.SequenceNode
			for _, element := range value.Elements {
				node.Content = append(node.Content, convert(element))
			}
		case hujson.Literal:
			*node = yaml.Node{Kind: yaml.ScalarNode, Value: value.String()}
			if value.Kind() == '"' {
				node.Tag = "!!str"
			}
			values = append(values, s.spans[node])
		}
		return node
	}
	s.root = convert(top)
	s.maskComments(values, jsonComment())
	return s, nil
}

// renderJSON writes a value on one line, with a space after each comma and colon.
func renderJSON(node *yaml.Node) string {
	var parts []string
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			parts[len(parts)-1] += ": " + renderJSON(child)
		} else {
			parts = append(parts, renderJSON(child))
		}
	}
	switch {
	case node.Kind == yaml.MappingNode:
		return "{" + strings.Join(parts, ", ") + "}"
	case node.Kind == yaml.SequenceNode:
		return "[" + strings.Join(parts, ", ") + "]"
	case node.ShortTag() != "!!str":
		return node.Value
	}
	quoted, _ := api.Encode(node.Value) // a string always encodes
	return strings.TrimSuffix(string(quoted), "\n")
}
