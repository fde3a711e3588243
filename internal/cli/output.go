package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
)

func (c *cli) formatter(ctx context.Context) view.Formatter { return c.conn.Threads.Formatter(ctx) }

func (c *cli) printJSON(v any) error { return terminal.WriteJSON(c.stdout, v) }

// println prints a result, cleaned.
func (c *cli) println(text string) error {
	_, err := fmt.Fprintln(c.stdout, terminal.Clean(text))
	return err
}

// printText prints someone's text: cleaned for a terminal, and exactly for a file or a pipe.
func (c *cli) printText(text string) error {
	if terminal.Is(c.stdout) {
		return c.println(text)
	}
	_, err := io.WriteString(c.stdout, text+"\n")
	return err
}

func (c *cli) printResult(text string, isError bool) error {
	c.result.Type = "result"
	c.result.Result = text
	c.result.IsError = isError
	return c.printJSON(c.result)
}

// commandLine spells a command for the user to paste, with the global flags that this one had.
func (c *cli) commandLine(words ...string) string {
	return "rota " + quoted(c.withGlobalFlags(words)...)
}

func (c *cli) withGlobalFlags(words []string) []string {
	if c.root != "" {
		words = append(words, "--root", c.root)
	}
	if c.configFile != "" {
		words = append(words, "--config", c.configFile)
	}
	return words
}

// continueLine spells the command that continues a thread or a plan: detached, if it was.
func (c *cli) continueLine(id string, isPlan bool) string {
	words := []string{"run", "--resume", id}
	if isPlan {
		words = slices.Insert(words, 0, "plan")
	}
	if c.conn != nil {
		words = append(words, c.conn.Runs.Describe(id).Flags()...)
	}
	return c.commandLine(words...)
}

func quoted(words ...string) string {
	for i, word := range words {
		if safe, err := syntax.Quote(word, syntax.LangBash); err == nil {
			words[i] = safe
		}
	}
	return strings.Join(words, " ")
}

// reportChange tells the user what came with a change to a thread.
func (c *cli) reportChange(result ops.Result) {
	if result.Redacted {
		c.screen.Warn(keyWarning)
	}
	if result.Confirmation != "" {
		c.screen.Notef("%s", result.Confirmation)
	}
	c.tellHowToUndo(result.Undo)
	for _, project := range result.NotListening {
		c.screen.Warn("nobody is listening in " + project + ": the thread waits there for `rota watch`, `rota up` or `rota sync`")
	}
}
