// Package checkouts joins threads to files. A checkout is a folder that a thread works in: the user's
// own, or an agent's work tree. The package takes snapshots of it, runs checks in it, shows what has
// changed, and merges that.
package checkouts

import (
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/threads"
)

// A Service knows the folders in which one project's threads work.
type Service struct {
	Settings *settings.Project
	Conn     *bus.Conn
	Threads  *threads.Client
}

// Claims returns the claims on a folder's files, as a thread sees them. The thread may be "".
func (s *Service) Claims(dir, thread string) claims.Board {
	return claims.Board{Conn: s.Conn, Threads: s.Threads, Root: dir, Thread: thread}
}

// TreeOf returns the member in whose work tree a member works, or "" for the project's folder.
// If only one member may write, every member uses that member's work tree.
func TreeOf(thread *threads.State, name string) string {
	candidates := thread.Candidates()
	for _, m := range candidates {
		if m.Name == name || len(candidates) == 1 {
			return m.Name
		}
	}
	return ""
}

// ChangesFiles reports whether any member of a thread may change this project's files.
func (s *Service) ChangesFiles(thread *threads.State) bool {
	return slices.ContainsFunc(thread.Members, func(m threads.Member) bool {
		return m.Project == s.Threads.Project().ID && m.Approval != approval.ReadOnly
	})
}
