package checkouts

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/threads"
)

// landedChange reads a task's change from the commit that it has landed as, since its work tree is gone.
func (s *Service) landedChange(ctx context.Context, checkout threads.Checkout) (change, error) {
	diff := func(args ...string) (string, error) {
		return gitcmd.Quiet(ctx, s.Settings.Root, slices.Concat([]string{"diff-tree", "-r", "--relative", checkout.Landed + "^", checkout.Landed}, args)...).Text(ctx)
	}
	counts, err := diff("--numstat", "-z")
	if err != nil {
		return change{}, err
	}
	var c change
	isHidden := hidden(s.Settings.Root)
	shown := []string{"--patch", "--", "."}
	for entry := range strings.SplitSeq(strings.TrimSuffix(counts, "\x00"), "\x00") {
		fields := strings.SplitN(entry, "\t", 3)
		if len(fields) < 3 {
			continue
		}
		// A binary file has dashes for its counts.
		added, _ := strconv.Atoi(fields[0])
		removed, _ := strconv.Atoi(fields[1])
		c.files = append(c.files, view.FileChange{Path: fields[2], Added: added, Removed: removed})
		if isHidden(fields[2]) {
			shown = append(shown, ":(literal,exclude)"+fields[2])
		}
	}
	patch, err := diff(shown...)
	c.patch = s.Settings.Redact(patch)
	return c, err
}
