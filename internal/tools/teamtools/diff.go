package teamtools

import (
	"context"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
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
	whole, err := s.Threads.DiffFor(ctx, &head.State, s.Name)
	if err != nil {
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
