package answer

import (
	"encoding/json"
	"testing"
)

// A schema that is accepted must validate any answer without a crash.
func FuzzSchema(f *testing.F) {
	f.Add(`{"$defs":{"a":{"$ref":"#/$defs/b"},"b":{"allOf":[{"$ref":"#/$defs/a"}]}},"items":{"$ref":"#/$defs/a"}}`, `[1]`)
	f.Add(`{"$anchor":"a","not":{"$ref":"#a"}}`, `1`)
	f.Add(`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`, `1`)
	f.Add(`{"properties":{"next":{"$ref":"#"}}}`, "```json\n{\"next\":{}}\n```")
	f.Fuzz(func(t *testing.T, text, answer string) {
		compiled, err := Compile([]byte(text))
		if err != nil {
			return
		}
		if output, err := compiled.Check(answer); err == nil && !json.Valid(output) {
			t.Errorf("the output %q is not JSON", output)
		}
	})
}

func TestSchemaMayReferToItselfBelowAProperty(t *testing.T) {
	compiled, err := Compile([]byte(`{"$schema":"https://json-schema.org/draft-07/schema","type":"object","properties":{"next":{"$ref":"#"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for answer, valid := range map[string]bool{`{"next":{}}`: true, "Here:\n```\n{}\n```\nDone.": true, `{"next":1}`: false, `{} and more`: false} {
		if _, err := compiled.Check(answer); (err == nil) != valid {
			t.Errorf("checking %q: %v", answer, err)
		}
	}
}
