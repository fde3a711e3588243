package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// Projects are the operations on which project a folder is. They work in a folder whose id is missing or damaged.
type Projects struct {
	Settings *settings.Project
	Conn     *bus.Conn
	// Open returns the folder as the project with an id.
	Open func(id string) *linking.Service
}

// List returns every project that has something on the bus, the latest first.
func (p Projects) List(ctx context.Context) ([]view.StoredProject, error) {
	found := census{}
	if err := found.addThreads(ctx, p.Conn); err != nil {
		return nil, err
	}
	if err := found.addNotes(ctx, p.Conn); err != nil {
		return nil, err
	}
	if err := found.addProfiles(ctx, p.Conn); err != nil {
		return nil, err
	}
	if own := found[projects.StoredID(p.Settings.Root)]; own != nil {
		own.Name = p.Settings.Config.Name
		own.Folder = p.Settings.Root
		own.Attached = true
		own.Current = true
	}
	list := []view.StoredProject{}
	for _, id := range slices.Sorted(maps.Keys(found)) {
		list = append(list, *found[id])
	}
	slices.SortStableFunc(list, func(a, b view.StoredProject) int { return b.Updated.Compare(a.Updated) })
	return list, nil
}

// A census has projects by id.
type census map[string]*view.StoredProject

func (c census) project(id string) *view.StoredProject {
	if c[id] == nil {
		c[id] = &view.StoredProject{ID: id}
	}
	return c[id]
}

func (c census) noteChange(id, what string, at time.Time) {
	if project := c.project(id); at.After(project.Updated) {
		project.Updated = at
		project.Latest = what
	}
}

func (c census) addThreads(ctx context.Context, conn *bus.Conn) error {
	heads, err := threads.AllHeads(ctx, conn)
	for _, head := range heads {
		if head.State.Erased {
			continue
		}
		for _, member := range head.State.Projects {
			project := c.project(member.ID)
			project.Name = member.Name
			switch {
			case head.State.Solo:
				project.Sessions++
			case head.State.Plan:
				project.Plans++
			default:
				project.Threads++
			}
			c.noteChange(member.ID, head.State.Subject, head.Time)
		}
	}
	return err
}

func (c census) addNotes(ctx context.Context, conn *bus.Conn) error {
	ids, err := conn.ProjectsWithNotes(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		notes, err := keeper.NewStore(conn, id).Catalog(ctx)
		if err != nil {
			return err
		}
		c.project(id).Notes = len(notes)
		for _, note := range notes {
			c.noteChange(id, "#"+note.Tag, note.Updated)
		}
	}
	return nil
}

func (c census) addProfiles(ctx context.Context, conn *bus.Conn) error {
	profiles, err := links.Registry{Conn: conn}.Projects(ctx)
	for _, profile := range profiles {
		project := c.project(profile.ID)
		project.Name = cmp.Or(profile.Name, project.Name)
		project.Folder = profile.Root
		project.Attached = profile.Root != "" && projects.StoredID(profile.Root) == profile.ID
	}
	return err
}

// A Reattachment says what became of a folder.
type Reattachment struct {
	// Now is zero after Detach.
	Now view.StoredProject
	// Before is the project that the folder was, if that is on the bus.
	Before view.StoredProject
	// SetAside is the folder that has the files of Before, or "".
	SetAside string
}

// Attach makes the folder the project with this id or name. The one that it was stays on the bus.
func (p Projects) Attach(ctx context.Context, name string) (Reattachment, error) {
	all, err := p.List(ctx)
	if err != nil {
		return Reattachment{}, err
	}
	target, err := chooseProject(all, name)
	if err != nil || target.Current {
		return Reattachment{Now: target, Before: target}, err
	}
	result, err := p.replace(ctx, func() error { return projects.Attach(p.Settings.Root, target.ID) })
	if err != nil {
		return result, err
	}
	result.Now = target
	attached := p.Open(target.ID)
	_, syncErr := attached.Mirror.Sync(ctx, true)
	if err := errors.Join(attached.Register(ctx), syncErr); err != nil {
		p.Settings.Warnf("the project's files are not up to date: %v", err)
	}
	return result, nil
}

// Detach takes its id from the folder. The project stays on the bus.
func (p Projects) Detach(ctx context.Context) (Reattachment, error) {
	return p.replace(ctx, func() error { return projects.Detach(p.Settings.Root) })
}

// chooseProject prefers another project to the folder's own, which often has the same name.
func chooseProject(all []view.StoredProject, name string) (view.StoredProject, error) {
	var matches []view.StoredProject
	for _, project := range all {
		if name != "" && (strings.EqualFold(project.ID, name) || strings.EqualFold(project.Name, name)) {
			matches = append(matches, project)
		}
	}
	if len(matches) > 1 {
		matches = slices.DeleteFunc(matches, func(project view.StoredProject) bool { return project.Current })
	}
	advice := bus.Advice{Kind: nextstep.ListProjects}
	switch len(matches) {
	case 0:
		return view.StoredProject{}, bus.ErrNotFound.Advising(advice, "no project on this bus has the id or name %.80q", name)
	case 1:
		return matches[0], nil
	}
	return view.StoredProject{}, bus.ErrInvalid.Advising(advice, "%d projects are called %.80q, so give an id", len(matches), name)
}

// replace puts away the project that the folder is, and then has change give the folder another id or none.
func (p Projects) replace(ctx context.Context, change func() error) (Reattachment, error) {
	id := projects.StoredID(p.Settings.Root)
	if id == "" {
		return Reattachment{}, change()
	}
	former := p.Open(id)
	if err := p.requireIdle(ctx, former); err != nil {
		return Reattachment{}, err
	}
	// What the user has written in the files belongs to the project that they were of.
	if _, err := former.Mirror.Sync(ctx, true); err != nil {
		return Reattachment{}, fmt.Errorf("nothing was changed, because the folder's files could not be taken in: %w", err)
	}
	all, err := p.List(ctx)
	if err != nil {
		return Reattachment{}, err
	}
	var result Reattachment
	if i := slices.IndexFunc(all, func(project view.StoredProject) bool { return project.Current }); i >= 0 {
		result.Before = all[i]
	}
	if result.Before.Empty() {
		return result, change()
	}
	// With a profile, the list shows the name and the last folder even of a project that has only notes.
	if err := former.Register(ctx); err != nil {
		return Reattachment{}, err
	}
	// The files go first, since they are written again from the bus if the id then stays.
	if result.SetAside, err = former.Mirror.SetAside(ctx); err != nil {
		return Reattachment{}, err
	}
	return result, change()
}

// requireIdle refuses a project that a process is serving, which would go on writing its files here.
func (p Projects) requireIdle(ctx context.Context, project *linking.Service) error {
	id := project.Threads.Project().ID
	if project.Listening(ctx, id) {
		return threads.ErrHeld.With("a watcher, a worker or a console is running for this project: end it first")
	}
	heads, err := threads.AllHeads(ctx, p.Conn)
	for _, head := range heads {
		if head.State.Holder.Project == id && holderAnswers(ctx, p.Conn, &head.State) {
			return threads.ErrHeld.With("%s is running in this project: pause it, or wait for its end", head.State.ID)
		}
	}
	return err
}
