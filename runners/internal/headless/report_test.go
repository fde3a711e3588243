package headless

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestABlankReplyIsWhatWasLastSaid(t *testing.T) {
	call, broken := line("call", "")+line("result", ""), line("say", "broken")+line("retry", "crash")
	for stdout, want := range map[string]string{
		line("say", "a") + call + line("reply", "b"):                    "b",
		line("say", "a") + call + call + line("reply", ""):              "a",
		line("say", "a") + call + line("say", " ") + line("reply", " "): "a",
		line("say", "a") + call + broken + line("reply", ""):            "a",
		broken + line("reply", ""):                                      "",
	} {
		var host runnertest.Host
		if reply, err := Replay(t.Context(), host.Turn("", "x"), toy{}, []byte(stdout), nil); reply != want || err != nil {
			t.Errorf("got %q, %v, from\n%s", reply, err, stdout)
		}
	}
}

// greeter expects a line with "hello" within a minute.
type greeter struct {
	toy
	greeted func()
}

func (g *greeter) Begin(r *Report, _ runners.Turn) {
	g.greeted = r.Expect(time.Minute, runners.FailInvalid, "no greeting")
}

func (g *greeter) Line(_ *Report, line []byte) {
	if strings.Contains(string(line), "hello") {
		g.greeted()
	}
}

func TestOnlyTheExpectedAnswerLiftsItsLimit(t *testing.T) {
	const delay = 50 * time.Second
	for word, want := range map[string]struct {
		after time.Duration
		kind  runners.FailureKind
	}{"noise": {time.Minute, runners.FailInvalid}, "hello": {delay + defaultIdleTimeout, runners.FailCrash}} {
		synctest.Test(t, func(t *testing.T) {
			var host runnertest.Host
			p, cli, begin := &Program{Options: Options{IdleTimeout: defaultIdleTimeout}}, newProcess(Launch{Parser: new(greeter)}), time.Now()
			cli.stop = func(cause error) {
				cli.exit = cause
				close(cli.gone)
			}
			o := p.begin(t.Context(), host.Turn("", "x"), nil, cli)
			time.Sleep(delay)
			cli.takeStdout([]byte(line(word, "")))
			err := p.verdict(t.Context(), o.report, await(cli, o, nil), "")
			if cli.detach(); time.Since(begin) != want.after || err == nil || runners.KindOf(err) != want.kind {
				t.Errorf("%s: got %v after %v", word, err, time.Since(begin))
			}
		})
	}
}
