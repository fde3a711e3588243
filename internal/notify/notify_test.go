package notify

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

type trial struct {
	*Notifier
	warned, gaveUp []string
}

func newTrial(root, line string) *trial {
	tr := &trial{}
	tr.Notifier = New(Options{
		Line: line, Dir: root, Root: root, Redact: strings.NewReplacer("hunter2", "[REDACTED]").Replace,
		Warn:   func(why string) { tr.warned = append(tr.warned, why) },
		GaveUp: func(why string) { tr.gaveUp = append(tr.gaveUp, why) },
	})
	tr.firstPause = time.Millisecond
	return tr
}

func (tr *trial) send(ctx context.Context, summary string, patience time.Duration) {
	tr.Send(ctx, Event{Event: Ended, Summary: summary}, patience)
	tr.Wait()
}

func (tr *trial) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(tr.Root, name))
	return string(data)
}

func TestAFailureIsTriedAgainWithGrowingPausesUntilItIsDelivered(t *testing.T) {
	tr := newTrial(t.TempDir(), `echo >> tries; [ $(wc -l < tries) -ge 3 ] || { echo hunter2 is refused; exit 1; }; cat >> got`)
	tr.send(t.Context(), "text", time.Hour)
	want := []string{
		"the notify command is tried again in 1ms: exit status 1: [REDACTED] is refused",
		"the notify command is tried again in 2ms: exit status 1: [REDACTED] is refused",
	}
	if !slices.Equal(tr.warned, want) || tr.gaveUp != nil || strings.Count(tr.read("got"), "\n") != 1 {
		t.Errorf("warned %q, gave up %q, got %q", tr.warned, tr.gaveUp, tr.read("got"))
	}
}

func TestACommandThatHangsIsEndedWithItsChildren(t *testing.T) {
	tr := newTrial(t.TempDir(), `sleep 600 & echo $! > child; wait`)
	for tr.tryTime = 100 * time.Millisecond; tr.read("child") == ""; tr.tryTime *= 2 {
		tr.gaveUp = nil
		tr.send(t.Context(), "text", 0)
	}
	child, _ := strconv.Atoi(strings.TrimSpace(tr.read("child")))
	if len(tr.gaveUp) != 1 || !strings.Contains(tr.gaveUp[0], "it took more than") || syscall.Kill(child, 0) == nil {
		t.Errorf("gave up %q, and process %d may be left", tr.gaveUp, child)
	}
}

func TestAWithdrawnEventIsTriedOnce(t *testing.T) {
	tr := newTrial(t.TempDir(), `echo >> tries; false`)
	tr.firstPause = time.Minute
	ctx, withdraw := context.WithCancel(t.Context())
	withdraw()
	if tr.send(ctx, "text", time.Hour); tr.read("tries") != "\n" {
		t.Errorf("%q", tr.read("tries"))
	}
}

func TestASummaryIsOneCleanLineWithoutAPartOfAKey(t *testing.T) {
	tr := newTrial(t.TempDir(), `printf %s "$ROTA_NOTIFY_SUMMARY" > got`)
	tr.send(t.Context(), "a\nb\x00\x1b"+strings.Repeat(" hunter2", 1000), 0)
	if got := tr.read("got"); !strings.HasPrefix(got, "a b") || strings.ContainsAny(got, "\n\x1bh") || len([]rune(got)) != longestText {
		t.Errorf("%q, gave up %q", got, tr.gaveUp)
	}
}

func TestCheckRefusesOnlyWhatCannotWork(t *testing.T) {
	root := t.TempDir()
	testenv.WriteFile(t, filepath.Join(root, "plain.sh"), "")
	for line, works := range map[string]bool{
		`cat > /dev/null`:                      true,
		`cd /tmp && no-such-program`:           true,
		`no-such-program || cat`:               true,
		`tell() { cat; }; tell`:                true,
		`PATH=/opt/bin no-such-program`:        true,
		`"$(touch ran; echo cat)" "$UNSET_IT"`: true,
		`sh plain.sh`:                          true,
		`no-such-program "$ROTA_NOTIFY_ID"`:    false,
		`cat | no-such-program`:                false,
		`./plain.sh`:                           false,
		`~/no-such-program`:                    false,
		`echo "unclosed`:                       false,
	} {
		tr := newTrial(root, line)
		if err := tr.Check(t.Context()); (err == nil) != works {
			t.Errorf("%s: %v", line, err)
		}
	}
	if _, err := os.Stat(filepath.Join(root, "ran")); err == nil {
		t.Error("the check has run a command")
	}
}

func TestOnlyTheScriptsThatACommandRunsAreWatched(t *testing.T) {
	for line, isWatched := range map[string]bool{
		`./tell`:                        true,
		`sh -e tell`:                    true,
		`cat | env A=b python3 tell`:    true,
		`. ./tell`:                      true,
		`test -x ./tell && "$PWD"/tell`: true,
		`tee -a tell`:                   false,
		`sh other.sh tell`:              false,
		`cat >> tell`:                   false,
	} {
		root := t.TempDir()
		testenv.WriteFile(t, filepath.Join(root, "other.sh"), "")
		tr := newTrial(root, line)
		testenv.WriteFile(t, filepath.Join(root, "tell"), "")
		tr.send(t.Context(), "text", 0)
		if refused := strings.Contains(strings.Join(tr.gaveUp, ""), "has changed since the run began"); refused != isWatched {
			t.Errorf("%s: gave up %q", line, tr.gaveUp)
		}
	}
}
