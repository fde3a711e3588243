package deploy_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// A planStep is where a fault finds a run. It strikes at one of the step's points, or with none at a random time.
type planStep struct {
	name   string
	points []string
}

var planSteps = []planStep{
	{"making a tree", []string{"before-refs", "after-refs", "before-files", "after-files"}},
	{"a turn", []string{"turn", "review"}},
	{"committing a turn", []string{"before-commit", "after-commit"}},
	{"a thread's check", []string{"thread-check"}},
	{"freezing the work", []string{"before-freeze", "after-freeze"}},
	{"building", []string{"before-build", "after-build"}},
	{"the queue's check", []string{"queue-check", "queue-check", "before-scratch", "after-scratch"}},
	{"before the move", []string{"before-move"}},
	{"after the move", []string{"after-move"}},
	{"removing a tree", []string{"before-remove", "after-remove"}},
	{"any time", nil},
}

const (
	killRun   = "kill the run"
	freezeRun = "freeze the run"
	killHub   = "kill the hub"
	freezeHub = "freeze the hub"
	// theirCommit is no fault, and is not counted as one.
	theirCommit = "someone else commits"
)

var planBlows = []string{killRun, freezeRun, killHub, freezeHub, theirCommit}

// faultsPerRound is every fault at every step.
var faultsPerRound = (len(planBlows) - 1) * len(planSteps)

// A card is one blow at one step.
type card struct{ blow, step, point string }

// deal pairs each blow with each step once in a full round. That holds while their numbers have no common factor.
func deal(random *rand.Rand, faults int) (deck []card) {
	order := random.Perm(len(planSteps))
	for i := 0; i < faults*len(planBlows)/(len(planBlows)-1); i++ {
		step := planSteps[order[i%len(order)]]
		c := card{blow: planBlows[i%len(planBlows)], step: step.name}
		if step.points != nil {
			c.point = step.points[random.IntN(len(step.points))]
		}
		deck = append(deck, c)
	}
	return deck
}

// TestFaultsInPlans runs plans while it kills and freezes their runs and the hub, at each step of a task.
// The rounds mostly wait, so a long run gains from -parallel.
func TestFaultsInPlans(t *testing.T) {
	testenv.RequireLong(t)
	if runtime.GOOS != "linux" {
		t.Skip("it looks for orphans in /proc")
	}
	t.Parallel()
	seed := must(strconv.ParseUint(cmp.Or(os.Getenv("ROTA_TEST_SEED"), "1"), 10, 64))
	faults := must(strconv.Atoi(cmp.Or(os.Getenv("ROTA_TEST_PLAN_FAULTS"), strconv.Itoa(faultsPerRound))))
	total := &tally{counts: map[string]int{}}
	t.Cleanup(func() { t.Logf("seed %d:\n%s", seed, total) })
	for n := 0; n*faultsPerRound < faults; n++ {
		t.Run(fmt.Sprint("round", n+1), func(t *testing.T) {
			t.Parallel()
			r := newRound(t, rand.New(rand.NewPCG(seed, uint64(n))), total)
			defer r.keepLogs()
			r.play(min(faultsPerRound, faults-n*faultsPerRound))
			for _, finding := range checkPlans(r.facts) {
				t.Error(finding)
			}
		})
	}
}

// A tally counts what has happened in all rounds.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (y *tally) add(what string, n int) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.counts[what] += n
}

func (y *tally) String() string {
	var lines []string
	for _, what := range slices.Sorted(maps.Keys(y.counts)) {
		lines = append(lines, fmt.Sprintf("%5d %s", y.counts[what], what))
	}
	return strings.Join(lines, "\n")
}

// A round is one repository and one hub. It runs the same backlog onto one new branch after another, until its deck is used up.
type round struct {
	*machine
	random *rand.Rand
	tally  *tally
	kit    string
	facts  planEvidence

	deck []card
	// plan is the id of the present plan, and runs has every run so far.
	plan     string
	runs     []*planRun
	schedule []string
	waking   sync.WaitGroup
}

