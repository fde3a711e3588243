package claude

import (
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestAReplyInPartsIsJoined(t *testing.T) {
	// FIRST hits the output limit, the stream of BROKEN breaks, and THIRD is the result.
	continued := clitest.Recording(t, "continued", 0)
	const broken, call = `[{"type":"text","text":"BROKEN "}`, `,{"type":"tool_use","id":"c","name":"Read"}`
	askedAfresh := continued
	askedAfresh.Stdout = strings.Replace(continued.Replace(`"isSynthetic":true`, `"isSynthetic":false`).Stdout, `"isSynthetic":false`, `"isSynthetic":true`, 1)
	for name, tc := range map[string]struct {
		play  clitest.Play
		reply string
	}{
		"continued twice":          {continued, "FIRST BROKEN THIRD"},
		"a part is asked afresh":   {askedAfresh, "FIRST THIRD"},
		"a hook rejects the first": {continued.Replace(`"max_tokens"`, `"end_turn"`), "BROKEN THIRD"},
		"a tool call between":      {continued.Replace(broken, broken+call), "THIRD"},
		"nothing after the call":   {continued.Replace(broken, broken+call).Replace("THIRD", ""), "FIRST BROKEN "},
	} {
		var host runnertest.Host
		if _, reply, err := play(t.Context(), t, host.Turn("", "Go."), tc.play); reply != tc.reply || err != nil {
			t.Errorf("%s: got %q, %v", name, reply, err)
		}
	}
}
