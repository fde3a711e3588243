package cli

import (
	"context"
	"strings"

	"github.com/rota-agents/rota/internal/cli/inputline"
)

// An answer is what came of a question that takes yes or no.
type answer int

const (
	nobodyToAsk answer = iota
	answeredNo
	answeredYes
)

// askYesOrNo asks the person at the terminal, if there is one. It fails only if ctx ends.
func (c *cli) askYesOrNo(ctx context.Context, question string) (answer, error) {
	line := c.lineForQuestions()
	if line == nil {
		return nobodyToAsk, nil
	}
	reply, _ := line.Ask(ctx, inputline.Question{Text: question + " [y/N]"})
	if strings.EqualFold(reply, "y") || strings.EqualFold(reply, "yes") {
		return answeredYes, nil
	}
	return answeredNo, context.Cause(ctx)
}