// A planRun is one `rota plan run`.
type planRun struct {
	*process
	trapsDir string
	// traps has those that are set, by their point.
	traps map[string]*trap
}

const roundSettings = `
agents:
  coder: {runner: script, command: [coder]}
  reviewer: {runner: script, approval: read_only, command: [reviewer]}
`

func newRound(t *testing.T, random *rand.Rand, total *tally) *round {
	tmp := t.TempDir()
	r := &round{random: random, tally: total, kit: writeKit(t, tmp)}
	r.machine = newMachine(t, "shop", roundSettings, "TMPDIR="+tmp)
	t.Cleanup(r.waking.Wait)
	r.facts = planEvidence{
		repository: repository{dir: r.root, env: slices.Clone(r.env)}, needs: map[string][]string{},
		home: r.dir, trees: filepath.Join(r.dir, ".local", "share", "rota", "worktrees"),
	}
	r.env = append(r.env, "PATH="+r.kit+":"+os.Getenv("PATH"))

	backlog := ""
	tasks := []string{"L1", "L2", "P1", "P2", "L3", "T1"}
	for i, task := range tasks {
		r.facts.needs[task] = nil
		if i >= 4 {
			picked := random.Perm(i)
			r.facts.needs[task] = []string{tasks[picked[0]], tasks[picked[1]]}
		}
		backlog += fmt.Sprintf("- [ ] %s Do the work (depends on %s)\n", task, cmp.Or(strings.Join(r.facts.needs[task], ", "), "nothing"))
	}
	r.facts.create(t, backlog)
	return r
}

// create makes the repository. Its user has left a change that is staged, one that is not, and a new file.
func (e *planEvidence) create(t *testing.T, backlog string) {
	write := func(name, text string) { testenv.WriteFile(t, filepath.Join(e.dir, name), text) }
	write("BACKLOG.md", backlog)
	write("CHANGELOG", "Changes\n")
	write("base.port", "1\n")
	e.git("init", "--quiet", "--initial-branch=main", "--template=")
	e.git("config", "user.name", "User")
	e.git("config", "user.email", "user@example.com")
	e.git("add", "BACKLOG.md", "CHANGELOG", "base.port")
	e.git("commit", "--quiet", "-m", "Begin")
	write("CHANGELOG", "Changes\nstaged\n")
	e.git("add", "CHANGELOG")
	write("CHANGELOG", "Changes\nstaged\nnot staged\n")
	write("draft", "mine\n")
	e.before = e.checkout()
}

func (r *round) play(faults int) {
	r.deck = deal(r.random, faults)
	for unharmed := 0; len(r.deck) > 0; {
		left := len(r.deck)
		r.runPlan()
		unharmed++
		if len(r.deck) < left {
			unharmed = 0
		}
		if unharmed == 5 {
			r.Fatalf("no plan comes by any of %v: if rota now asks git differently, update gitScript", r.armed())
		}
	}
	r.waking.Wait()
	for _, run := range r.runs {
		if !eventually(func() bool { return !run.running() }) {
			r.Errorf("a run that was woken does not end:\n%s", &run.err)
		}
	}
	// No crash may pass for damage.
	r.exits(0, "verify")
	must(r.home().Stop(context.Background()))
	eventually(func() bool { return len(processesOf(r.dir)) == 0 })
	r.facts.turns = strings.Split(strings.TrimSpace(readFile(filepath.Join(r.kit, "turns"))), "\n")
	r.tally.add("turns of the coder", len(r.facts.turns))
}

func (r *round) branch() *branchEvidence { return &r.facts.branches[len(r.facts.branches)-1] }

