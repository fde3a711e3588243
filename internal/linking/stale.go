package linking

import (
	"context"

	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/view"
)

// Freshness compares what this project and each linked one has published with its source, and returns the result by id.
// It publishes nothing. A project whose source is not the user's on this machine, or cannot be read, is left out.
func (s *Service) Freshness(ctx context.Context) (map[string]view.Freshness, error) {
	linked, err := s.registry().Linked(ctx, s.Threads.Project().ID)
	if err != nil {
		return nil, err
	}
	sides := []*Service{s}
	for _, l := range linked {
		if !s.mayOpen(l) || !isAt(l.Profile) {
			continue
		}
		if peer, err := s.OpenPeer(l.Root); err == nil {
			sides = append(sides, peer)
		}
	}
	known := map[string]view.Freshness{}
	for _, side := range sides {
		if freshness, err := side.freshness(ctx); err == nil {
			known[side.Threads.Project().ID] = freshness
		}
	}
	return known, ctx.Err()
}

// mayOpen is false of another user's project, and in an agent's turn, which stays out of other checkouts.
func (s *Service) mayOpen(l links.Link) bool {
	return s.Settings.Grant == "" && l.Home == string(s.Settings.Home)
}

func (s *Service) freshness(ctx context.Context) (view.Freshness, error) {
	if speaks, err := s.speaksForProject(ctx); err != nil || !speaks {
		return "", err
	}
	published, err := shared.Load(ctx, s.Conn, s.Threads.Project())
	if err != nil {
		return "", err
	}
	now, err := s.scan(ctx, false)
	hasNothing := published.Scanned.IsZero() && now.Stats() == shared.Stats{}
	if hasNothing || now.SameAs(published) {
		return view.Fresh, err
	}
	return view.Stale, err
}
