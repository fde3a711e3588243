package mirror

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/mirror/events"
	"github.com/rota-agents/rota/threads"
)

func TestEightWritersAppendAtOnce(t *testing.T) {
	const writers, each = 8, 25
	for name, test := range map[string]struct {
		watchers, posts int
		poll            bool
	}{
		"no watcher": {}, "watched": {watchers: 1}, "polled": {watchers: 1, poll: true}, "while rota writes": {watchers: 2, posts: each},
	} {
		t.Run(name, func(t *testing.T) {
			api, web := linked(t)
			opening := strings.TrimSpace(strings.Repeat("- [ ] task\n", each))
			id, file := api.start(opening)
			var watchers []*watcher
			for range test.watchers {
				watchers = append(watchers, api.watch(RunOptions{Poll: test.poll}), web.watch(RunOptions{Poll: test.poll}))
			}
			want, written := api.appendAtOnce(file, writers, each)
			for n := range test.posts {
				want = append(want, fmt.Sprintf("web/bob: post %02d.", n))
				web.say(id, "bob", fmt.Sprintf("post %02d.", n))
				// A tick makes it replace the file.
				must(web.client.Tick(t.Context(), web.head(id), "bob", threads.Ticks{1: {n: true}}))
				time.Sleep(20 * time.Millisecond)
			}
			written()
			for _, w := range watchers {
				api.until("all turns are seen", func() bool { return len(w.seen()) > len(want) })
			}
			api.sync()

			// Each writer's turns are in order, unless one was caught in a file that was being replaced.
			got := api.said(id)[1:]
			if slices.SortStableFunc(got, func(a, b string) int { return strings.Compare(a[:6], b[:6]) }); test.posts > 0 {
				slices.Sort(got)
			}
			api.equal(got, want)
			var numbers []int
			for n := range len(want) + 1 {
				numbers = append(numbers, n+1)
			}
			for _, w := range watchers {
				w.stop()
				api.equal(numbersOf(w.seen(), func(e events.Event) int { return e.N }), numbers)
			}
			for _, s := range []*side{api, web} {
				s.steady()
				s.equal(numbersOf(s.inbox(), func(n events.Notice) int { return n.N }), numbers)
				s.equal(strings.Count(s.read(file), "[x]"), test.posts)
				for _, turn := range want {
					s.holds(file, turn[strings.Index(turn, ": ")+2:])
				}
			}
		})
	}
}

// appendAtOnce starts the writers, and returns what they will have said and a way to wait for them.
func (s *side) appendAtOnce(file string, writers, each int) (want []string, wait func()) {
	var writing sync.WaitGroup
	for w := range writers {
		for n := range each {
			want = append(want, fmt.Sprintf("api/w%d: turn %[1]d.%02d.", w, n))
		}
		writing.Go(func() {
			for n := range each {
				s.appendNow(file, s.block(fmt.Sprint("w", w), fmt.Sprintf("turn %d.%02d.", w, n)))
				// All pause together now and then, which lets rota write in between.
				time.Sleep(time.Duration(w+n%5/4*80) * time.Millisecond)
			}
		})
	}
	return want, writing.Wait
}

func numbersOf[T any](items []T, number func(T) int) (numbers []int) {
	for _, item := range items {
		numbers = append(numbers, number(item))
	}
	return numbers
}

