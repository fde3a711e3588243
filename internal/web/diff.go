package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"html/template"
	"path"
	"strings"

	"github.com/rota-agents/rota/internal/view"
)

// A shownFile is a file's diff as every page shows it.
type shownFile struct {
	view.FileDiff
	// HasLines is false for a file whose lines the page loads later.
	HasLines bool
	// takesComments makes each line's number a button.
	takesComments bool
}

// isDiff reports whether a request's preview is a patch, and not a command or a tool's arguments.
func isDiff(tool, preview string) bool {
	return tool == "edit_file" || (tool != "run_shell" && strings.HasPrefix(preview, "diff --git "))
}

// shownFiles is for a patch that is shown whole.
func shownFiles(patch []view.FileDiff) (files []shownFile) {
	for _, file := range patch {
		file.Version = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%#v", file)))
		files = append(files, shownFile{FileDiff: file, HasLines: true})
	}
	return files
}

// Language is what the library of colours may know the file's language as.
func (f shownFile) Language() string {
	name := f.Path
	// A CLI's bare lines follow one that names the file.
	if name == "" && len(f.Hunks) > 0 && len(f.Hunks[0].Lines) > 0 {
		name = f.Hunks[0].Lines[0].Text
	}
	if len(f.Hunks) == 0 {
		return ""
	}
	return strings.ToLower(cmp.Or(strings.TrimPrefix(path.Ext(name), "."), path.Base(name)))
}

func (f shownFile) QuotedPath() string { return view.QuotePath(f.Path) }

func (f shownFile) Folder() string {
	folder, _ := path.Split(f.Path)
	return folder
}

// longDiff is the number of changed lines from which a file waits until the user asks for it.
const longDiff = 1500

func (f shownFile) IsLong() bool { return f.Added+f.Removed > longDiff }

// A shownHunk has its lines in runs: unchanged ones, or removed ones with those that replace them.
type shownHunk struct {
	Header string
	Runs   [][]shownLine
}

type shownLine struct {
	HTML        template.HTML
	Annotations []view.Annotation
}

func (f shownFile) ShownHunks() []shownHunk {
	isCRLF := f.UsesCRLF()
	// Tab stops at the first line, and the arrows go on from there.
	tabIndex := 0
	var hunks []shownHunk
	for _, hunk := range f.Hunks {
		shown := shownHunk{Header: hunk.Header}
		for i, line := range hunk.Lines {
			if i == 0 || beginsRun(hunk.Lines[i-1].Kind, line.Kind) {
				shown.Runs = append(shown.Runs, nil)
			}
			if isCRLF && !line.NoNewline {
				line.Text = strings.TrimSuffix(line.Text, "\r")
			}
			gutter := "<span class=\"gutter\"" + numbersOf(line) + "></span>"
			if f.takesComments && line.Old+line.New > 0 {
				gutter = commentButton(line, tabIndex)
				tabIndex = -1
			}
			run := &shown.Runs[len(shown.Runs)-1]
			*run = append(*run, shownLine{HTML: lineHTML(line, gutter), Annotations: line.Annotations})
		}
		hunks = append(hunks, shown)
	}
	return hunks
}

func beginsRun(before, kind view.LineKind) bool {
	return before != kind && (before != view.LineRemoved || kind != view.LineAdded)
}

// numbersOf returns attributes. The style sheet shows them, so that they are no part of copied text.
func numbersOf(line view.DiffLine) (attributes string) {
	for _, side := range []view.Side{view.OldSide, view.NewSide} {
		if number := line.Number(side); number > 0 {
			attributes += fmt.Sprintf(` data-%s="%d"`, side, number)
		}
	}
	return attributes
}

func commentButton(line view.DiffLine, tabIndex int) string {
	kind := map[view.LineKind]string{view.LineAdded: "added ", view.LineRemoved: "removed "}[line.Kind]
	return fmt.Sprintf(`<button type="button" class="gutter"%s tabindex="%d" aria-label="Comment on %sline %d"></button>`,
		numbersOf(line), tabIndex, kind, cmp.Or(line.New, line.Old))
}

// lineHTML is no template, since a page has thousands of lines.
func lineHTML(line view.DiffLine, gutter string) template.HTML {
	class := string(line.Kind)
	if line.NoNewline {
		class += " no-newline"
	}
	return template.HTML(`<div class="line `+class+`">`+gutter+"<code>") + marked(line.Text, line.Changed) + "</code></div>"
}

// visible escapes text, and spells out the characters that could not be seen.
func visible(text string) template.HTML { return marked(text, nil) }

// marked is [visible] with marks around some spans.
func marked(text string, spans []view.Span) template.HTML {
	var out strings.Builder
	for at := 0; text != ""; at++ {
		if len(spans) > 0 && spans[0].From == at {
			out.WriteString("<mark>")
		}
		shown, size, isUnseen := view.SpellUnseen(text)
		text = text[size:]
		if isUnseen {
			out.WriteString(`<span class="unseen-character">` + shown + "</span>")
		} else {
			out.WriteString(template.HTMLEscapeString(shown))
		}
		if len(spans) > 0 && spans[0].From <= at && (spans[0].To == at+1 || text == "") {
			out.WriteString("</mark>")
			spans = spans[1:]
		}
	}
	return template.HTML(out.String())
}
