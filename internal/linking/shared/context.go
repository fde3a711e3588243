// Package shared is what linked projects know of each other: their routes, types and schemas, on
// the bus and in the files of each workspace.
package shared

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/scan"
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
	// Explanation is that of the scan. It is for the project's own user, and is not published.
	Explanation string `json:"-"`
}

// Stats counts entries.
type Stats struct {
	Routes  int `json:"routes"`
	Types   int `json:"types"`
	Schemas int `json:"schemas"`
}

// Stats counts the context's entries.
func (c Context) Stats() Stats {
	return Stats{Routes: len(c.Routes), Types: len(c.Types), Schemas: len(c.Schemas)}
}

// Of takes over a scan's result, with all text from the source passed through redact.
func Of(project string, found scan.Result, redact func(string) string) Context {
	c := Context{
		Project:     project,
		Scanned:     time.Now().UTC().Truncate(time.Millisecond),
		Frameworks:  found.Frameworks,
		Languages:   found.Languages,
		Routes:      found.Routes,
		Types:       found.Types,
		Schemas:     found.Schemas,
		Explanation: found.Explanation,
	}
	for i, r := range c.Routes {
		c.Routes[i].Path = redact(r.Path)
		c.Routes[i].Params = slices.Clone(r.Params)
		for j, param := range r.Params {
			c.Routes[i].Params[j] = redact(param)
		}
	}
	for i, t := range c.Types {
		c.Types[i].Definition = redact(t.Definition)
	}
	for i, s := range c.Schemas {
		c.Schemas[i].Shape = slices.Clone(s.Shape)
		for j, field := range s.Shape {
			c.Schemas[i].Shape[j].Name = redact(field.Name)
			c.Schemas[i].Shape[j].Text = redact(field.Text)
		}
	}
	c.rename(project)
	return c
}

func (c *Context) rename(project string) {
	c.Project = project
	for i := range c.Routes {
		c.Routes[i].Source = project
	}
	for i := range c.Types {
		c.Types[i].Source = project
	}
	for i := range c.Schemas {
		c.Schemas[i].Source = project
	}
}

// A Peer is a linked project with what it shares.
type Peer struct {
	links.Link
	// Context has the project's name, followed by its id if another is called the same.
	Context Context
}

// Peers returns the projects that own is linked with.
func Peers(ctx context.Context, conn *bus.Conn, own threads.Project) ([]Peer, error) {
	linked, err := links.Registry{Conn: conn}.Linked(ctx, own.ID)
	if err != nil {
		return nil, err
	}
	peers := make([]Peer, len(linked))
	all := append(links.ProjectsOf(linked), own)
	for i, l := range linked {
		published, err := Load(ctx, conn, l.Project)
		if err != nil {
			return nil, err
		}
		name := l.Name
		if slices.ContainsFunc(all, func(p threads.Project) bool { return p.ID != l.ID && strings.EqualFold(p.Name, l.Name) }) {
			name += " (" + l.ID + ")"
		}
		published.rename(name)
		peers[i] = Peer{Link: l, Context: published}
	}
	return peers, nil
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
	if !stored.Scanned.IsZero() && c.SameAs(stored) {
		c.Scanned = stored.Scanned
		return c, nil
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

// SameAs reports whether two contexts share the same, whenever they were scanned.
func (c Context) SameAs(other Context) bool {
	c.Scanned = other.Scanned
	these, _ := json.Marshal(c)
	those, _ := json.Marshal(other)
	return bytes.Equal(these, those)
}