// runPlan takes one plan to its end. As a user would, it resumes a run that has given up, but it never retries a task.
func (r *round) runPlan() {
	name := fmt.Sprint("night-", len(r.facts.branches)+1)
	r.facts.git("branch", name)
	r.facts.branches = append(r.facts.branches, branchEvidence{name: name, reported: map[string]string{}})
	run := r.startRun("BACKLOG.md", "-a", "coder", "-a", "reviewer", "--until", "check", "--parallel", "4", "--into", name)
	for gaveUp := 0; ; {
		if c, isDue := r.await(run); isDue {
			run = r.strike(run, c)
			continue
		}
		run.releaseTraps()
		if run.wait() == 0 {
			break
		}
		gaveUp++
		r.tally.add("runs that gave up", 1)
		r.note(fmt.Sprintf("run %d exits with %d: %s", len(r.runs), run.wait(), lastLine(run.err.String())))
		r.Log(strings.Join(r.schedule[max(0, len(r.schedule)-8):], "\n"))
		if gaveUp > 5 || strings.Contains(run.out.String(), `"status":"failed"`) {
			r.Fatalf("plan %s does not get done:\n%s%s", r.plan, &run.err, &run.out)
		}
		run = r.startRun("--resume", r.plan)
	}
	var report struct {
		Tasks []struct {
			ID, Commit string
			Repairs    int
		}
	}
	must(0, json.Unmarshal([]byte(run.out.String()), &report))
	r.tally.add("plans", 1)
	for _, task := range report.Tasks {
		r.branch().reported[task.ID] = task.Commit
		r.tally.add("tasks", 1)
		r.tally.add("repairs", task.Repairs)
	}
}

// holding is what a run says once it has the plan.
var holding = regexp.MustCompile(`Plan (\w+): `)

// startRun returns when the run has the plan, or has ended.
func (r *round) startRun(args ...string) *planRun {
	run := &planRun{trapsDir: filepath.Join(r.kit, fmt.Sprint("traps", len(r.runs)+1)), traps: map[string]*trap{}}
	must(0, os.Mkdir(run.trapsDir, 0o700))
	r.arm(run)
	run.process = r.with("TRAPS=" + run.trapsDir).start(append([]string{"plan", "run", "--json"}, args...)...)
	r.runs = append(r.runs, run)
	r.note(fmt.Sprint("start run ", len(r.runs)))
	until(r.T, "the run has the plan", func() bool { return !run.running() || holding.MatchString(run.err.String()) })
	if said := holding.FindStringSubmatch(run.err.String()); said != nil {
		r.plan = said[1]
	}
	return run
}

// armedAtOnce is how many cards lie in wait. With more, the first steps of a plan would use up theirs on its first tasks.
const armedAtOnce = 3

func (r *round) armed() []card { return r.deck[:min(len(r.deck), armedAtOnce)] }

func (r *round) arm(run *planRun) {
	for _, c := range r.armed() {
		if c.point != "" && run.traps[c.point] == nil {
			run.traps[c.point] = setTrap(r.T, filepath.Join(run.trapsDir, c.point))
		}
	}
}

func (run *planRun) releaseTraps() {
	for _, t := range run.traps {
		t.release()
	}
	clear(run.traps)
}

// await takes the first card whose step the run comes to. It reports false if the run ends first.
func (r *round) await(run *planRun) (card, bool) {
	r.arm(run)
	began := time.Now()
	anyTime := began.Add(r.upTo(time.Second))
	for ; run.running(); time.Sleep(20 * time.Millisecond) {
		for i, c := range r.armed() {
			if (c.point == "" && time.Now().After(anyTime)) || (c.point != "" && run.traps[c.point].hasSprung()) {
				r.deck = slices.Delete(r.deck, i, i+1)
				return c, true
			}
		}
		if time.Since(began) > patience {
			_ = run.cmd.Process.Signal(syscall.SIGQUIT)
			run.wait()
			r.Fatalf("run %d is stuck", len(r.runs))
		}
	}
	return card{}, false
}

func (r *round) upTo(most time.Duration) time.Duration {
	return time.Duration(r.random.Int64N(int64(most)))
}

// lostAfter is longer than the coordinator waits for a silent run.
const lostAfter = 11 * time.Second

