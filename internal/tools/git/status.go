package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

const statusDescription = "Show the branch and the changed files, as `git status --short` does: " +
	"the first column is staged, the second is not, and ?? is a new file."

func (t toolbox) status(_ context.Context, caller tool.Caller, _ struct{}) (tool.Action, error) {
	return tool.Action{Preview: "git status", Run: func(ctx context.Context) (string, error) {
		s, err := t.readStatus(ctx, caller)
		if err != nil {
			return "", err
		}
		shown, hidden := s.changes.split()
		if len(shown) == 0 {
			return withNotes(s.branch+"\n", "No changes to show.", hidden.note("Left out")), nil
		}
		return withNotes(s.branch+"\n"+shown.String(), hidden.note("Left out")), nil
	}}, nil
}

// A state is what git status says about the root.
type state struct {
	repository
	view    *firewall.View
	branch  string
	changes changes
}

// A change is one line of git status.
type change struct {
	index, tree byte
	// path is relative to the root, and so is from, the old name of a renamed file.
	path, from string
	// hiddenBy is the ignore rule that hides either name.
	hiddenBy string
}

func (c change) untracked() bool { return c.index == '?' }
func (c change) staged() bool    { return c.index != ' ' && !c.untracked() }
func (c change) unstaged() bool  { return c.tree != ' ' && !c.untracked() }

func (c change) paths() []string {
	if c.from != "" {
		return []string{c.from, c.path}
	}
	return []string{c.path}
}

func (t toolbox) readStatus(ctx context.Context, caller tool.Caller) (s state, err error) {
	if s.repository, err = t.open(ctx, caller); err != nil {
		return s, err
	}
	if s.view, err = t.ws.View(); err != nil {
		return s, err
	}
	// Renames are asked for whatever the settings, or a hidden file would show under its new name.
	output, err := s.read(ctx, "status", "--porcelain=v1", "-z", "--branch", "--renames", "--untracked-files=all", "--", ".")
	if err != nil {
		return s, err
	}
	s.branch, output, _ = strings.Cut(output, "\x00")
	for output != "" {
		var record, from string
		record, output, _ = strings.Cut(output, "\x00")
		if len(record) < len("XY p") {
			return s, fmt.Errorf("git status printed %q, which is not a change", record)
		}
		if strings.ContainsAny(record[:2], "RC") {
			from, output, _ = strings.Cut(output, "\x00")
		}
		c := change{index: record[0], tree: record[1], path: strings.TrimPrefix(record[3:], s.prefix), from: strings.TrimPrefix(from, s.prefix)}
		if c.hiddenBy, err = hidingRule(s.view, c); err != nil {
			return s, err
		}
		s.changes = append(s.changes, c)
	}
	return s, nil
}

func hidingRule(view *firewall.View, c change) (string, error) {
	for _, name := range c.paths() {
		err := view.Check(strings.TrimSuffix(name, "/"))
		if hidden, ok := errors.AsType[*firewall.HiddenError](err); ok {
			return hidden.Rule, nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

type changes []change

func (all changes) where(keep func(change) bool) changes {
	return slices.DeleteFunc(slices.Clone(all), func(c change) bool { return !keep(c) })
}

func (all changes) split() (shown, hidden changes) {
	return all.where(func(c change) bool { return c.hiddenBy == "" }), all.where(func(c change) bool { return c.hiddenBy != "" })
}

func (all changes) String() string {
	var text strings.Builder
	for _, c := range all {
		fmt.Fprintf(&text, "%c%c ", c.index, c.tree)
		if c.from != "" {
			text.WriteString(firewall.Show(c.from) + " -> ")
		}
		text.WriteString(firewall.Show(c.path) + "\n")
	}
	return text.String()
}

// note says what happened to hidden changes, naming their rules but not their files.
func (all changes) note(what string) string {
	const mostRules = 5
	var rules []string
	for _, c := range all {
		if len(rules) < mostRules && !slices.Contains(rules, c.hiddenBy) {
			rules = append(rules, c.hiddenBy)
		}
	}
	if len(all) == 0 {
		return ""
	}
	return fmt.Sprintf("%s: %s (%s).", what, all.count("ignored file"), strings.Join(rules, "; "))
}

func (all changes) count(noun string) string { return plural.Count(len(all), noun) }
