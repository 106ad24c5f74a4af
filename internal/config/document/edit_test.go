package document_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"legate/internal/config/document"
)

func change(keys string, value any) document.Change {
	return document.Change{Keys: strings.Split(keys, "."), Value: value}
}

func TestEditSplices(t *testing.T) {
	const commented = `a:
    name: Lead   # aligned
    add:
        # search
        - "mcp__x__*"   # paid plan
        - web_fetch     # docs only

    at: 90000   # measured in May
    # skills: [tdd]
b: >
    folded
    text
`
	edited := func(old, replacement string) string { return strings.Replace(commented, old, replacement, 1) }
	for name, test := range map[string]struct {
		text, keys string
		value      any
		want       string
	}{
		"a scalar":               {commented, "a.name", "Boss", edited("Lead", "Boss")},
		"the same value":         {commented, "b", "folded text\n", commented},
		"one more item":          {commented, "a.add", []string{"mcp__x__*", "web_fetch", "grep"}, edited("only\n", "only\n        - grep\n")},
		"one item less":          {commented, "a.add", []string{"web_fetch"}, edited(`- "mcp__x__*"   `, "")},
		"a key with a comment":   {commented, "a.at", nil, edited("at: 90000   ", "")},
		"a list with comments":   {commented, "a.add", nil, "a:\n    name: Lead   # aligned\n    # search\n    # paid plan\n    # docs only\n" + commented[strings.Index(commented, "\n    at:"):]},
		"a new section":          {commented, "c.d", 1, commented + "c:\n    d: 1\n"},
		"a block of text":        {commented, "a.name", "x\ny", edited("Lead   # aligned", "|-   # aligned\n        x\n        y")},
		"a block to a word":      {"a: | # note\n  # x\n  y\nb: 1\n", "a", "z", "a: z # note\nb: 1\n"},
		"a block over a comment": {"a: x\n    # note\n", "a", "y\nz", "a: \"y\\nz\"\n    # note\n"},
		"quotes stay":            {"a: \"x # y\" # z\n", "a", "w", "a: \"w\" # z\n"},
		"after wide characters":  {"{é日本: 😀, a: x}", "a", "z", "{é日本: 😀, a: z}"},
		"the only key":           {"x: 1\na:\n  b: 1\n", "a.b", nil, "x: 1\n"},
		"the only key, noted":    {"a:\n  b: 1\n  # c: 2\n", "a.b", nil, "a:\n  # c: 2\n"},
		"into an empty key":      {"a: # later\nb: 1\n", "a.c", true, "a: # later\n  c: true\nb: 1\n"},
		"only comments":          {"  # note\n\n", "a", 1, "  # note\n\na: 1\n"},
		"no last line end":       {"a: 1", "b", 2, "a: 1\nb: 2"},
		"no space":               {`{"a":"x"}`, "a", "z", `{"a":"z"}`},
		"another spelling":       {"Max-Tokens: 1\n", "max_tokens", 2, "Max-Tokens: 2\n"},
		"a flow list":            {"a: [ x,y, z ] # c\n", "a", []string{"x", "z", "a,b"}, "a: [ x,z, 'a,b' ] # c\n"},
		"a flow list in lines":   {"a: [\n  x, # one\n  w # two\n]\n", "a", []string{"x", "w", "z"}, "a: [\n  x, # one\n  w, # two\n  z\n]\n"},
		"a list with no indent":  {"a:\n- x\nb: 1\n", "a", []string{"z"}, "a:\n- z\nb: 1\n"},
		"an anchor stays":        {"a: &v x\nb: *v\n", "a", "z", "a: &v z\nb: *v\n"},
		"an alias gets a layer":  {"a: &v {x: 1}\nb: *v\n", "b.z", 2, "a: &v {x: 1}\nb:\n  <<: *v\n  z: 2\n"},
		"a key set twice":        {"a: 1\nb: 2\nA: 3\n", "a", nil, "b: 2\n"},
	} {
		got, err := document.Edit(test.text, change(test.keys, test.value))
		if diff := cmp.Diff(test.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestEditRefusesWhatItCannotSplice(t *testing.T) {
	for _, test := range []struct {
		text, keys string
		value      any
		want       string
	}{
		{"a: [", "b", 1, "not valid YAML"},
		{"a: text\n", "a.b", 1, `expected "key: value" pairs`},
		{"a: &v 1\nb: *v\n", "a", nil, "edit it by hand"},
		{"a: &v {x: 1}\nb: {<<: *v, y: 2}\n", "b.x", nil, "edit it by hand"},
	} {
		if got, err := document.Edit(test.text, change(test.keys, test.value)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %q, %v; want %q", test.text, got, err, test.want)
		}
	}
}

func TestEditJSON(t *testing.T) {
	const text = "{\n\t// Ours.\n\t\"url\": \"http://x\", /* old */\n\t\"tools\": [\"a\"], // few\n\t\"n\": 1,\n}\n"
	got, err := document.EditJSON(text, change("url", nil), change("tools", []string{"a", "<b>"}), change("n", 2), change("text", "x\ny"))
	want := "{\n\t// Ours.\n\t/* old */\n\t\"tools\": [\"a\", \"<b>\"], // few\n\t\"n\": 2,\n\t\"text\": \"x\\ny\",\n}\n"
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestRewriteKeepsTheBytesOfOtherLines(t *testing.T) {
	set := func(text string) (string, error) { return document.Edit(text, change("b", 3), change("c", 4)) }
	for saved, want := range map[string]string{
		"\xef\xbb\xbfa: 1\r\nb: 2\r\n":    "\xef\xbb\xbfa: 1\r\nb: 3\r\nc: 4\r\n",
		"a: 1\n# x\r\nb: 2\r\n":           "a: 1\n# x\r\nb: 3\r\nc: 4\r\n",
		"b: 2\r\n# x\n# y\n":              "b: 3\r\nc: 4\n# x\n# y\n",
		"a: 1\rb: 2\r":                    "a: 1\rb: 3\rc: 4\r",
		"# caf\xe9\nb: 2\n":               "# caf\xe9\nb: 3\nc: 4\n",
		"\xff\xfeb\x00:\x00 \x002\x00":    "\xff\xfeb\x00:\x00 \x003\x00\n\x00c\x00:\x00 \x004\x00",
		"b: 2 # caf\xe9 would be damaged": "",
	} {
		if got, err := document.Rewrite([]byte(saved), set); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", saved, got, err, want)
		}
	}
}
