package tools

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"legate/internal/api"
	"legate/internal/proc"
)

func TestMain(m *testing.M) {
	proc.RunKeeper()
	_ = flag.Set("rapid.seed", "1") // The command line can still give another.
	m.Run()
}

type tree = map[string]string

func workspace(t *testing.T, contents tree) Workspace {
	dir := t.TempDir()
	for name, text := range contents {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Workspace{Dir: dir, Root: dir, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}}
}

// use runs a call such as `read {"path": "a"}`, and returns its text or its error.
func use(w Workspace, call string) string {
	name, arguments, _ := strings.Cut(call, " ")
	result, err := w.Standard(api.ToolSet{Allow: []string{name}})[0].Run(context.Background(), json.RawMessage(arguments))
	if err != nil {
		return "error: " + strings.ReplaceAll(err.Error(), w.Dir, "DIR")
	}
	return result.Text
}

// check compares the text of each call with what is wanted, in which "…" at the end stands for the rest.
func check(t *testing.T, w Workspace, wants map[string]string) {
	t.Helper()
	for call, want := range wants {
		got := use(w, call)
		if start, open := strings.CutSuffix(want, "…"); got != want && (!open || !strings.HasPrefix(got, start)) {
			t.Errorf("%s\n got %q\nwant %q", call, api.Cut(got, 500), want)
		}
	}
}

func TestRead(t *testing.T) {
	check(t, workspace(t, tree{"a": bom + "one\r\ntwo\r\nthree", "empty": "", "d/x": "", "d/y/z": "", "bin": "\x7fELF\x00", "p": "GIF89a\x00"}), map[string]string{
		`read {"path":"a"}`:                      "1\tone\n2\ttwo\n3\tthree\n",
		`read {"path":"a","offset":2,"limit":1}`: "2\ttwo\n[More follows: read on with offset 3.]",
		`read {"path":"a","offset":3,"limit":1}`: "3\tthree\n",
		`read {"path":"a","offset":9}`:           "error: offset 9 is past the end: the file has 3 lines",
		`read {"path":"a","limit":-1}`:           "error: offset and limit cannot be negative",
		`read {"path":"a","lines":1}`:            `error: the call was refused: json: unknown field "lines"; read takes path, offset, limit`,
		`read {"path":"~/a","offset":3}`:         "3\tthree\n",
		`read {"path":"empty"}`:                  "[The file is empty.]",
		`read {"path":"d"}`:                      "A folder of 2 entries:\nx\ny/",
		`read {"path":"bin"}`:                    "error: bin is not UTF-8 text…",
		`read {"path":"p"}`:                      "The image p",
		`read {"path":"gone"}`:                   "error: stat DIR/gone: no such file…",
		`read {"path":"/dev/null"}`:              "error: /dev/null is not a regular file",
	})
}

func TestPagesCoverAFileAndNeedNoCut(t *testing.T) {
	w := workspace(t, tree{"a": strings.Repeat(strings.Repeat("é", 70)+"\n", 1000)})
	next, lines := regexp.MustCompile(`offset (\d+)\.\]$`), 0
	for offset := []string{"", "1"}; offset != nil; {
		text := use(w, `read {"path":"a","offset":`+offset[1]+`}`)
		if n := utf8.RuneCountInString(text); n > ResultLimit {
			t.Fatalf("a page has %d characters", n)
		}
		lines, offset = lines+strings.Count(text, "\n"), next.FindStringSubmatch(text)
	}
	if lines != 1000 {
		t.Errorf("read %d lines", lines)
	}
}

func TestEdit(t *testing.T) {
	for _, tc := range []struct{ before, arguments, after, problem string }{
		{"a b a", `"old_string":"b","new_string":""`, "a  a", ""},
		{"a b a", `"old_string":"a","new_string":"$1","replace_all":true`, "$1 b $1", ""},
		{bom + "a\r\nb\r\n", `"old_string":"a\nb","new_string":"x\ny"`, bom + "x\r\ny\r\n", ""},
		{"a\r\nb\r\n", `"old_string":"a","new_string":"x\ny"`, "x\r\ny\r\nb\r\n", ""},
		{"a\nb\r\n\xff", `"old_string":"a\n","new_string":"x\n"`, "x\nb\r\n\xff", ""},
		{"a b a", `"old_string":"a","new_string":"x"`, "a b a", "more than once"},
		{"aaa", `"old_string":"aa","new_string":"x"`, "aaa", "more than once"},
		{"\tif x {\n", `"old_string":"    if x {","new_string":"y"`, "\tif x {\n", "white space"},
		{"a", `"old_string":"z","new_string":"y"`, "a", "not in the file"},
		{"a", `"old_string":"","new_string":"y"`, "a", "is empty"},
		{"a", `"old_string":"a"`, "a", `"new_string" is missing`},
	} {
		w := workspace(t, tree{"f": tc.before})
		said := use(w, `edit {"path":"f",`+tc.arguments+`}`)
		if got, _ := ReadFile(w.Resolve("f")); got != tc.after || !strings.Contains(said, tc.problem) || strings.HasPrefix(said, "error") != (tc.problem != "") {
			t.Errorf("%s on %q: %s, and %q", tc.arguments, tc.before, said, got)
		}
	}
}

