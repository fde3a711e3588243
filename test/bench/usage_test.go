package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/goals"
)

// Two of the sizes in /proc/PID/status.
const (
	resident = "VmRSS:"
	peak     = "VmHWM:"
)

// memory is in MiB.
func memory(b *testing.B, pid int, size string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), size)
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		b.Fatalf("the system does not say how large process %d is", pid)
	}
	return kib / 1024
}

// forgetPeak keeps earlier benchmarks from counting towards this process's peak.
func forgetPeak(b *testing.B) {
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		b.Fatal(err)
	}
}

// peakOnce is the most memory that a program held, in MiB. It asks GNU time, since a child of this
// process would report this one's size as its own.
func (f folder) peakOnce(program string, args ...string) float64 {
	report := filepath.Join(f.home, "peak")
	f.run("time", append([]string{"-f", "%M", "-o", report, f.path(program)}, args...)...)
	data, _ := os.ReadFile(report)
	kib, err := strconv.ParseFloat(strings.TrimSpace(string(data)), 64)
	f.check(err)
	return kib / 1024
}

func (f folder) peak(program string, args ...string) float64 {
	sizes := make([]float64, 5)
	for i := range sizes {
		sizes[i] = f.peakOnce(program, args...)
	}
	slices.Sort(sizes)
	return sizes[2]
}

// busy is how long a process's threads have run.
func busy(b *testing.B, pid int) (total time.Duration) {
	tasks, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, task := range tasks {
		var ran int64
		data, _ := os.ReadFile(task)
		_, _ = fmt.Sscan(string(data), &ran)
		total += time.Duration(ran)
	}
	if total == 0 {
		b.Fatal("the system does not say how long the process has run")
	}
	return total
}

// idleShares waits five seconds a round, and returns the percentage of one core that each process took.
func idleShares(b *testing.B, pids ...int) []float64 {
	return idleSharesOver(b, 5*time.Second, pids...)
}

func idleSharesOver(b *testing.B, round time.Duration, pids ...int) []float64 {
	before, began := make([]time.Duration, len(pids)), time.Now()
	for i, pid := range pids {
		before[i] = busy(b, pid)
	}
	for b.Loop() {
		time.Sleep(round)
	}
	b.ReportMetric(0, "ns/op")
	shares := make([]float64, len(pids))
	for i, pid := range pids {
		shares[i] = 100 * (busy(b, pid) - before[i]).Seconds() / time.Since(began).Seconds()
	}
	return shares
}

func BenchmarkGoalIdle(b *testing.B) {
	p := newPair(b, "rota", 1000)
	up := p.web.start("rota", "up")
	up.await("http://")
	// What it does at its start is not idling.
	time.Sleep(3 * time.Second)
	hub := p.web.address().PID
	shares := idleShares(b, hub, up.pid)
	goals.Goal{Work: "An idle hub and `rota up`, with 1,000 threads", Beside: "the bound", Unit: "% of a core", Own: shares[0] + shares[1], Other: 1, Most: 1}.Record(b)
	goals.Goal{Work: "Their memory", Beside: "the bound", Unit: "MiB", Own: memory(b, hub, resident) + memory(b, up.pid, resident), Other: 100, Most: 1}.Record(b)
}

func BenchmarkIdleWatchers(b *testing.B) {
	p, polled := newPair(b, "rota", 1000), newPair(b, "rota", 1000)
	shares := idleShares(b, p.watch(p.api).pid, p.watch(p.api).pid, polled.api.start("rota", "watch", "--poll").pid)
	for i, name := range []string{"watch", "standby", "poll"} {
		b.ReportMetric(shares[i], name+"-cpu%")
	}
}
