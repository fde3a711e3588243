package claude

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

const callUsage = `"usage":{"input_tokens":70,"cache_read_input_tokens":20,"cache_creation_input_tokens":10,"output_tokens":1}`

func begun(id string) string {
	return fmt.Sprintf(`{"type":"stream_event","event":{"type":"message_start","message":{"id":%q,%s}}}`+"\n", id, callUsage) + whole(id, "")
}

func whole(id, parent string) string {
	return fmt.Sprintf(`{"type":"assistant","parent_tool_use_id":%q,"message":{"id":%q,%s}}`+"\n", parent, id, callUsage)
}

func streamed(id string) string {
	return begun(id) + `{"type":"stream_event","event":{"type":"message_delta","usage":{"output_tokens":10}}}
{"type":"stream_event","event":{"type":"message_stop"}}
`
}

const resultOfTwo = `{"type":"result","subtype":"success","model_usage_since_last_result":{"m":{"inputTokens":140,` +
	`"cacheReadInputTokens":40,"cacheCreationInputTokens":20,"outputTokens":20,"costUSD":0.5}}}` + "\n"

func TestTokensAreChargedWhileTheTurnRuns(t *testing.T) {
	const last = `{"type":"assistant","message":{"content":[{"type":"text","text":"Wait."}]}}` + "\n"
	for name, tc := range map[string]struct {
		stdout string
		tokens int64
	}{
		"streamed":      {streamed("a") + streamed("b") + streamed("c"), 330},
		"not streamed":  {whole("a", "") + whole("a", ""), 101},
		"repeated late": {streamed("a") + whole("a", ""), 110},
		"subagents":     {streamed("a") + whole("b", "x") + whole("c", "y") + whole("b", "x"), 312},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			host := runnertest.Host{Spent: runners.Usage{CostUSD: new(1.0)}}
			turn := host.Turn("", "Go.")
			var running runners.Usage
			turn.Emit = func(e runners.Event) {
				if e.Kind == runners.EventText {
					running = host.Spent
					cancel()
				}
			}
			_, _, err := play(ctx, t, turn, clitest.Play{Stdout: tc.stdout + last, Hang: true})
			if err == nil || running.Tokens() != tc.tokens || running.CostUSD != nil || host.Spent != running {
				t.Errorf("got %v, with %+v spent while running and %+v in the end", err, running, host.Spent)
			}
		})
	}
}

func TestAFinishedTurnIsChargedWhatItsResultsSay(t *testing.T) {
	for name, stdout := range map[string]string{
		"all shown":     streamed("a") + streamed("b") + resultOfTwo,
		"a hidden call": streamed("a") + resultOfTwo,
		"a subagent":    streamed("a") + whole("b", "x") + resultOfTwo,
		"a retry":       begun("a") + streamed("b") + streamed("c") + resultOfTwo,
	} {
		var host runnertest.Host
		_, _, err := play(t.Context(), t, host.Turn("", "Go."), clitest.Play{Stdout: stdout})
		want := runners.Usage{
			InputTokens: 200, CachedTokens: 40, CacheWriteTokens: 20, OutputTokens: 20,
			CostUSD: new(0.5),
		}
		if diff := cmp.Diff(want, host.Spent); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}
