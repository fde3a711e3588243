package headless

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

// talker sends each prompt as a JSON string.
type talker struct{ toy }

func (talker) Begin(r *Report, turn runners.Turn) { r.Send(turn.Prompt) }

func (talker) ShowsBackgroundWork(line []byte) bool { return strings.Contains(string(line), "stir") }

func (talker) Stderr(r *Report, line string) {
	if line == "401" {
		r.Abort(runners.FailAuth, "refused")
	}
}

// The script replies with its process id, unless the prompt asks for something else.
const talkerScript = `say() { printf '{"do":"%s","text":"%s"}\n' "$1" "$2"; }
while read -r prompt; do
	[ "$prompt" = '"die if warm"' ] && [ "$warm" ] && exit
	warm=1; say session s
	case $prompt in
	'"ask"') say ask; read -r answer; say reply "$answer"; continue ;;
	'"server"') sleep 1000 & ;;
	'"tool"') say ready; read -r _; say call; sleep 0; say result ;;
	'"background"') say ready; read -r _; say call; say reply "$(sleep 1000 >/dev/null 2>&1 & echo $!)"; continue ;;
	'"env"') say reply "$WHO"; continue ;;
	'"fail"') say fail $$; exec sleep 1000 ;;
	'"crash"') echo $$ >&2; exit 3 ;;
	'"401"') printf '\033[31m401\033[0m\n' >&2; exec sleep 1000 ;;
	'"stir"') printf '{"do":"reply","text":"%s"}\n{"do":"reply","text":"stir"}\n' $$; continue ;;
	esac
	say reply $$
done`

type chat struct {
	*Program
	runnertest.Host
	t                *testing.T
	starts, cleanups int
}

func newChat(t *testing.T) *chat {
	pool := runners.NewPool(1, time.Hour)
	t.Cleanup(pool.Close)
	return &chat{Program: program(t, Options{Pool: pool}), t: t}
}

func (c *chat) say(ctx context.Context, prompt string) (string, error) {
	turn := c.Turn("", prompt)
	turn.Env, turn.LastingEnv = []string{"WHO=turn"}, []string{"WHO=lasting"}
	return c.Converse(ctx, turn, func() (Launch, error) {
		c.starts++
		return Launch{Args: []string{talkerScript}, Parser: talker{}, Cleanup: func() { c.cleanups++ }}, nil
	})
}

func (c *chat) must(prompt string) string {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.t.Context())
	defer cancel()
	reply, err := c.say(ctx, prompt)
	if err != nil {
		c.t.Fatal(err)
	}
	return reply
}

func alive(pid string) bool {
	n, err := strconv.Atoi(pid)
	return err != nil || syscall.Kill(n, 0) == nil
}

func TestAWarmProcessServesTheNextTurn(t *testing.T) {
	c := newChat(t)
	first := c.must(strings.Repeat("long ", 50_000))
	if second, env := c.must("again"), c.must("env"); second != first || env != "lasting" || c.Events[0].Kind != runners.EventAlive {
		t.Errorf("process %s became %s, saw %q and began with %+v", first, second, env, c.Events[0])
	}
	if c.Pool.Close(); alive(first) || c.cleanups != 1 {
		t.Errorf("the process is left, or was cleaned up %d times", c.cleanups)
	}
}

func TestWhatAToolLeavesRunningEndsWithTheTurn(t *testing.T) {
	c := newChat(t)
	if first, second, third := c.must("server"), c.must("tool"), c.must("tool"); second != first || third != first {
		t.Error("a process that the CLI started for itself made it go cold")
	}
	if left := c.must("background"); alive(left) || c.cleanups != 1 {
		t.Errorf("process %s is left", left)
	}
}

func TestWithoutAPoolTheProcessEndsWithItsTurn(t *testing.T) {
	c := newChat(t)
	c.Pool = nil
	if alive(c.must("hi")) || c.must("env") != "turn" {
		t.Error("the process is left, or had the wrong variables")
	}
}

func TestAWarmProcessThatIsUnfitIsReplaced(t *testing.T) {
	for name, tc := range map[string]struct {
		first, second string
		change        func(*chat)
	}{
		"dies at its prompt":  {"hi", "die if warm", func(*chat) {}},
		"works between turns": {"stir", "hi", awaitDeath},
		"another session":     {"hi", "hi", func(c *chat) { c.Session = runners.Session{} }},
		"a turn elsewhere":    {"hi", "hi", func(c *chat) { c.Session.Total.InputTokens++ }},
		"other rights":        {"hi", "hi", func(c *chat) { c.Approval = runners.ReadOnly }},
	} {
		c := newChat(t)
		first := c.must(tc.first)
		tc.change(c)
		if second := c.must(tc.second); second == first || alive(first) || c.starts != 2 || c.Admitted != 2 {
			t.Errorf("%s: process %s became %s, after %d starts and %d admissions", name, first, second, c.starts, c.Admitted)
		}
	}
}

