package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"legate/internal/api"
	"legate/internal/config"
)

// listTools returns the whole line that answers tools/list.
func listTools(t *testing.T, opts Options) string {
	t.Helper()
	in := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
	var out bytes.Buffer
	if err := New(nil, opts).Serve(t.Context(), strings.NewReader(in), &out); err != nil {
		t.Fatal(err)
	}
	_, list, _ := strings.Cut(strings.TrimSpace(out.String()), "\n")
	return list
}

func TestToolsFitTheBudget(t *testing.T) {
	usual := []string{"claude", "codex", "codebuddy", "gemini", "opencode", "deepseek", "anthropic", "openai"}
	cases := map[string]Options{"no agent": {}, "every preset": {Agents: usual}}
	for size := 1; size < 120; size++ {
		opts := Options{Host: HostDSH, Config: &config.Config{Roles: map[string]config.Role{}}}
		for i := range 500 {
			opts.Agents = append(opts.Agents, strings.Repeat("a", size)+fmt.Sprint(i))
			opts.Config.Roles[fmt.Sprint("role", i)] = config.Role{Description: "one more"}
		}
		opts.Config.Roles["general"] = config.Role{Name: strings.Repeat("r", size)}
		opts.Config.Roles["design"] = config.Role{Name: strings.Repeat("<", size)}
		cases[fmt.Sprint("names of ", size)] = opts
	}
	largest := 0
	for name, opts := range cases {
		list := listTools(t, opts)
		if count := gjson.Get(list, "result.tools.#").Int(); len(list) > 3500 || count != 6 {
			t.Errorf("%s: %d tools in %d bytes", name, count, len(list))
		}
		largest = max(largest, len(list))
	}
	t.Logf("%d bytes with every preset, %d at most", len(listTools(t, cases["every preset"])), largest)
}

func TestHostTimeout(t *testing.T) {
	for _, c := range []struct {
		client, version, variable string
		want                      time.Duration
	}{
		{"opencode", "", "", time.Minute},
		{"anything else", "", "5000", time.Minute},
		{"codex-mcp-client", "0.177.3", "", 5 * time.Minute},
		{"codex-mcp-client", "0.98.0", "", time.Minute},
		{"claude-code", "", "soon", 30 * time.Minute},
		{"claude-code", "", "20000", 20 * time.Second},
	} {
		t.Setenv("MCP_TOOL_TIMEOUT", c.variable)
		if got := hostTimeout(c.client, c.version); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

var everyKind = tool{name: "t", params: []param{
	{name: "text", kind: kindString}, {name: "flag", kind: kindBoolean}, {name: "ids", kind: kindList}, {name: "schema", kind: kindObject},
}}

func TestSlipsThatCanMeanOneThing(t *testing.T) {
	for given, want := range map[string]arguments{
		`null`: {},
		`{"text":" ","flag":null,"ids":[],"schema":{}}`: {},
		`{"flag":"True","ids":"a, b"}`:                  {"flag": true, "ids": []string{"a", "b"}},
		`{"flag":false,"ids":"[\"a\"]"}`:                {"flag": false, "ids": []string{"a"}},
		`{"schema":"{\"type\":\"array\"}"}`:             {"schema": json.RawMessage(`{"type":"array"}`)},
	} {
		if got, err := everyKind.parse([]byte(given)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %v, %v", given, got, err)
		}
	}
}

// FuzzArguments holds that any arguments are either read, or refused in a few words.
func FuzzArguments(f *testing.F) {
	f.Add(`{"text":"a","flag":"true","ids":"a,b","schema":"{\"a\":1}"}`)
	f.Add(`{"txet":1,"ids":[1]}`)
	f.Fuzz(func(t *testing.T, given string) {
		args, err := everyKind.parse([]byte(given))
		if err != nil && (!api.Is(err, api.InvalidInput) || len(err.Error()) > 4000) {
			t.Errorf("refused with %v", err)
		}
		if schema := args.object("schema"); schema != nil && !json.Valid(schema) {
			t.Errorf("passed on the schema %s", schema)
		}
	})
}

func TestAnswersShareTheirRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(0, api.MaxText), 1, maxAnswers/minAnswer).Draw(t, "sizes")
		var results []api.Result
		for _, size := range sizes {
			results = append(results, api.Result{Text: strings.Repeat("x", size)})
		}
		share, whole, kept := answerShare(results), 0, 0
		for _, size := range sizes {
			whole, kept = whole+size, kept+min(size, share)
		}
		if kept > maxAnswers || kept < min(whole, maxAnswers-len(sizes)) {
			t.Fatalf("a share of %d keeps %d of %d bytes", share, kept, whole)
		}
	})
}

func TestLocalPath(t *testing.T) {
	for uri, want := range map[string]string{
		"file:///a%20b": "/a b", "file://localhost/a": "/a", "file:///c# 100%": "/c# 100%",
		"file://server/share": "", "https://example.com/a": "",
	} {
		if got, ok := localPath(uri); ok != (want != "") || ok && got != want {
			t.Errorf("%s gave %q, %v", uri, got, ok)
		}
	}
}
