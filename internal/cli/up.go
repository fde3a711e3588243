package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/web"
	"github.com/rota-agents/rota/internal/worker"
)

type upCommand struct {
	*cli
	flags         team.MemberFlags
	options       worker.Options
	files         mirror.RunOptions
	listen        string
	expose, noWeb bool
}

func (c *cli) upCommand() *cobra.Command {
	u := &upCommand{cli: c}
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Serve this project's agents, files and console until stopped",
		Long: `Serve this project's agents, files and console until stopped, and print the console's address.
The agents take their turns in every thread that no rota run holds. Without -a, all configured ones are served.`,
		Example: `  rota up -a coder=claude
  rota thread new -a coder=claude "Find the race in cart_test.go"   # in another terminal`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return u.run(cmd.Context()) },
	}
	addTeamFlags(cmd, &u.flags)
	c.addWorkerFlags(cmd, &u.options)
	flags := cmd.Flags()
	// A member's role belongs to its thread.
	flags.Lookup("role").Hidden = true
	flags.BoolVar(&u.expose, "expose", false, "let linked projects give these agents turns")
	flags.StringVar(&u.listen, "listen", "", "the console's loopback `address` (default: a free port)")
	flags.BoolVar(&u.noWeb, "no-web", false, "serve no console and no HTTP API")
	flags.BoolVar(&u.files.Poll, "poll", false, "look at the files five times a second, for drives that report no changes")
	return cmd
}

func (u *upCommand) chooseTeam(ctx context.Context) (team.Team, error) {
	switch {
	case len(u.flags.Roles) > 0:
		return nil, bus.ErrInvalid.With("a role belongs to a thread: give --role to `rota thread new`")
	case u.noWeb && u.listen != "":
		return nil, bus.ErrInvalid.With("give either --listen or --no-web")
	}
	a, err := u.open()
	if err != nil {
		return nil, err
	}
	if len(u.flags.Agents) == 0 {
		u.flags.Agents = a.Planner.ConfiguredAgents()
	}
	u.flags.OwnOnly = true
	members, err := a.Planner.Team(ctx, u.flags)
	for i := range members {
		members[i].Expose = members[i].Expose || u.expose
	}
	if err == nil && u.expose {
		err = onlyForPeople("expose agents to other projects")
	}
	return members, err
}

func (u *upCommand) run(ctx context.Context) error {
	members, err := u.chooseTeam(ctx)
	if err != nil {
		return err
	}
	a := u.app
	served := slices.DeleteFunc(slices.Clone(members), func(r team.Member) bool { return r.Runner == config.RunnerExternal })
	launcher, err := u.newLauncher(&u.options)
	if err != nil {
		return err
	}
	var server *web.Server
	u.options.ConsoleOpen = func() bool { return server != nil && server.Watched() }
	w, err := u.newWorker(ctx, served, u.options)
	if err != nil {
		return err
	}
	defer w.Close()
	stopOffers, err := u.conn.Links.Offer(ctx, members.Members(), members.Exposed())
	if err != nil {
		return err
	}
	defer stopOffers()
	stopServing, err := u.conn.Status.Serve(ctx, served.Members(), w)
	if err != nil {
		return err
	}
	defer stopServing()
	log, err := u.logEvents(ctx)
	if err != nil {
		return err
	}
	return u.conn.Watch(ctx, u.files, func(ctx context.Context) error {
		tasks := []group.Task{w.approver, log, u.conn.Links.KeepShared, u.conn.Threads.SettleWhenClosed}
		// The token would let an agent act as the user.
		if !u.noWeb && a.Grant == "" {
			if server, err = u.openConsole(u.listen, ops.Console{Served: members, Specs: u.flags.Agents, Launcher: launcher}); err != nil {
				return err
			}
			defer server.Close()
			if err := u.println(server.URL()); err != nil {
				return err
			}
			tasks = append(tasks, server.Serve, u.conn.Plans.ReadAhead)
		}
		if len(served) == 0 {
			u.screen.Notef("Serving %s, with no agents: name some with -a, or configure them with `rota init`. Ctrl-C stops.", a.Config.Name)
		} else {
			u.screen.Notef("Serving %s for %s. Ctrl-C stops.", strings.Join(served.Names(), ", "), a.Config.Name)
		}
		return w.Serve(ctx, tasks...)
	})
}

func (u *upCommand) logEvents(ctx context.Context) (group.Task, error) {
	reader, err := u.conn.Bus.Reader(ctx, "", "", nil)
	return func(ctx context.Context) error {
		return reader.Each(ctx, func(entry bus.Entry) (bus.Delivery, error) {
			found, err := u.conn.Mirror.In(entry)
			for _, e := range found {
				u.screen.Notef("%s", terminal.Line(e.Summary(), u.screen.Width()-1))
			}
			return bus.Skipped, err
		})
	}, err
}
