package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
)

// BenchmarkGoalCheckpoints times the checkpoints before and after a turn that edits three files and adds one.
func BenchmarkGoalCheckpoints(b *testing.B) {
	repo := newLab(b).repository("large")
	name := func(i int) string { return fmt.Sprintf("pkg%d/sub%d/file%d.go", i%50, i%2500, i) }
	for i := range 50_000 {
		repo.write(name(i), strings.Repeat(fmt.Sprintln("line of file", i), 20))
	}
	for i := range 500 {
		repo.write(fmt.Sprintf("node_modules/package%d/index.js", i), "ignored")
	}
	repo.write(".env", "KEY=value")
	repo.write(".gitignore", "node_modules/\n.env\n*.log\n")
	// Git rereads the files that are as new as its index, which would flatter us.
	repo.run("sh", "-c", "find pkg* -type f -exec touch -t 202001010000 {} +")
	repo.run("git", "add", "-A")
	repo.run("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", "commit", "-qm", "files")
	repo.run("sync")

	store, err := checkpoint.Open(repo.dir)
	repo.check(err)
	turns := 0
	turn := func() time.Duration {
		turns++
		began := time.Now()
		step, err := store.Begin(b.Context(), checkpoint.Label{Session: "s", Nth: turns}, nil)
		repo.check(err)
		took := time.Since(began)
		for i := range 3 {
			repo.append(name(3*turns+i), "edited\n")
		}
		repo.write(fmt.Sprintf("pkg0/new%d.go", turns), fmt.Sprint("new", turns))
		began = time.Now()
		repo.check(step.End(b.Context()))
		_, err = store.Trim(b.Context(), 128<<20)
		repo.check(err)
		return took + time.Since(began)
	}
	first := turn()
	ms := compare(b, contender{"status", func() time.Duration { return repo.timed("git", "status", "--porcelain") }}, contender{"checkpoints", turn})
	b.ReportMetric(first.Seconds(), "first-s")
	goals.Goal{Work: "A turn's checkpoints, 50,000 files", Own: ms[1], Beside: "`git status`", Other: ms[0], Unit: "ms", Most: 3}.Record(b)
}