// strike plays a card, and returns the run that has the plan afterwards.
func (r *round) strike(run *planRun, c card) *planRun {
	r.note(fmt.Sprintf("run %d: %s, %s (%s)", len(r.runs), c.blow, c.step, c.point))
	r.tally.add(c.blow+": "+c.step, 1)
	if c.blow == theirCommit || r.random.IntN(5) == 0 {
		r.commitAsSomeoneElse()
	}
	isLong := r.random.IntN(4) == 0
	switch c.blow {
	case killRun:
		run.kill()
		run.releaseTraps()
		return r.startRun("--resume", r.plan)
	case freezeRun:
		return r.replaceFrozen(run, isLong)
	case killHub:
		r.hub().strike(syscall.SIGKILL)
	case freezeHub:
		wake := r.hub().strike(syscall.SIGSTOP)
		length := time.Second + r.upTo(2*time.Second)
		if isLong {
			length += lostAfter
		}
		defer wake()
		defer time.Sleep(length)
	}
	if c.point != "" {
		run.traps[c.point].release()
		delete(run.traps, c.point)
	}
	return run
}

// replaceFrozen freezes a run, with the program at its trap. It wakes a while after the next run has taken the plan over.
func (r *round) replaceFrozen(run *planRun, untilLost bool) *planRun {
	wake := signalled{run.cmd.Process}.strike(syscall.SIGSTOP)
	// The other threads of a process run on until the one that has the signal gets its turn.
	until(r.T, "the run is frozen", func() bool { return frozen(run.cmd.Process.Pid) })
	if untilLost {
		time.Sleep(lostAfter)
	}
	next := r.startRun("--resume", r.plan)
	if holding.MatchString(next.err.String()) {
		r.tally.add("takeovers from a frozen run", 1)
	}
	length := r.upTo(6 * time.Second)
	if r.random.IntN(4) == 0 {
		length += lostAfter
	}
	r.note(fmt.Sprint("the frozen run wakes in ", length))
	r.waking.Go(func() {
		time.Sleep(length)
		run.releaseTraps()
		wake()
	})
	if r.random.IntN(2) == 0 {
		// Left in peace, the next run gets far ahead, and the frozen one wakes to find its tasks landed and their trees gone.
		next.releaseTraps()
		select {
		case <-next.done:
		case <-time.After(length):
		}
	}
	return next
}

// hub waits for one that runs. A command starts it, since a run that is stopped at a trap may have no need to.
func (r *round) hub() victim {
	var pid int
	until(r.T, "there is a hub", func() bool {
		address, _ := r.home().Find()
		if address == nil {
			r.start("plan", "list").wait()
			return false
		}
		pid = address.PID
		return true
	})
	return signalled{must(os.FindProcess(pid))}
}

// commitAsSomeoneElse adds a file on the branch, without a checkout.
func (r *round) commitAsSomeoneElse() {
	const script = `tip=$(git rev-parse "$0") &&
		tree=$({ git ls-tree "$tip"; printf '100644 blob %s\t%s\n' "$(git rev-parse main:base.port)" "$1"; } | git mktree) &&
		commit=$(git commit-tree -m Theirs -p "$tip" "$tree") && git update-ref "refs/heads/$0" "$commit" "$tip" && echo "$commit"`
	b := r.branch()
	until(r.T, "someone else has committed", func() bool {
		commit, err := r.facts.try("sh", "-c", script, b.name, fmt.Sprint("theirs-", len(b.theirs)))
		if err == nil {
			b.theirs = append(b.theirs, commit)
		}
		return err == nil
	})
	r.tally.add("commits by someone else", 1)
}

func (r *round) note(what string) {
	r.schedule = append(r.schedule, time.Now().Format("15:04:05.000 ")+what)
}

// keepLogs leaves what is needed to follow a failure, in the folder that `go test -artifacts` names.
func (r *round) keepLogs() {
	if !r.Failed() {
		return
	}
	keep := func(name, text string) { _ = os.WriteFile(filepath.Join(r.ArtifactDir(), name), []byte(text), 0o644) }
	keep("faults", strings.Join(r.schedule, "\n"))
	keep("hub", readFile(r.home().Log()))
	for i, run := range r.runs {
		keep(fmt.Sprint("run", i+1), run.err.String()+run.out.String())
	}
}