func awaitDeath(c *chat) {
	key := c.Turn("", "").Key
	if cli, ok := c.Pool.Take(key).(*process); ok {
		<-cli.gone
		c.Pool.Put(key, cli)
	}
}

func TestAFailedTurnKeepsNoProcess(t *testing.T) {
	for prompt, kind := range map[string]runners.FailureKind{"fail": runners.FailInvalid, "crash": runners.FailCrash, "401": runners.FailAuth} {
		c := newChat(t)
		pid := c.must("hi")
		reply, err := c.say(t.Context(), prompt)
		if reply != "" || err == nil || runners.KindOf(err) != kind || alive(pid) || c.starts != 1 || prompt != "401" && !strings.Contains(err.Error(), pid) {
			t.Errorf("%s: got %q, %v, after %d starts", prompt, reply, err, c.starts)
		}
	}
}

type gateFunc func(context.Context) (runners.Decision, error)

func (g gateFunc) Permit(ctx context.Context, _ runners.Permission) (runners.Decision, error) {
	return g(ctx)
}

func TestTheGateAnswersOrEndsTheTurn(t *testing.T) {
	c := newChat(t)
	pid := c.must("hi")
	c.Gate = gateFunc(func(context.Context) (runners.Decision, error) { return runners.Decision{Allow: true}, nil })
	if got := c.must("ask"); got != "true" {
		t.Errorf("the program was told %q", got)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.Gate = gateFunc(func(ctx context.Context) (runners.Decision, error) {
		cancel()
		<-ctx.Done()
		return runners.Decision{Allow: true}, nil
	})
	if _, err := c.say(ctx, "ask"); !errors.Is(err, context.Canceled) || alive(pid) {
		t.Errorf("cancelled while asking: got %v", err)
	}

	broken := errors.New("broken")
	c.Gate = gateFunc(func(context.Context) (runners.Decision, error) { return runners.Decision{Allow: true}, broken })
	if _, err := c.say(t.Context(), "ask"); !errors.Is(err, broken) {
		t.Errorf("a broken gate: got %v", err)
	}
}

func TestWhatHoldsOrHastensTheWatchdog(t *testing.T) {
	for name, tc := range map[string]struct {
		stdout, stderr string
		after          time.Duration
		kind           runners.FailureKind
	}{
		"a slow gate":             {line("ask", "") + line("say", "a"), "", time.Hour + defaultIdleTimeout, runners.FailCrash},
		"a trust question":        {"Do you trust this folder? ", "", startupGrace, runners.FailPermission},
		"a login":                 {line("other", ""), "Waiting for authentication...\n", startupGrace, runners.FailAuth},
		"a question it got past":  {"Continue? [Y/n]\n" + line("other", ""), "", defaultIdleTimeout, runners.FailCrash},
		"a question from a tool":  {line("session", "s"), "Continue? [y/N]\n", defaultIdleTimeout, runners.FailCrash},
		"a question in an event":  {`{"text":"Do you trust`, "", defaultIdleTimeout, runners.FailCrash},
		"a slow start with noise": {"Loading\n", "Loaded cached credentials.\n", defaultIdleTimeout, runners.FailCrash},
	} {
		synctest.Test(t, func(t *testing.T) {
			host := runnertest.Host{Gate: gateFunc(func(context.Context) (runners.Decision, error) {
				time.Sleep(time.Hour)
				return runners.Decision{}, nil
			})}
			p, cli, begin := &Program{Options: Options{IdleTimeout: defaultIdleTimeout}}, newProcess(Launch{Parser: toy{}}), time.Now()
			cli.stop = func(cause error) {
				cli.exit = cause
				close(cli.gone)
			}
			o := p.begin(t.Context(), host.Turn("", "x"), nil, cli)
			cli.takeStdout([]byte(tc.stdout))
			cli.takeStderr([]byte(tc.stderr))
			err := p.verdict(t.Context(), o.report, await(cli, o, nil), "")
			if cli.detach(); time.Since(begin) != tc.after || err == nil || runners.KindOf(err) != tc.kind {
				t.Errorf("%s: got %v after %v", name, err, time.Since(begin))
			}
		})
	}
}