// Each change must be taken in because it was noticed, so the test allows no time for a sweep.
func TestAWatcherFollowsTheFiles(t *testing.T) {
	for _, opts := range []RunOptions{{}, {Poll: true}} {
		t.Run(fmt.Sprintf("%+v", opts), func(t *testing.T) {
			api, web := linked(t)
			opts.sweep = 2 * patience
			w := api.watch(opts)
			step := func(kind, path, text string, change func()) {
				t.Helper()
				before := len(w.seen())
				change()
				api.until("there is a "+kind, func() bool { return len(w.seen()) > before })
				e := w.seen()[before]
				api.equal([]string{e.Kind, e.Path, e.Text}, []string{kind, ".rota/" + path, text})
				if text != "" {
					api.holds(path, text)
				}
			}
			rebuilt := func(lost, file string) {
				api.check(os.Rename(api.path(lost), t.TempDir()+"/lost"))
				api.until(file+" is back", func() bool { return api.read(file) != "" })
			}
			api.until("it has looked once", func() bool { return api.read("keeper/index.json") != "" })

			step("new-thread", "threads/a.md", "one", func() { api.write("threads/a.md", api.block("bob", "one")) })
			id := api.only().ID
			step("new-turn", "threads/a.md", "two", func() { api.appendNow("threads/a.md", api.block("bob", "two")) })
			step("new-turn", "threads/a.md", "three", func() { web.say(id, "eve", "three") })
			step("new-turn", "threads/b.md", "four", func() {
				api.check(os.Rename(api.path("threads/a.md"), api.path("threads/b.md")))
				api.appendNow("threads/b.md", api.block("bob", "four"))
			})
			rebuilt("threads/b.md", "threads/b.md")
			rebuilt("threads", "threads/b.md")
			step("new-turn", "threads/b.md", "five", func() { api.appendNow("threads/b.md", api.block("bob", "five")) })
			step("new-session", "sessions/s.md", "left off", func() { api.write("sessions/s.md", "left off\n") })

			step("keeper:saved", "keeper/a/b/c.md", "deep", func() { api.write("keeper/a/b/c.md", "deep\n") })
			step("keeper:updated", "keeper/a/b/c.md", "deep\ndeeper", func() { api.appendNow("keeper/a/b/c.md", "deeper\n") })
			rebuilt("keeper/a", "keeper/a/b/c.md")
			step("keeper:deleted", "keeper/a/b/c.md", "", func() { api.check(api.notes.Delete(t.Context(), "a/b/c")) })
			api.equal(api.read("keeper/a/b/c.md"), "")

			api.team.Restart()
			step("new-turn", "threads/b.md", "six", func() { api.appendNow("threads/b.md", api.block("bob", "six")) })
			api.until("the inbox has all", func() bool { return len(api.inbox()) == 7 })
		})
	}
}

func TestOneProcessAtATimeHasThePost(t *testing.T) {
	api, _ := linked(t)
	first := must(api.mirror().takePost(false))
	api.equal([]bool{first.held(), must(api.mirror().takePost(false)) == nil}, []bool{true, true})
	forced := must(api.mirror().takePost(true))
	api.equal([]bool{first.held(), forced.held()}, []bool{false, true})
	first.leave()
	api.equal([]bool{forced.held(), must(api.mirror().takePost(false)) == nil}, []bool{true, true})
	forced.leave()
	api.equal(api.read(".runtime/"+postFile), "")
}

func TestTheInboxHasEveryEventOnce(t *testing.T) {
	api, web := linked(t)
	id, file := api.start("opening")
	web.create(threads.Spec{Subject: "Not for api", Text: "private"})
	web.say(id, "bob", "while nothing ran")
	api.sync()
	reply := api.inbox()[1]
	api.equal(reply, events.Notice{
		Kind: "new-turn", Path: ".rota/" + file, From: "web", AuthorAgent: "bob", Time: reply.Time,
		Hash: events.Hash("while nothing ran"), Seq: 3, Thread: id, N: 2,
	})

	// A crash may come before the state is saved, or in the middle of a line.
	state := api.read(".runtime/" + stateFile)
	web.say(id, "bob", "third")
	web.say(id, "bob", "fourth")
	api.sync()
	whole := api.read(".runtime/" + inboxFile)
	for _, left := range []string{whole, whole[:len(whole)-20]} {
		api.write(".runtime/"+stateFile, state)
		api.write(".runtime/"+inboxFile, left)
		api.sync()
		api.equal(api.read(".runtime/"+inboxFile), whole)
		api.holds(file, "third", "fourth")
	}

	// A reader may empty it.
	api.write(".runtime/"+inboxFile, "")
	web.say(id, "bob", "fifth")
	api.sync()
	api.equal(numbersOf(api.inbox(), func(n events.Notice) int { return n.N }), []int{5})
}

func TestTheFilesOutliveTheirBus(t *testing.T) {
	for _, lost := range []string{"nothing", stateFile} {
		t.Run(lost, func(t *testing.T) {
			api, _ := linked(t)
			must(api.notes.Save(t.Context(), "style", "tabs"))
			id, _ := api.create(threads.Spec{Subject: "Own", Text: "opening"})
			api.post(id, "bob", "reply")
			api.sync()
			old := api.read(".runtime/" + inboxFile)

			api.remove(".runtime/" + lost)
			api.join(newBus(t), "api")
			api.equal(api.sync(), Report{Threads: 1, Turns: 2, Notes: 1})
			api.steady()
			api.equal(api.said(api.only().ID), []string{"api/alice: opening", "api/bob: reply"})
			api.equal([]any{api.inboxKinds(), api.read(".runtime/inbox-of-another-bus.jsonl")}, []any{[]string{"new-thread", "new-turn"}, old})
		})
	}
}
