package cli

import (
	"context"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/view"
)

func (c *cli) sessionsCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List this project's sessions, the latest first", Example: "  rota sessions list --json", Args: takes(0, 0)}
	list.RunE = func(cmd *cobra.Command, _ []string) error { return c.listSessions(cmd.Context(), wantsJSON(cmd)) }
	search := &cobra.Command{
		Use: "search WORD...", Short: "List the sessions that have all these words", Example: "  rota sessions search refund timeout", Args: takes(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.searchSessions(cmd.Context(), strings.Join(args, " "), wantsJSON(cmd))
		},
	}
	cmd := commandGroup("sessions", "List, search, read, export and delete agents' transcripts", list, search,
		c.sessionCommand("show", "Print a session", c.showSession),
		c.sessionCommand("export", "Print a session as JSON lines, with all of its tool results", c.exportSession),
		c.sessionCommand("delete", "Delete a session for good", c.deleteSession),
	)
	cmd.Example = "  rota sessions\n  rota sessions export a3f2 > session.jsonl"
	cmd.PersistentFlags().Bool("json", false, "print JSON")
	return defaultingTo(list, cmd)
}

func wantsJSON(cmd *cobra.Command) bool {
	asJSON, _ := cmd.Flags().GetBool("json")
	return asJSON
}

func (c *cli) listSessions(ctx context.Context, asJSON bool) error {
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	if !asJSON {
		return c.writeSessions(ctx, c.stdout, 0)
	}
	sessions, err := conn.Sessions.List(ctx)
	if err != nil {
		return err
	}
	list := make([]view.Session, len(sessions))
	for i, s := range sessions {
		list[i] = view.SessionOf(s)
	}
	return c.printJSON(list)
}

func (c *cli) searchSessions(ctx context.Context, query string, asJSON bool) error {
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	switch found, err := conn.Sessions.Search(ctx, query); {
	case err != nil:
		return err
	case asJSON:
		return c.printJSON(found)
	case len(found) == 0:
		c.screen.Notef("No session has all of these words.")
		return nil
	default:
		return render.WriteMatches(c.stdout, found)
	}
}

// writeSessions lists the latest sessions, or all if most is zero.
func (c *cli) writeSessions(ctx context.Context, w io.Writer, most int) error {
	sessions, err := c.conn.Sessions.List(ctx)
	switch {
	case err != nil:
		return err
	case len(sessions) == 0:
		c.screen.Notef("%s has no sessions. `rota PROMPT` starts one.", c.app.Config.Name)
		return nil
	case most > 0:
		sessions = sessions[:min(most, len(sessions))]
	}
	return render.WriteSessions(w, sessions)
}

func (c *cli) sessionCommand(verb, short string, do func(*cobra.Command, agents.Session) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " SESSION", Short: short, Example: "  rota sessions " + verb + " a3f2", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			conn, err := c.connect(cmd.Context())
			if err != nil {
				return err
			}
			session, err := conn.Sessions.Find(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return do(cmd, session)
		},
	}
}

func (c *cli) showSession(cmd *cobra.Command, s agents.Session) error {
	shown, err := c.conn.Sessions.Transcript(cmd.Context(), s)
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return c.printJSON(shown)
	}
	return render.WriteSteps(c.stdout, shown)
}

func (c *cli) exportSession(cmd *cobra.Command, s agents.Session) error {
	for step, err := range c.conn.Sessions.Steps(cmd.Context(), s.ID) {
		if err == nil {
			err = c.printJSON(step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cli) deleteSession(cmd *cobra.Command, s agents.Session) error {
	if err := onlyForPeople("delete a session"); err != nil {
		return err
	}
	as, err := c.runAuthor()
	if err == nil {
		err = c.conn.Sessions.Delete(cmd.Context(), s, as)
	}
	if err == nil {
		c.screen.Notef("Deleted session %s.", s.ID)
	}
	return err
}
