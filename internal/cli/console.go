package cli

import (
	"context"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/web"
	"github.com/rota-agents/rota/keeper"
)

func (c *cli) openConsole(listen string) (*web.Server, error) {
	a := c.app
	return web.Listen(web.Options{
		Listen: listen, Notes: a.Notes, Changed: a.WriteNotes,
		Model: func(ctx context.Context, agent string) (keeper.Model, error) {
			if _, configured := a.Config.Configured(agent); !configured {
				agent = ""
			}
			return a.Writer(ctx, app.AgentFlags{Agent: agent})
		},
	})
}
