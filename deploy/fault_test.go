package deploy_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

const (
	threadsPerArena = 50
	faultsPerArena  = 100
)

// TestFaults runs 50 threads in each arena while it kills and freezes processes. Half of the faults
// strike an embedded hub's arenas, and half a cluster's. The seed fixes the faults, their order and
// their lengths, and the threads; where each fault finds its victim is up to the machine.
func TestFaults(t *testing.T) {
	testenv.RequireLong(t)
	if runtime.GOOS != "linux" {
		t.Skip("it looks for orphans in /proc")
	}
	t.Parallel()
	seed := must(strconv.ParseUint(cmp.Or(os.Getenv("ROTA_TEST_SEED"), "1"), 10, 64))
	each := must(strconv.Atoi(cmp.Or(os.Getenv("ROTA_TEST_FAULTS"), "28"))) / 2
	for n := 0; n*faultsPerArena < each; n++ {
		for i, backEnd := range []string{"cluster", "hub"} {
			t.Run(fmt.Sprint(backEnd, n+1), func(t *testing.T) {
				t.Parallel()
				a := newArena(t, backEnd == "cluster", rand.New(rand.NewPCG(seed, uint64(2*n+i))))
				e := a.play(min(faultsPerArena, each-n*faultsPerArena))
				t.Logf("seed %d: %s", seed, a.figures(e))
				for _, finding := range check(e) {
					t.Error(finding)
				}
				// No crash may pass for damage.
				if verify := a.start("verify"); verify.wait() != 0 {
					t.Errorf("verify: %s%s", &verify.out, &verify.err)
				}
				if t.Failed() {
					a.keepLogs(e)
				}
			})
		}
	}
}

// An arena is one project on one bus, with three workers that serve the same agents.
type arena struct {
	*workload
	random *rand.Rand
	// stack is nil on the embedded hub.
	stack *stack

	workers, coordinators, nodes []*daemon
	watcher                      *daemon

	// The rest belongs to the goroutine that injects the faults.
	struck   map[string]int
	schedule []string
	healing  sync.WaitGroup
}

func newArena(t *testing.T, clustered bool, random *rand.Rand) *arena {
	a := &arena{random: random, struck: map[string]int{}}
	var env []string
	if clustered {
		a.stack = startStack(t)
		env = a.stack.env()
		for _, name := range slices.Concat(nodeNames, coordinatorNames) {
			d := supervise(t, a.stack.running[name], func() *process { return a.stack.start(name) })
			if slices.Contains(nodeNames, name) {
				a.nodes = append(a.nodes, d)
			} else {
				a.coordinators = append(a.coordinators, d)
			}
		}
	}
	a.workload = newWorkload(t, random, env)
	daemon := func(ready string, args ...string) *daemon {
		first := a.start(args...)
		first.await(t, ready)
		return supervise(t, first, func() *process { return a.start(args...) })
	}
	a.watcher = daemon("Watching", "watch", "--json", "--as", "auditor")
	for range 3 {
		a.workers = append(a.workers, daemon("Serving", "up", "--no-web"))
	}
	return a
}

