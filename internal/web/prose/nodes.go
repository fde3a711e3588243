package prose

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
)

// ownNodes replaces goldmark's rendering of whatever holds an address or gets an id.
type ownNodes struct{ anchor string }

func (o ownNodes) RendererOptions(*html.Config) []html.Option {
	return []html.Option{html.WithNodeRenderers(map[ast.NodeKind]html.NodeRenderer{
		boxKind: between(checkbox), ast.KindHeading: between(o.heading),
		ast.KindLink: between(link), ast.KindImage: between(image), ast.KindAutoLink: between(autoLink),
	})}
}

// between renders a node as what goes before and after its children.
func between[N ast.Node](tags func(node N, source []byte) (before, after string)) html.NodeRenderer {
	return html.NodeRendererFunc(func(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
		before, text := tags(node.(N), source)
		if entering {
			text = before
		}
		_, err := io.WriteString(w, text)
		return ast.WalkContinue, err
	})
}

func escape(text string) string { return template.HTMLEscapeString(text) }

func checkbox(b *box, _ []byte) (before, after string) {
	checked := ""
	if b.Done {
		checked = " checked"
	}
	return fmt.Sprintf(`<input type="checkbox" data-box="%d" aria-label="%s"%s>`, b.place, escape(cmp.Or(b.Label, "Item")), checked), ""
}

// heading leaves the first two levels to the page.
func (o ownNodes) heading(h *ast.Heading, source []byte) (before, after string) {
	level := min(h.Level+2, 6)
	after = fmt.Sprintf("</h%d>\n", level)
	words := strings.Fields(wordsOf(h, source) + " .")
	if label, id, _ := strings.Cut(words[0], ":"); strings.EqualFold(label, "section") && id != "" {
		anchor := o.anchor + "-section:" + id
		return fmt.Sprintf(`<h%d class="section" id="%s"><a class="anchor" href="#%s" aria-label="Link to section %s">§</a>`,
			level, escape(anchor), escape(url.PathEscape(anchor)), escape(id)), after
	}
	return fmt.Sprintf("<h%d>", level), after
}

func wordsOf(parent ast.Node, source []byte) string {
	if text, ok := parent.(*ast.Text); ok {
		return text.Value.Value(source)
	}
	var words strings.Builder
	for child := range parent.Children() {
		words.WriteString(wordsOf(child, source))
	}
	return words.String()
}

func link(l *ast.Link, source []byte) (before, after string) {
	address := l.Destination.Value(source)
	if before, ok := linkTo(address); ok && l.HasChildren() {
		return before, "</a>"
	}
	return "", spelled(address)
}

// image is never fetched, since that alone would tell its host what the address holds.
func image(i *ast.Image, source []byte) (before, after string) {
	return `<span class="image">Image: `, spelled(i.Destination.Value(source)) + "</span>"
}

func autoLink(l *ast.AutoLink, source []byte) (before, after string) {
	label := escape(l.Label.Value(source))
	if before, ok := linkTo(l.Destination.Value(source)); ok {
		return before + label, "</a>"
	}
	return label, ""
}

func spelled(address string) string { return ` <span class="address">(` + escape(address) + ")</span>" }

func linkTo(address string) (tag string, ok bool) {
	if strings.HasPrefix(address, "#") {
		return `<a href="` + escape(address) + `">`, true
	}
	parsed, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"http", "https", "mailto"}, parsed.Scheme) {
		return "", false
	}
	return fmt.Sprintf(`<a href="%s" title="%[1]s" target="_blank" rel="noopener noreferrer">`, escape(parsed.String())), true
}
