package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

type posted struct {
	Thread string `json:"thread"`
	// N is missing after a pass.
	N      int    `json:"n,omitempty"`
	Seq    uint64 `json:"seq"`
	Agent  string `json:"agent"`
	Repeat bool   `json:"repeat"`
	// Delivery is set for a new message of the user's.
	Delivery view.Delivery `json:"delivery,omitzero"`
}

func (c *cli) postCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "post THREAD TEXT",
		Short: "Add a turn to a thread",
		Long: `Add a turn to a thread. A TEXT of - is stdin, and PASS passes a member's turn.
Without --as or ROTA_AGENT, you speak as "user" on a terminal and as "script" otherwise.
A message of the user's reaches an agent that is at work, and the command says when.`,
		Example: `  rota post k3f9 "Keep the old endpoint working"
  rota post k3f9 --interrupt "Stop: that is the wrong file"
  go test ./... | rota post k3f9 --as ci --id "$GIT_COMMIT" -`,
		Args: takes(2, 2),
	}
	var request ops.PostRequest
	cmd.Flags().StringVar(&request.Key, "id", "", "post once, however often this `key` is repeated")
	cmd.Flags().BoolVar(&request.Interrupt, "interrupt", false, "end the turn under way, and start it again with this message in sight")
	asFlag := addAsFlag(cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		as, err := c.poster(*asFlag)
		if err != nil {
			return err
		}
		t, err := c.textTask(ctx, args[1], as)
		if err != nil {
			return err
		}
		if t.message.ForKeeper() {
			return c.runInThread(ctx, t.message, args[0], *asJSON)
		}
		conn, err := c.connect(ctx)
		if err != nil {
			return err
		}
		request.Thread = args[0]
		request.As = as
		request.Message = t.outgoing()
		result, err := conn.Threads.Post(ctx, request)
		if err != nil {
			return err
		}
		c.reportChange(result)
		answer := posted{Thread: result.Head.State.ID, Seq: result.Head.Seq, Agent: as, Repeat: result.Repeat, Delivery: result.Delivery}
		return c.reportPost(result.Head, answer, *asJSON)
	}
	return cmd
}

func (c *cli) reportPost(r threads.Record, result posted, asJSON bool) error {
	if r.Turn != nil {
		result.N = r.Turn.N
	}
	switch {
	case asJSON:
		return c.printJSON(result)
	case result.Repeat:
		c.screen.Notef("%s has posted with this --id before, so nothing was added.", result.Agent)
	case r.Turn == nil:
		c.screen.Notef("%s passes.", result.Agent)
	default:
		c.screen.Notef("%s", strings.TrimSpace(fmt.Sprintf("Posted turn %d as %s. %s", r.Turn.N, result.Agent, result.Delivery.Sentence())))
	}
	return nil
}
