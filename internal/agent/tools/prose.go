package tools

import (
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// prose writes a document's text with its headings, lists, code and links, in one
// pass. html-to-markdown makes 27 MB of a table of 80 bytes, and any page may be hostile.
type prose struct {
	strings.Builder
	base *url.URL
}

func (w *prose) render(n *html.Node, verbatim bool) {
	if n.Type == html.TextNode {
		w.text(n.Data, verbatim)
		return
	}
	opening, closing := "", ""
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe:
		return
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		opening, closing = "\n"+strings.Repeat("#", int(n.Data[1]-'0'))+" ", "\n"
	case atom.Li:
		opening, closing = "\n- ", "\n"
	case atom.Pre:
		opening, closing, verbatim = "\n```\n", "\n```\n", true
	case atom.Td, atom.Th:
		closing = " | "
	case atom.A:
		if link := w.link(n); link != "" && !verbatim {
			opening, closing = "[", "]("+link+")"
		}
	case atom.Title, atom.P, atom.Div, atom.Br, atom.Tr, atom.Dt, atom.Dd, atom.Section, atom.Article, atom.Blockquote:
		opening, closing = "\n", "\n"
	}
	w.mark(opening)
	for child := range n.ChildNodes() {
		w.render(child, verbatim)
	}
	w.mark(closing)
}

// mark writes markup without piling up empty lines.
func (w *prose) mark(markup string) {
	if strings.HasSuffix(w.String(), "\n") {
		markup = strings.TrimPrefix(markup, "\n")
	}
	w.WriteString(markup)
}

func (w *prose) text(text string, verbatim bool) {
	if verbatim {
		w.WriteString(text)
		return
	}
	for _, r := range text {
		if !strings.ContainsRune(" \t\r\n\f", r) {
			w.WriteRune(r)
		} else if so := w.String(); !strings.HasSuffix(so, " ") && !strings.HasSuffix(so, "\n") {
			w.WriteByte(' ')
		}
	}
}

// link returns where an anchor leads, if that is another page that can be fetched.
func (w *prose) link(n *html.Node) string {
	for _, attribute := range n.Attr {
		if attribute.Key != "href" || strings.HasPrefix(attribute.Val, "#") {
			continue
		}
		if target, err := w.base.Parse(attribute.Val); err == nil && strings.HasPrefix(target.Scheme, "http") {
			return target.String()
		}
	}
	return ""
}
