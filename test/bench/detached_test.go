package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// An idleRun is a detached run, with a hub of its own.
type idleRun struct {
	what string
	// waitsFor is in the status once the run has nothing to do.
	waitsFor string
	reply    fakemodel.Reply
	args     []string
}

// start returns the ids of the run's process and of its hub's.
func (r idleRun) start(b *testing.B) []int {
	model := testenv.Model(b, func(fakemodel.Request) fakemodel.Reply { return r.reply })
	l := newLab(b)
	l.env = append(l.env, "OPENAI_BASE_URL="+model.URL()+"/v1", "OPENAI_API_KEY="+testenv.Key)
	shop := l.repository("shop")
	shop.write("BACKLOG.md", "- [ ] Add refunds\n")
	shop.run("git", "config", "user.name", "User")
	shop.run("git", "config", "user.email", "user@example.com")
	shop.run("git", "add", ".")
	shop.run("git", "commit", "-qm", "Begin")
	var run struct{ PID int }
	args := append(slices.Clone(r.args), "-a", "coder=native:gpt-4o", "--timeout", "1h", "--wait-for-quota", "8h", "--notify", "true", "--detach", "--json")
	shop.check(json.Unmarshal([]byte(shop.run("rota", args...)), &run))
	b.Cleanup(func() { end(run.PID) })
	for began := time.Now(); !strings.Contains(shop.run("rota", "status"), r.waitsFor); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			b.Fatalf("%s does not wait: %s", r.what, shop.run("rota", "status"))
		}
	}
	return []int{run.PID, l.address().PID}
}

// end waits for a process that is no child of this one, and would otherwise write into a folder that is being removed.
func end(pid int) {
	_ = syscall.Kill(pid, syscall.SIGTERM)
	for {
		// A zombie has no program any more.
		if _, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); err != nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func BenchmarkGoalIdleDetached(b *testing.B) {
	asks := fakemodel.Reply{Calls: []fakemodel.Call{{Name: "run_shell", Arguments: `{"command": "touch made"}`}}}
	noQuota := fakemodel.Reply{Fault: fakemodel.NoQuota, Header: http.Header{"Retry-After": {"7200"}}}
	runs := []idleRun{
		{what: "A detached plan that waits for an approval", waitsFor: "asks to use", reply: asks, args: []string{"plan", "run", "BACKLOG.md"}},
		{what: "A detached run that waits for a quota", waitsFor: "quota", reply: noQuota, args: []string{"run", "Add refunds"}},
	}
	var pids []int
	for _, run := range runs {
		pids = append(pids, run.start(b)...)
	}
	// What they do at their start is not idling.
	time.Sleep(3 * time.Second)
	shares := idleSharesOver(b, 40*time.Second, pids...)
	for i, run := range runs {
		goals.Goal{Work: run.what, Beside: "the bound", Unit: "% of a core", Own: shares[2*i], Other: 1, Most: 1}.Record(b)
		goals.Goal{Work: "Its hub", Beside: "the bound", Unit: "% of a core", Own: shares[2*i+1], Other: 1, Most: 1}.Record(b)
	}
}
