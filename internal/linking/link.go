package linking

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/threads"
)

// folderOf returns the root of the project that an argument names by path, or "" if it is a name.
func (s *Service) folderOf(target string) (string, error) {
	dir, err := projects.Resolve(target)
	if err == nil {
		dir, err = projects.FindRoot(dir, "")
	}
	// A name may also be that of a file or folder in this project.
	plainlyPath := strings.HasPrefix(target, ".") || strings.Contains(target, "/")
	switch {
	case !plainlyPath && (err != nil || dir == s.Settings.Root):
		return "", nil //nolint:nilerr // It is a name.
	case err != nil:
		return "", bus.ErrInvalid.With("%v: give the other project's folder, or its name", err)
	case dir != s.Settings.Root && !projects.IsRoot(dir) && strings.HasPrefix(s.Settings.Root, strings.TrimSuffix(dir, "/")+"/"):
		// With a .rota/ it would become the root of every plain folder below it.
		return "", bus.ErrInvalid.With("%s is no project, only a folder above this one: give the other project's folder", dir)
	}
	return dir, nil
}

// Link links this project with the one in a folder, or agrees to a link with the one of a name.
func (s *Service) Link(ctx context.Context, target string) (links.Link, error) {
	own := s.Threads.Project()
	if err := s.Register(ctx); err != nil {
		return links.Link{}, err
	}
	other, peer, err := s.findProject(ctx, target)
	switch {
	case err != nil:
		return links.Link{}, err
	case other.ID == own.ID && peer != nil && projects.IDFile(peer.Settings.Root) != projects.IDFile(s.Settings.Root):
		return links.Link{}, errCopy(peer.Settings.Root, s.Settings.Root)
	case other.ID == own.ID:
		return links.Link{}, bus.ErrInvalid.With("%s is part of this project, %s: link another repository", target, own.Name)
	case peer != nil:
		err = peer.agreeAsFolder(ctx, own)
	case other.ID == "":
		// If the other is running the same command just now, one of the two must see the other's half.
		if err = s.registry().Agree(ctx, own, other); err == nil {
			other, _, err = s.findProject(ctx, target)
		}
	}
	if err == nil {
		err = s.registry().Agree(ctx, own, other)
	}
	if err != nil {
		return links.Link{}, err
	}
	all, err := s.registry().Links(ctx, own.ID)
	i := slices.IndexFunc(all, func(l links.Link) bool {
		return l.ID == other.ID && (l.ID != "" || strings.EqualFold(l.Name, other.Name))
	})
	if err != nil || i < 0 {
		return links.Link{}, errors.Join(err, errors.New("the link was not made"))
	}
	return all[i], nil
}

// agreeAsFolder agrees for a project that was named by its path. If somebody else uses that, its profile stays theirs.
func (s *Service) agreeAsFolder(ctx context.Context, with threads.Project) error {
	stored, err := s.registry().Profile(ctx, s.Threads.Project().ID)
	if err == nil && (!isAt(stored) || stored.Home == string(s.Settings.Home)) {
		err = s.Register(ctx)
	}
	if err != nil {
		return err
	}
	return s.registry().Agree(ctx, s.Threads.Project(), with)
}

// findProject returns its service too if target is a folder.
func (s *Service) findProject(ctx context.Context, target string) (threads.Project, *Service, error) {
	root, err := s.folderOf(target)
	if err != nil {
		return threads.Project{}, nil, err
	}
	if root != "" {
		peer, err := s.OpenPeer(root)
		if err != nil {
			return threads.Project{}, nil, err
		}
		return peer.Threads.Project(), peer, nil
	}
	profiles, err := s.registry().Projects(ctx)
	if err != nil {
		return threads.Project{}, nil, err
	}
	var others []threads.Project
	for _, p := range profiles {
		if p.ID != s.Threads.Project().ID {
			others = append(others, p.Project)
		}
	}
	found, err := threads.Named(target, others)
	switch {
	case !errors.Is(err, bus.ErrNotFound):
		return found, nil, err
	case strings.EqualFold(target, s.Settings.Config.Name):
		return s.Threads.Project(), nil, nil
	case s.Settings.Config.Bus.URL == "" || strings.TrimSpace(target) == "":
		return found, nil, bus.ErrInvalid.With("there is no folder or project called %.80q: give the other project's path, as in rota link ../shop-web", target)
	}
	// On a shared bus the other project may not be registered yet, so its name is accepted.
	return threads.Project{Name: target}, nil, nil
}

// Unlink ends a link, and takes what the two knew of each other out of their files. Their threads stay.
func (s *Service) Unlink(ctx context.Context, target string) (links.Link, error) {
	all, err := s.registry().Links(ctx, s.Threads.Project().ID)
	if err != nil {
		return links.Link{}, err
	}
	link, err := s.findLink(all, target)
	if err == nil {
		err = s.registry().Unlink(ctx, s.Threads.Project().ID, link.Project)
	}
	if err != nil {
		return link, err
	}
	sides := []*Service{s}
	if !link.Pending && isAt(link.Profile) {
		sides = append(sides, s.localPeers([]links.Link{link})...)
	}
	for _, side := range sides {
		own, sideErr := shared.Load(ctx, s.Conn, side.Threads.Project())
		if sideErr == nil {
			sideErr = side.writeShared(ctx, own, true)
		}
		err = errors.Join(err, sideErr)
	}
	return link, err
}

func (s *Service) findLink(all []links.Link, target string) (links.Link, error) {
	// The folder may be gone, so its path is compared too.
	path, _ := filepath.Abs(target)
	id := ""
	if root, _ := s.folderOf(target); root != "" {
		id = projects.StoredID(root)
	}
	i := slices.IndexFunc(all, func(l links.Link) bool { return l.Root == path || (id != "" && l.ID == id) })
	if i >= 0 {
		return all[i], nil
	}
	p, err := threads.Named(target, links.ProjectsOf(all))
	if err != nil {
		return links.Link{}, err
	}
	return all[slices.IndexFunc(all, func(l links.Link) bool { return l.Project == p })], nil
}
