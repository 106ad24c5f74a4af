package answer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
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
		} else if strings.Contains(parsed.Schema, "2020-12") {
			parsed.Schema = ""
		}
		compiled.resolved, err = parsed.Resolve(nil)
	}
	if err == nil {
		err = cmp.Or(checkVersion(parsed.Schema), checkKeywords(document))
	}
	if err == nil {
		err = checkReferences(document, document)
	}
	if err != nil {
		return nil, api.Errorf(api.InvalidInput, "the schema cannot be used: %s. Give a JSON Schema of draft 2020-12 or 7", api.Line(err.Error(), 300))
	}
	return compiled, nil
}

func checkVersion(version string) error {
	if version != "" && !strings.Contains(version, "draft-07") {
		return fmt.Errorf("its $schema is %q", version)
	}
	return nil
}

var typeNames = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

// checkKeywords refuses what the library would take, although no answer could then be valid.
func checkKeywords(node any) (err error) {
	object, _ := node.(map[string]any)
	below, _ := node.([]any)
	for keyword, value := range object {
		list, isList := value.([]any)
		switch keyword {
		case "type":
			if !isList {
				list = []any{value}
			}
			for _, name := range list {
				if !slices.Contains(typeNames, fmt.Sprint(name)) {
					return fmt.Errorf("there is no type %q, only %s", fmt.Sprint(name), strings.Join(typeNames, ", "))
				}
			}
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			named, _ := value.(map[string]any)
			below = slices.AppendSeq(below, maps.Values(named))
		case "items", "prefixItems", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties",
			"contains", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			below = append(below, value)
		}
		if isList && len(list) == 0 && slices.Contains([]string{"type", "enum", "anyOf", "oneOf"}, keyword) {
			return fmt.Errorf("its %s is an empty list", keyword)
		}
	}
	for i := 0; i < len(below) && err == nil; i++ {
		err = checkKeywords(below[i])
	}
	return err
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

// The starts of a JSON object and of an array, as they may stand in prose.
var jsonStarts = map[byte]*regexp.Regexp{
	'{': regexp.MustCompile(`\{\s*["}]`),
	'[': regexp.MustCompile(`\[\s*(["{\[\]\d-]|true|false|null)`),
}

// Check returns the JSON in an answer if it is valid. It may stand in a code
// fence, if the text around that holds no other value which could be meant.
func (s *Schema) Check(answer string) (json.RawMessage, error) {
	text := strings.TrimSpace(answer)
	if before, fenced, ok := strings.Cut(text, "```"); ok && !json.Valid([]byte(text)) {
		_, text, _ = strings.Cut(fenced, "\n")
		end := max(0, strings.LastIndex(text, "```"))
		around := strings.TrimSpace(before + strings.TrimPrefix(text[end:], "```"))
		if text = strings.TrimSpace(text[:end]); around != "" && text != "" {
			if start := jsonStarts[text[0]]; start == nil || start.MatchString(around) {
				return nil, errors.New("it may hold more than one JSON value, and must be one and nothing else")
			}
		}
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
