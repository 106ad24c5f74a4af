package answer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"legate/internal/api"
)

const (
	maxSchema = 1 << 20
	// maxExpansion bounds the subschemas that apply to one value.
	maxExpansion = 10_000
)

// Schema is the JSON Schema of a turn's answer.
type Schema struct {
	text     string
	resolved *jsonschema.Resolved
}

// Compile refuses a schema that answers cannot be checked against.
func Compile(raw json.RawMessage) (*Schema, error) {
	if len(raw) > maxSchema {
		return nil, api.Errorf(api.LimitExceeded, "the schema is over the limit of %d MiB: describe less of the answer", maxSchema>>20)
	}
	var parsed jsonschema.Schema
	var document any
	err := json.Unmarshal(raw, &document)
	if err == nil {
		err = json.Unmarshal(raw, &parsed)
	}
	compiled := &Schema{text: string(raw)}
	if err == nil {
		if strings.Contains(parsed.Schema, "draft-07") {
			parsed.Schema = "http://json-schema.org/draft-07/schema#"
		}
		compiled.resolved, err = parsed.Resolve(nil)
	}
	if err == nil {
		err = checkReferences(document, document)
	}
	if err != nil {
		return nil, api.Errorf(api.InvalidInput, "the schema cannot be used: %s. Give a JSON Schema of draft 2020-12 or 7", api.Line(err.Error(), 300))
	}
	return compiled, nil
}

// checkReferences refuses references that validation would follow without end.
func checkReferences(root, node any) error {
	var below []any
	switch node := node.(type) {
	case []any:
		below = node
	case map[string]any:
		if _, isReference := node["$dynamicRef"].(string); isReference {
			return errors.New("$dynamicRef is not supported")
		}
		if _, isReference := node["$ref"].(string); isReference {
			if room := maxExpansion; !expands(root, node, &room) {
				return fmt.Errorf("the reference %q must point into this schema, as #/$defs/NAME does, and not lead back to itself", node["$ref"])
			}
		}
		for _, value := range node {
			if inner, _ := value.(map[string]any); inner != nil {
				if _, rebases := inner["$id"].(string); rebases {
					return errors.New("$id is supported at the top alone")
				}
			}
			below = append(below, value)
		}
	}
	for _, value := range below {
		if err := checkReferences(root, value); err != nil {
			return err
		}
	}
	return nil
}

// expands reports whether the subschemas that apply to the same value as node fit in room.
func expands(root, node any, room *int) bool {
	object, _ := node.(map[string]any)
	same := []any{object["not"], object["if"], object["then"], object["else"]}
	if reference, ok := object["$ref"].(string); ok {
		target := follow(root, reference)
		if target == nil {
			return false
		}
		same = append(same, target)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		list, _ := object[keyword].([]any)
		same = append(same, list...)
	}
	for _, keyword := range []string{"dependentSchemas", "dependencies"} {
		named, _ := object[keyword].(map[string]any)
		for _, value := range named {
			same = append(same, value)
		}
	}
	for _, next := range same {
		if next == nil {
			continue
		}
		if *room--; *room < 0 || !expands(root, next, room) {
			return false
		}
	}
	return true
}

// follow resolves a JSON pointer within the document, or returns nil.
func follow(node any, reference string) any {
	reference, _ = url.PathUnescape(reference)
	parts := strings.Split(reference, "/")
	if parts[0] != "#" {
		return nil
	}
	for _, part := range parts[1:] {
		object, _ := node.(map[string]any)
		list, _ := node.([]any)
		node = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(part)]
		if i, err := strconv.Atoi(part); err == nil && i >= 0 && i < len(list) {
			node = list[i]
		}
	}
	return node
}

// Check returns the JSON in an answer, which may stand in a code fence, if it is valid.
func (s *Schema) Check(answer string) (json.RawMessage, error) {
	text := strings.TrimSpace(answer)
	if _, fenced, ok := strings.Cut(text, "```"); ok && !json.Valid([]byte(text)) {
		_, text, _ = strings.Cut(fenced, "\n")
		text = text[:max(0, strings.LastIndex(text, "```"))]
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(text))
	return compact.Bytes(), err
}

// Instruction asks an agent that takes no schema for an answer that fits.
func (s *Schema) Instruction() string {
	return "\n\nYour final answer must be one JSON value and nothing else, valid against this JSON Schema:\n" + s.text
}
