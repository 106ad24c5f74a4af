package document_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"legate/internal/config/document"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

// handwritten is a YAML file in the styles that people use. Each line has an owner: the key that it belongs to, or none.
type handwritten struct {
	t             *rapid.T
	step          string
	lines, owners []string
	comments      int
}

func (h *handwritten) comment(chance string) string {
	if !rapid.Bool().Draw(h.t, chance) {
		return ""
	}
	h.comments++
	return fmt.Sprintf("%s# note %d: it's [é]", rapid.SampledFrom([]string{" ", "    "}).Draw(h.t, "gap"), h.comments)
}

func (h *handwritten) add(owner, line string) {
	h.lines, h.owners = append(h.lines, line), append(h.owners, owner)
}

func (h *handwritten) key(path, name, indent string) {
	if above := strings.TrimLeft(h.comment("above"), " "); rapid.Bool().Draw(h.t, "spaced") {
		h.add("", strings.TrimRight(indent+above, " "))
	}
	inner := indent + h.step
	// "§" stands where a comment may.
	shape := rapid.SampledFrom([]string{
		" word§", "   two words§", ` "quoted # \" text"§`, " 'it''s'§", "§", " ~§", " 12§", " 12\n>    §", " [x, y]§", " [ ]§", " [x,'y',]§", " plain\n>goes on§",
		" |§\n>a # b\n\n>c", " >-§\n>a\n>b", "§\n>- x§\n>- \"y\"§", "§\n" + indent + "- x§\n" + indent + "- z§", " [§\n>x,§\n>y§\n>]§", " {p: 1, q: [x]}§",
	}).Draw(h.t, "shape")
	for line := range strings.SplitSeq(indent+name+":"+strings.ReplaceAll(shape, "\n>", "\n"+inner), "\n") {
		if text, ok := strings.CutSuffix(line, "§"); ok {
			line = strings.TrimRight(text+h.comment("beside"), " ")
		}
		h.add(path, line)
	}
}

func drawFile(t *rapid.T) *handwritten {
	h := &handwritten{t: t, step: rapid.SampledFrom([]string{"  ", "    ", "   "}).Draw(t, "step")}
	if rapid.Bool().Draw(t, "opened") {
		h.add("", "---")
	}
	names := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "s"}), rapid.ID)
	for _, name := range names.Draw(t, "keys") {
		if name != "s" {
			h.key(name, name, "")
			continue
		}
		h.add("s", "s:"+h.comment("beside"))
		for _, inner := range names.Draw(t, "inner keys") {
			h.key("s."+inner, inner, h.step)
		}
	}
	return h
}

func decoded(t *rapid.T, text string) map[string]any {
	values := map[string]any{}
	node, err := document.Parse(strings.TrimSuffix(text, "\n") + "\n")
	if err == nil && !document.IsNull(node) {
		err = node.Decode(&values)
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	section, _ := values["s"].(map[string]any)
	delete(values, "s")
	for key, value := range section {
		values["s."+key] = value
	}
	return values
}

func TestAnEditChangesOnlyItsOwnLines(t *testing.T) {
	comment := regexp.MustCompile(`# note \d+: it's \[é\]`)
	values := rapid.OneOf(
		rapid.SampledFrom([]any{nil, nil, true, 7, "", "null", "two\nlines\n", " lead\n\n", []any{}}),
		rapid.StringMatching(`[a-z:#\-\[\]{}'", \n]{1,6}`).AsAny(),
		rapid.SliceOfN(rapid.SampledFrom([]any{"x", "y", "z", "*", "a, b"}), 1, 4).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		file, eol := drawFile(t), rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")
		codec := rapid.SampledFrom([]encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}).Draw(t, "encoding")
		text := strings.Join(file.lines, eol) + rapid.SampledFrom([]string{eol, ""}).Draw(t, "last line end")
		saved, _ := codec.NewEncoder().Bytes([]byte(text))
		path, value := rapid.SampledFrom([]string{"a", "b", "s.a", "s.b"}).Draw(t, "key"), values.Draw(t, "value")

		data, err := document.Rewrite(saved, func(text string) (string, error) { return document.Edit(text, change(path, value)) })
		if err != nil {
			t.Fatalf("%v in:\n%s", err, document.Text(saved))
		}
		want := decoded(t, document.Text(saved))
		if want[path] = value; value == nil {
			delete(want, path)
		}
		if diff := cmp.Diff(want, decoded(t, document.Text(data))); diff != "" {
			t.Fatalf("%s in:\n%s", diff, document.Text(data))
		}
		edited, _ := codec.NewDecoder().String(string(data))
		if again, _ := codec.NewEncoder().String(edited); again != string(data) && text != "" && edited != "" {
			t.Fatalf("the encoding changed: %q", data)
		}
		if before, after := comment.FindAllString(text, -1), comment.FindAllString(edited, -1); !slices.Equal(slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(after))) {
			t.Fatalf("the comments changed:\n%s", document.Text(data))
		}
		if !strings.Contains(text, eol) {
			eol = "\n"
		}
		rest := strings.Split(edited, eol)
		for i, line := range file.lines {
			if owner := file.owners[i]; owner == path || owner == "s" && path[0] == 's' {
				continue
			}
			at := slices.Index(rest, line)
			if at < 0 {
				t.Fatalf("the line %q changed or moved:\n%q", line, edited)
			}
			rest = rest[at+1:]
		}
	})
}

func FuzzEdit(f *testing.F) {
	f.Add("s: &x\n  a: [b, {c: d}, e: f] # g\n  ? h\n  : - !!str i\n    -\nb: *x\n", "s.a", "v")
	f.Add("{\"s\": {\"a\": [1,], /* c */}}", "s.b", "")
	f.Fuzz(func(_ *testing.T, text, keys, value string) {
		for _, value := range []any{nil, value, strings.Fields(value)} {
			_, _ = document.Edit(document.Text([]byte(text)), change(keys, value))
			_, _ = document.EditJSON(document.Text([]byte(text)), change(keys, value))
		}
	})
}
