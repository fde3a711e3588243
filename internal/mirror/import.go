package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/events"
	"github.com/rota-agents/rota/internal/mirror/threadfile"
	"github.com/rota-agents/rota/threads"
)

// Import takes in a thread's file from elsewhere, with each turn under its own project and time.
// Turns that the thread has already are not added again. The project called self is this one, and
// any other that is not linked stays a mere name.
func (m *Mirror) Import(ctx context.Context, name string, data []byte, self string) (Report, error) {
	return m.settle(ctx, func(p *pass) error {
		return p.withThreads(ctx, func(t *threadsPass) error {
			file, err := t.parse(ctx, data, nil)
			if err != nil {
				return err
			}
			// Its head says which other names its headings may have.
			named := &threads.State{Projects: []threads.Project{{ID: t.Threads.Project().ID, Name: self}}}
			for _, name := range append(file.To, file.From) {
				t.include(named, name)
			}
			if file, err = t.parse(ctx, data, named); err != nil {
				return err
			}
			if len(file.Blocks) == 0 || file.Blocks[0].Text == "" {
				return bus.ErrInvalid.With("it has no text under a heading such as \"## project @ time\"")
			}
			for _, block := range file.Blocks {
				t.include(named, block.Heading.Project)
			}
			return (&importer{fileSync{threadsPass: t, threadFile: &threadFile{Name: name}, file: file}, named}).run(ctx)
		})
	})
}

func (t *threadsPass) include(named *threads.State, name string) {
	if name == "" || strings.EqualFold(name, "all") {
		return
	}
	stranger := threads.Project{ID: "imported-" + events.Hash(t.Threads.Project().ID + strings.ToLower(name))[:12], Name: name}
	if p := cmp.Or(t.project(name, named), &stranger); named.Project(p.ID) == nil {
		named.Projects = append(named.Projects, *p)
	}
}

type importer struct {
	fileSync
	// named holds the projects that the file names.
	named *threads.State
}

// speaker returns the client and name that a heading speaks under.
func (im *importer) speaker(h threadfile.Heading) (*threads.Client, string) {
	client := im.Threads
	if p := im.project(h.Project, im.named); p != nil && p.ID != client.Project().ID {
		client = client.For(*p)
	}
	return client, agentName(h.Agent)
}

func (im *importer) run(ctx context.Context) (err error) {
	spec := im.specOf(im.Name, im.file)
	if im.head, err = im.Threads.Head(ctx, cmp.Or(im.file.ID, spec.ID)); errors.Is(err, bus.ErrNotFound) {
		im.head, err = im.Threads.Head(ctx, spec.ID)
	}
	fresh := errors.Is(err, bus.ErrNotFound)
	if fresh {
		err = im.create(ctx, spec)
	}
	if err != nil {
		return err
	}
	added, err := im.addTurns(ctx)
	if err != nil {
		return err
	}
	if im.ticks, err = im.Threads.Ticks(ctx, im.head.State.ID); err != nil {
		return err
	}
	// What has been ticked or cleared here since stands.
	im.Ticks = im.ticks
	if m, err := im.match(ctx); err != nil {
		return err
	} else if err := im.takeTicks(ctx, m); err != nil {
		return err
	}
	if footer, resolved := im.resolution(); resolved && (fresh || added) {
		client, as := im.speaker(footer.By)
		if im.head.State.Project(client.Project().ID) == nil {
			client = im.Threads
		}
		if _, err := client.Resolve(ctx, im.head.State.ID, as, footer.Text); err != nil {
			return err
		}
	}
	return im.tolerate(im.sync(ctx, im.head.State.ID))
}

func (im *importer) create(ctx context.Context, spec threads.Spec) (err error) {
	opening := im.file.Blocks[0].Heading
	started, _ := threadfile.ParseTime(im.file.Started)
	written, _ := threadfile.ParseTime(opening.Stamp)
	spec.Filed.Time, spec.To = cmp.Or(written, started), slices.Concat(im.named.Projects[1:], []threads.Project{im.Threads.Project()})
	client, as := im.speaker(opening)
	if im.head, err = client.Create(ctx, as, spec); err == nil {
		im.report.Threads++
		im.report.Turns++
	}
	return err
}

func (im *importer) addTurns(ctx context.Context) (added bool, err error) {
	im.Through = im.head.State.Turns
	m, err := im.match(ctx)
	im.Through = 0
	if err != nil {
		return false, err
	}
	for i, block := range im.file.Blocks {
		if m.places[i].turns != nil || block.Text == "" || block.Refused {
			continue
		}
		if !added && im.head.State.Closed() {
			if _, err := im.Threads.Resume(ctx, im.head.State.ID, fileAuthor, threads.Resumption{Reopen: true}); err != nil {
				return false, err
			}
		}
		client, as := im.speaker(block.Heading)
		if im.head.State.Project(client.Project().ID) == nil {
			return added, bus.ErrInvalid.With("%s has joined since the thread was imported, and a thread's projects are fixed: import the file under another name", block.Heading.Project)
		}
		filed := &threads.Filed{Heading: headingKey(block.Heading)}
		filed.Time, _ = threadfile.ParseTime(block.Heading.Stamp)
		if im.head, _, err = client.Post(ctx, im.head.State.ID, as, threads.Post{Text: block.Text, Filed: filed}); err != nil {
			return added, err
		}
		im.report.Turns++
		added = true
	}
	return added, nil
}
