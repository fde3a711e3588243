package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
)

// Search describes the sessions that have each of a query's words, in any case and at any place: in their names, or in
// what the agent was told or did. It sees only redacted text. A query without words finds all.
func (s *Sessions) Search(ctx context.Context, query string) ([]view.Session, error) {
	all, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	found := []view.Session{}
	for _, stored := range all {
		session := view.SessionOf(stored)
		names := strings.Join([]string{session.ID, session.Subject, session.Agent, session.Runner, session.Model, session.Thread}, " ")
		missing, _ := strike(strings.Fields(strings.ToLower(query)), names)
		if len(missing) > 0 {
			if session.Match, err = s.lineWith(ctx, session.ID, missing); err != nil {
				return nil, err
			}
		}
		if len(missing) == 0 || session.Match != "" {
			found = append(found, session)
		}
	}
	return found, nil
}

// lineWith returns the text around the first of the words that a session has, or "" unless it has them all.
func (s *Sessions) lineWith(ctx context.Context, id string, words []string) (string, error) {
	first := ""
	for step, err := range s.Steps(ctx, id) {
		if err != nil {
			return "", err
		}
		for _, text := range step.Texts() {
			var struck string
			words, struck = strike(words, text)
			if struck != "" && first == "" {
				first = around(text, struck)
			}
		}
		if len(words) == 0 {
			return first, nil
		}
	}
	return "", nil
}

// strike takes the words that a text has out of a list, and returns one of them.
func strike(words []string, text string) (left []string, struck string) {
	text = strings.ToLower(text)
	for _, word := range words {
		if !strings.Contains(text, word) {
			left = append(left, word)
		} else if struck == "" {
			struck = word
		}
	}
	return left, struck
}

// around returns a text's first line with a word, from a few words before that.
func around(text, word string) string {
	const wordsBefore = 8
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		at := slices.IndexFunc(fields, func(field string) bool { return strings.Contains(strings.ToLower(field), word) })
		if at > wordsBefore {
			return terminal.Line("… "+strings.Join(fields[at-wordsBefore:], " "), 160)
		}
		if at >= 0 {
			return terminal.Line(line, 160)
		}
	}
	return word
}

// StepsWith returns the steps that have any of a query's words, or all for a query without words.
func StepsWith(steps []view.Step, query string) []view.Step {
	words := strings.Fields(strings.ToLower(query))
	return slices.DeleteFunc(steps, func(step view.Step) bool {
		_, struck := strike(words, strings.Join(step.Texts(), "\n"))
		return len(words) > 0 && struck == ""
	})
}
