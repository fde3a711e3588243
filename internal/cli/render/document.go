package render

import (
	"regexp"
	"strings"
	"sync"

	"github.com/rivo/uniseg"

	"github.com/rota-agents/rota/internal/base/terminal"
)

// pageWidth is the columns that a document's lines keep to, unless a command is longer.
const pageWidth = 80

// A document is Markdown that also reads well as it is, in a terminal.
//
// Others' text is kept from being markup by code spans. Backslashes would be noise in a terminal, and would stop
// neither a mention nor a bare address from becoming a link.
type document struct{ strings.Builder }

// A word is the smallest piece that a line is made of.
type word struct {
	text string
	// isCode is set if the word needs a code span, and isGlued if no space comes before it.
	isCode, isGlued bool
}

// A phrase is words in a row.
type phrase []word

// own is rota's own text, which may be Markdown. If it starts with punctuation, that joins the word before.
func own(text string) phrase {
	var p phrase
	for _, field := range strings.Fields(text) {
		p = append(p, word{text: field, isGlued: len(p) == 0 && strings.Trim(field, ",.:;)") == ""})
	}
	return p
}

// harmless matches a word that means nothing to Markdown, nor to a forge that makes links of names, numbers and addresses.
var harmless = sync.OnceValue(func() *regexp.Regexp {
	const part = `[\pL\pM\pN]+`
	return regexp.MustCompile(`^[("'“‘]*(` + part + `([-'’/,]` + part + `)*|\$?\d+([.:]\d+)*[a-z%]{0,2}|[…·—–])[…)"'”’,.;:!?]*$`)
})

// listMarker matches a word that would start a list at the start of a line.
var listMarker = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+[.)]$`) })

// said is someone's text on one line, cut to so many characters.
func said(text string, most int) phrase {
	var p phrase
	for field := range strings.FieldsSeq(terminal.Line(text, most)) {
		p = append(p, split(word{text: field, isCode: !harmless().MatchString(field)})...)
	}
	return p
}

// verbatim is [said] for text that is all code, such as a path or a call.
func verbatim(text string, most int) phrase {
	var p phrase
	for field := range strings.FieldsSeq(terminal.Line(text, most)) {
		p = append(p, split(word{text: field, isCode: true})...)
	}
	return p
}

// command is never broken, so that it can be copied.
func command(text string) phrase { return phrase{{text: terminal.Line(text, 2000), isCode: true}} }

// split breaks a word that fits on no line. Each piece fills a line, so that they are not joined by a space.
func split(w word) phrase {
	const room = pageWidth - 10
	if uniseg.StringWidth(codeSpan(w.text)) <= room {
		return phrase{w}
	}
	var pieces phrase
	piece := ""
	for letters := uniseg.NewGraphemes(w.text); letters.Next(); {
		if piece != "" && uniseg.StringWidth(codeSpan(piece+letters.Str())) > room {
			pieces = append(pieces, word{text: piece, isCode: true, isGlued: len(pieces) > 0})
			piece = ""
		}
		piece += letters.Str()
	}
	return append(pieces, word{text: piece, isCode: true, isGlued: len(pieces) > 0})
}

func codeSpan(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// spell writes words as one line. Neighbours that are code share a span.
func spell(words phrase) string {
	var line, code strings.Builder
	for i, w := range words {
		continuesCode := w.isCode && code.Len() > 0
		if code.Len() > 0 && !continuesCode {
			line.WriteString(codeSpan(code.String()))
			code.Reset()
		}
		space := " "
		if i == 0 || w.isGlued {
			space = ""
		}
		switch {
		case continuesCode:
			code.WriteString(space + w.text)
		case w.isCode || (i == 0 && listMarker().MatchString(w.text)):
			line.WriteString(space)
			code.WriteString(w.text)
		default:
			line.WriteString(space + w.text)
		}
	}
	if code.Len() > 0 {
		line.WriteString(codeSpan(code.String()))
	}
	return line.String()
}

// wrap writes words after a marker, and indents the further lines as far.
func (d *document) wrap(marker string, phrases []phrase) {
	var line phrase
	for _, p := range phrases {
		for _, w := range p {
			isPunctuation := w.isGlued && !w.isCode
			// One column is kept for punctuation, which never starts a line.
			if len(line) > 0 && !isPunctuation && len(marker)+uniseg.StringWidth(spell(append(line, w))) >= pageWidth {
				d.WriteString(marker + spell(line) + "\n")
				marker = strings.Repeat(" ", len(marker))
				line = nil
			}
			line = append(line, w)
		}
	}
	d.WriteString(marker + spell(line) + "\n")
}

// gap ends a block.
func (d *document) gap() {
	if d.Len() > 0 && !strings.HasSuffix(d.String(), "\n\n") {
		d.WriteString("\n")
	}
}

// heading cannot be wrapped, so it drops the words that do not fit.
func (d *document) heading(level int, phrases ...phrase) {
	marker := strings.Repeat("#", level) + " "
	var line phrase
	for _, p := range phrases {
		line = append(line, p...)
	}
	text := spell(line)
	for len(marker)+uniseg.StringWidth(text) > pageWidth {
		line = line[:len(line)-1]
		text = spell(line) + " …"
	}
	d.gap()
	d.WriteString(marker + text + "\n\n")
}

func (d *document) paragraph(phrases ...phrase) {
	d.gap()
	d.wrap("", phrases)
	d.gap()
}

// item writes an item of a list, which is the outermost at the depth 0.
func (d *document) item(depth int, phrases ...phrase) {
	d.wrap(strings.Repeat("  ", depth)+"- ", phrases)
}

// table writes a heading row and others. The first column is others' text and takes the room that is left.
// The rest are rota's own figures.
func (d *document) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	room := pageWidth - len("| ") - len(" |")
	for column := 1; column < len(widths); column++ {
		for _, row := range rows {
			widths[column] = max(widths[column], uniseg.StringWidth(row[column]))
		}
		room -= widths[column] + len(" | ")
	}
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = cell(row[0], room)
		widths[0] = max(widths[0], uniseg.StringWidth(names[i]))
	}
	pad := func(text string, column int) string {
		return strings.Repeat(" ", widths[column]-uniseg.StringWidth(text))
	}
	d.gap()
	for i, row := range rows {
		line := "| " + names[i] + pad(names[i], 0)
		rule := "|" + strings.Repeat("-", widths[0]+2)
		for column := 1; column < len(widths); column++ {
			line += " | " + pad(row[column], column) + row[column]
			rule += "|" + strings.Repeat("-", widths[column]+1) + ":"
		}
		d.WriteString(line + " |\n")
		if i == 0 {
			d.WriteString(rule + "|\n")
		}
	}
	d.gap()
}

// cell fits text into a table. A pipe ends a cell even inside a code span, so it is spelt out like a control character.
func cell(text string, width int) string {
	text = strings.ReplaceAll(text, "|", `\u007c`)
	for most := max(width, 2); ; most-- {
		if spelt := spell(said(text, most)); uniseg.StringWidth(spelt) <= width || most == 2 {
			return spelt
		}
	}
}