func TestWriteKeepsAFilesModeAndItsLinks(t *testing.T) {
	w := workspace(t, tree{"run": "old", "d/x": ""})
	if err := errors.Join(os.Chmod(w.Resolve("run"), 0o750), os.Symlink("run", w.Resolve("link"))); err != nil {
		t.Fatal(err)
	}
	check(t, w, map[string]string{
		`write {"path":"link","content":"new"}`: "Wrote 3 bytes to link.",
		`write {"path":"run"}`:                  `error: the call was refused: "content" is missing…`,
		`write {"path":"d","content":""}`:       "error: DIR/d is not a regular file",
	})
	check(t, w, map[string]string{`read {"path":"run"}`: "1\tnew\n", `glob {"pattern":"*"}`: "d/x\nlink\nrun"})
	if info, _ := os.Stat(w.Resolve("run")); info.Mode() != 0o750 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestGlobAndGrep(t *testing.T) {
	w := workspace(t, tree{
		".gitignore": "build/\n*.log\n", ".git/config": "needle", "build/out.go": "needle", "src/x.log": "needle", "src/bin": "needle\x00",
		"a.go": bom + "one\nNeedle\nthree\nfour\nfive\nneedle\r\n", "src/b.go": "needle", "src/deep/c.h": "",
		"min.js": strings.Repeat("é", 5000) + "pin" + strings.Repeat("x", 5000), "many": strings.Repeat("hay\n", 3000),
	})
	check(t, w, map[string]string{
		`glob {"pattern":"*.go"}`:                                 "a.go\nsrc/b.go",
		`glob {"pattern":"./*.go"}`:                               "a.go",
		`glob {"pattern":"src/**/*.{go,h}"}`:                      "src/b.go\nsrc/deep/c.h",
		`glob {"pattern":"*.{go,log}","path":"src"}`:              "src/b.go",
		`glob {"pattern":"*","path":"build"}`:                     "build/out.go",
		fmt.Sprintf(`glob {"pattern":%q}`, w.Resolve("src/*.go")): "src/b.go",
		`glob {"pattern":"*.rs"}`:                                 "No matches.",
		`glob {"pattern":"[a"}`:                                   `error: "**/[a" is not a valid glob`,
		`grep {"pattern":"needle$"}`:                              "a.go:6:needle\nsrc/b.go:1:needle",
		`grep {"pattern":"^one"}`:                                 "a.go:1:one",
		`grep {"pattern":"(?i)needle","files_only":true}`:         "a.go\nsrc/b.go",
		`grep {"pattern":"(?i)needle","path":"a.go","context":1}`: "a.go-1-one\na.go:2:Needle\na.go-3-three\na.go-5-five\na.go:6:needle",
		`grep {"pattern":"needle","glob":"src/*"}`:                "src/b.go:1:needle",
		`grep {"pattern":"pin"}`:                                  "min.js:1:…" + strings.Repeat("é", 50) + "pinxx…",
		`grep {"pattern":"("}`:                                    "error: error parsing regexp…",
		`grep {"pattern":"x","path":"gone"}`:                      "error: stat DIR/gone…",
	})
	if got := use(w, `grep {"pattern":"hay"}`); !strings.HasSuffix(got, "many:2000:hay\n[Stopped at 2000 lines: narrow the search.]") {
		t.Errorf("got %s", api.Cut(got, 300))
	}
}

func TestIgnoreFiles(t *testing.T) {
	names := []string{"#a", "a.go", "a.txt", "d/a.go", "d/a.txt", "d/e/b.txt", "{a,b}"}
	for rules, want := range map[[2]string]string{
		{bom + "*.txt  \r\n\r\n# *.go\r\n\\#a"}: "a.go d/a.go {a,b}",
		{"/a.*\n{a,b}"}:                         "#a d/a.go d/a.txt d/e/b.txt",
		{"*\n!*/\n!*.go"}:                       "a.go d/a.go",
		{"d/\n!d/a.go\na.go/"}:                  "#a a.go a.txt {a,b}",
		{"d/**\n!d/a.go"}:                       "#a a.go a.txt d/a.go {a,b}",
		{"*.txt", "!b.txt\n/a.go"}:              "#a a.go d/e/b.txt {a,b}",
	} {
		contents := tree{".gitignore": rules[0], "d/.ignore": rules[1]}
		for _, name := range names {
			contents[name] = ""
		}
		if got := strings.Fields(use(workspace(t, contents), `glob {"pattern":"[^.]*"}`)); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q left %q, want %s", rules, got, want)
		}
	}
}

func FuzzIgnore(f *testing.F) {
	f.Add("!a/**/b[c-\\]/\n\\ \n{", "a/b")
	f.Fuzz(func(t *testing.T, text, name string) {
		path := "/r/" + name
		if rules := parseIgnore("/r", text+"\n!**"); ignored(rules, path, true) && !strings.Contains(name, "/") {
			t.Errorf("the last rule did not win for %q", name)
		}
	})
}

