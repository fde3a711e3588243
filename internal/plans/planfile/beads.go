package planfile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/markdown"
)

// A bead is a line of Beads' export.
type bead struct {
	Kind         string    `json:"_type"`
	ID           scalar    `json:"id"`
	Title        string    `json:"title"`
	Description  string    `json:"description"`
	Design       string    `json:"design"`
	Criteria     string    `json:"acceptance_criteria"`
	Notes        string    `json:"notes"`
	Status       string    `json:"status"`
	Priority     *int      `json:"priority"`
	Type         string    `json:"issue_type"`
	Template     bool      `json:"is_template"`
	DeferUntil   string    `json:"defer_until"`
	Dependencies []beadTie `json:"dependencies"`
}

type beadTie struct {
	On   scalar `json:"depends_on_id"`
	Type string `json:"type"`
}

// notWork are the types of issue that Beads uses for its own bookkeeping.
var notWork = []string{"gate", "message", "event", "agent", "role", "rig", "convoy", "merge-request"}

func readBeads(file, text string) (*Plan, error) {
	var records []record
	deleted := map[string]bool{}
	number := 0
	for _, raw := range rawLines(text) {
		number++
		raw = strings.TrimFunc(raw, isBlank)
		if raw == "" {
			continue
		}
		var b bead
		if err := unmarshal(file, number, raw, &b); err != nil {
			return nil, err
		}
		switch {
		case b.Kind != "" && b.Kind != "issue":
		case fold(b.Status) == "tombstone":
			deleted[fold(string(b.ID))] = true
		case len(records) == MaxTasks:
			return nil, tooManyTasks(Task{File: file, Line: number})
		default:
			records = append(records, b.record(file, number))
		}
	}
	for i, r := range records {
		records[i].Needs = slices.DeleteFunc(r.Needs, func(id string) bool { return deleted[fold(id)] })
	}
	plan, err := planOf("Beads", file, records)
	if err != nil {
		return nil, err
	}
	plan.Notices = append(plan.Notices, "This file is only Beads' export: it may be out of date, and rota closes no issue.")
	return plan, nil
}

func (b bead) record(file string, line int) record {
	r := record{Task: Task{ID: string(b.ID), Title: b.Title, File: file, Line: line}, epic: b.Type == "epic"}
	r.Text = markdown.Paragraphs(strings.TrimSpace(b.Description), headed("Design", b.Design), headed("Acceptance criteria", b.Criteria), headed("Notes", b.Notes))
	if b.Priority != nil {
		// Beads counts from 0, the most urgent, and 2 is its default.
		r.Priority = 2 - *b.Priority
	}
	// A child's id is its parent's and a number, and older exports have no edge that says so.
	if dot := strings.LastIndexByte(r.ID, '.'); dot > 0 {
		r.parent = r.ID[:dot]
	}
	for _, tie := range b.Dependencies {
		r.tie(string(tie.On), tie.Type)
	}
	if until, err := time.Parse(time.RFC3339, b.DeferUntil); err == nil && until.After(time.Now()) {
		r.Skip = "it is deferred until " + until.Format(time.DateOnly)
	}
	if slices.Contains(notWork, b.Type) {
		r.Skip = "its type is " + b.Type
	}
	if b.Template {
		r.Skip = "it is a template"
	}
	r.setStatus(b.Status)
	return r
}

func (r *record) tie(on, kind string) {
	switch kind {
	case "parent-child":
		r.parent = on
	case "conditional-blocks":
		r.Skip = fmt.Sprintf("it is to run only if %.64q fails", on)
	case "blocks", "waits-for", "":
		if strings.HasPrefix(on, "external:") {
			r.Skip = fmt.Sprintf("it waits for %.100q, in another project", on)
		} else {
			r.Needs = append(r.Needs, on)
		}
	}
}
