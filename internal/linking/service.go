// Package linking joins projects: it makes and ends links, shares what each project offers the others,
// and finds the agents that they lend.
package linking

import (
	"context"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/threads"
)

// A Service links one project with others.
type Service struct {
	Settings *settings.Project
	Conn     *bus.Conn
	Threads  *threads.Client
	Mirror   *mirror.Mirror
	// OpenPeer opens the project in another folder, on the same connection.
	OpenPeer func(root string) (*Service, error)
}

func (s *Service) registry() links.Registry { return links.Registry{Conn: s.Conn} }

// Register makes the project's name and folder known to the others.
func (s *Service) Register(ctx context.Context) error {
	_, err := s.register(ctx)
	return err
}

// register stores this folder's profile if it speaks for the project, and reports whether it does.
func (s *Service) register(ctx context.Context) (speaks bool, err error) {
	if speaks, err = s.speaksForProject(ctx); err != nil || !speaks {
		return false, err
	}
	return true, s.registry().Register(ctx, s.profile())
}

// speaksForProject is false of a further work tree or a copy, for as long as the first folder exists. It warns of a copy.
func (s *Service) speaksForProject(ctx context.Context) (bool, error) {
	own := s.profile()
	stored, err := s.registry().Profile(ctx, own.ID)
	switch {
	case err != nil:
		return false, err
	case stored.Root == s.Settings.Root || !isAt(stored):
	case projects.IDFile(stored.Root) != projects.IDFile(s.Settings.Root):
		s.Settings.WarnOnce(advice.CommandLine(errCopy(s.Settings.Root, stored.Root)))
		return false, nil
	case projects.IsLinkedWorkTree(s.Settings.Root):
		return false, nil
	}
	return true, nil
}

func errCopy(copied, original string) error {
	return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.DetachCopy}, "%s is a copy of %s, so they count as one project", copied, original)
}

func (s *Service) profile() links.Profile {
	return links.Profile{Project: s.Threads.Project(), Root: s.Settings.Root, Home: string(s.Settings.Home)}
}

// isAt reports whether a project is on this machine, in the folder that it last named.
func isAt(p links.Profile) bool { return p.Root != "" && projects.StoredID(p.Root) == p.ID }

// Peers lists the linked projects.
func (s *Service) Peers(ctx context.Context) ([]threads.Project, error) {
	linked, err := s.registry().Linked(ctx, s.Threads.Project().ID)
	return links.ProjectsOf(linked), err
}

// Recipients resolves the names that --to takes.
func (s *Service) Recipients(ctx context.Context, to []string) ([]threads.Project, error) {
	if len(to) == 0 {
		return nil, nil
	}
	peers, err := s.Peers(ctx)
	if err != nil {
		return nil, err
	}
	return s.Threads.Recipients(to, peers)
}

// AnswerTime is how long a process of another project has to show that it is there.
const AnswerTime = 2 * time.Second

// Listening reports whether something keeps a project's files and watchers up to date right now.
func (s *Service) Listening(ctx context.Context, project string) bool {
	return s.Conn.Answers(ctx, bus.Listening(project), AnswerTime)
}

// localPeers opens those of the linked projects that are the user's on this machine, and warns of
// any that cannot be. An agent's turn stays out of other checkouts.
func (s *Service) localPeers(linked []links.Link) (peers []*Service) {
	for _, l := range linked {
		switch {
		case !s.mayOpen(l):
		case isAt(l.Profile):
			if peer, err := s.OpenPeer(l.Root); err != nil {
				s.Settings.Warnf("the files of %s are not brought up to date: %v", l.Name, err)
			} else {
				peers = append(peers, peer)
			}
		case s.Settings.Config.Bus.URL == "":
			s.Settings.Warnf("%s is no longer in %s: run `rota sync` where it is now, or `rota unlink %s` here", l.Name, l.Root, l.ID)
		}
	}
	return peers
}

// Listen shows other projects that this one keeps its files up to date, until stop is called.
func (s *Service) Listen(ctx context.Context) (stop func(), err error) {
	if err := s.Register(ctx); err != nil {
		return nil, err
	}
	listening := bus.Handle(bus.Listening(s.Threads.Project().ID), func(context.Context, struct{}) (bool, error) { return true, nil })
	service, err := s.Conn.Serve(ctx, "rota-watcher", listening)
	if err != nil {
		return nil, err
	}
	return service.Stop, nil
}

// Describe returns this project and its links, as the fronts show them.
func (s *Service) Describe(ctx context.Context) (view.Project, []view.Link, error) {
	if _, err := s.speaksForProject(ctx); err != nil {
		return view.Project{}, nil, err
	}
	own, err := s.describe(ctx, s.profile())
	if err != nil {
		return own, nil, err
	}
	all, err := s.registry().Links(ctx, own.ID)
	if err != nil {
		return own, nil, err
	}
	described := make([]view.Link, len(all))
	for i, link := range all {
		described[i] = view.LinkOf(link)
		if link.Pending {
			continue
		}
		if described[i].Project, err = s.describe(ctx, link.Profile); err != nil {
			return own, nil, err
		}
	}
	return own, described, nil
}

func (s *Service) describe(ctx context.Context, p links.Profile) (view.Project, error) {
	published, err := shared.Load(ctx, s.Conn, p.Project)
	return view.Project{
		ID: p.ID, Name: p.Name, Path: p.Root, Local: isAt(p), Listening: s.Listening(ctx, p.ID), Shared: published.Stats(), Scanned: published.Scanned,
	}, err
}
