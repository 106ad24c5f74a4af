package web

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"

	"legate/internal/api"
)

// Limits, each well above the longest answer that a result holds. A short text
// can make much HTML: a table pads each row to its header's width, and a link
// definition is copied to each use.
const (
	maxMarkdown = 2 * api.MaxText
	maxCells    = 50_000
	maxHTML     = 1 << 20
)

// Markdown renders an agent's text as HTML that is safe to put in the page.
// Markup in the text shows as text, and an image becomes a link: loading it
// would tell its server whatever the agent wrote in the address.
func Markdown(source string) (string, error) {
	if len(source) > maxMarkdown {
		return "", api.Errorf(api.LimitExceeded, "the text has %d bytes, and the dashboard renders at most %d", len(source), maxMarkdown)
	}
	if mostCells(source) > maxCells {
		return "", api.Errorf(api.LimitExceeded, "the text could hold a table of more than %d cells", maxCells)
	}
	var rendered boundedBuffer
	data := []byte(source)
	if err := markdownRenderer().Render(&rendered, data, markdownParser().Parse(data)); err != nil {
		return "", err
	}
	return sanitise(rendered), nil
}

// mostCells bounds the cells of a text's tables: each runs from a line such as "|--|:-|" to a blank one.
func mostCells(source string) (cells int) {
	columns := 0
	for line := range strings.Lines(source) {
		if strings.TrimSpace(line) == "" {
			columns = 0
		} else if strings.Contains(line, "-") && strings.Trim(line, "|-:> \t\r\n") == "" {
			columns = max(columns, strings.Count(line, "|")+1)
		}
		cells += columns
	}
	return cells
}

type boundedBuffer []byte

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if len(*b)+len(data) > maxHTML {
		return 0, api.Errorf(api.LimitExceeded, "the text makes more than %d bytes of HTML", maxHTML)
	}
	*b = append(*b, data...)
	return len(data), nil
}

// markdownParser has all of CommonMark's parsers but those for HTML, so a tag is ordinary text.
var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
			parser.NewParagraphParser())...),
		parser.WithInlineParsers(inOrder(parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser())...),
		parser.WithParagraphTransformers(inOrder(parser.LinkReferenceParagraphTransformer)...),
		parser.WithASTTransformers(inOrder[parser.ASTTransformer](imagesAsLinks{})...),
		parser.WithExtensions(extension.NewGFMParser()),
	)
})

// inOrder gives out the priorities 100, 200 and so on, as goldmark does its own.
func inOrder[T any](values ...T) (ranked []util.PrioritizedValue[T]) {
	for i, value := range values {
		ranked = append(ranked, util.Prioritized(value, 100*(i+1)))
	}
	return ranked
}

var markdownRenderer = sync.OnceValue(func() html.Renderer {
	return html.New(html.WithHardWraps(), html.WithExtensions(
		extension.NewStrikethroughHTMLRenderer(), extension.NewTaskListItemHTMLRenderer(),
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))))
})

type imagesAsLinks struct{}

func (imagesAsLinks) Transform(document *ast.Document, _ text.Reader, _ parser.Context) {
	var images []*ast.Image
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if image, ok := node.(*ast.Image); ok && entering {
			images = append(images, image)
		}
		return ast.WalkContinue, nil
	})
	for _, image := range images {
		link := ast.N(ast.NewLink(image.Destination), "image: ")
		for image.HasChildren() {
			link.AppendChild(image.FirstChild())
		}
		image.Parent().ReplaceChild(image, link)
	}
}
