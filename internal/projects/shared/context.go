// Package shared is what linked projects know of each other: their routes, types and schemas, on
// the bus and in the files of each workspace.
package shared

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/projects/scan"
	"github.com/rota-agents/rota/threads"
)

// A Context is what one project shows of its source.
type Context struct {
	Project string `json:"project"`
	// Scanned is when a scan first found it so. It is zero for a project that has shared nothing.
	Scanned    time.Time     `json:"scanned"`
	Frameworks []string      `json:"frameworks"`
	Languages  []string      `json:"languages"`
	Routes     []scan.Route  `json:"routes"`
	Types      []scan.Type   `json:"types"`
	Schemas    []scan.Schema `json:"schemas"`
}

// Stats counts entries.
type Stats struct {
	Routes  int `json:"routes"`
	Types   int `json:"types"`
	Schemas int `json:"schemas"`
}

// Stats counts the context's entries.
func (c Context) Stats() Stats { return Stats{len(c.Routes), len(c.Types), len(c.Schemas)} }

// Of takes over a scan's result, with all text from the source passed through redact.
func Of(project string, found scan.Result, redact func(string) string) Context {
	c := Context{project, time.Now().UTC().Truncate(time.Millisecond), found.Frameworks, found.Languages, found.Routes, found.Types, found.Schemas}
	for i, r := range c.Routes {
		c.Routes[i].Source, c.Routes[i].Path = project, redact(r.Path)
	}
	for i, t := range c.Types {
		c.Types[i].Source, c.Types[i].Definition = project, redact(t.Definition)
	}
	for i, s := range c.Schemas {
		c.Schemas[i].Source, c.Schemas[i].Shape = project, slices.Clone(s.Shape)
		for j, field := range s.Shape {
			c.Schemas[i].Shape[j].Text = redact(field.Text)
		}
	}
	return c
}

// Load returns what a project has published.
func Load(ctx context.Context, conn *bus.Conn, p threads.Project) (Context, error) {
	c := Context{Project: p.Name}
	_, err := conn.Load(ctx, bus.SharedContext(p.ID), &c)
	return c, err
}

// Publish replaces a project's context, unless nothing has changed. It returns the one that stands.
func Publish(ctx context.Context, conn *bus.Conn, p threads.Project, c Context) (Context, error) {
	stored, err := Load(ctx, conn, p)
	if err != nil {
		return c, err
	}
	if same := c; !stored.Scanned.IsZero() {
		if same.Scanned = stored.Scanned; sameJSON(same, stored) {
			return stored, nil
		}
	}
	topic := bus.SharedContext(p.ID)
	if err := conn.Put(ctx, topic, c); err != nil {
		return c, err
	}
	latest, err := conn.Last(ctx, topic)
	if err != nil {
		return c, err
	}
	return c, conn.Purge(ctx, topic, latest.Seq)
}

func sameJSON(a, b Context) bool {
	one, _ := json.Marshal(a)
	other, _ := json.Marshal(b)
	return bytes.Equal(one, other)
}
