package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
)

func (c *cli) approvalsCommand() *cobra.Command {
	return c.readCommand("approvals", "List what agents are waiting for a person to answer", "rota approvals --json", 0, 0, func(ctx context.Context, _ []string, asJSON bool) error {
		pending, err := c.app.Desk().Pending(ctx)
		switch {
		case err != nil:
			return err
		case asJSON:
			return c.printJSON(pending)
		case len(pending) == 0:
			c.screen.Notef("No agent is waiting for an answer.")
		}
		for _, r := range pending {
			if _, err := fmt.Fprintf(c.stdout, "%s\n%s\n\n", view.Request(terminal.NewScreen(c.stdout).Paint, r), view.HowToAnswer(r)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *cli) approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "approve ID", Short: "Allow a tool call that is waiting", Args: takes(1, 1),
		Example: "  rota approve q7x2mc\n  rota approve q7x2mc --pattern 'go test *'",
	}
	session := cmd.Flags().Bool("session", false, "also allow every later call of this tool in the agent's session")
	glob := cmd.Flags().String("pattern", "", "also allow its later calls that fit this `glob`, in which * is any text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.settle(cmd.Context(), args[0], func(r asks.Request) (asks.Answer, error) {
			if !cmd.Flags().Changed("pattern") {
				glob = nil
			}
			return app.Approval(r, *session, glob)
		})
	}
	return cmd
}

func (c *cli) denyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "deny ID [REASON]", Short: "Refuse a tool call or a question, and tell the agent why", Args: takes(1, 2),
		Example: `  rota deny q7x2mc "Use the Makefile instead"`,
		RunE:    c.settleWithText(asks.Deny),
	}
}

func (c *cli) answerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "answer ID TEXT", Short: "Reply to an agent's question", Args: takes(2, 2),
		Example: `  rota answer q7x2mc "Keep the old name"`,
		RunE:    c.settleWithText(asks.Reply),
	}
}

func (c *cli) settleWithText(decision asks.Decision) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		text, err := c.text(cmd.Context(), append(args, "")[1])
		if err != nil {
			return err
		}
		return c.settle(cmd.Context(), args[0], func(asks.Request) (asks.Answer, error) {
			return asks.Answer{Decision: decision, Text: text}, nil
		})
	}
}

func (c *cli) settle(ctx context.Context, id string, decide func(asks.Request) (asks.Answer, error)) error {
	if err := onlyForPeople("answer a request to the user"); err != nil {
		return err
	}
	a, err := c.connect(ctx)
	if err != nil {
		return err
	}
	r, err := a.Desk().Find(ctx, id)
	if err != nil {
		return err
	}
	answer, err := decide(r)
	if err == nil {
		err = a.Desk().Answer(ctx, r.ID, answer)
	}
	if err == nil {
		c.screen.Notef("%s has your answer to request %s.", r.Agent, r.ID)
	}
	return err
}
