package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/textfile"
	"github.com/rota-agents/rota/internal/base/urls"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/threads"
)

// addAgentFlags adds the flags that describe the one agent of a session.
func addAgentFlags(cmd *cobra.Command, f *team.AgentFlags) {
	flags := cmd.Flags()
	flags.VarP(&parsed{kind: "agent", parse: func(text string) error {
		if f.Agent != "" {
			return errors.New("a session has one agent: `rota run` takes several")
		}
		f.Agent = text
		return nil
	}}, "agent", "a", "a configured name, RUNNER, or NAME=RUNNER[:MODEL]")
	flags.StringVarP(&f.Provider, "provider", "P", "", "the model's `provider` (default: inferred from the model)")
	flags.StringVarP(&f.Model, "model", "m", "", "the `model`, or PROVIDER/MODEL")
	flags.Var(&parsed{kind: "address", parse: func(text string) error {
		f.BaseURL = text
		if text != "" && !urls.Is(text, "http", "https") {
			return errors.New("write it like https://host/v1 or http://127.0.0.1:11434/v1")
		}
		return nil
	}}, "base-url", "the address of the model's API")
	flags.StringVar(&f.Effort, "effort", "", "how hard the model reasons: a `level` such as low or high")
	flags.Var(&parsed{kind: "mode", parse: func(text string) (err error) {
		f.Approval, err = approval.Parse(text)
		return err
	}}, "approval", "what the agent may do unasked: read_only, ask, auto_edit or full_auto")

	addPromptFlags(cmd, "system-prompt", "replace the system prompt with %s", func(text string) { f.System = &text })
	addPromptFlags(cmd, "append-system-prompt", "add %s to the system prompt", func(text string) {
		f.Append = strings.TrimLeft(f.Append+"\n\n"+text, "\n")
	})

	addCount(cmd, &f.ContextTokens, "context-tokens", "the model's context window (default: from rota's table, or a local server)")
	strategies := []string{"lanes", "llm", "algorithmic", "none"}
	flags.Var(&parsed{kind: "strategy", parse: func(text string) error {
		f.Compress = strings.ToLower(text)
		if !slices.Contains(strategies, f.Compress) {
			return errors.New(names.Hint(text, strategies))
		}
		return nil
	}}, "compress", "how a long context is made smaller: "+strings.Join(strategies, ", "))
	addCount(cmd, &f.SummaryWindow, "summary-window", "the fewest rounds that the llm strategy summarises at a time")
	flags.StringVar(&f.SummarizerModel, "summarizer-model", "", "the `model` that writes summaries (default: the agent's)")
}

func addPromptFlags(cmd *cobra.Command, name, usage string, set func(string)) {
	cmd.Flags().Func(name, fmt.Sprintf(usage, "this `text`"), func(text string) error {
		set(text)
		return nil
	})
	cmd.Flags().Func(name+"-file", fmt.Sprintf(usage, "this `file`'s text"), func(path string) error {
		text, err := readPromptFile(path)
		set(text)
		return err
	})
}

func readPromptFile(path string) (string, error) {
	data, err := bounded.ReadArgument(path, threads.MaxTurnSize)
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(data)
	text = strings.TrimSpace(textfile.WithLF(text))
	if text == "" {
		return "", errors.New(`the file is empty: for no system prompt, pass --system-prompt ""`)
	}
	return text, err
}
