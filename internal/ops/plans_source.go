package ops

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

// A SourceChoice is a plan's tasks as a console names them: by a path from the project's folder, or as text.
type SourceChoice struct{ Path, Text string }

// withIgnoreRules calls use with the project's files as its agents may see them.
func (p *Plans) withIgnoreRules(use func(*firewall.View) error) error {
	workspace, err := firewall.Open(firewall.Options{
		Root: p.settings.Root, Hidden: p.settings.KeyPaths(), Env: p.settings.WithoutKeys(os.Environ()), UserIgnoreFile: settings.UserIgnoreFile(),
	})
	if err != nil {
		return err
	}
	defer workspace.Close()
	files, err := workspace.View()
	if err != nil {
		return err
	}
	return use(files)
}

// LikelySources returns the paths in the project that may hold a plan, without those that the ignore rules hide.
func (p *Plans) LikelySources() ([]string, error) {
	found := []string{}
	err := p.withIgnoreRules(func(files *firewall.View) error {
		for _, path := range planfile.Likely(p.settings.Root) {
			if p.admitSource(files, path) == nil {
				relative, _ := filepath.Rel(p.settings.Root, path)
				found = append(found, relative)
			}
		}
		return nil
	})
	return found, err
}

// admitSource refuses a source unless all the files that hold its tasks are in the project, and not hidden.
func (p *Plans) admitSource(files *firewall.View, path string) error {
	if _, err := files.ForReading(path); err != nil {
		return bus.ErrInvalid.With("a plan is read only from files of the project that agents may see: %v", err)
	}
	parts, err := planfile.Files(path)
	if err != nil {
		return bus.ErrInvalid.With("%s", p.fromRoot(err.Error()))
	}
	for _, part := range parts {
		if _, err := files.ForReading(part); err != nil {
			return bus.ErrInvalid.With("a plan is read only from files of the project that agents may see: %v", err)
		}
		if !paths.IsFile(part) {
			return bus.ErrInvalid.With("the project has no file %.200q", p.fromRoot(part))
		}
	}
	return nil
}

// fromRoot shortens the paths in a text.
func (p *Plans) fromRoot(text string) string {
	return strings.ReplaceAll(text, p.settings.Root+string(filepath.Separator), "")
}

func (p *Plans) readChoice(choice SourceChoice) (Source, error) {
	name := strings.TrimSpace(choice.Path)
	hasText := strings.TrimSpace(choice.Text) != ""
	switch {
	case name != "" && hasText:
		return Source{}, bus.ErrInvalid.With("give the tasks either as a file or as text")
	case hasText:
		return readPasted(choice.Text)
	case name == "":
		return Source{}, bus.ErrInvalid.With("the tasks are missing: name a file of the project, or paste them")
	}
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.settings.Root, name)
	}
	if err := p.withIgnoreRules(func(files *firewall.View) error { return p.admitSource(files, path) }); err != nil {
		return Source{}, err
	}
	source, err := ReadSource(p.settings, path)
	if err != nil {
		return source, bus.ErrInvalid.With("%s", p.fromRoot(err.Error()))
	}
	return source, nil
}

const pastedName = "the pasted text"

var pastedPlace = regexp.MustCompile(pastedName + `:(\d+)`)

// readPasted reads tasks that are in no file.
func readPasted(text string) (Source, error) {
	read, err := planfile.ReadMarkdown(pastedName, []byte(text))
	if err != nil {
		return Source{}, bus.ErrInvalid.With("%s", pastedPlace.ReplaceAllString(err.Error(), "line $1"))
	}
	read.Tasks = slices.Clone(read.Tasks)
	for i := range read.Tasks {
		// Without a file nothing is ticked. Without a key, a like task of another text is not taken for this one's landing.
		task := &read.Tasks[i]
		task.File = ""
		task.Key = ""
		task.Anchor = ""
	}
	read.Title = cmp.Or(read.Title, read.Tasks[0].Title)
	return Source{Plan: read}, nil
}
