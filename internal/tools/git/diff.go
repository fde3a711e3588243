package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

const diffDescription = "Show the unstaged changes to tracked files as a unified diff, or the staged ones. Ignored files are left out."

type diffArgs struct {
	Path   string `json:"path,omitempty" jsonschema:"only this file or folder; not a pattern"`
	Staged bool   `json:"staged,omitempty" jsonschema:"show what the next commit would hold"`
}

func (t toolbox) diff(_ context.Context, caller tool.Caller, args diffArgs) (tool.Action, error) {
	view, err := t.ws.View()
	if err != nil {
		return tool.Action{}, err
	}
	target, err := view.ForReading(args.Path)
	if err != nil {
		return tool.Action{}, err
	}
	return tool.Action{
		Preview:  "git diff " + firewall.Show(target.Path),
		Subjects: []string{target.Path},
		Run: func(ctx context.Context) (string, error) {
			s, err := t.readStatus(ctx, caller)
			if err != nil {
				return "", err
			}
			return s.diff(ctx, target, args.Staged)
		},
	}, nil
}

func (s state) diff(ctx context.Context, target firewall.Target, staged bool) (string, error) {
	here := s.changes.where(func(c change) bool { return c.under(target.Name) || c.under(target.Path) })
	if _, err := s.ws.Stat(target.Path); err != nil && len(here) == 0 {
		return "", fmt.Errorf("%w: path must name a file or folder, and is not a pattern", err)
	}
	command := []string{
		"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short", "--find-renames",
		"--relative", "--src-prefix=a/", "--dst-prefix=b/",
	}
	wanted := change.unstaged
	other := change.staged
	otherNote := "Staged changes, in %s, are shown with staged=true."
	if staged {
		command = append(command, "--cached")
		wanted, other = other, wanted
		otherNote = "Unstaged changes, in %s, are shown with staged=false."
	}
	shown, hidden := here.where(wanted).split()
	output := clip.NewBuffer(maxOutput)
	for _, pathspecs := range s.batches(shown) {
		if err := s.readTo(ctx, output, slices.Concat(command, []string{"--"}, pathspecs)...); err != nil {
			return "", err
		}
	}

	text := output.String()
	if text == "" {
		text = withNotes("", "No changes to show.")
	}
	visible, _ := here.split()
	if rest := visible.where(other); len(rest) > 0 {
		text = withNotes(text, fmt.Sprintf(otherNote, rest.count("file")))
	}
	if rest := visible.where(change.untracked); len(rest) > 0 {
		text = withNotes(text, fmt.Sprintf("Not in any diff: %s, which git_status lists.", rest.count("new file")))
	}
	return withNotes(text, hidden.note("Left out")), nil
}

func (c change) under(dir string) bool {
	return dir == "." || slices.ContainsFunc(c.paths(), func(name string) bool { return paths.Within(name, dir) })
}

// batches names the files for as many commands as the limit on arguments demands.
func (s state) batches(shown changes) [][]string {
	const batchSize = 64 << 10
	var hidden []string
	for _, c := range s.changes {
		if c.hiddenBy != "" && !c.untracked() {
			hidden = append(hidden, c.paths()...)
		}
	}
	slices.Sort(hidden)
	var batches [][]string
	size := batchSize
	for _, c := range shown {
		if size >= batchSize {
			batches = append(batches, nil)
			size = 0
		}
		for _, name := range c.paths() {
			pathspecs := []string{":(literal)" + name}
			// A file that replaced a folder, or was replaced by one, names what is in that folder too.
			from, _ := slices.BinarySearch(hidden, name+"/")
			for i := from; i < len(hidden) && strings.HasPrefix(hidden[i], name+"/"); i++ {
				pathspecs = append(pathspecs, ":(exclude,literal)"+hidden[i])
			}
			batches[len(batches)-1] = append(batches[len(batches)-1], pathspecs...)
			size += len(strings.Join(pathspecs, " "))
		}
	}
	return batches
}
