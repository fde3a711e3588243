package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// A pair is two linked projects of one program, rota or grome, with the same threads.
type pair struct {
	program  string
	api, web folder
	turns    int
}

func newPair(b *testing.B, program string, threads int) *pair {
	l := newLab(b)
	p := &pair{program: program, api: l.repository("api"), web: l.repository("web")}
	if program == "grome" {
		testenv.RequireReal(b, "grome")
		p.api.run("grome", "link", "../web", "-y", "--agents", "none")
	} else {
		p.api.run("rota", "link", "../web")
	}
	for n := range threads {
		p.api.write(p.file(n), fmt.Sprintf("# Thread: Subject %d\n\n**From:** api\n**To:** web\n**Status:** open\n\n---\n%s", n, p.turn()))
	}
	p.api.run(program, "sync")
	if arrived, _ := filepath.Glob(filepath.Join(p.web.dir, filepath.Dir(p.file(0)), "thread-*.md")); len(arrived) != threads {
		b.Fatalf("%s brought %d of %d threads to the peer", program, len(arrived), threads)
	}
	return p
}

func (p *pair) file(n int) string { return fmt.Sprintf(".%s/threads/thread-%d.md", p.program, n) }

func (p *pair) turn() string {
	p.turns++
	return fmt.Sprintf("\n## api @ %s [alice]\n\nThis is turn %d.\n\n- [ ] read it\n", time.Now().UTC().Format(time.RFC3339Nano), p.turns)
}

func (p *pair) firstThread() string {
	_, rest, _ := strings.Cut(p.api.run("rota", "thread", "show", "--json", p.file(0)), `"id":"`)
	id, _, _ := strings.Cut(rest, `"`)
	return id
}

func (p *pair) watch(in folder) *process {
	watcher := in.start(p.program, "watch")
	watcher.await("atch")
	// Either may say so a moment before it has looked at its folders.
	time.Sleep(time.Second)
	return watcher
}

// heard measures from the start of speak to the watcher's line.
func (p *pair) heard(in folder, speak func()) contender {
	watcher := p.watch(in)
	return contender{p.program, func() time.Duration {
		began := time.Now()
		speak()
		return watcher.await("[new-turn]").Sub(began)
	}}
}

// grome has no command to post: a turn is appended, and a sync carries it over.
func BenchmarkPostToPeersWatchLine(b *testing.B) {
	rota, grome := newPair(b, "rota", 10), newPair(b, "grome", 10)
	id := rota.firstThread()
	compare(b,
		rota.heard(rota.web, func() { rota.api.run("rota", "post", id, "--as", "alice", "This is a turn.") }),
		grome.heard(grome.web, func() {
			grome.api.append(grome.file(0), grome.turn())
			grome.api.run("grome", "sync")
		}))
}

// The watcher is in the same workspace, which is grome's best case, since it needs no sync.
func BenchmarkAppendToWatchLine(b *testing.B) {
	appending := func(p *pair) contender { return p.heard(p.api, func() { p.api.append(p.file(0), p.turn()) }) }
	compare(b, appending(newPair(b, "rota", 10)), appending(newPair(b, "grome", 10)))
}

func BenchmarkUnchangedSyncOf1000Threads(b *testing.B) {
	syncing := func(p *pair) contender {
		return contender{p.program, func() time.Duration { return p.api.timed(p.program, "sync") }}
	}
	compare(b, syncing(newPair(b, "rota", 1000)), syncing(newPair(b, "grome", 1000)))
}

func BenchmarkPostAsAProjectGrows(b *testing.B) {
	posting := func(name string, threads, turns int) contender {
		p := newPair(b, "rota", threads)
		var text strings.Builder
		for range turns - 1 {
			text.WriteString(p.turn())
		}
		p.api.append(p.file(0), text.String())
		p.api.run("rota", "sync")
		id := p.firstThread()
		// The watcher keeps the hub up while the other projects are filled.
		p.watch(p.web)
		return contender{name, func() time.Duration { return p.api.timed("rota", "post", id, "--as", "alice", "This is a turn.") }}
	}
	compare(b, posting("small", 10, 10), posting("1000threads", 1000, 10), posting("10000turns", 10, 10_000))
}
