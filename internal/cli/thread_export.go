package cli

import (
	"bytes"
	"context"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (c *cli) threadExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export THREAD", Short: "Print a whole thread as Markdown, as in its file",
		Example: "  rota thread export k3f9 > cart.md\n  rota thread export k3f9 --json", Args: takes(1, 1),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		head, err := c.findThread(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		turns, err := c.conn.Threads.EachTurn(cmd.Context(), head, 0)
		if err != nil {
			return err
		}
		if !*asJSON {
			return c.printPieces(mirror.Markdown(&head.State, turns, c.conn.Threads.RedactAs))
		}
		details, err := c.conn.Threads.Details(cmd.Context(), head, nil)
		if err != nil {
			return err
		}
		if details.Account, err = c.conn.Threads.Account(cmd.Context(), head, 0); err != nil {
			return err
		}
		return c.printThreadJSON(cmd.Context(), turns, details)
	}
	return cmd
}

// printPieces prints a result that comes in pieces, cleaned.
func (c *cli) printPieces(pieces iter.Seq2[string, error]) error {
	for piece, err := range pieces {
		if err == nil {
			_, err = io.WriteString(c.stdout, terminal.Clean(piece))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// printThreadJSON prints a thread with its turns, of which it holds one at a time.
func (c *cli) printThreadJSON(ctx context.Context, turns iter.Seq2[threads.Turn, error], details view.Details) error {
	var text bytes.Buffer
	if err := terminal.WriteJSON(&text, c.formatter(ctx).Detailed(nil, details)); err != nil {
		return err
	}
	text.Truncate(text.Len() - len("}\n"))
	text.WriteString(`,"turns":[`)
	separator := ""
	for turn, err := range turns {
		if err != nil {
			return err
		}
		text.WriteString(separator)
		separator = ","
		if err := terminal.WriteJSON(&text, view.TurnOf(turn, details)); err != nil {
			return err
		}
		text.Truncate(text.Len() - len("\n"))
		if _, err := text.WriteTo(c.stdout); err != nil {
			return err
		}
	}
	text.WriteString("]}\n")
	_, err := text.WriteTo(c.stdout)
	return err
}
