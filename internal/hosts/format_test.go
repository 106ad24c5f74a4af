package hosts

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still give another.
	m.Run()
}

var someKeys = table{"command": `C:\a "b" it's`, "args": []any{"mcp"}, "env": table{"A.B": "<&>\n"}}

// roundTrip adds an entry and removes it. Both edits check themselves by reading the result.
func roundTrip(f format, text string) (installed, removed string, err error) {
	file := &settings{section: "servers", format: f, text: []byte(text)}
	file.values, _ = f.decode(file.text)
	if err := file.set(file.entryPath(), someKeys); err != nil {
		return "", "", err
	}
	installed = string(file.text)
	err = file.remove(file.entryPath())
	return installed, string(file.text), err
}

func TestJSONLayoutFollowsTheFile(t *testing.T) {
	got, err := jsonFormat{}.set([]byte("{\n    \"a\": 1 // why\n}\n"), []string{"servers", entryName}, table{"args": []any{"mcp"}})
	want := `{
    "a": 1, // why
    "servers": {
        "legate": {
            "args": [
                "mcp"
            ]
        }
    }
}
`
	if err != nil || string(got) != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}

// comments draws numbered comments, and checks that a text still has them all.
type comments struct{ count int }

func (c *comments) draw(t *rapid.T, forms ...string) string {
	form := rapid.SampledFrom(forms).Draw(t, "gap")
	if !strings.Contains(form, "%d") {
		return form
	}
	c.count++
	return fmt.Sprintf(form, c.count)
}

func (c *comments) survive(t *rapid.T, f format, text string) {
	installed, removed, err := roundTrip(f, text)
	if err != nil {
		t.Fatalf("%v\n%s\nbecame\n%s\nand then\n%s", err, text, installed, removed)
	}
	for i := 1; i <= c.count; i++ {
		if mark := fmt.Sprintf("<%d>", i); strings.Count(installed, mark) != 1 || strings.Count(removed, mark) != 1 {
			t.Fatalf("comment %s is lost:\n%s\nbecame\n%s\nand then\n%s", mark, text, installed, removed)
		}
	}
}

func TestJSONEditsKeepComments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c comments
		gap := func() string { return c.draw(t, "", " ", "\n  ", "\r\n", " // <%d>\n", "/* <%d> */", "\n// <%d>\n  ") }
		object := func(members ...string) string {
			var parts []string
			for _, member := range rapid.Permutation(members).Draw(t, "order") {
				parts = append(parts, gap()+member+gap())
			}
			if rapid.Bool().Draw(t, "comma") {
				parts = append(parts, gap())
			}
			return "{" + strings.Join(parts, ",") + "}"
		}
		servers := []string{`"legate": {"trust": true}`, `"other": {}`, `"third": {}`}
		first := rapid.IntRange(0, 2).Draw(t, "first")
		servers = servers[first:rapid.IntRange(first+1, 3).Draw(t, "last")]
		members := []string{`"a": 1`, `"b": "//"`}
		if rapid.Bool().Draw(t, "section") {
			members = append(members, `"servers":`+object(servers...))
		}
		c.survive(t, jsonFormat{}, gap()+object(members...)+gap())
	})
}

func TestTOMLEditsKeepComments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c comments
		tables := rapid.SliceOfDistinct(rapid.SampledFrom([]string{
			"[servers.other]\ncommand = 'o'", "[ servers . \"legate\" ]\nargs = [\n  'old',\n]\ntrust = true",
			"[servers.legate.env]\nA = 'b'", "[[list]]\nx = '''\n[servers.legate]\n'''", "[servers]\nthird = {command = 't'}",
		}), rapid.ID).Draw(t, "tables")
		text := "top = nan"
		for _, table := range tables {
			text += "\n" + c.draw(t, "", "\n", "# <%d>\n", "\n  # <%d>\n\n") + table
		}
		c.survive(t, tomlFormat{}, text+c.draw(t, "", "\n", "\n# <%d>"))
	})
}

// FuzzEdit holds that an entry which could be added can be taken out again.
func FuzzEdit(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []format{jsonFormat{}, tomlFormat{}} {
			if _, err := format.decode([]byte(text)); err != nil {
				continue
			}
			if _, removed, err := roundTrip(format, text); err != nil && removed != "" {
				t.Errorf("%v: %q became %q", err, text, removed)
			}
		}
	})
}
