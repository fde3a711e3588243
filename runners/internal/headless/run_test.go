package headless

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// toy parses lines such as {"do":"reply","text":"hi"}.
type toy struct{}

func (toy) End(*Report, string) {}

func (toy) Line(r *Report, line []byte) {
	var e struct{ Do, Text string }
	if !Decode(line, &e) {
		return
	}
	switch e.Do {
	case "session":
		r.Session(runners.Session{ID: e.Text})
	case "ready":
		r.Ready()
		r.Send("go on")
	case "say":
		r.FinishText(e.Text)
	case "call":
		r.Call(runners.ToolCall{ID: "1"})
	case "result":
		r.Result(runners.ToolResult{ID: "1", Output: e.Text})
	case "retry":
		r.Retrying(runners.FailureKind(e.Text), "trouble")
	case "spend":
		r.Spend(runners.Usage{InputTokens: 1})
	case "ask":
		r.Permit(runners.Permission{}, func(d runners.Decision) { r.Send(d.Allow) })
	case "fail":
		r.Fail(runners.FailInvalid, e.Text)
	case "reply":
		r.Reply(e.Text)
	}
}

func line(do, text string) string { return `{"do":"` + do + `","text":"` + text + `"}` + "\n" }

func echo(do, text string) string { return "printf %s '" + line(do, text) + "'\n" }

