package cli

import (
	"context"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// patterns spells paths as the claims do. They are given from the current folder, if that is in the project.
func (c *cli) patterns(args []string) (patterns []string, err error) {
	dir, _ := projects.Resolve(".")
	if !strings.HasPrefix(dir+"/", c.app.Root+"/") {
		dir = c.app.Root
	}
	patterns = make([]string, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		patterns[i], err = claims.Pattern(c.app.Root, dir, args[i])
	}
	return patterns, err
}

func (c *cli) boardCommand(use, short, example string, act func(ctx context.Context, as string, patterns []string) (claims.List, error)) *cobra.Command {
	var asFlag *string
	cmd := c.readCommand(use, short, example, 0, math.MaxInt, func(ctx context.Context, args []string, asJSON bool) error {
		as, err := c.poster(*asFlag)
		if err != nil {
			return err
		}
		if c.app.Grant != "" && as != os.Getenv("ROTA_AGENT") {
			return onlyForPeople("claim or release in another's name")
		}
		patterns, err := c.patterns(args)
		if err != nil {
			return err
		}
		switch list, err := act(ctx, as, patterns); {
		case err != nil:
			return err
		case asJSON:
			return c.printJSON(list)
		case len(list) == 0:
			c.screen.Notef("There is no such claim.")
			return nil
		default:
			return view.WriteClaims(c.stdout, list)
		}
	})
	asFlag = addAsFlag(cmd)
	return cmd
}

func (c *cli) claimCommand() *cobra.Command {
	life := claims.UsualLife
	cmd := c.boardCommand("claim [PATH...]", "Keep other agents from editing these paths or globs, or list the claims", "rota claim src/cart 'docs/*.md' --as alice",
		func(ctx context.Context, as string, patterns []string) (claims.List, error) {
			if len(patterns) == 0 {
				return c.app.Claims().List(ctx)
			}
			return c.app.Claims().Take(ctx, as, c.app.Threads.Inside(), life, patterns...)
		})
	addDuration(cmd, &life, "for", "how long the claim lasts unless it is made again (default 30m)")
	return cmd
}

func (c *cli) releaseCommand() *cobra.Command {
	return c.boardCommand("release [PATH...]", "End your claims on these paths, or all of them", "rota release src/cart --as alice",
		func(ctx context.Context, as string, patterns []string) (claims.List, error) {
			return c.app.Claims().Release(ctx, as, patterns...)
		})
}
