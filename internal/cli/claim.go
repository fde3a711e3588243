package cli

import (
	"context"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// currentFolder is where the paths of a claim start: the current folder if that is in the project, or else its root.
func (c *cli) currentFolder() string {
	dir, _ := projects.Resolve(".")
	if !strings.HasPrefix(dir+"/", c.app.Root+"/") {
		return c.app.Root
	}
	return dir
}

func (c *cli) claimsCommand(use, short, example string, act func(ctx context.Context, r ops.ClaimRequest) (claims.List, error)) *cobra.Command {
	var asFlag *string
	cmd := c.readCommand(use, short, example, 0, math.MaxInt, func(ctx context.Context, args []string, asJSON bool) error {
		as, err := c.poster(*asFlag)
		if err != nil {
			return err
		}
		if c.app.Grant != "" && as != os.Getenv("ROTA_AGENT") {
			return onlyForPeople("claim or release in another's name")
		}
		switch list, err := act(ctx, ops.ClaimRequest{As: as, Paths: args, Dir: c.currentFolder()}); {
		case err != nil:
			return err
		case asJSON:
			return c.printJSON(list)
		case len(list) == 0:
			c.screen.Notef("There is no such claim.")
			return nil
		default:
			return render.WriteClaims(c.stdout, list)
		}
	})
	asFlag = addAsFlag(cmd)
	return cmd
}

func (c *cli) claimCommand() *cobra.Command {
	var life time.Duration
	cmd := c.claimsCommand("claim [PATH...]", "Keep other agents from editing these paths or globs, or list the claims", "rota claim src/cart 'docs/*.md' --as alice",
		func(ctx context.Context, r ops.ClaimRequest) (claims.List, error) {
			if len(r.Paths) == 0 {
				return c.conn.Claims.List(ctx)
			}
			r.Life = life
			return c.conn.Claims.Take(ctx, r)
		})
	addDuration(cmd, &life, "for", "how long the claim lasts unless it is made again (default 30m)")
	return cmd
}

func (c *cli) releaseCommand() *cobra.Command {
	return c.claimsCommand("release [PATH...]", "End your claims on these paths, or all of them", "rota release src/cart --as alice",
		func(ctx context.Context, r ops.ClaimRequest) (claims.List, error) {
			return c.conn.Claims.Release(ctx, r)
		})
}
