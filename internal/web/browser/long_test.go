package browser

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/threads"
)

// longThread posts straight to the hub, since a process for each turn would take long.
func (p *project) longThread(turns int) (id string) {
	p.Helper()
	id = p.rota("thread", "new", "--as", "user", fmt.Sprint("A thread of ", turns))
	conn, err := hub.Home(p.home).Connect(p.Context(), false)
	p.must(err)
	defer conn.Close()
	client := threads.NewClient(conn, threads.Project{ID: projects.StoredID(p.root), Name: "shop"})
	for n := 2; n <= turns; n++ {
		text := fmt.Sprintf("Turn **%d** changes `cart.go`:\n\n- totals are in cents\n- refunds follow", n)
		_, _, err := client.Post(p.Context(), id, []string{"alice", "bob"}[n%2], threads.Post{Text: text})
		p.must(err)
	}
	return id
}

// BenchmarkOpenThread opens a short and a long thread in turn. It reports the medians of the time from the
// start of navigation until the page is laid out, scripted and live, and of one step backwards.
func BenchmarkOpenThread(b *testing.B) {
	p := newProject(b, nil, nil)
	sizes := []int{100, 10_000}
	ids := []string{p.longThread(sizes[0]), p.longThread(sizes[1])}
	tab := p.open(p.serve("up").address)
	const when = `new Promise((done) => { %s; const look = () => %s ? requestAnimationFrame(() => done(performance.now() - start)) : setTimeout(look); look(); })`
	opening, paging := make([][]float64, 2), make([][]float64, 2)
	for b.Loop() {
		for i, id := range ids {
			tab.do(chromedp.Navigate(tab.origin + "/threads/" + id))
			opening[i] = append(opening[i], value[float64](tab, fmt.Sprintf(when, "const start = 0", `"connected" in document.body.dataset`)))
			tab.counts(fmt.Sprint("#turn-", sizes[i]), 1)
			paging[i] = append(paging[i], value[float64](tab, fmt.Sprintf(when,
				`const start = performance.now(); document.querySelector(".earlier").click()`, `document.querySelectorAll(".turn").length === 80`)))
			time.Sleep(100 * time.Millisecond)
		}
	}
	median := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
	for i, size := range sizes {
		b.ReportMetric(median(opening[i]), fmt.Sprintf("ms/open-%d", size))
		b.ReportMetric(median(paging[i]), fmt.Sprintf("ms/page-%d", size))
	}
	b.ReportMetric(median(opening[1])/median(opening[0]), "open-ratio")
	b.ReportMetric(0, "ns/op")
}
