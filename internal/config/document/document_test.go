package document_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"legate/internal/config/document"
)

type settings struct {
	MaxTokens int               `yaml:"max_tokens"`
	Timeout   time.Duration     `yaml:"timeout"`
	On        *bool             `yaml:"on"`
	Mode      string            `yaml:"mode" oneof:"fast safe"`
	Tools     []string          `yaml:"tools"`
	Command   []string          `yaml:"command" as:"words"`
	Env       map[string]string `yaml:"env"`
}

func decode(saved string, into *settings) error {
	node, err := document.Parse(document.Text([]byte(saved)))
	if err != nil {
		return err
	}
	return document.Decode(node, into)
}

func TestDecodeForgivesWhatHasOneMeaning(t *testing.T) {
	got := settings{Timeout: time.Second, Env: map[string]string{"A": "1"}}
	err := decode("\ufeffMaxTokens: 1_000\r\ntimeout:\r\non: 'Yes'\r\nmode: SAFE\r\ntools: Agent(a, b), Read,\r\ncommand: run  it\r\nenv: {<<: {B: 2, C: 0}, C: 3}\r\n", &got)
	want := settings{1000, time.Second, new(true), "safe", []string{"Agent(a, b)", "Read"}, []string{"run", "it"}, map[string]string{"A": "1", "B": "2", "C": "3"}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAFaultNamesItsLineAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"mode: fast\nmax_tokns: 1":      `f:2: unknown key "max_tokns"`,
		"max_tokens: 1\nmaxTokens: 2":   "f:2: maxTokens: already set on line 1",
		"max_tokens: -1":                "f:1: max_tokens: \"-1\" is not a whole number",
		"\ntimeout: 30":                 "f:2: timeout: \"30\" is not a duration",
		"on: maybe":                     "neither true nor false",
		"mode: quick":                   "is not one of fast, safe",
		"tools: {a: b}":                 "expected a list",
		`command: sh -c "a b"`:          "as a list",
		"env:\n\tA: 1":                  "indent with spaces, not tabs",
		"mode: fast\n---\nmode: safe\n": "a second YAML document",
	} {
		if err := decode(text, &settings{}); err == nil || !strings.Contains(document.Describe("f", err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
