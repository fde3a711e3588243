package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	tables "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
)

const checkout = "../.."

// A page is what can be checked of one file of the manual.
type page struct {
	// path is relative to the checkout.
	path                   string
	blocks                 []codeBlock
	quotes, links, anchors []string
}

type codeBlock struct{ language, text string }

func readManual(t *testing.T) (pages []page) {
	t.Helper()
	top, _ := filepath.Glob(checkout + "/*.md")
	docs, _ := filepath.Glob(checkout + "/docs/*.md")
	if len(top) == 0 || len(docs) == 0 {
		t.Fatal("the manual is missing")
	}
	for _, file := range append(top, docs...) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, parsePage(strings.TrimPrefix(file, checkout+"/"), source))
	}
	return pages
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN_ -]`)

func parsePage(path string, source []byte) page {
	p := page{path: path}
	// In a table headed `rota thread`, each row starts with the rest of such a command.
	var tableOf string
	_ = ast.Walk(parser.New(parser.WithExtensions(extension.NewTableParser())).Parse(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.CodeBlock:
			language, _ := node.Language(source)
			p.blocks = append(p.blocks, codeBlock{language, string(node.Value.Bytes(source))})
		case *ast.Heading:
			p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(plainText(node, source)), ""), " ", "-"))
		case *ast.Link:
			p.links = append(p.links, node.Destination.Value(source))
		case *ast.Image:
			p.links = append(p.links, node.Destination.Value(source))
		case *tables.TableHeader:
			tableOf = group(`^(rota( [a-z]+)?)$`, plainText(node.FirstChild(), source))
		case *ast.CodeSpan:
			quote, cell := plainText(node, source), node.Parent()
			if _, inRow := cell.Parent().(*tables.TableRow); inRow && cell.PreviousSibling() == nil && tableOf != "" {
				quote = tableOf + " " + quote
			}
			p.quotes = append(p.quotes, quote)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func plainText(node ast.Node, source []byte) (text string) {
	switch node := node.(type) {
	case *ast.Text:
		return node.Value.Value(source)
	case *ast.CodeSpan:
		return strings.ReplaceAll(string(node.Value.Bytes(source)), "\n", " ")
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		text += plainText(child, source)
	}
	return text
}
