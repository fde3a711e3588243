package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/threads"
)

func (a *App) registry() links.Registry { return links.Registry{Conn: a.Conn} }

// Register makes the project's name and folder known to the others.
func (a *App) Register(ctx context.Context) error {
	_, err := a.register(ctx)
	return err
}

// register reports whether this folder speaks for the project. A further work tree or a copy does
// so only once the first is gone.
func (a *App) register(ctx context.Context) (speaks bool, err error) {
	own := a.profile()
	stored, err := a.registry().Profile(ctx, own.ID)
	switch {
	case err != nil:
		return false, err
	case stored.Root == a.Root || !isAt(stored):
	case projects.IDFile(stored.Root) != projects.IDFile(a.Root):
		a.warnOnce(copyNotice(a.Root, stored.Root))
		return false, nil
	case projects.IsLinkedWorkTree(a.Root):
		return false, nil
	}
	return true, a.registry().Register(ctx, own)
}

func copyNotice(copied, original string) string {
	return fmt.Sprintf("%s is a copy of %s, so they count as one project: delete %s to make it another", copied, original, projects.IDFile(copied))
}

func (a *App) profile() links.Profile {
	return links.Profile{Project: a.Threads.Project(), Root: a.Root, Home: string(a.Home)}
}

// isAt reports whether a project is on this machine, in the folder that it last named.
func isAt(p links.Profile) bool { return p.Root != "" && projects.StoredID(p.Root) == p.ID }

// Peers lists the linked projects.
func (a *App) Peers(ctx context.Context) ([]threads.Project, error) {
	linked, err := a.registry().Linked(ctx, a.Threads.Project().ID)
	return links.ProjectsOf(linked), err
}

// Recipients resolves the names that --to takes.
func (a *App) Recipients(ctx context.Context, to []string) ([]threads.Project, error) {
	if len(to) == 0 {
		return nil, nil
	}
	peers, err := a.Peers(ctx)
	if err != nil {
		return nil, err
	}
	return a.Threads.Recipients(to, peers)
}

// answerTime is how long a process of another project has to show that it is there.
const answerTime = 2 * time.Second

// Listening reports whether something keeps a project's files and watchers up to date right now.
func (a *App) Listening(ctx context.Context, project string) bool {
	return a.Conn.Answers(ctx, bus.Listening(project), answerTime)
}

// openPeer opens the project in another folder, on this App's connection.
func (a *App) openPeer(root string) (*App, error) {
	peer, err := open(Options{Root: root, Warn: func(message string) { a.Warn("in " + root + ": " + message) }}, true)
	if err != nil {
		return nil, err
	}
	if peer.Config.Bus.URL != a.Config.Bus.URL {
		return nil, Usagef("%s uses another bus than this project: give both the same bus.url", root)
	}
	id, err := projects.ID(root)
	if err == nil {
		peer.use(a.Conn, id)
	}
	return peer, err
}

// localPeers opens those of the linked projects that are the user's on this machine, and warns of
// any that cannot be. An agent's turn stays out of other checkouts.
func (a *App) localPeers(linked []links.Link) (peers []*App) {
	for _, l := range linked {
		switch {
		case a.Grant != "" || l.Home != string(a.Home):
		case isAt(l.Profile):
			if peer, err := a.openPeer(l.Root); err != nil {
				a.Warn(fmt.Sprintf("the files of %s are not brought up to date: %s", l.Name, advice.CommandLine(err)))
			} else {
				peers = append(peers, peer)
			}
		case a.Config.Bus.URL == "":
			a.Warn(fmt.Sprintf("%s is no longer in %s: run `rota sync` where it is now, or `rota unlink %s` here", l.Name, l.Root, l.ID))
		}
	}
	return peers
}

// folderOf returns the root of the project that an argument names by path, or "" if it is a name.
func (a *App) folderOf(target string) (string, error) {
	dir, err := projects.Resolve(target)
	if err == nil {
		dir, err = projects.FindRoot(dir, "")
	}
	// A name may also be that of a file or folder in this project.
	plainlyPath := strings.HasPrefix(target, ".") || strings.Contains(target, "/")
	switch {
	case !plainlyPath && (err != nil || dir == a.Root):
		return "", nil //nolint:nilerr // It is a name.
	case err != nil:
		return "", Usagef("%w: give the other project's folder, or its name", err)
	case dir != a.Root && !projects.IsRoot(dir) && strings.HasPrefix(a.Root, strings.TrimSuffix(dir, "/")+"/"):
		// With a .rota/ it would become the root of every plain folder below it.
		return "", Usagef("%s is no project, only a folder above this one: give the other project's folder", dir)
	}
	return dir, nil
}

