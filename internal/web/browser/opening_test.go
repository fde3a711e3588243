package browser

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// An opening is a page to be timed. shows is a selector that matches once the page has what the user came for.
type opening struct{ path, shows string }

// stopwatch runs in the page, so that the time which the test takes to ask is no part of the figure.
// It stops after the first frame that was drawn with the page live and complete.
const stopwatch = `window.opening = new Promise((done) => {
	const look = () => {
		const isOpen = document.body && "connected" in document.body.dataset && document.querySelector(%s);
		if (isOpen) setTimeout(() => done(performance.now()));
		else requestAnimationFrame(look);
	};
	look();
})`

// timeToOpen returns the milliseconds from the start of navigation until a page is drawn, scripted and live.
func (b *tab) timeToOpen(o opening) float64 {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"))
	script, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: fmt.Sprintf(stopwatch, js(o.shows))})
	b.must(err)
	b.do(chromedp.Navigate(b.origin + o.path))
	took := value[float64](b, "opening")
	_, err = chromedp.Call(b.ctx, page.RemoveScriptToEvaluateOnNewDocument, page.RemoveScriptToEvaluateOnNewDocumentParams(script))
	b.must(err)
	return took
}

// medianOpenings opens the pages in turn for as long as the benchmark runs, and returns the median time of each.
func (b *tab) medianOpenings(bench *testing.B, pages ...opening) []float64 {
	b.Helper()
	times := make([][]float64, len(pages))
	for bench.Loop() {
		for i, o := range pages {
			times[i] = append(times[i], b.timeToOpen(o))
			// What a page loads once it is open must not slow the next.
			time.Sleep(500 * time.Millisecond)
		}
	}
	medians := make([]float64, len(pages))
	for i, all := range times {
		medians[i] = slices.Sorted(slices.Values(all))[len(all)/2]
	}
	bench.ReportMetric(0, "ns/op")
	return medians
}
