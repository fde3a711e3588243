// Package prose renders what agents and users write as HTML that runs nothing and loads nothing.
package prose

import (
	"fmt"
	"html/template"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/util"
	"go.yaml.in/yaml/v3"

	"github.com/rota-agents/rota/internal/base/clip"
)

// Of a text larger than mostRendered, only the two ends are shown, and not as Markdown.
const mostRendered = 256 << 10

// A Text is rendered Markdown.
type Text struct {
	HTML template.HTML
	// Kind is that which its front matter names.
	Kind string
}

// Render gives each section an id that starts with anchor.
func Render(source, anchor string) (Text, error) {
	if len(source) > mostRendered {
		return Text{HTML: plain("plain", clip.Middle(source, mostRendered))}, nil
	}
	front, body := splitFrontMatter(source)
	text := Text{Kind: KindIn(front)}
	if text.Kind == "" {
		body = source
	} else if strings.Contains(strings.TrimSpace(front), "\n") {
		text.HTML = plain("front-matter", strings.TrimSpace(front))
	}
	context := parser.NewContext()
	context.Set(boxesKey, boxesIn(source, len(source)-len(body)))
	data := []byte(body)
	tree := markdownParser().Parse(data, parser.WithContext(context))
	var out strings.Builder
	table := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	renderer := html.New(html.WithHardWraps(), html.WithExtensions(table, extension.NewStrikethroughHTMLRenderer(), ownNodes{anchor}))
	if err := renderer.Render(&out, data, tree); err != nil {
		return Text{}, fmt.Errorf("render Markdown: %w", err)
	}
	// What scrolls must be within the keyboard's reach. These tags are the renderer's, as the text's own are escaped.
	text.HTML += template.HTML(strings.ReplaceAll(withCodeTools(out.String()), "<table>", `<table tabindex="0">`))
	return text, nil
}

func plain(class, text string) template.HTML {
	return template.HTML(`<pre class="` + class + `">` + "\n" + template.HTMLEscapeString(text) + "</pre>")
}

// markdownParser has no rules for HTML, which is therefore text like any other.
var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
			parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(inOrder(
			parser.NewCodeSpanParser(), parser.InlineParser(boxParser{}), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser(),
		)...),
		parser.WithParagraphTransformers(inOrder(parser.LinkReferenceParagraphTransformer)...),
		parser.WithExtensions(extension.NewLinkifyParser(), extension.NewTableParser(), extension.NewStrikethroughParser()),
	)
})

func inOrder[T any](values ...T) []util.PrioritizedValue[T] {
	ranked := make([]util.PrioritizedValue[T], len(values))
	for i, value := range values {
		ranked[i] = util.Prioritized(value, 100*(i+1))
	}
	return ranked
}

func splitFrontMatter(source string) (front, body string) {
	isRule := func(line string) bool { return strings.TrimRight(line, " \t\r\n") == "---" }
	first, rest, _ := strings.Cut(strings.TrimLeft(source, "\ufeff\r\n"), "\n")
	if !isRule(first) {
		return "", source
	}
	end := 0
	for line := range strings.Lines(rest) {
		if isRule(line) {
			return rest[:end], rest[end+len(line):]
		}
		end += len(line)
	}
	return "", source
}

// KindIn returns the kind that YAML front matter names, or "".
func KindIn(frontMatter string) string {
	var fields map[string]yaml.Node
	if frontMatter == "" || yaml.Unmarshal([]byte(frontMatter), &fields) != nil {
		return ""
	}
	for name, value := range fields {
		if strings.EqualFold(name, "kind") && value.Kind == yaml.ScalarNode {
			return value.Value
		}
	}
	return ""
}
