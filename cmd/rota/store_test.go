package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/base/logfile"
	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// fails runs rota, and returns all that it said.
func (w *world) fails(code int, args ...string) string {
	w.Helper()
	p := w.start(args...)
	return p.exits(code) + p.err.String()
}

func (w *world) mustHave(text string, patterns ...string) {
	w.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			w.Errorf("%q is not in: %.2000s", pattern, text)
		}
	}
}

func (w *world) editEvents(change func([]byte) []byte) {
	w.Helper()
	blocks, _ := filepath.Glob(filepath.Join(w.home(), "store", "jetstream", "$G", "streams", "ROTA_EVENTS", "msgs", "*.blk"))
	data, err := os.ReadFile(blocks[0])
	w.check(err)
	w.check(os.WriteFile(blocks[0], change(data), 0o600))
}

func flipAt(text string) func([]byte) []byte {
	return func(data []byte) []byte {
		data[bytes.LastIndex(data, []byte(text))] ^= 1
		return data
	}
}

func TestALostTailStopsEveryCommandUntilItIsAccepted(t *testing.T) {
	w := newWorld(t, nil)
	id := w.rota("thread", "new", "--as", "alice", "--subject", "s", "one")
	w.rota("post", id, "--as", "bob", "two")
	w.until("the marks follow", func() bool {
		return regexp.MustCompile(`"ROTA_EVENTS":\{[^}]*"last":2`).MatchString(w.read("state/store/marks.json"))
	})
	w.killHub()
	w.editEvents(func(data []byte) []byte { return data[:len(data)-20] })
	for _, command := range [][]string{{"thread", "show", id}, {"post", id, "three"}, {"backup", "b"}, {"verify"}} {
		w.mustHave(w.fails(1, command...), "store is damaged", "restore --replace", "--accept-loss")
	}
	w.mustHave(w.rota("verify", "--accept-loss"), "accepted: thread "+id+" has lost its latest", "earlier store is in")
	w.rota("verify")
	// The thread's file still had the turn.
	if got := said(w.thread(w.rota("thread", "show", "--json", id))); !slices.Equal(got, []string{"alice: one"}) {
		t.Errorf("the store has %q", got)
	}
	w.rota("sync")
	if got := said(w.latest()); !slices.Equal(got, []string{"alice: one", "bob: two"}) {
		t.Errorf("after a sync: %q", got)
	}
}

func TestALostTurnIsShownAsLostAndABackupBringsItBack(t *testing.T) {
	w := newWorld(t, nil)
	id := w.rota("thread", "new", "--as", "alice", "--subject", "s", "turn-one")
	for _, text := range []string{"turn-two", "turn-three", "turn-four", "turn-five"} {
		w.rota("post", id, "--as", "bob", text)
	}
	fork := w.rota("thread", "fork", id, "--at", "4", "--as", "user", "forked")
	whole := w.rota("thread", "show", id)
	w.rota("backup", filepath.Join(w.dir, "backup"))
	w.rota("hub", "stop")
	w.editEvents(flipAt("turn-two"))
	w.editEvents(func(data []byte) []byte {
		data[bytes.Index(data, []byte("turn-four"))] ^= 1
		return data
	})
	w.mustHave(w.fails(1, "verify", "--json"), `"problems":\["the store is damaged: .*1.blk has a bad record`)
	w.rota("verify", "--accept-loss")
	const lost = "rota: [This turn was lost when the store was damaged.]"
	for thread, last := range map[string]string{id: "bob: turn-five", fork: "user: forked"} {
		if got := said(w.thread(w.rota("thread", "show", "--json", thread))); !slices.Equal(got, []string{"alice: turn-one", lost, "bob: turn-three", lost, last}) {
			t.Errorf("got %q", got)
		}
	}
	// A later fork has the same gaps, and they need not be accepted again.
	w.mustHave(w.rota("thread", "show", w.rota("thread", "fork", fork, "--at", "3")), "turn-one", "was lost", "turn-three")
	w.mustHave(w.fails(2, "thread", "fork", id, "--at", "2"), "turn 2 .* was lost")
	w.rota("verify")
	w.rota("hub", "stop")
	w.editEvents(flipAt("turn-five"))
	w.mustHave(w.fails(1, "restore", filepath.Join(w.dir, "backup")), "restore --replace")
	w.rota("restore", "--replace", filepath.Join(w.dir, "backup"))
	if got := w.rota("thread", "show", id); got != whole {
		t.Errorf("restored:\n%s\nwant:\n%s", got, whole)
	}
}

