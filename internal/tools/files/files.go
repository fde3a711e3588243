// Package files holds the tools that read, search and change the files of a workspace.
package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/textfile"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

// pageSize leaves room in a result for notes, and for text that grows when it is redacted.
const pageSize = clip.ToolOutput - 2000

// Tools returns the file tools of a workspace.
func Tools(ws *firewall.Workspace) []tool.Tool {
	t := toolbox{ws}
	return []tool.Tool{
		tool.Define("read_file", readDescription, tool.Reads, t.readFile),
		tool.Define("list_dir", listDescription, tool.Reads, t.listDir),
		tool.Define("glob", globDescription, tool.Reads, t.glob),
		tool.Define("grep", grepDescription, tool.Reads, t.grep),
		tool.Define("write_file", writeDescription, tool.Edits, t.writeFile),
		tool.Define("edit_file", editDescription, tool.Edits, t.editFile),
		tool.Define("apply_patch", patchDescription, tool.Edits, t.applyPatch),
	}
}

type toolbox struct{ ws *firewall.Workspace }

// A place is a path that may be read, with the rules that admitted it.
type place struct {
	firewall.Target
	view *firewall.View
}

func (t toolbox) find(name string) (p place, err error) {
	if p.view, err = t.ws.View(); err == nil {
		p.Target, err = p.view.ForReading(name)
	}
	return p, err
}

// reading makes the action of a tool that reads name. The path is judged again when it runs,
// because links and rules may have changed by then.
func (t toolbox) reading(verb, name string, run func(context.Context, place) (string, error)) (tool.Action, error) {
	p, err := t.find(name)
	if err != nil {
		return tool.Action{}, err
	}
	return tool.Action{
		Preview:  verb + " " + firewall.Show(p.Path),
		Subjects: []string{p.Path},
		Run: func(ctx context.Context) (string, error) {
			p, err := t.find(name)
			if err != nil {
				return "", err
			}
			output, err := run(ctx, p)
			if errors.Is(err, fs.ErrNotExist) {
				err = missing(ctx, p.view, p.Path)
			}
			return output, err
		},
	}, nil
}

// sniffSize is how much of a file decides whether it is text.
const sniffSize = 8000

const binaryFile = "a binary file"

// notText says what a file is instead of text, judging by its start, or returns "".
func notText(start string) string {
	start = start[:min(len(start), sniffSize)]
	switch {
	case textfile.IsUTF16(start):
		return "a UTF-16 file, which must be converted to UTF-8 first"
	case strings.Contains(start, "\x00"):
		return binaryFile
	}
	return ""
}

// interruptible ends a long read when its context does.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.Reader.Read(p)
}
