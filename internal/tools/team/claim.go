package team

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/claims"
)

type claimArgs struct {
	Paths   []string `json:"paths,omitempty" jsonschema:"Paths or globs. None lists all claims."`
	Release bool     `json:"release,omitempty"`
	Minutes float64  `json:"minutes,omitempty" jsonschema:"Default: 30."`
}

// ClaimFiles is the tool with which an agent, in a thread or none, keeps others from some files.
func ClaimFiles(board claims.Board, name, thread string) tool.Tool {
	return define("claim_files", "Keep other agents from editing these files for a while.", tool.Talks, func(ctx context.Context, args claimArgs) (_ string, err error) {
		for i := 0; i < len(args.Paths) && err == nil; i++ {
			args.Paths[i], err = claims.Pattern(board.Root, board.Root, args.Paths[i])
		}
		var list claims.List
		switch {
		case err != nil:
		case args.Release:
			list, err = board.Release(ctx, name, args.Paths...)
			return fmt.Sprintf("Released %d.", len(list)), err
		case len(args.Paths) > 0:
			life := time.Duration(min(args.Minutes, 1e6) * float64(time.Minute))
			list, err = board.Take(ctx, name, thread, cmp.Or(life, claims.UsualLife), args.Paths...)
		default:
			if list, err = board.List(ctx); len(list) == 0 && err == nil {
				return "Nothing is claimed.", nil
			}
		}
		if err != nil {
			return "", err
		}
		var b strings.Builder
		for _, c := range list {
			fmt.Fprintf(&b, "%s holds %q for %s.\n", c.Owner(), c.Path, time.Until(c.Until).Round(time.Second))
		}
		return b.String(), nil
	})
}