func TestANewerStoreIsRefusedByEveryCommand(t *testing.T) {
	w := newWorld(t, nil)
	w.rota("keeper", "save", "a", "text")
	w.rota("backup", filepath.Join(w.dir, "backup"))
	w.rota("hub", "stop")
	newer := strings.Replace(w.read("state/store/marks.json"), `"format":`, `"format":9`, 1)
	testenv.WriteFile(t, filepath.Join(w.home(), "store", "marks.json"), newer)
	for _, command := range [][]string{{"keeper", "list"}, {"verify", "--accept-loss"}, {"restore", "--replace", filepath.Join(w.dir, "backup")}} {
		w.mustHave(w.fails(1, command...), "upgrade rota")
	}
	if w.read("state/store/marks.json") != newer {
		t.Error("the store was changed")
	}
}

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	testenv.RequireReal(t, "unshare")
	w := newWorld(t, map[string]string{"fill.sh": `
mkdir -p "$ROTA_HOME" && mount -t tmpfs -o size=8m none "$ROTA_HOME" || exit 9
trap 'rota hub stop' EXIT
head -c 5000000 /dev/zero > "$ROTA_HOME/ballast"
id=$(rota thread new --as a --subject s start) || exit 8
acknowledged=1
while yes "turn $acknowledged" | head -c "$1" | rota post "$id" --as a - >/dev/null; do acknowledged=$((acknowledged+1)); done
rm "$ROTA_HOME/ballast"
rota post "$id" --as a after >/dev/null && rota verify >&2 || exit 7
echo "$((acknowledged+1))" && rota thread list --json`})
	// A small turn fills the stream of events, and a large one that of bodies.
	for _, size := range []string{"200000", "900000"} {
		w.check(os.RemoveAll(filepath.Join(w.root, ".rota")))
		p := w.command()
		p.Path, p.Err = exec.Command("unshare").Path, nil
		p.Args = []string{"unshare", "--map-root-user", "--mount", "sh", "fill.sh", size}
		want, list, _ := strings.Cut(p.start().exits(0), "\n")
		w.mustHave(p.err.String(), "rota: the disk of .* is full", "nothing is missing")
		if w.mustHave(list, `"turn_count":`+want+`\b`); want == "2" {
			t.Error("the disk was full from the start")
		}
	}
}

func TestLogsRotate(t *testing.T) {
	w := newWorld(t, nil)
	w.serve(scripted("* say one\n* say two"))
	var result struct {
		Session string `json:"session_id"`
	}
	w.check(json.Unmarshal([]byte(w.rota("--model", "claude-x", "--output-format", "json", "prompt")), &result))
	logs := []string{"state/hub.log", fmt.Sprintf("state/logs/%s.jsonl", result.Session)}
	for _, log := range logs {
		w.check(os.Truncate(filepath.Join(w.dir, log), logfile.Limit))
	}
	w.rota("--resume="+result.Session, "again")
	w.rota("hub", "stop")
	for _, log := range logs {
		if now, earlier := w.read(log), w.read(logfile.Earlier(log)); now == "" || strings.Contains(now, "\x00") || len(earlier) != logfile.Limit {
			t.Errorf("%s has %d bytes, and its earlier part %d", log, len(now), len(earlier))
		}
	}
}

func TestPruneAsksOnATerminal(t *testing.T) {
	w := newWorld(t, nil)
	id := w.rota("thread", "new", "--subject", "s", "text")
	w.rota("thread", "resolve", id)
	for answer, code := range []int{1, 0} {
		c := w.onTerminal("prune", "--older-than", "0")
		c.expect("remove thread "+id, "[y/N]")
		c.press([]string{"\n", "y\n"}[answer])
		c.exits(code)
		w.start("thread", "show", id).exits(2 * answer)
	}
}

func TestVerifyFindsLostTailsOnACluster(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": "agents: {a: {runner: script, command: [echo, reply]}}"})
	cluster := bustest.StartCluster(t)
	w.env = append(w.env, "ROTA_BUS_URL=nats://"+cluster.Addr(), "ROTA_BUS_TOKEN="+bustest.Token)
	w.untilShown(&w.start("hub", "run").err, "leading")
	lose := func(name string, keep uint64) {
		stream, err := cluster.JetStream().Stream(w.Context(), name)
		w.check(err)
		for seq := stream.CachedInfo().State.LastSeq; seq > keep; seq-- {
			w.check(stream.DeleteMsg(w.Context(), seq))
		}
	}
	id := w.thread(w.rota("run", "-a", "a", "--rounds", "3", "--json", "task")).ID
	w.rota("verify")
	// Two prompts with their replies stay, and the third prompt.
	lose("ROTA_SESSIONS", 5)
	w.mustHave(w.fails(1, "verify"), `session \w+ has lost its latest steps: it had written turn 4 of thread `+id)
	lose("ROTA_EVENTS", 1)
	w.mustHave(w.fails(1, "verify"), "thread "+id+` has lost its latest turns: session \w+ was shown turn 3`)
	w.rota("verify", "--accept-loss")
	w.mustHave(w.rota("verify"), "^accepted: thread "+id)
}

func TestARestoreThatWasCutOffInItsLastStepIsFinished(t *testing.T) {
	w := newWorld(t, nil)
	w.rota("keeper", "save", "note", "restored")
	w.rota("hub", "stop")
	w.check(os.Rename(filepath.Join(w.home(), "store"), filepath.Join(w.home(), "store.ready")))
	w.check(os.RemoveAll(filepath.Join(w.root, ".rota")))
	w.mustHave(w.rota("keeper", "view", "note"), "restored")
}