// play starts the threads in step with the faults, so that every fault finds work under way.
func (a *arena) play(faults int) evidence {
	finish := a.drive()
	var deck []fault
	for i := range faults {
		a.launchUpTo(threadsPerArena * (i + 1) / faults)
		time.Sleep(a.between(300*time.Millisecond, 1500*time.Millisecond))
		if len(deck) == 0 {
			deck = a.deck()
			a.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		a.inject(deck[0])
		deck = deck[1:]
	}
	a.healing.Wait()
	finish()

	e := a.evidence()
	e.records = a.history()
	eventually(func() bool {
		e.watched = parseWatched(a.watcher.lives())
		return len(unwatched(e)) == 0
	})
	eventually(func() bool {
		e.orphans = a.orphans()
		return len(e.orphans) == 0
	})
	return e
}

func (a *arena) between(least, most time.Duration) time.Duration {
	return least + time.Duration(a.random.Int64N(int64(most-least)))
}

type fault struct {
	name   string
	signal syscall.Signal
	// A victim stays down or frozen for a time between these.
	least, most time.Duration
	// victims gets a random number, and returns nil if it has to be asked again later.
	victims func(int) []victim
}

// deck has freezes both shorter and longer than a coordinator's lease of 5 seconds, a worker's of
// 10, and the 4 to 9 that an election takes.
func (a *arena) deck() []fault {
	const kill, freeze, s = syscall.SIGKILL, syscall.SIGSTOP, time.Second
	anyOf := func(daemons ...*daemon) func(int) []victim {
		return func(n int) []victim { return well(daemons[n%len(daemons)]) }
	}
	deck := []fault{
		{"kill a worker", kill, 0, s, a.someWorker}, {"kill a worker", kill, 0, s, a.someWorker},
		{"freeze a worker", freeze, s, 4 * s, a.someWorker}, {"freeze a worker", freeze, 12 * s, 15 * s, a.someWorker},
		{"kill a run", kill, 0, s, a.someRun}, {"freeze a run", freeze, s, 15 * s, a.someRun},
		{"kill the watcher", kill, 0, s, anyOf(a.watcher)},
	}
	if a.stack == nil {
		killHub := fault{"kill the hub", kill, 0, s, a.theHub}
		return append(deck, killHub, killHub, killHub, fault{"freeze the hub", freeze, s / 2, 4 * s, a.theHub})
	}
	return append(deck,
		fault{"kill the leading coordinator", kill, 0, 2 * s, a.coordinator(0)}, fault{"freeze the leading coordinator", freeze, 7 * s, 9 * s, a.coordinator(0)},
		fault{"kill the standby", kill, 0, 2 * s, a.coordinator(1)},
		fault{"kill the leading node", kill, 0, 5 * s, a.node(0)}, fault{"freeze the leading node", freeze, 3 * s, 11 * s, a.node(0)},
		fault{"freeze another node", freeze, s, 5 * s, a.node(1)},
		fault{"kill one, two or all nodes", kill, 0, 2 * s, func(n int) []victim {
			if a.node(0)(n) == nil {
				return nil
			}
			return well(slices.Concat(a.nodes, a.nodes)[n%3:][:1+n/3%3]...)
		}},
	)
}

func (a *arena) inject(f fault) {
	n, length := a.random.IntN(1<<20), a.between(f.least, f.most)
	var victims []victim
	until(a.T, "there is a victim to "+f.name, func() bool {
		victims = f.victims(n)
		return victims != nil
	})
	a.struck[f.name]++
	a.schedule = append(a.schedule, fmt.Sprintf("%s %s for %s", time.Now().Format(time.RFC3339Nano), f.name, length))
	for _, v := range victims {
		heal := v.strike(f.signal)
		a.healing.Go(func() {
			time.Sleep(length)
			heal()
		})
	}
}

func (a *arena) someWorker(n int) []victim {
	for i := range a.workers {
		if v := well(a.workers[(n+i)%len(a.workers)]); v != nil {
			return v
		}
	}
	return nil
}

// someRun hands a thread to a run if none has one.
func (a *arena) someRun(int) []victim {
	if p := a.takeRun(); p != nil {
		return []victim{signalled{p.cmd.Process}}
	}
	return nil
}

func (a *arena) theHub(int) []victim {
	address, _ := a.home().Find()
	if address == nil || frozen(address.PID) {
		return nil
	}
	return []victim{signalled{must(os.FindProcess(address.PID))}}
}

// coordinator picks the leader, or with an offset of 1 the standby.
func (a *arena) coordinator(offset int) func(int) []victim {
	return func(int) []victim {
		i := leader(a.coordinators[0].current(), a.coordinators[1].current())
		if i < 0 {
			return nil
		}
		return well(a.coordinators[(i+offset)%2])
	}
}

// node picks by its offset from the leader of the threads' stream. It waits until the cluster has
// got over the last fault of a node, since faults that strike a dead bus prove little.
func (a *arena) node(offset int) func(int) []victim {
	return func(int) (victims []victim) {
		if posted := a.posted.Load(); well(a.nodes...) == nil || posted == nil || slices.ContainsFunc(a.nodes, func(d *daemon) bool { return d.healedAfter(*posted) }) {
			return nil
		}
		_ = a.withEvents(time.Second, func(_ context.Context, events jetstream.Stream) error {
			if i := slices.Index(nodeNames, events.CachedInfo().Cluster.Leader); i >= 0 {
				victims = well(a.nodes[(i+offset)%3])
			}
			return nil
		})
		return victims
	}
}

// withEvents goes round rota to the stream of threads.
func (a *arena) withEvents(timeout time.Duration, use func(context.Context, jetstream.Stream) error) error {
	var nc *nats.Conn
	var err error
	if a.stack != nil {
		nc, err = nats.Connect(a.stack.url(), a.stack.login())
	} else if address, _ := a.home().Find(); address == nil {
		return os.ErrNotExist
	} else {
		nc, err = nats.Connect(address.URL, nats.Token(strings.TrimSpace(readFile(filepath.Join(string(a.home()), "hub.token")))))
	}
	if err != nil {
		return err
	}
	defer nc.Close()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	events, err := must(jetstream.New(nc)).Stream(ctx, "ROTA_EVENTS")
	if err != nil {
		return err
	}
	return use(ctx, events)
}

func (a *arena) history() (records []record) {
	until(a.T, "the history is read", func() bool {
		return a.withEvents(30*time.Second, func(ctx context.Context, events jetstream.Stream) (err error) {
			records, err = readHistory(ctx, events)
			return err
		}) == nil
	})
	return records
}

// orphans lists the children that this arena's agents have left running.
func (a *arena) orphans() (pids []string) {
	for _, dir := range must(filepath.Glob("/proc/[0-9]*")) {
		if cwd, _ := os.Readlink(dir + "/cwd"); cwd == a.root && strings.HasPrefix(readFile(dir+"/cmdline"), "sleep\x00") {
			pids = append(pids, filepath.Base(dir))
		}
	}
	return pids
}

func (a *arena) figures(e evidence) string {
	turns, lost, endings := 0, 0, map[string]int{}
	for _, records := range byThread(e.records) {
		head := records[len(records)-1].State
		turns += head.Turns
		endings[head.Reason]++
		for _, r := range records {
			if r.Failure != nil {
				lost++
			}
		}
	}
	gaveUp := 0
	for _, d := range slices.Concat(a.workers, a.coordinators, a.nodes, []*daemon{a.watcher}) {
		for _, p := range d.lives() {
			if !p.running() && p.wait() != -1 {
				gaveUp++
				a.Logf("%q exited with %d: %s", p.cmd.Args, p.wait(), lastLine(p.err.String()))
			}
		}
	}
	return fmt.Sprintf("faults=%d records=%d turns=%d posts=%d calls=%d effects=%d failed_attempts=%d own_exits=%d endings=%v struck=%v",
		len(a.schedule), len(e.records), turns, len(e.posts), len(e.calls), len(e.effects), lost, gaveUp, endings, a.struck)
}

// keepLogs leaves what is needed to follow a failure, in the folder that `go test -artifacts` names.
func (a *arena) keepLogs(e evidence) {
	keep := func(name, text string) { _ = os.WriteFile(filepath.Join(a.ArtifactDir(), name), []byte(text), 0o644) }
	var history strings.Builder
	for _, r := range e.records {
		fmt.Fprintln(&history, r.seq, strings.TrimSpace(r.raw))
	}
	keep("history", history.String())
	keep("faults", strings.Join(a.schedule, "\n"))
	keep("hub", readFile(a.home().Log()))
	for i, d := range slices.Concat(a.nodes, a.coordinators, a.workers, []*daemon{a.watcher}) {
		for life, p := range d.lives() {
			keep(fmt.Sprint(strings.Join(p.cmd.Args[:2], ""), i, ".", life), p.err.String()+p.out.String())
		}
	}
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func readFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
