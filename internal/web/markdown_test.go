package web

import (
	"flag"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"legate/internal/api"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

func TestMarkdown(t *testing.T) {
	const outward = ` rel="noreferrer noopener" target="_blank"`
	for source, want := range map[string]string{
		"# Title\r\n\r\n**bold** `a<b`":     "<h1>Title</h1>\n<p><strong>bold</strong> <code>a&lt;b</code></p>",
		"one\ntwo":                          "<p>one<br>\ntwo</p>",
		"```html\n<b>\n```":                 "<pre><code>&lt;b&gt;\n</code></pre>",
		"3. c":                              "<ol start=\"3\">\n<li>c</li>\n</ol>",
		"- [x] done":                        "<ul>\n<li><input checked=\"\" disabled=\"\" type=\"checkbox\"> done</li>\n</ul>",
		"|n|\n|-:|":                         "<table>\n<thead>\n<tr>\n<th align=\"right\">n</th>\n</tr>\n</thead>\n</table>",
		"<script>alert(1)</script>":         "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"a List<String> <!-- note -->":      "<p>a List&lt;String&gt; &lt;!-- note --&gt;</p>",
		"[docs](https://example.com/)":      `<p><a href="https://example.com/"` + outward + `>docs</a></p>`,
		"![a *b*](https://example.com/?s=)": `<p><a href="https://example.com/?s="` + outward + `>image: a <em>b</em></a></p>`,
		"[run](javascript:alert(1))":        "<p>run</p>",
		"[main.go](/v1/children)":           "<p>main.go (<code>/v1/children</code>)</p>",
		"[a/é.md](a/é.md)":                  "<p>a/é.md</p>",
	} {
		if got, err := Markdown(source); err != nil || strings.TrimSpace(got) != want {
			t.Errorf("Markdown(%q) = %q, %v; want %q", source, got, err, want)
		}
	}
}

// The parser never lets such markup through, so the sanitiser is tried alone.
func TestSanitise(t *testing.T) {
	for markup, want := range map[string]string{
		`<p onclick="x()" style="color:red">a</p>`:         "<p>a</p>",
		`<script>"<b>"</script><img src=x><!-- note -->`:   "&#34;&lt;b&gt;&#34;",
		`<a href="java&#115;cript:x()">a</a><a>b</a>`:      "a (<code>javascript:x()</code>)b",
		`<a href="//example.com/">a</a>`:                   "a (<code>//example.com/</code>)",
		`<input type="image"><input type="checkbox" id=a>`: `<input type="checkbox">`,
		`<td align='"><b'></td>`:                           `<td align="&#34;&gt;&lt;b"></td>`,
	} {
		if got := sanitise([]byte(markup)); got != want {
			t.Errorf("sanitise(%q) = %q, want %q", markup, got, want)
		}
	}
}

func TestMarkdownLimits(t *testing.T) {
	repeat := strings.Repeat
	for want, source := range map[string]string{
		"renders at most": repeat("x", maxMarkdown+1),
		"cells":           repeat("|a", 2000) + "\n" + repeat("|-", 2000) + repeat("\na", 4000),
		"bytes of HTML":   "[a]: https://example.com/" + repeat("x", 2000) + "\n\n" + repeat("[a] ", 1000),
	} {
		if _, err := Markdown(source); !api.Is(err, api.LimitExceeded) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want LIMIT_EXCEEDED with %q", err, want)
		}
	}
	if _, err := Markdown(repeat("a line\n", 600) + repeat("|", 99)); err != nil {
		t.Errorf("a long answer with no table was refused: %v", err)
	}
	table := repeat("|a", 20) + "\n" + repeat("|-", 20) + repeat("\n"+repeat("|1", 20), 390)
	if rendered, err := Markdown(table); strings.Count(rendered, "<td>") != 20*390 {
		t.Errorf("a table that fills an answer was not rendered: %v", err)
	}
}

var fragments = []string{
	"<", ">", "<img src=x onerror=alert(1)>", "<script>", "</script>", "<svg onload=", "<a href=", `"`, "'", "&#106;", "&lt;",
	"[x](", "![x](", ")", "[r]", "[r]: ", "javascript:", "data:text/html,", "https://example.com/", "//example.com",
	"`", "```", "\n", "\n\n", "|", "|-|", "- [ ] ", "> ", "*", " ", "\x00",
}

func TestMarkdownIsInert(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkInert(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 30).Draw(t, "fragments"), ""))
	})
}

func FuzzMarkdown(f *testing.F) {
	f.Add(strings.Join(fragments, ""))
	f.Fuzz(func(t *testing.T, source string) { checkInert(t, source) })
}

// checkInert parses the result as a browser would, and fails on anything that runs or loads.
func checkInert(t rapid.TB, source string) {
	rendered, err := Markdown(source)
	if err != nil && !api.Is(err, api.LimitExceeded) {
		t.Fatal(err)
	}
	document, err := html.Parse(strings.NewReader(rendered))
	if err != nil {
		return // nested past the parser's own limit
	}
	for node := range document.Descendants() {
		if node.Type == html.ElementNode && slices.Contains([]string{"script", "img", "svg", "iframe", "style", "link", "form"}, node.Data) {
			t.Fatalf("%q has a <%s>", rendered, node.Data)
		}
		for _, attribute := range node.Attr {
			if attribute.Key == "href" {
				if target, err := url.Parse(attribute.Val); err != nil || !slices.Contains([]string{"http", "https", "mailto"}, target.Scheme) {
					t.Fatalf("%q links to %q", rendered, attribute.Val)
				}
			} else if !slices.Contains([]string{"rel", "target", "start", "align", "type", "checked", "disabled"}, attribute.Key) {
				t.Fatalf("%q has the attribute %s", rendered, attribute.Key)
			}
		}
	}
}
