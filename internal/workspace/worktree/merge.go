package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// A Merge is how a tree's work applies to the user's files, on top of whatever has changed there since it began.
type Merge struct {
	tree   Tree
	survey *survey
	// edits has the removals first.
	edits []edit
	// Conflicts are the files that both sides have changed in ways that do not go together.
	Conflicts []Conflict
}

// A Conflict is one such file. Paths are from the project's folder.
type Conflict struct {
	Path string
	// Marked is set if [Merge.Apply] writes both versions into the file, between conflict markers.
	// Otherwise the user's stays, and the agent's goes to Beside, unless the agent has deleted it.
	Marked bool
	Beside string
}

// An edit is what a merge does to one of the user's files.
type edit struct {
	// path is from the top, and old is the user's file there, or nil.
	path string
	old  fs.FileInfo
	// result is zero for a removal. Its content is text, or else that of the file source.
	result file
	text   []byte
	source string
}

// PlanMerge changes none of the user's files.
func (t Tree) PlanMerge(ctx context.Context) (*Merge, error) {
	unlock, err := t.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer t.tidy(unlock)
	rec, whole, err := t.restore(ctx)
	if err != nil || !whole {
		return nil, cmp.Or(err, ErrNoTree)
	}
	m := &Merge{tree: t}
	if m.survey, err = t.survey(ctx, rec); err != nil {
		return nil, err
	}
	// A new file may take the place of one that is removed, so the removals are planned first.
	removed := map[string]bool{}
	for _, isRemoval := range []bool{true, false} {
		for _, c := range m.survey.changes {
			if c.After.exists() == isRemoval {
				continue
			}
			if err := m.plan(ctx, c, removed); err != nil {
				return nil, err
			}
		}
	}
	return m, nil
}

func (m *Merge) plan(ctx context.Context, c change, removed map[string]bool) error {
	top := m.tree.repo.top
	e := edit{path: c.Path, result: c.After, source: filepath.Join(m.survey.record.top(), c.Path)}
	e = m.leadIntoCheckout(e)
	above := paths.Obstacle(top, c.Path)
	var own file
	if above == "" {
		// The stamp is taken before the content is read, so that Apply sees a change in between.
		e.old, _ = os.Lstat(filepath.Join(top, c.Path))
		var err error
		if own, err = inspect(filepath.Join(top, c.Path)); err != nil {
			return err
		}
	}
	began := m.survey.manifest.Files[c.Path]
	isLeftOut := (began.Sparse && own.Hash == c.Before.Hash) || ((began.Sparse || began.Made) && !own.exists())
	switch {
	case own == e.result:
	case above != "" && !removed[above]:
		m.putBeside(e, above)
	case !own.exists() && e.old != nil && !isEmptied(top, c.Path, removed):
		m.putBeside(e, c.Path)
	case own == c.Before || isLeftOut:
		if !own.exists() {
			e.old = nil
		}
		removed[c.Path] = !c.After.exists()
		m.edits = append(m.edits, e)
	case own.isRegular() && c.After.isRegular():
		return m.combine(ctx, c, own, e)
	default:
		m.putBeside(e, c.Path)
	}
	return nil
}

// leadIntoCheckout rewrites a link that leads into the tree by its full path, since the tree is about to go.
func (m *Merge) leadIntoCheckout(e edit) edit {
	target, _ := os.Readlink(e.source)
	if !e.result.Link || !filepath.IsAbs(target) || !paths.Within(target, m.survey.record.top()) {
		return e
	}
	relative, _ := filepath.Rel(filepath.Dir(e.source), target)
	e.source = ""
	e.text = []byte(relative)
	e.result.Hash = hashOfBytes(e.text)
	return e
}

// isEmptied reports whether a path is a folder in which the merge removes every file.
func isEmptied(top, dir string, removed map[string]bool) bool {
	err := filepath.WalkDir(filepath.Join(top, dir), func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(top, path)
		if err == nil && !entry.IsDir() && !removed[name] {
			return fs.ErrExist
		}
		return err
	})
	return err == nil
}

