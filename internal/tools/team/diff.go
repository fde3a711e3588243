package team

import (
	"context"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/threads"
)

type diffArgs struct {
	Thread string `json:"thread,omitempty"`
	Offset int    `json:"offset,omitempty" jsonschema:"Skip this many bytes."`
}

func (s Speaker) diff(ctx context.Context, args diffArgs) (string, error) {
	head, err := s.find(ctx, args.Thread)
	if err != nil {
		return "", err
	}
	if head.State.Sealed > 0 {
		return "", threads.ErrOutOfTurn.With("the members of a panel see each other's work only in the next round")
	}
	whole, err := s.Diff(ctx, &head.State)
	if err != nil {
		return "", err
	}
	if err := s.Client.MarkShown(ctx, head.State.ID, s.Name); err != nil {
		return "", err
	}
	start := min(max(args.Offset, 0), len(whole))
	page := clip.Lines(whole[start:], clip.ToolOutput-200)
	switch end := start + len(page); {
	case whole == "":
		return "No file has changed.", nil
	case end < len(whole):
		return fmt.Sprintf("%s\nThere is more: call thread_diff with offset=%d.", strings.TrimSuffix(page, "\n"), end), nil
	}
	return page + "That is the end of the diff.", nil
}
