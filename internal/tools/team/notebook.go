package team

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/keeper"
)

// A Notebook is Keeper as one agent reaches it.
type Notebook struct {
	Notes  *keeper.Store
	Author string
	// Changed is told the tag of each note that is saved.
	Changed func(ctx context.Context, tags ...string)
}

// Tools returns the notebook's tools.
func (n Notebook) Tools() []tool.Tool {
	return []tool.Tool{
		define("keeper_read", "Read the user's notes under these tags, and all below them.", tool.Reads, n.read),
		define("keeper_search", "Find notes by tag or text. An empty query lists all.", tool.Reads, n.search),
		tool.Define("keeper_save", "Propose a note. The user must approve it.", tool.Acts, n.save),
	}
}

type readNotesArgs struct {
	Tags []string `json:"tags"`
}

func (n Notebook) read(ctx context.Context, args readNotesArgs) (string, error) {
	notes, err := n.Notes.Pull(ctx, args.Tags...)
	if err == nil && len(notes) == 0 {
		err = errors.New("no notes were found under those tags: keeper_search lists them")
	}
	return keeper.Brief(notes), err
}

type searchArgs struct {
	Query string `json:"query,omitempty"`
}

func (n Notebook) search(ctx context.Context, args searchArgs) (string, error) {
	matches, err := n.Notes.Search(ctx, args.Query)
	if err != nil {
		return "", err
	}
	if len(matches) == 0 {
		return "No note matches.", nil
	}
	var b strings.Builder
	for _, m := range matches[:min(len(matches), mostListed)] {
		fmt.Fprintf(&b, "#%s: %s\n", m.Tag, terminal.Line(m.Content, 160))
	}
	if len(matches) > mostListed {
		fmt.Fprintf(&b, "%d older notes are left out.\n", len(matches)-mostListed)
	}
	return b.String(), nil
}

type saveArgs struct {
	Tag     string `json:"tag" jsonschema:"Such as design/api."`
	Content string `json:"content"`
	Append  bool   `json:"append,omitempty" jsonschema:"Add to the note, not replace it."`
}

func (n Notebook) save(ctx context.Context, _ tool.Caller, args saveArgs) (tool.Action, error) {
	latest, err := n.Notes.Latest(ctx, args.Tag)
	if err != nil {
		return tool.Action{}, err
	}
	if strings.TrimSpace(args.Content) == "" {
		return tool.Action{}, errors.New("the content is empty")
	}
	tag, verb, revision := latest.Note.Tag, "Create", uint64(0)
	switch {
	case args.Append:
		verb = "Append to"
	case latest.Exists():
		verb, revision = "Replace all of", latest.Note.Revision
	}
	return tool.Action{
		Preview: fmt.Sprintf("%s #%s:\n%s", verb, tag, args.Content), NeedsPerson: "the notes are the user's",
		Run: func(ctx context.Context) (_ string, err error) {
			if notes := n.Notes.As(keeper.Author{Name: n.Author, Via: "tool"}); args.Append {
				_, err = notes.Append(ctx, tag, args.Content)
			} else {
				// The approval was for the note as it stood.
				_, err = notes.Update(ctx, tag, args.Content, revision)
			}
			if err != nil {
				return "", err
			}
			n.Changed(ctx, tag)
			return "Saved to #" + tag + ".", nil
		},
	}, nil
}