// putBeside notes a conflict in which the user's file at blocker stays. That is the edit's own path, or one above it.
func (m *Merge) putBeside(e edit, blocker string) {
	r := m.tree.repo
	conflict := Conflict{Path: r.fromRoot(e.path)}
	if e.result.exists() {
		free := blocker + ".from-" + m.tree.Agent
		for paths.Exists(filepath.Join(r.top, free)) || paths.Exists(filepath.Join(m.survey.record.top(), free)) {
			free += "_"
		}
		e.path = free + strings.TrimPrefix(e.path, blocker)
		e.old = nil
		m.edits = append(m.edits, e)
		conflict.Beside = r.fromRoot(e.path)
	}
	m.Conflicts = append(m.Conflicts, conflict)
}

// combine plans a regular file that both sides have changed.
func (m *Merge) combine(ctx context.Context, c change, own file, e edit) error {
	ownPath := filepath.Join(m.tree.repo.top, c.Path)
	combined := e
	if c.After.Executable == c.Before.Executable {
		combined.result.Executable = own.Executable
	}
	switch {
	case c.After.Hash == c.Before.Hash:
		// The agent has changed only the mode.
		combined.source = ownPath
		combined.result.Hash = own.Hash
	case own.Hash != c.Before.Hash && own.Hash != c.After.Hash:
		text, clean, err := m.mergeLines(ctx, c, ownPath, e.source)
		if errors.Is(err, errNotText) {
			m.putBeside(e, c.Path)
			return nil
		}
		if err != nil {
			return err
		}
		if !clean {
			m.Conflicts = append(m.Conflicts, Conflict{Path: m.tree.repo.fromRoot(c.Path), Marked: true})
		}
		combined.source = ""
		combined.text = text
		combined.result.Hash = hashOfBytes(text)
	}
	if combined.result != own {
		m.edits = append(m.edits, combined)
	}
	return nil
}

var (
	lf   = []byte("\n")
	crlf = []byte("\r\n")
)

func isCRLF(text []byte) bool {
	return bytes.Contains(text, crlf) && bytes.Count(text, crlf) == bytes.Count(text, lf)
}

var errNotText = errors.New("the lines cannot be merged")

// mergeLines returns the merged text, with conflict markers unless it is clean.
func (m *Merge) mergeLines(ctx context.Context, c change, ownPath, workPath string) (text []byte, clean bool, err error) {
	base, known := m.tree.baseText(ctx, c.Path, c.Before)
	own, ownIsText, ownErr := readText(ownPath)
	work, workIsText, workErr := readText(workPath)
	if err := errors.Join(ownErr, workErr); err != nil {
		return nil, false, err
	}
	if !known || !ownIsText || !workIsText || bytes.IndexByte(base, 0) >= 0 {
		return nil, false, errNotText
	}
	if isCRLF(own) && !bytes.Contains(base, crlf) && !bytes.Contains(work, crlf) {
		// The user's editor or git has changed the line ends, which would make every line a conflict.
		base = bytes.ReplaceAll(base, lf, crlf)
		work = bytes.ReplaceAll(work, lf, crlf)
	}
	text, clean, err = mergeTexts(ctx, m.tree.Agent, own, base, work)
	if err != nil {
		return nil, false, fmt.Errorf("cannot merge %q: %w", c.Path, err)
	}
	return text, clean, nil
}

// mergeTexts applies an agent's change from base to work to the text own.
func mergeTexts(ctx context.Context, agent string, own, base, work []byte) (text []byte, clean bool, err error) {
	temp, err := os.MkdirTemp("", "rota-merge-")
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(temp)
	for name, content := range map[string][]byte{"own": own, "base": base, "work": work} {
		if err := os.WriteFile(filepath.Join(temp, name), content, 0o600); err != nil {
			return nil, false, err
		}
	}
	command := gitcmd.Quiet(ctx, temp, "merge-file", "--stdout", "-L", "yours", "-L", "before", "-L", agent, "own", "base", "work")
	text, err = command.Output()
	// Git's exit code is the number of conflicts, and above 127 for an error.
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() > 0 && exit.ExitCode() < 128 {
		return text, false, nil
	}
	if err != nil {
		return nil, false, command.Explain(ctx, err)
	}
	return text, true, nil
}
