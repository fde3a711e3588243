package cli

import (
	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/threads"
)

type posted struct {
	Thread string `json:"thread"`
	// N is missing after a pass.
	N      int    `json:"n,omitempty"`
	Seq    uint64 `json:"seq"`
	Agent  string `json:"agent"`
	Repeat bool   `json:"repeat"`
}

func (c *cli) postCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "post [flags] THREAD TEXT",
		Short: "Add a turn to a thread",
		Long: `Add a turn to a thread. A TEXT of - is stdin, and PASS passes a member's turn.
Without --as or ROTA_AGENT, you speak as "user" on a terminal and as "script" otherwise.`,
		Example: `  rota post k3f9 "Keep the old endpoint working"
  go test ./... | rota post k3f9 --as ci --id "$GIT_COMMIT" -`,
		Args: takes(2, 2),
	}
	var post threads.Post
	cmd.Flags().StringVar(&post.Key, "id", "", "post once, however often this `key` is repeated")
	asFlag, asJSON := addAsFlag(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		as, err := c.poster(*asFlag)
		if err != nil {
			return err
		}
		if post.Text, err = c.text(ctx, args[1]); err != nil {
			return err
		}
		head, err := c.findThread(ctx, args[0])
		if err != nil {
			return err
		}
		c.warnOfKeys(post.Text)
		r, repeat, err := c.app.Threads.Post(ctx, head.State.ID, as, post)
		if err != nil {
			return err
		}
		result := posted{Thread: r.State.ID, Seq: r.Seq, Agent: as, Repeat: repeat}
		if r.Turn != nil {
			result.N = r.Turn.N
		}
		switch {
		case *asJSON:
			return c.printJSON(result)
		case repeat:
			c.screen.Notef("%s has posted with this --id before, so nothing was added.", as)
		case r.Turn == nil:
			c.screen.Notef("%s passes.", as)
		default:
			c.screen.Notef("Posted turn %d as %s.", r.Turn.N, as)
		}
		return nil
	}
	return cmd
}
