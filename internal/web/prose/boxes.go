package prose

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"

	"github.com/rota-agents/rota/internal/base/markdown"
)

var (
	boxKind  = ast.NewNodeKind("Box")
	boxesKey = parser.NewContextKey()
)

// A box is numbered by [markdown.Boxes] and not by goldmark, so that a tick means the same box as in the file.
type box struct {
	ast.BaseInline
	markdown.Box
	place int
}

func (*box) Kind() ast.NodeKind { return boxKind }

func (b *box) Dump([]byte) *ast.NodeDump { return ast.NewNodeDump(b, nil) }

// boxesIn keys a text's boxes by the offset of their first bracket, counted from skip.
func boxesIn(source string, skip int) map[int]*box {
	starts := []int{0}
	for line := range strings.Lines(source) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	boxes := map[int]*box{}
	for place, found := range markdown.Boxes(source) {
		boxes[starts[found.Line]+found.Column-1-skip] = &box{Box: found, place: place}
	}
	return boxes
}

type boxParser struct{}

func (boxParser) Trigger() []byte { return []byte{'['} }

func (boxParser) Parse(_ ast.Node, block text.Reader, context parser.Context) ast.Node {
	boxes, _ := context.Get(boxesKey).(map[int]*box)
	_, at := block.PeekLine()
	found := boxes[at.Start]
	if found == nil {
		return nil
	}
	block.Advance(len("[x]"))
	found.Init(found)
	return found
}
