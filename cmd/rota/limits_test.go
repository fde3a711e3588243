package main

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/threads"
)

// memoryCap is in KiB, for each process. The race detector's own memory counts too.
func memoryCap() int {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 4 << 20
	}
	return 512 << 10
}

// capped runs rota, and any hub or child that it starts, under the cap. It returns stdout and stderr.
func (w *world) capped(code int, stdin io.Reader, args ...string) (out, said string) {
	w.Helper()
	p := w.command()
	p.Path, p.Stdin = exec.Command("sh").Path, stdin
	p.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -d %d && exec rota "$@"`, memoryCap()), "sh"}, args...)
	return p.start().exits(code), p.err.String()
}

// refuses checks that the limit is named, and that the store gains no thread, turn or note.
func (w *world) refuses(limit string, stdin io.Reader, args ...string) {
	w.Helper()
	stored := func() string { return w.rota("thread", "list") + w.rota("keeper", "list") + w.rota("sessions", "list") }
	before := stored()
	_, said := w.capped(2, stdin, args...)
	if w.mustHave(said, limit); len(said) > 2000 || stored() != before {
		w.Errorf("%.100q stored something, or said too much: %.3000s", args, said)
	}
}

// endless is input that only a limit ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("word ", 1+len(p)/5)), nil }

func words(size int) io.Reader { return io.LimitReader(endless{}, int64(size)) }

func TestTheLimitOnText(t *testing.T) {
	testenv.RequireLong(t)
	const limit = threads.MaxTurnSize
	over := func(w *world, args ...string) {
		w.Helper()
		w.refuses("16 MiB", words(limit+1), args...)
		w.refuses("16 MiB", endless{}, args...)
	}
	t.Run("a turn", func(t *testing.T) {
		w := newWorld(t, nil)
		id, _ := w.capped(0, nil, "thread", "new", "start")
		id = strings.TrimSpace(id)
		over(w, "post", id, "-")
		over(w, "thread", "new", "-")
		w.capped(0, words(limit), "post", id, "-")
		if out, _ := w.capped(0, nil, "thread", "show", "--json", id); len(w.thread(out).Turns[1].Text) != limit {
			t.Error("the turn is not whole")
		}
	})
	t.Run("a note", func(t *testing.T) {
		w := newWorld(t, nil)
		w.capped(0, words(limit), "keeper", "save", "big", "-")
		over(w, "keeper", "save", "bigger", "-")
		w.refuses("16 MiB", nil, "keeper", "append", "big", "more")
		if out, _ := w.capped(0, nil, "keeper", "read", "big"); len(out) < limit {
			t.Errorf("%d bytes came back", len(out))
		}
	})
	t.Run("a prompt and a reply", func(t *testing.T) {
		w := newWorld(t, map[string]string{".rota/config.yaml": `runner: script
command: [wc, -c]
agents:
  flood: {command: [yes]}
  over: {command: [sh, -c, 'yes | tr "\n" " " | head -c 16777216; printf x']}
  under: {command: [sh, -c, 'yes | tr "\n" " " | head -c 16777215; printf x']}`})
		out, _ := w.capped(0, words(limit), "-")
		w.mustHave(out, `^\s*167772\d\d\b`)
		over(w, "-")
		over(w, "run", "-a", "under", "-")
		w.refuses("16 MiB", words(limit-2), "run", "-a", "under", "The words and the input are too long together")
		for _, agent := range []string{"flood", "over"} {
			out, said := w.capped(1, nil, "run", "--json", "-a", agent, "task")
			if w.mustHave(said, "16 MiB"); len(w.thread(out).Turns) != 1 {
				t.Errorf("%s's reply was stored", agent)
			}
		}
		if out, _ = w.capped(0, nil, "run", "--json", "--rounds", "1", "-a", "under", "task"); len(w.thread(out).Turns[1].Text) != limit {
			t.Error("the reply is not whole")
		}
	})
}

func TestTheLimitOnALineOfOutput(t *testing.T) {
	testenv.RequireLong(t)
	w := newWorld(t, map[string]string{".rota/config.yaml": "runner: codex\ncommand: [sh, codex.sh]", "codex.sh": `
echo '{"id":"thread/start","result":{"thread":{"id":"t"}}}'
printf '{"method":"item/completed","params":{"threadId":"t","item":{"id":"1","type":"commandExecution","command":"c","aggregatedOutput":"'
tr '\0' x </dev/zero | $(cat "$OUT/cut")
echo '"}}}'
echo '{"method":"item/completed","params":{"threadId":"t","item":{"id":"2","type":"agentMessage","text":"the answer"}}}'
echo '{"method":"turn/completed","params":{"threadId":"t","turn":{"status":"completed"}}}'`})
	const limit = 128 << 20
	for _, c := range []struct {
		cut, want string
		code      int
	}{{fmt.Sprint("head -c ", limit-200), "the answer", 0}, {fmt.Sprint("head -c ", limit), "128 MiB", 1}, {"cat", "128 MiB", 1}} {
		testenv.WriteFile(t, filepath.Join(w.dir, "cut"), c.cut)
		out, said := w.capped(c.code, nil, "prompt me")
		w.mustHave(out+said, c.want)
	}
}

func TestTheLimitsOnCounts(t *testing.T) {
	testenv.RequireLong(t)
	const settings = "runner: script\ncommand: [sh, -c, 'printf %s \"$ROTA_SYSTEM_PROMPT\"; cat']\nagents: {nest: {command: [sh, nest.sh]}}"
	w := newWorld(t, map[string]string{
		".rota/config.yaml": settings,
		"nest.sh":           `rota run -a nest --rounds 1 deeper >/dev/null 2>>"$OUT/nested" </dev/null; echo "$?" >>"$OUT/codes"; echo done`,
	})
	members := func(n int) []string {
		args := []string{"thread", "new", "text"}
		for i := range n {
			args = append(args, "-a", fmt.Sprintf("m%d=external", i))
		}
		return args
	}
	w.capped(0, nil, members(64)...)
	w.refuses("64", nil, members(65)...)
	w.refuses("64", nil, members(20_000)...)

	w.capped(0, nil, "keeper", "save", strings.Repeat("t", 200), "text")
	w.refuses("200", nil, "keeper", "save", strings.Repeat("t", 201), "text")
	w.refuses("200", nil, "keeper", "save", strings.Repeat("t", 100_000), "text")
	w.capped(0, nil, "keeper", "save", strings.Repeat("t/", 15)+"t", "text")
	w.refuses("16", nil, "keeper", "save", strings.Repeat("t/", 16)+"t", "text")

	w.capped(3, nil, "run", "-a", "nest", "--rounds", "6", "nest")
	// The deepest is the first to end. The nested threads then use up the rounds.
	w.mustHave(w.read("codes"), `\A3\n0\n0\n0\n0\n`)
	w.mustHave(w.read("nested"), "at most 4 levels")

	var tags []string
	for i := range 21 {
		tags = append(tags, fmt.Sprint("tag", i))
	}
	w.capped(0, strings.NewReader(strings.Repeat("§", 1<<20)), "keeper", "save", "tag19", "-")
	configure := func(tags []string) {
		testenv.WriteFile(t, filepath.Join(w.root, ".rota", "config.yaml"), settings+"\nkeeper_tags: ["+strings.Join(tags, ", ")+"]")
	}
	configure(tags[:20])
	if out, _ := w.capped(0, nil, "prompt me"); strings.Count(out, "§")*len("§") > 5<<10 || strings.Count(out, "§") < 2000 {
		t.Errorf("%d bytes of the note were injected", strings.Count(out, "§")*len("§"))
	}
	configure(tags)
	_, said := w.capped(2, nil, "prompt me")
	w.mustHave(said, "20")
}
