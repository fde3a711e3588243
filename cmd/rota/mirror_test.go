package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func (w *world) startWatch(flags ...string) *process {
	watcher := w.start(append([]string{"watch"}, flags...)...)
	w.untilShown(&watcher.err, "Watching")
	return watcher
}

func (w *world) appendTurn(path, text string) {
	file, err := os.OpenFile(filepath.Join(w.root, path), os.O_WRONLY|os.O_APPEND, 0)
	w.check(err)
	defer file.Close()
	_, err = fmt.Fprintf(file, "\n## shop @ 2026-03-01T09:00:00Z [bob]\n\n%s\n", text)
	w.check(err)
}

func (w *world) untilLines(p *process, count int) {
	w.Helper()
	w.until(fmt.Sprint(p.Args, " has printed ", count, " lines"), func() bool { return strings.Count(p.out.String(), "\n") >= count })
}

func TestWatchersTakeOverFromEachOther(t *testing.T) {
	w := newWorld(t, nil)
	thread := w.thread(w.rota("thread", "new", "--json", "--subject", "Totals", "opening"))
	untilHeldBy := func(p *process) {
		w.until(fmt.Sprint(p.Args, " has the files"), func() bool { return w.read("shop/.rota/.runtime/watch.pid") == strconv.Itoa(p.Process.Pid) })
	}
	first := w.startWatch()
	untilHeldBy(first)
	// A command that fails ends no watch without a name.
	second := w.startWatch("--poll", "--exec", "false")
	w.appendTurn(thread.Path, "both see it")
	w.untilLines(first, 1)
	w.untilShown(&second.err, "--exec failed for event 2")
	untilHeldBy(first)

	w.check(first.Process.Kill())
	w.appendTurn(thread.Path, "as the holder dies")
	untilHeldBy(second)
	w.untilLines(second, 2)

	forced := w.startWatch("--force")
	untilHeldBy(forced)
	w.appendTurn(thread.Path, "after a takeover")
	w.untilLines(forced, 1)
	w.untilLines(second, 3)
	w.check(forced.Process.Signal(syscall.SIGTERM))
	untilHeldBy(second)

	w.killHub()
	w.appendTurn(thread.Path, "after the hub dies")
	w.untilLines(second, 4)
	w.check(second.Process.Signal(syscall.SIGINT))

	line := "[new-turn] " + thread.Path + " — from shop\n"
	got := []any{forced.exits(0), second.exits(0), strings.Count(w.read("shop/.rota/.runtime/inbox.jsonl"), "\n"), said(w.latest())}
	want := []any{line, strings.Repeat(line, 4), 5, []string{"script: opening", "bob: both see it", "bob: as the holder dies", "bob: after a takeover", "bob: after the hub dies"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAWatcherKilledWhileItTakesInDoublesNothing(t *testing.T) {
	w := newWorld(t, nil)
	thread := w.thread(w.rota("thread", "new", "--json", "--subject", "Totals", "opening"))
	var want []string
	for n := range 200 {
		w.appendTurn(thread.Path, fmt.Sprint("turn ", n/2))
		want = append(want, fmt.Sprint("bob: turn ", n/2))
	}
	// The mirror's own process prints nothing until its pass is over, so the bus is asked instead.
	watcher := w.start("watch")
	w.until("it has begun", func() bool { return group(`"turn_count":(\d+)`, w.rota("thread", "list", "--json")) != "1" })
	w.check(watcher.Process.Kill())
	watcher.exits(-1)
	w.rota("sync")
	if diff := cmp.Diff(want, said(w.latest())[1:]); diff != "" || strings.Count(w.read("shop/.rota/.runtime/inbox.jsonl"), "\n") != 201 {
		t.Errorf("%s\n%s", diff, w.read("shop/.rota/.runtime/inbox.jsonl"))
	}
}

func TestGromeWatchReportsRotasTurns(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": "threads: {dir: .grome/threads}"})
	testenv.RequireReal(t, "grome")
	grome := func(args ...string) *process {
		p := w.command(args...)
		path, err := exec.LookPath("grome")
		w.check(err)
		p.Path, p.Args[0] = path, "grome"
		return p.start()
	}
	grome("init").exits(0)
	w.rota("sync")
	watcher := grome("watch")
	// It prints its banner before it watches, and takes what is there at the start as seen.
	w.until("grome watches", func() bool {
		w.rota("thread", "new", "--subject", "Probe", "probe")
		return watcher.out.String() != ""
	})

	thread := w.thread(w.rota("thread", "new", "--json", "--as", "alice", "--subject", "Totals", "opening"))
	w.untilShown(&watcher.out, "[new-thread] "+thread.Path+" — from shop\n")
	w.rota("post", thread.ID, "--as", "bob", "Quoting:\n```\n## other @ 2026-03-01T09:00:00Z [eve]\n```\n## other @ now")
	w.untilShown(&watcher.out, "[new-turn] "+thread.Path+" — from shop\n")
	w.until("its inbox names the agent", func() bool {
		return strings.Contains(w.read("shop/.grome/.runtime/inbox.jsonl"), `"authorAgent":"bob"`)
	})
}
