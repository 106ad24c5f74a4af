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

func TestASchemaThatNoAnswerCouldFitIsRefused(t *testing.T) {
	for schema, valid := range map[string]bool{
		`{"type":"OBJECT"}`: false,
		`{"properties":{"a":{"items":{"type":["string","text"]}}}}`:             false,
		`{"anyOf":[{"type":"str"}]}`:                                            false,
		`{"enum":[]}`:                                                           false,
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`:                 false,
		`{"pattern":"("}`:                                                       false,
		`{"properties":{"type":{"type":"string"}},"default":{"type":"OBJECT"}}`: true,
		`{"$schema":"https://json-schema.org/draft-07/schema"}`:                 true,
		`{"$schema":"https://json-schema.org/draft/2020-12/schema#"}`:           true,
	} {
		if _, err := Compile([]byte(schema)); (err == nil) != valid {
			t.Errorf("%s gave %v", schema, err)
		}
	}
}

func TestAnAnswerIsNeverGuessedFromSeveral(t *testing.T) {
	schema, err := Compile([]byte(`{}`))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"Here, in {brief}:\n```json\n{\"safe\": true}\n```\nSee [1].":                     `{"safe":true}`,
		"A safe patch gives\n```\n{\"safe\":true}\n```\nbut this one: `{\"safe\":false}`": "",
		"```\n{\"safe\":true}\n```\n```\n{\"safe\":false}\n```":                           "",
		"Not [2], but\n```\n[1]\n```":                                                     "",
		"```\ntrue\n```\nor rather false":                                                 "",
		"```\ntrue\n```":                                                                  "true",
	} {
		if got, _ := schema.Check(text); string(got) != want {
			t.Errorf("%q gave %s, want %q", text, got, want)
		}
	}
}