func program(t *testing.T, opts Options) *Program {
	t.Helper()
	opts.Command, opts.Approval = []string{"sh", "-c"}, runners.Ask
	p, err := New(Product{Name: "toy", Login: "run `toy login`"}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func run(t *testing.T, turn runners.Turn, script string) (string, error) {
	t.Helper()
	return program(t, Options{}).Run(t.Context(), turn, Launch{Args: []string{script}, Parser: toy{}})
}

func TestNoiseAndHugeLinesDoNotHideTheResult(t *testing.T) {
	script := `echo 'Update available'; echo '{"do":5}'; echo '{broken'; echo '[1]'
		printf '{"do":"other","text":"'; head -c 70000000 /dev/zero | tr '\0' x; printf '"}\r\n'
		printf '{"do":"reply","text":"no line break"}'`
	if got, err := run(t, new(runnertest.Host).Turn("", "x"), script); got != "no line break" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFailuresAndWhatTheyAreCharged(t *testing.T) {
	const hang = "exec sleep 1000"
	for name, tc := range map[string]struct {
		script, says string
		kind         runners.FailureKind
		unsettled    bool
	}{
		"dies at the start":    {"echo 'no node' >&2; exit 127", "(exit status 127): no node", runners.FailCrash, false},
		"has no result":        {echo("session", "s") + "echo why >&2", "without a result): why", runners.FailCrash, true},
		"explains on stdout":   {"echo 'Please accept the terms'", "accept the terms", runners.FailCrash, true},
		"dies after its reply": {echo("spend", "") + echo("reply", "hi") + "exit 1", "exit status 1", runners.FailCrash, false},
		"retries a bad key":    {echo("retry", "auth") + echo("retry", "auth") + hang, "`toy login`", runners.FailAuth, false},
		"runs out in mid-turn": {echo("say", "hi") + echo("retry", "quota") + echo("retry", "quota") + hang, "Add credit", runners.FailQuota, true},
		"never ends a line":    {"cat /dev/zero", "128 MiB", runners.FailInvalid, true},
		"says too much": {
			echo("spend", "") + `printf '{"do":"reply","text":"'; head -c 16777217 /dev/zero | tr '\0' x; echo '"}'`,
			"16 MiB", runners.FailInvalid, false,
		},
	} {
		var host runnertest.Host
		got, err := run(t, host.Turn("", "x"), tc.script)
		if got != "" || err == nil || runners.KindOf(err) != tc.kind || !strings.Contains(err.Error(), tc.says) || host.Unsettled != tc.unsettled {
			t.Errorf("%s: got %.20q, %s %v, unsettled %v", name, got, runners.KindOf(err), err, host.Unsettled)
		}
	}
}

func TestARenewedTokenSavesTheTurn(t *testing.T) {
	script := echo("retry", "auth") + echo("say", "a") + echo("retry", "auth") + echo("reply", "b")
	if got, err := run(t, new(runnertest.Host).Turn("", "x"), script); got != "b" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestASilentProgramIsStopped(t *testing.T) {
	launch := Launch{Args: []string{"exec sleep 1000"}, Parser: toy{}}
	_, err := program(t, Options{IdleTimeout: time.Millisecond}).Run(t.Context(), new(runnertest.Host).Turn("", "x"), launch)
	if err == nil || runners.KindOf(err) != runners.FailCrash || !strings.Contains(err.Error(), "idle_timeout") {
		t.Errorf("got %v", err)
	}
}

func TestTheWatchdog(t *testing.T) {
	for name, tc := range map[string]struct {
		lines []string // one every three minutes
		// stopsAfter is zero if it must not be stopped.
		stopsAfter time.Duration
		verdict    string
	}{
		"progress puts it off":      {[]string{line("say", "a"), "noise\n", line("say", "b")}, 10 * time.Minute, "no sign of life for 4m"},
		"a running tool holds it":   {[]string{line("call", ""), line("say", "a")}, 0, ""},
		"a finished tool does not":  {[]string{line("call", ""), line("result", "")}, 7 * time.Minute, "no sign of life"},
		"retries are not progress":  {[]string{line("say", "a"), line("retry", "rate_limit")}, 4 * time.Minute, "still failing after 4m0s: trouble"},
		"a reply survives a linger": {[]string{line("call", ""), line("reply", "a")}, 7 * time.Minute, ""},
	} {
		p := program(t, Options{})
		synctest.Test(t, func(t *testing.T) {
			begin, stopped := time.Now(), make(chan time.Duration, 1)
			report := newReport(t.Context(), new(runnertest.Host).Turn("", "x"), nil, p.IdleTimeout)
			context.AfterFunc(report.running, func() { stopped <- time.Since(begin) })
			cli := newProcess(Launch{})
			cli.attach(&output{parser: toy{}, report: report})
			for _, l := range tc.lines {
				cli.takeStdout([]byte(l))
				time.Sleep(3 * time.Minute)
			}
			var after time.Duration
			select {
			case after = <-stopped:
			case <-time.After(24 * time.Hour):
			}
			if after != tc.stopsAfter {
				t.Errorf("%s: stopped after %v", name, after)
			}
			if err := p.verdict(t.Context(), report, child.ErrIdle, ""); after != 0 && ((err == nil) != (tc.verdict == "") || err != nil && !strings.Contains(err.Error(), tc.verdict)) {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestRetryingEndsAfterTheTurnsPatience(t *testing.T) {
	for name, tc := range map[string]struct {
		retryFor time.Duration
		lines    []string // one a minute
		// kind is empty if it must not be stopped.
		kind runners.FailureKind
	}{
		"a lost network":       {0, slices.Repeat([]string{line("retry", "outage")}, 3), runners.FailOutage},
		"an unknown cause":     {0, slices.Repeat([]string{line("retry", "crash")}, 3), runners.FailOutage},
		"a rate limit":         {0, slices.Repeat([]string{line("retry", "rate_limit")}, 3), runners.FailRateLimit},
		"a longer patience":    {time.Hour, slices.Repeat([]string{line("retry", "outage")}, 3), ""},
		"progress in between":  {0, []string{line("retry", "outage"), line("say", "a"), line("retry", "outage")}, ""},
		"a retry that is slow": {0, []string{line("retry", "outage"), "noise\n", "noise\n"}, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			turn := new(runnertest.Host).Turn("", "x")
			turn.RetryFor = tc.retryFor
			p, cli := new(Program), newProcess(Launch{Parser: toy{}})
			o := p.begin(t.Context(), turn, nil, cli)
			for _, l := range tc.lines {
				time.Sleep(time.Minute)
				cli.takeStdout([]byte(l))
			}
			if stopped := o.report.running.Err() != nil; stopped != (tc.kind != "") {
				t.Errorf("%s: stopped is %v", name, stopped)
			}
			cli.detach()
			failure, _ := errors.AsType[*runners.Failure](p.verdict(t.Context(), o.report, nil, ""))
			if tc.kind != "" && (failure.Kind != tc.kind || failure.Retried != runners.DefaultRetryFor) {
				t.Errorf("%s: got %+v", name, failure)
			}
		})
	}
}

func TestAWaitIsSatOutOnlyWithinTheTurnsPatience(t *testing.T) {
	for wait, stops := range map[time.Duration]bool{time.Minute: false, time.Hour: true} {
		p, cli := new(Program), newProcess(Launch{Parser: toy{}})
		o := p.begin(t.Context(), new(runnertest.Host).Turn("", "x"), nil, cli)
		at := time.Now().Add(wait)
		o.report.RetryAt(at)
		cli.takeStdout([]byte(line("retry", "rate_limit")))
		stopped := o.report.running.Err() != nil
		cli.detach()
		failure, _ := errors.AsType[*runners.Failure](p.verdict(t.Context(), o.report, nil, ""))
		if stopped != stops || failure.RetryAt.Equal(at) != stops {
			t.Errorf("told to wait %v, it ends with %+v", wait, failure)
		}
	}
}

type brokenJournal struct {
	runners.Journal
	err error
}

func (j brokenJournal) Append(context.Context, runners.Message) error { return j.err }

type brokenMeter struct{ err error }

func (m brokenMeter) Admit(context.Context, int64) (runners.Bill, error) {
	return func(context.Context, runners.Usage) error { return m.err }, nil
}

func TestTheHostsErrorsStopTheProgramAndKeepTheirIdentity(t *testing.T) {
	broken := errors.New("broken")
	for name, damage := range map[string]func(*runners.Turn){
		"journal": func(turn *runners.Turn) { turn.Journal = brokenJournal{turn.Journal, broken} },
		"meter":   func(turn *runners.Turn) { turn.Meter = brokenMeter{broken} },
	} {
		turn := new(runnertest.Host).Turn("", "x")
		damage(&turn)
		got, err := run(t, turn, echo("session", "s")+echo("spend", "")+echo("reply", "hi")+"exec sleep 1000")
		if got != "" || !errors.Is(err, broken) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	host := runnertest.Host{Refuse: broken}
	if _, err := run(t, host.Turn("", "x"), echo("session", "s")); !errors.Is(err, broken) || host.Session.ID != "" {
		t.Errorf("not admitted: got %v, and the session %q", err, host.Session.ID)
	}
}

func TestHugeToolOutputKeepsItsEnds(t *testing.T) {
	var host runnertest.Host
	newReport(t.Context(), host.Turn("", "x"), nil, 0).Result(runners.ToolResult{Output: "first" + strings.Repeat("€", 1<<20) + "last"})
	got := host.Messages[1].Result.Output
	if len(got) > maxToolText+100 || !utf8.ValidString(got) || !strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "last") {
		t.Errorf("kept %d bytes, valid %v", len(got), utf8.ValidString(got))
	}
}

func TestAnOuterSessionIsNotPassedOn(t *testing.T) {
	p := program(t, Options{Env: []string{"CLAUDECODE=1", "CODEX_THREAD_ID=t", "CLAUDE_CODE_USE_BEDROCK=kept"}})
	if got, err := p.Query(t.Context(), `echo "$CLAUDECODE$CODEX_THREAD_ID$CLAUDE_CODE_USE_BEDROCK"`); string(got) != "kept\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNewSaysWhatIsWrong(t *testing.T) {
	product := Product{Name: "no-such-toy", Install: "buy one"}
	if _, err := New(product, Options{Approval: runners.Ask}); !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), "buy one") {
		t.Errorf("got %v", err)
	}
	for says, opts := range map[string]Options{"approval mode": {}, "idle timeout": {Approval: runners.Ask, IdleTimeout: -1}} {
		if _, err := New(product, opts); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
