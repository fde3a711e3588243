package app

import (
	"context"
	"path/filepath"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/files"
	"github.com/rota-agents/rota/internal/tools/shell"
	"github.com/rota-agents/rota/internal/workspace"
)

// A toolbox is the tool service with all that stands behind it.
type toolbox struct {
	service   *tools.Service
	workspace *workspace.Workspace
}

func (a *App) openToolbox(ctx context.Context, worker string, opts CrewOptions) (*toolbox, error) {
	firewall := workspace.Options{Root: a.Root, Hidden: []string{string(a.Home)}}
	if dir := config.UserDir(); dir != "" {
		firewall.UserIgnoreFile = filepath.Join(dir, "rotaignore")
	}
	ws, err := workspace.Open(firewall)
	if err != nil {
		return nil, err
	}
	options := tools.Options{
		Worker: worker, Redactor: a.Redactor,
		Tools: append(files.Tools(ws), shell.Tool(shell.Options{Root: a.Root})),
	}
	if opts.Attended {
		options.Desk = new(a.Desk())
	}
	service, err := tools.Start(ctx, a.Conn, options)
	if err != nil {
		_ = ws.Close()
		return nil, err
	}
	return &toolbox{service, ws}, nil
}

func (t *toolbox) close() {
	t.service.Stop()
	_ = t.workspace.Close()
}
