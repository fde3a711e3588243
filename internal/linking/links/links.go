// Package links records on the bus which projects there are, and which have agreed to work together.
//
// A link has two halves, one written for each project. It holds only while both do.
package links

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

// A Profile is a project as it last described itself.
type Profile struct {
	threads.Project
	// Root is its folder, on whichever machine that is.
	Root string `json:"root"`
	// Home is the ROTA_HOME that it was used with, which says whose it is.
	Home string `json:"home"`
}

// A Link is one that a project has agreed to.
type Link struct {
	// Profile is the other project's. Until it is on the bus, only the name is set.
	Profile
	Since time.Time
	// Pending is set until the other has agreed too.
	Pending bool
}

// A half names the other project by id, or by name if that was not on the bus yet.
type half struct {
	With  threads.Project `json:"with"`
	Since time.Time       `json:"since"`
}

func keyOf(p threads.Project) string { return cmp.Or(p.ID, "named "+strings.ToLower(p.Name)) }

// A Registry is safe for concurrent use.
type Registry struct{ Conn *bus.Conn }

// Profile returns a project's profile, or only its id if it has none.
func (r Registry) Profile(ctx context.Context, id string) (Profile, error) {
	p := Profile{Project: threads.Project{ID: id}}
	_, err := r.Conn.Load(ctx, bus.Project(id), &p)
	return p, err
}

// Register stores a profile, unless it is there already.
func (r Registry) Register(ctx context.Context, p Profile) error {
	if stored, err := r.Profile(ctx, p.ID); err != nil || stored == p {
		return err
	}
	return r.Conn.Put(ctx, bus.Project(p.ID), p)
}

// Projects lists all that have a profile.
func (r Registry) Projects(ctx context.Context) ([]Profile, error) {
	return all[Profile](ctx, r.Conn, bus.Projects())
}

func all[T any](ctx context.Context, conn *bus.Conn, topic bus.Topic) (values []T, _ error) {
	for entry, err := range conn.Heads(ctx, topic) {
		var value T
		if err == nil {
			err = entry.Decode(&value)
		}
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// Agree writes own's half of a link. If the other has been waiting for a project of own's name, that
// half is now for own and no other.
func (r Registry) Agree(ctx context.Context, own, other threads.Project) error {
	if err := r.put(ctx, own.ID, other); err != nil || other.ID == "" {
		return err
	}
	byName := bus.Link(other.ID, keyOf(threads.Project{Name: own.Name}))
	waiting, err := r.Conn.Load(ctx, byName, &half{})
	if err == nil && waiting {
		err = r.put(ctx, other.ID, own)
	}
	if err != nil {
		return err
	}
	return errors.Join(r.Conn.Purge(ctx, byName, 0), r.Conn.Purge(ctx, bus.Link(own.ID, keyOf(threads.Project{Name: other.Name})), 0))
}

func (r Registry) put(ctx context.Context, from string, to threads.Project) error {
	_, err := r.Conn.Append(ctx, bus.Link(from, keyOf(to)), 0, half{With: to, Since: time.Now().UTC().Truncate(time.Millisecond)})
	if errors.Is(err, bus.ErrConflict) {
		return nil
	}
	return err
}

// Unlink removes both halves, so that linking again needs both sides again.
func (r Registry) Unlink(ctx context.Context, own string, other threads.Project) error {
	if err := r.Conn.Purge(ctx, bus.Link(own, keyOf(other)), 0); err != nil || other.ID == "" {
		return err
	}
	return r.Conn.Purge(ctx, bus.Link(other.ID, own), 0)
}

// Links lists a project's links by the other's name.
func (r Registry) Links(ctx context.Context, own string) ([]Link, error) {
	halves, err := all[half](ctx, r.Conn, bus.Links(own))
	if err != nil {
		return nil, err
	}
	links := make([]Link, len(halves))
	for i, h := range halves {
		links[i] = Link{Profile: Profile{Project: h.With}, Since: h.Since, Pending: true}
		if h.With.ID == "" {
			continue
		}
		agreed, err := r.Conn.Load(ctx, bus.Link(h.With.ID, own), &half{})
		if err == nil {
			_, err = r.Conn.Load(ctx, bus.Project(h.With.ID), &links[i].Profile)
		}
		if err != nil {
			return nil, err
		}
		links[i].Pending = !agreed
	}
	slices.SortFunc(links, func(a, b Link) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return links, nil
}

// Linked is [Registry.Links] without those that are pending.
func (r Registry) Linked(ctx context.Context, own string) ([]Link, error) {
	links, err := r.Links(ctx, own)
	return slices.DeleteFunc(links, func(l Link) bool { return l.Pending }), err
}

// ProjectsOf returns the other ends of links.
func ProjectsOf(links []Link) []threads.Project {
	projects := make([]threads.Project, len(links))
	for i, l := range links {
		projects[i] = l.Project
	}
	return projects
}
