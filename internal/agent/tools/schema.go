package tools

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

type schema = map[string]any

// portableSchema makes an MCP tool's schema one that every provider takes, since
// one that it does not fails the whole request. OpenAI needs "properties", and
// Anthropic and OpenAI refuse oneOf, anyOf and allOf at the top. The server
// still checks the arguments against the original.
func portableSchema(given any) (json.RawMessage, error) {
	root, _ := given.(schema)
	portable := schema{"type": "object"}
	maps.Copy(portable, root)
	properties := schema{}
	if required := mergeBranches(root, root, properties, 0); len(required) > 0 {
		portable["required"] = required
	}
	portable["properties"] = properties
	delete(portable, "allOf")
	delete(portable, "anyOf")
	delete(portable, "oneOf")
	return json.Marshal(portable)
}

// maxBranchDepth ends a schema that refers to itself.
const maxBranchDepth = 3

// mergeBranches adds the properties of s and of its branches, and returns those that are always required.
func mergeBranches(root, s, properties schema, depth int) (required []any) {
	if path, local := strings.CutPrefix(as[string](s["$ref"]), "#/"); local {
		section, name, _ := strings.Cut(path, "/")
		s = as[schema](as[schema](root[section])[name])
	}
	for name, property := range as[schema](s["properties"]) {
		if earlier, known := properties[name]; known && !reflect.DeepEqual(earlier, property) {
			property = schema{"anyOf": []any{earlier, property}}
		}
		properties[name] = property
	}
	required = slices.Clone(as[[]any](s["required"]))
	if depth == maxBranchDepth {
		return required
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		for _, branch := range as[[]any](s[keyword]) {
			for _, name := range mergeBranches(root, as[schema](branch), properties, depth+1) {
				if keyword == "allOf" && !slices.Contains(required, any(as[string](name))) {
					required = append(required, name)
				}
			}
		}
	}
	return required
}

// as returns the zero value for a value of another type.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}