func TestBash(t *testing.T) {
	w := workspace(t, tree{"here": ""})
	check(t, w, map[string]string{
		`bash {"command":"ls; echo oops >&2; cat; echo end"}`:    "here\noops\nend",
		`bash {"command":"echo no; exit 3"}`:                     "no\n[exit status 3]",
		`bash {"command":"sleep 600 & echo left"}`:               "left",
		`bash {"command":"sleep 600 | sleep 600","timeout":0.2}`: "[killed after the timeout of 200ms]",
		`bash {"command":"true","timeout":120000}`:               "error: timeout is in seconds, at most 3600",
	})
	if got := use(w, `bash {"command":"if then"}`); !strings.Contains(strings.ToLower(got), "syntax error") {
		t.Errorf("got %q", got)
	}
	got := use(w, `bash {"command":"echo first; head -c 20000000 /dev/zero; echo last"}`)
	if len(got) > outputHead+outputTail+100 || !strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "last") || !strings.Contains(got, "were not kept") {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestWebFetch(t *testing.T) {
	pages := map[string][2]string{
		"/docs/page": {"text/html; charset=iso-8859-1", "<title>T</title><style>p{}</style><h2>Caf\xe9</h2><p>See\n  <a href=next>the  next</a> &amp; <a href='#top'>top</a>." +
			"<script>x()</script><ul><li>one<li>two</ul><pre>a\n  b</pre>"},
		"/data": {"application/json", `{"a": "<b>"}`},
		"/pdf":  {"application/pdf", "%PDF-1.7"},
		"/huge": {"text/plain", strings.Repeat("x", maxPage+1)},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, ok := pages[r.URL.Path]; ok {
			w.Header().Set("Content-Type", page[0])
			_, _ = io.WriteString(w, page[1])
		} else if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/docs/page", http.StatusFound)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	at := func(path string) string { return fmt.Sprintf(`web_fetch {"url":%q}`, server.URL+path) }
	check(t, workspace(t, nil), map[string]string{
		at("/moved"):                    "T\n## Café\nSee [the next](" + server.URL + "/docs/next) & top.\n- one\n- two\n```\na\n  b\n```",
		at("/data"):                     `{"a": "<b>"}`,
		at("/pdf"):                      "error: the page is not text…",
		at("/huge"):                     "error: the page has more than…",
		at("/gone"):                     "HTTP 404 Not Found\n404 page not found\n",
		`web_fetch {"url":"file:///a"}`: `error: Get "file:///a": unsupported protocol scheme…`,
	})
}

// The rule is called by itself here: nothing is dialled.
func TestLinkLocalAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{"169.254.1.1:80": true, "[::ffff:169.254.1.1]:80": true, "[fe80::1%lo]:80": true, "127.0.0.1:80": false} {
		if err := refuseLinkLocal("tcp", address, nil); (err != nil) != refused {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestShortenCountsCharacters(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		unit := []rune(rapid.StringN(1, 7, -1).Draw(t, "unit"))
		runes := slices.Repeat(unit, 9000)[:rapid.IntRange(ResultLimit-2, ResultLimit+2).Draw(t, "length")]
		got := Shorten(string(runes), folder)
		if len(runes) <= ResultLimit {
			if got != string(runes) {
				t.Fatal("a text within the limit was changed")
			}
		} else if !strings.HasPrefix(got, string(runes[:4096])+"\n[… ") || !strings.HasSuffix(got, " …]\n"+string(runes[len(runes)-1024:])) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestPortableNamesAreAcceptableAndDistinct(t *testing.T) {
	acceptable := regexp.MustCompile(`^[\w-]{1,64}$`)
	rapid.Check(t, func(t *rapid.T) {
		name := "mcp__s__" + rapid.StringN(0, 80, -1).Draw(t, "name")
		a, b := portableName(name+"."), portableName(name+"/")
		if !acceptable.MatchString(a) || a == b || acceptable.MatchString(name) && portableName(name) != name {
			t.Fatalf("%q and %q", a, b)
		}
	})
}

func TestASchemaLosesItsBranchesAtTheTop(t *testing.T) {
	for given, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"required":["a"]}]}`:                                                                    `{"properties":{"a":{}},"required":["a"],"type":"object"}`,
		`{"oneOf":[{"properties":{"kind":{"const":1}},"required":["kind"]},{"$ref":"#/$defs/b"}],"$defs":{"b":{"properties":{"kind":{"const":2}}}}}`: `{"$defs":{"b":{"properties":{"kind":{"const":2}}}},"properties":{"kind":{"anyOf":[{"const":1},{"const":2}]}},"type":"object"}`,
		`{"anyOf":[{"$ref":"#/$defs/a"},7],"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/a"}]}}}`:                                                          `{"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/a"}]}},"properties":{},"type":"object"}`,
	} {
		var parsed any
		_ = json.Unmarshal([]byte(given), &parsed)
		if got, err := portableSchema(parsed); err != nil || string(got) != want {
			t.Errorf("%s gave %s, %v", given, got, err)
		}
	}
}
