package teamtools

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/workspace/claims"
)

type claimArgs struct {
	Paths   []string `json:"paths,omitempty" jsonschema:"Paths or globs. None lists all claims."`
	Release bool     `json:"release,omitempty"`
	Minutes float64  `json:"minutes,omitempty" jsonschema:"Default: 30."`
}

func (s Speaker) claim(ctx context.Context, args claimArgs) (string, error) {
	life := time.Duration(min(args.Minutes, 1e6) * float64(time.Minute))
	request := ops.ClaimRequest{As: s.Name, Paths: args.Paths, Life: life}
	var list claims.List
	var err error
	switch {
	case args.Release:
		list, err = s.Claims.Release(ctx, request)
		return fmt.Sprintf("Released %d.", len(list)), err
	case len(args.Paths) > 0:
		list, err = s.Claims.Take(ctx, request)
	default:
		list, err = s.Claims.List(ctx)
	}
	if err != nil {
		return "", err
	}
	if len(list) == 0 {
		return "Nothing is claimed.", nil
	}
	var b strings.Builder
	for _, c := range list {
		fmt.Fprintf(&b, "%s holds %q for %s.\n", c.Owner(), c.Path, time.Until(c.Until).Round(time.Second))
	}
	return b.String(), nil
}
