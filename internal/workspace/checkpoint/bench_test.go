package checkpoint

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkCheckpoint runs git status between the checkpoints, in a repository of 10,000 files, and
// reports the medians: of git status, and of each checkpoint as a multiple of it.
func BenchmarkCheckpoint(b *testing.B) {
	f := newFixture(b, "echo '*.log' >.gitignore")
	for i := range 10_000 {
		f.write(fmt.Sprintf("pkg%d/sub%d/file%d.go", i%50, i%500, i), strings.Repeat(fmt.Sprintln("line of file", i), 100))
	}
	for i := range 500 {
		f.write(fmt.Sprintf("pkg%d/sub%d/run.log", i%50, i), "ignored")
	}
	// Git rereads the files that are as new as its index, which would flatter us.
	f.sh("find pkg* -type f -exec touch -t 202001010000 {} +; " + commit)
	start := time.Now()
	f.step("sync")
	first := time.Since(start)

	const edited = "pkg0/sub0/file0.go"
	times := map[string][]time.Duration{}
	measure := func(name string, do func()) {
		start := time.Now()
		do()
		times[name] = append(times[name], time.Since(start))
	}
	status := func() { f.must(exec.Command("git", "-C", f.root, "status", "--porcelain").Run()) }
	for i := 0; b.Loop(); i++ {
		var step *Step
		end := func() { f.must(step.End(b.Context())) }
		measure("status", status)
		measure("begin-after-edit", func() { step = f.begin(Label{}) })
		measure("end-unchanged", end)
		measure("status", status)
		measure("begin-unchanged", func() { step = f.begin(Label{}) })
		f.write(edited, fmt.Sprint("whole", i))
		measure("end-one-changed", end)
		measure("status", status)
		step = f.begin(Label{})
		f.write(fmt.Sprint("pkg0/new", i), fmt.Sprint("new", i))
		measure("end-one-created", end)
		measure("status", status)
		measure("begin-named", func() { step = f.begin(Label{}, edited) })
		f.write(edited, fmt.Sprint("named", i))
		measure("end-named", end)
	}
	median := func(name string) float64 {
		return slices.Sorted(slices.Values(times[name]))[len(times[name])/2].Seconds()
	}
	for name := range times {
		if name != "status" {
			b.ReportMetric(median(name)/median("status"), name+"/status")
		}
	}
	b.ReportMetric(median("status")*1000, "status-ms")
	b.ReportMetric(first.Seconds(), "first-s")
	b.ReportMetric(0, "ns/op")
}
