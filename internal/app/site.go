package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/internal/workspace/writelock"
	"github.com/rota-agents/rota/threads"
)

// A site is a folder in which turns are taken: the project's own, or an agent's work tree.
type site struct {
	// App has the folder as its root.
	*App
	checkpoints *checkpoints
	// bench is nil if no agent has tools.
	bench *bench
	// tree is nil for the project's own folder.
	tree *worktree.Tree
}

// in returns the project as it is seen from another of its folders.
func (a *App) in(dir string) *App {
	return &App{
		Root: dir, Home: a.Home, Config: a.Config, Grant: a.Grant, Warn: a.Warn, Private: a.Private,
		Conn: a.Conn, Threads: a.Threads, Notes: a.Notes, Mirror: a.Mirror, configFile: a.configFile, secrets: a.secrets,
	}
}

// Claims is the board of this checkout.
func (a *App) Claims() claims.Board { return a.claimsIn(a.Threads.Inside()) }

func (a *App) claimsIn(thread string) claims.Board {
	return claims.Board{Conn: a.Conn, Threads: a.Threads, Root: a.Root, Thread: thread}
}

// treeOf returns the member in whose work tree a member works, or "" for the project's folder.
// Where only one writes, all work in that one's.
func treeOf(thread *threads.State, name string) string {
	candidates := thread.Candidates()
	for _, m := range candidates {
		if m.Name == name || len(candidates) == 1 {
			return m.Name
		}
	}
	return ""
}

// openSite returns where a member works. A work tree's tools last for the one turn.
func (r *roster) openSite(ctx context.Context, thread *threads.State, name string, withTools bool) (_ *site, closeSite func(), err error) {
	owner := treeOf(thread, name)
	if owner == "" {
		return r.home, func() {}, nil
	}
	repo, err := r.app.ensureTrees(ctx, thread)
	if err != nil {
		return nil, nil, err
	}
	s := &site{tree: new(repo.Tree(thread.ID, owner))}
	s.App = r.app.in(s.tree.Dir())
	if s.checkpoints = s.newCheckpoints(); !withTools {
		return s, func() {}, nil
	}
	if s.bench, err = s.openBench(ctx, r.servers); err != nil {
		return nil, nil, err
	}
	return s, s.bench.close, nil
}

func (a *App) locks() string { return filepath.Join(string(a.Home), "locks") }

// hold waits until no other turn may write in the folder. The turn's clocks stand still meanwhile.
func (a *App) hold(ctx context.Context, turn agents.Assignment) (release func(), err error) {
	// A private session leaves nothing behind, and without the folder there is nobody to wait for.
	if _, err := os.Stat(a.locks()); a.Private && errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil
	}
	thread := &turn.Floor.Head.State
	self := writelock.Holder{Thread: thread.ID, Root: thread.Root, Depth: thread.Depth, Agent: cmp.Or(turn.Floor.Member.Name, "the check")}
	lock := writelock.Of(a.locks(), a.Root)
	release, other, err := lock.Try(self)
	if release != nil || err != nil {
		return release, err
	}
	turn.Notify(fmt.Sprintf("waiting for %s in %s, which may be writing in this checkout", cmp.Or(other.Agent, "an agent"), cmp.Or(other.Thread, "another thread")))
	err = turn.Floor.Suspend(ctx, func() (err error) {
		release, err = lock.Wait(ctx, self)
		return err
	})
	if err != nil && release != nil {
		release()
	}
	return release, err
}

// Lend lets the threads started from this process's turn write in its checkout, until done is called.
// Outside a turn it does nothing.
func (a *App) Lend() (done func()) { return a.lend(a.Threads.Inside()) }

func (a *App) lend(thread string) (done func()) {
	if thread == "" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var loan sync.WaitGroup
	loan.Go(func() { writelock.Lend(ctx, a.locks(), thread) })
	return func() { cancel(); loan.Wait() }
}