// Link links this project with the one in a folder, or agrees to a link with the one of a name.
func (a *App) Link(ctx context.Context, target string) (links.Link, error) {
	own := a.Threads.Project()
	if err := a.Register(ctx); err != nil {
		return links.Link{}, err
	}
	other, peer, err := a.findProject(ctx, target)
	switch {
	case err != nil:
		return links.Link{}, err
	case other.ID == own.ID && peer != nil && projects.IDFile(peer.Root) != projects.IDFile(a.Root):
		return links.Link{}, Usagef("%s", copyNotice(peer.Root, a.Root))
	case other.ID == own.ID:
		return links.Link{}, Usagef("%s is part of this project, %s: link another repository", target, own.Name)
	case peer != nil:
		err = peer.agreeAsFolder(ctx, own)
	case other.ID == "":
		// If the other is running the same command just now, one of the two must see the other's half.
		if err = a.registry().Agree(ctx, own, other); err == nil {
			other, _, err = a.findProject(ctx, target)
		}
	}
	if err == nil {
		err = a.registry().Agree(ctx, own, other)
	}
	if err != nil {
		return links.Link{}, err
	}
	all, err := a.registry().Links(ctx, own.ID)
	i := slices.IndexFunc(all, func(l links.Link) bool {
		return l.ID == other.ID && (l.ID != "" || strings.EqualFold(l.Name, other.Name))
	})
	if err != nil || i < 0 {
		return links.Link{}, errors.Join(err, errors.New("the link was not made"))
	}
	return all[i], nil
}

// agreeAsFolder agrees for a project that was named by its path. If somebody else uses that, its profile stays theirs.
func (a *App) agreeAsFolder(ctx context.Context, with threads.Project) error {
	stored, err := a.registry().Profile(ctx, a.Threads.Project().ID)
	if err == nil && (!isAt(stored) || stored.Home == string(a.Home)) {
		err = a.Register(ctx)
	}
	if err != nil {
		return err
	}
	return a.registry().Agree(ctx, a.Threads.Project(), with)
}

// findProject returns an App too if target is a folder.
func (a *App) findProject(ctx context.Context, target string) (threads.Project, *App, error) {
	root, err := a.folderOf(target)
	if err != nil {
		return threads.Project{}, nil, err
	}
	if root != "" {
		peer, err := a.openPeer(root)
		if err != nil {
			return threads.Project{}, nil, err
		}
		return peer.Threads.Project(), peer, nil
	}
	profiles, err := a.registry().Projects(ctx)
	if err != nil {
		return threads.Project{}, nil, err
	}
	var others []threads.Project
	for _, p := range profiles {
		if p.ID != a.Threads.Project().ID {
			others = append(others, p.Project)
		}
	}
	found, err := threads.Named(target, others)
	switch {
	case !errors.Is(err, bus.ErrNotFound):
		return found, nil, err
	case strings.EqualFold(target, a.Config.Name):
		return a.Threads.Project(), nil, nil
	case a.Config.Bus.URL == "" || strings.TrimSpace(target) == "":
		return found, nil, Usagef("there is no folder or project called %.80q: give the other project's path, as in rota link ../shop-web", target)
	}
	// On a shared bus one of the two has to come first.
	return threads.Project{Name: target}, nil, nil
}

// Unlink ends a link, and takes what the two knew of each other out of their files. Their threads stay.
func (a *App) Unlink(ctx context.Context, target string) (links.Link, error) {
	all, err := a.registry().Links(ctx, a.Threads.Project().ID)
	if err != nil {
		return links.Link{}, err
	}
	link, err := a.findLink(all, target)
	if err == nil {
		err = a.registry().Unlink(ctx, a.Threads.Project().ID, link.Project)
	}
	if err != nil {
		return link, err
	}
	sides := []*App{a}
	if !link.Pending && isAt(link.Profile) {
		sides = append(sides, a.localPeers([]links.Link{link})...)
	}
	for _, side := range sides {
		own, sideErr := shared.Load(ctx, a.Conn, side.Threads.Project())
		if sideErr == nil {
			sideErr = side.writeShared(ctx, own, true)
		}
		err = errors.Join(err, sideErr)
	}
	return link, err
}

func (a *App) findLink(all []links.Link, target string) (links.Link, error) {
	// The folder may be gone, so its path is compared too.
	path, _ := filepath.Abs(target)
	id := ""
	if root, _ := a.folderOf(target); root != "" {
		id = projects.StoredID(root)
	}
	i := slices.IndexFunc(all, func(l links.Link) bool { return l.Root == path || id != "" && l.ID == id })
	if i >= 0 {
		return all[i], nil
	}
	p, err := threads.Named(target, links.ProjectsOf(all))
	if err != nil {
		return links.Link{}, err
	}
	return all[slices.IndexFunc(all, func(l links.Link) bool { return l.Project == p })], nil
}
