package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func shell(t *testing.T, script string) *Runner {
	t.Helper()
	r, err := New(Options{Command: []string{"sh", "-c", script}, Dir: t.TempDir(), Env: []string{"A=base", "B=base"}, Model: "m"})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAScriptGetsItsPromptAndVariables(t *testing.T) {
	t.Setenv("INHERITED", "leak")
	var host runnertest.Host
	turn := host.Turn("be $(brief)", "the `prompt`\n")
	turn.Env = []string{"B=turn"}
	script := `cat; echo "$A $B $ROTA_MODEL $GRO_MODEL $ROTA_SYSTEM_PROMPT $GRO_SYSTEM_PROMPT$INHERITED"; echo noise >&2`
	got, err := shell(t, script).Run(t.Context(), turn)
	want := "the `prompt`\nbase turn m m be $(brief) be $(brief)\n"
	if got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	var shown string
	for _, e := range host.Events {
		shown += e.Text
	}
	if shown != want || host.Admitted != 0 || len(host.Messages) != 0 {
		t.Errorf("showed %q, with %d admissions and the journal %v", shown, host.Admitted, host.Messages)
	}
}

func TestCharactersAreNeverSplit(t *testing.T) {
	const text = "aé€😀z😀"
	for size := 1; size <= 5; size++ {
		r := reply{emit: func(e runners.Event) {
			if strings.ContainsRune(e.Text, utf8.RuneError) {
				t.Errorf("pieces of %d: showed %q", size, e.Text)
			}
		}}
		for rest := "\ufeff" + text; rest != ""; rest = rest[min(size, len(rest)):] {
			_, _ = r.Write([]byte(rest[:min(size, len(rest))]))
		}
		if r.text.String() != text {
			t.Errorf("pieces of %d: got %q", size, r.text.String())
		}
	}
}

func TestBrokenCharactersAreMarked(t *testing.T) {
	got, err := shell(t, `printf 'a\377b\342\202'`).Run(t.Context(), new(runnertest.Host).Turn("", "x"))
	if got != "a\ufffdb\ufffd" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAReplyMayBeAsLongAsTheLimit(t *testing.T) {
	got, err := shell(t, "head -c 16777216 /dev/zero").Run(t.Context(), new(runnertest.Host).Turn("", "x"))
	if len(got) != 16<<20 || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestFailuresAreNeverReplies(t *testing.T) {
	for _, tc := range []struct {
		script, system string
		kind           runners.FailureKind
		says           string
	}{
		{script: `echo half; yes | head -n 99999 >&2; printf '\033[31mno\a disk\033[0m' >&2; exit 3`, kind: runners.FailCrash, says: "y\nno disk"},
		{script: "exit 3", kind: runners.FailCrash, says: "exit status 3"},
		{script: "kill -9 $$", kind: runners.FailCrash, says: "signal 9"},
		{script: "cat /dev/zero", kind: runners.FailInvalid, says: "16 MiB"},
		{script: "true", system: strings.Repeat("x", 4<<20), kind: runners.FailInvalid, says: "larger than the system allows"},
	} {
		got, err := shell(t, tc.script).Run(t.Context(), new(runnertest.Host).Turn(tc.system, "x"))
		if got != "" || err == nil || runners.KindOf(err) != tc.kind || !strings.Contains(err.Error(), tc.says) || len(err.Error()) > 5000 {
			t.Errorf("%s: got %.20q, %v", tc.script, got, err)
		}
	}
}

func TestStoppingKeepsItsCause(t *testing.T) {
	cause := errors.New("paused")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	turn := new(runnertest.Host).Turn("", "x")
	turn.Emit = func(runners.Event) { cancel(cause) }
	got, err := shell(t, "echo started; sleep 1000").Run(ctx, turn)
	if got != "" || !errors.Is(err, cause) || !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNewSaysWhyAProgramCannotRun(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "agent.sh"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for says, command := range map[string][]string{
		"set `command`": nil, "chmod +x": {"./agent.sh"}, "is a list": {"python3 agent.py"},
	} {
		if _, err := New(Options{Command: command, Dir: dir}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v", command, err)
		}
	}
}

func TestASilentScriptFailsAtItsIdleTimeout(t *testing.T) {
	r := shell(t, "trap 'exit 0' TERM; echo half; sleep 1000 & wait")
	r.opts.IdleTimeout = 50 * time.Millisecond
	got, err := r.Run(t.Context(), new(runnertest.Host).Turn("", "x"))
	if got != "" || err == nil || runners.KindOf(err) != runners.FailCrash || !strings.Contains(err.Error(), "idle_timeout") {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := New(Options{Command: []string{"sh"}, IdleTimeout: -1}); err == nil {
		t.Error("a negative timeout was taken")
	}
}

func TestOutputOnEitherStreamIsASignOfLife(t *testing.T) {
	for _, stream := range []string{"1", "2"} {
		t.Run(stream, func(t *testing.T) {
			t.Parallel()
			// The script outlasts its timeout, so it can only pass by its output. A machine that stalls gets a longer one.
			var err error
			for seconds := 1; seconds <= 16; seconds *= 4 {
				r := shell(t, fmt.Sprintf("for i in $(seq %d); do printf . >&%s; sleep 0.1; done", 15*seconds, stream))
				r.opts.IdleTimeout = time.Duration(seconds) * time.Second
				if _, err = r.Run(t.Context(), new(runnertest.Host).Turn("", "x")); err == nil {
					return
				}
			}
			t.Error(err)
		})
	}
}
