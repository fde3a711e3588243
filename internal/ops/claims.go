package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/rota-agents/rota/internal/workspace/claims"
)

// Claims are the operations that keep agents from editing each other's files.
type Claims struct {
	board claims.Board
}

// ClaimsOn returns the operations on the claims of another folder or thread.
func ClaimsOn(board claims.Board) *Claims { return &Claims{board: board} }

// A ClaimRequest takes or ends claims.
type ClaimRequest struct {
	As string
	// Paths are paths or globs, from Dir. An empty Dir is the project's root.
	Paths []string
	Dir   string
	// Life is how long a claim lasts. Zero is the usual time.
	Life time.Duration
}

// List returns the claims that hold now.
func (c *Claims) List(ctx context.Context) (claims.List, error) { return c.board.List(ctx) }

// Take claims the paths, and returns those claims.
func (c *Claims) Take(ctx context.Context, r ClaimRequest) (claims.List, error) {
	patterns, err := c.patterns(r)
	if err != nil {
		return nil, err
	}
	return c.board.Take(ctx, r.As, c.board.Thread, cmp.Or(r.Life, claims.UsualLife), patterns...)
}

// Release ends the caller's claims on the paths, or all of them, and returns those.
func (c *Claims) Release(ctx context.Context, r ClaimRequest) (claims.List, error) {
	patterns, err := c.patterns(r)
	if err != nil {
		return nil, err
	}
	return c.board.Release(ctx, r.As, patterns...)
}

func (c *Claims) patterns(r ClaimRequest) ([]string, error) {
	var patterns []string
	for _, path := range r.Paths {
		pattern, err := claims.Pattern(c.board.Root, cmp.Or(r.Dir, c.board.Root), path)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}
