package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

const maxResults = 500

// A listing is the lines of a result, up to what fits in one.
type listing struct {
	lines []string
	size  int
	full  bool
}

// add reports whether there was room.
func (l *listing) add(line string) bool {
	l.full = l.full || len(l.lines) == maxResults || l.size+len(line) >= pageSize
	if !l.full {
		l.lines = append(l.lines, line)
		l.size += len(line) + 1
	}
	return !l.full
}

// render adds notes on what is missing: ifEmpty, ifFull, and whatever the walk left out.
func (l *listing) render(w *walk, ifEmpty, ifFull string) string {
	var notes []string
	switch {
	case l.full:
		notes = append(notes, fmt.Sprintf("These are only the first %d: %s.", len(l.lines), ifFull))
	case len(l.lines) == 0:
		notes = append(notes, ifEmpty)
	}
	if len(l.lines) == 0 && w.hidden > 0 {
		notes = append(notes, "Ignored files are left out.")
	}
	if n := len(w.failures); n > 0 {
		notes = append(notes, fmt.Sprintf("Skipped %s that could not be read. The first: %.500v.", plural.Count(n, "path"), w.failures[0]))
	}
	lines := l.lines
	if len(notes) > 0 {
		lines = append(lines, "["+strings.Join(notes, " ")+"]")
	}
	return strings.Join(lines, "\n")
}

// requireFolder refuses a start that is missing or a file.
func (t toolbox) requireFolder(name string) error {
	info, err := t.ws.Stat(name)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder: read it with read_file", firewall.Show(name))
	}
	return err
}

// label marks folders and links as ls -F does.
func label(entry firewall.Entry) string {
	switch {
	case entry.Type.IsDir():
		return firewall.Show(entry.Path + "/")
	case entry.Type == fs.ModeSymlink:
		return firewall.Show(entry.Path) + "@"
	}
	return firewall.Show(entry.Path)
}

const listDescription = "List a folder, without ignored files. Folders end in / and symbolic links in @."

type listArgs struct {
	Path  string `json:"path,omitempty" jsonschema:"the folder; default: the workspace root"`
	Depth int    `json:"depth,omitempty" jsonschema:"how many levels to list; default: 1"`
}

func (t toolbox) listDir(_ context.Context, _ tool.Caller, args listArgs) (tool.Action, error) {
	if args.Depth < 0 {
		return tool.Action{}, errors.New("depth cannot be negative: 1 lists the folder's own entries")
	}
	return t.reading("list", args.Path, func(ctx context.Context, p place) (string, error) {
		if err := t.requireFolder(p.Path); err != nil {
			return "", err
		}
		var found listing
		w := walk{view: p.view, visit: func(entry firewall.Entry, rel string) error {
			switch {
			case !found.add(label(entry)):
				return fs.SkipAll
			case levels(rel) >= args.Depth:
				return fs.SkipDir
			}
			return nil
		}}
		if err := w.run(ctx, p.Target); err != nil {
			return "", err
		}
		return found.render(&w, "Nothing is here.", "list a subfolder, lower the depth, or use glob"), nil
	})
}

func levels(name string) int { return strings.Count(name, "/") + 1 }
