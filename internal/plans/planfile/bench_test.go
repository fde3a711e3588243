package planfile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// shapes are plans of any size. Each task function writes task i, which counts from 1, of n.
var shapes = []struct {
	name, file, head, tail string
	task                   func(i, n int) string
}{
	{name: "chain", file: "plan.md", task: func(i, _ int) string { return fmt.Sprintf("- [ ] Edit shop/part%d.go\n", i) }},
	{name: "neighbours", file: "plan.md", task: func(i, n int) string {
		if i == 1 || i == n {
			return fmt.Sprintf("- [ ] T%d Check it all\n", i)
		}
		return fmt.Sprintf("- [ ] T%d [P] Edit shop/part%d.go\n", i, i)
	}},
	{name: "redundant", file: "plan.md", head: "- [ ] T0 Begin\n", task: func(i, n int) string {
		if i == n {
			return ""
		}
		return fmt.Sprintf("- [ ] T%d Edit it (depends on T%d, T%d)\n", i, i-1, i/2)
	}},
	{name: "ralphex", file: "plan.md", task: func(i, _ int) string { return fmt.Sprintf("### Task %d: Edit it\n- [ ] Test it\n", i) }},
	{name: "Beads", file: "issues.jsonl", head: `{"id":"b-1","title":"Begin"}`, task: func(i, _ int) string {
		if i == 1 {
			return "\n"
		}
		return fmt.Sprintf(`{"id":"b-%d","title":"Edit it","dependencies":[{"depends_on_id":"b-%d","type":"blocks"}]}`+"\n", i, i-1)
	}},
	{name: "task-master", file: "tasks.json", head: `{"tasks":[{"id":1,"title":"Begin"}`, tail: "]}", task: func(i, _ int) string {
		if i == 1 {
			return ""
		}
		return fmt.Sprintf(",\n"+`{"id":%d,"title":"Edit it","dependencies":[%d]}`, i, i-1)
	}},
}

func BenchmarkRead(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range []int{200, 2000, MaxTasks} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				var text strings.Builder
				for i := range n {
					text.WriteString(shape.task(i+1, n))
				}
				dir := files{shape.file: shape.head + text.String() + shape.tail}.write(b)
				for b.Loop() {
					if got := len(mustRead(b, filepath.Join(dir, shape.file)).Tasks); got != n {
						b.Fatalf("got %d tasks", got)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/task")
			})
		}
	}
}

func BenchmarkRefuseAMillionTasks(b *testing.B) {
	content := []byte("### Work\n" + strings.Repeat("- [ ] a\n", 1_000_000))
	for b.Loop() {
		if _, err := ReadMarkdown("plan.md", content); err == nil || !strings.Contains(err.Error(), "more than 10000 tasks") {
			b.Fatal(err)
		}
	}
}
