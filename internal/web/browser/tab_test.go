package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var stopChromium = func() {}

var chromium = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.StartTimeout(patience))
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	stopChromium = func() {
		cancel()
		free()
	}
	return ctx, chromedp.Do(ctx)
})

// A tab fails its test if the page logs an error that was not allowed.
type tab struct {
	testing.TB
	ctx    context.Context
	origin string
	close  func()

	mu      sync.Mutex
	allowed []string
}

// open starts a profile of its own, and opens the address in it.
func (p *project) open(address string) *tab {
	p.Helper()
	browser, err := chromium()
	p.must(err)
	return newTab(browser, p.TB, address, chromedp.WithNewBrowserContext())
}

// another opens a path in the same profile.
func (b *tab) another(path string) *tab {
	b.Helper()
	return newTab(b.ctx, b.TB, b.origin+path, chromedp.WithNewWindow(true))
}

func newTab(parent context.Context, t testing.TB, address string, option chromedp.ContextOption) *tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(parent, option)
	b := &tab{TB: t, ctx: ctx, origin: strings.Join(strings.Split(address, "/")[:3], "/")}
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			text := m.Text + " " + m.URL
			if (m.IsException() || m.Type == "error" || m.Type == "warning") && !slices.ContainsFunc(b.allowed, func(words string) bool { return strings.Contains(text, words) }) {
				t.Errorf("the browser's console has: %s", text)
			}
			b.mu.Unlock()
		}
	})
	b.close = sync.OnceFunc(func() {
		cancel()
		listening.Wait()
	})
	t.Cleanup(b.close)
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(address))
	b.untilLive()
	return b
}

// allow lets errors with these words pass, such as the line that a browser logs for each refused request.
func (b *tab) allow(words ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.allowed = append(b.allowed, words...)
}

func (b *tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

func evaluate[T any](b *tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func value[T any](b *tab, expression string) T {
	b.Helper()
	result, err := evaluate[T](b, expression)
	b.must(err)
	return result
}

// until waits for a condition, in whichever page the tab comes to show.
func (b *tab) until(format string, args ...any) {
	b.Helper()
	for i, arg := range args {
		args[i] = js(arg)
	}
	condition := fmt.Sprintf(format, args...)
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		page, err := evaluate[[]string](b, "Promise.resolve("+condition+").then((holds) => holds ? ["+pageName+"] : [])")
		if len(page) > 0 {
			visitedPages.Store(page[0], true)
			return
		}
		if time.Since(began) > patience {
			b.Fatalf("gave up waiting for %s (%v) in:\n%.3000s", condition, err, value[string](b, "location.href + '\\n' + document.body.innerText"))
		}
	}
}

func (b *tab) untilLive() {
	b.Helper()
	b.until(`"connected" in document.body.dataset`)
}

func (b *tab) visit(path string) {
	b.Helper()
	b.do(chromedp.Navigate(b.origin + path))
	b.untilLive()
}

const visible = `[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility())`

// sees waits for a visible element with these words in its text or its value.
func (b *tab) sees(selector, words string) {
	b.Helper()
	b.until(visible+`.some((e) => (e.matches("input, textarea") ? e.value : e.innerText ?? e.textContent).includes(%s))`, selector, words)
}

func (b *tab) counts(selector string, n int) {
	b.Helper()
	b.until(visible+`.length === %v`, selector, n)
}

// point finds the middle of the first such element with these words, once nothing covers it and it has come to rest.
func (b *tab) point(selector, words string) (x, y float64) {
	b.Helper()
	b.until(`(async () => {
		const e = `+visible+`.find((e) => e.textContent.includes(%s));
		if (!(window.aim = e)) return false;
		e.scrollIntoView({block: "nearest"});
		const middle = () => { const r = e.getClientRects()[0]; return [r.x + r.width / 2, r.y + r.height / 2]; };
		const before = middle();
		await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
		window.found = middle();
		return String(found) === String(before) && e.contains(document.elementFromPoint(...found));
	})()`, selector, words)
	at := value[[2]float64](b, "found")
	return at[0], at[1]
}

// click tries again if the page moved between aiming and clicking, and swallows the stray click.
func (b *tab) click(selector string, words ...string) {
	b.Helper()
	for missed := true; missed; {
		x, y := b.point(selector, strings.Join(words, ""))
		value[bool](b, `window.missed = true; addEventListener("click", (event) => {
			missed = !aim.contains(event.target);
			if (missed) event.preventDefault(), event.stopImmediatePropagation();
		}, {capture: true, once: true}); true`)
		b.do(chromedp.MouseClickXY(x, y))
		// An error means that the click has led to another page.
		missed, _ = evaluate[bool](b, "window.missed === true")
	}
}

func (b *tab) hover(selector string) {
	b.Helper()
	x, y := b.point(selector, "")
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

// press sends a key's text with its keydown, as a keyboard does. chromedp would type it even if the page prevents that.
func (b *tab) press(keys string, modifiers ...chromedp.Modifier) {
	b.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		if len(events) == 3 {
			events[0].Text = events[1].Text
			events = slices.Delete(events, 1, 2)
		}
		for _, event := range events {
			chromedp.KeyModifiers(modifiers...)(event)
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			b.must(err)
		}
	}
}

// write replaces the text of a field, as pasting does.
func (b *tab) write(selector, text string) {
	b.Helper()
	b.until(`((e) => (e?.focus(), e?.select(), e === document.activeElement))(`+visible+`[0])`, selector)
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	b.must(err)
}

func (b *tab) choose(selector, option string) {
	b.Helper()
	b.until(`((e) => (e.value = %s, e.dispatchEvent(new Event("input", {bubbles: true})), e.value === %[1]s))(document.querySelector(%s))`, option, selector)
}

// say sends a message from a thread's page, and waits until that is over or the console asks about it.
func (b *tab) say(text string) {
	b.Helper()
	b.write("#message", text)
	b.press("\r")
	b.until(`!document.querySelector("#composer").ariaBusy || document.querySelector("#doubt").open`)
}

var axe = sync.OnceValues(func() ([]byte, error) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if source, err := os.ReadFile(filepath.Join(dir, "..", "axe-core", "axe.min.js")); err == nil {
			return source, nil
		}
	}
	return nil, errors.New("axe-core is missing: run `npm ci` in .ci, and put .ci/node_modules/.bin on PATH")
})

const findings = `axe.run(%s).then(({violations}) => violations.filter((v) => ["serious", "critical"].includes(v.impact))
	.map((v) => v.id + ": " + v.nodes.map((n) => n.target + " " + n.failureSummary).join("\n")))`

// audit wants no serious finding of axe-core in either theme, and nothing wider than a phone.
func (b *tab) audit(name string) {
	b.Helper()
	source, err := axe()
	b.must(err)
	auditedPages.Store(value[string](b, pageName), true)
	if !value[bool](b, `"axe" in window`) {
		value[bool](b, string(source)+";true")
	}
	for theme, options := range map[string]string{"dark": `{runOnly: ["color-contrast", "link-in-text-block"]}`, "light": `{resultTypes: ["violations"]}`} {
		b.prefer(theme)
		for _, finding := range value[[]string](b, fmt.Sprintf(findings, options)) {
			b.Errorf("%s, %s: %s", name, theme, finding)
		}
		b.shoot(name + "-" + theme)
	}
	b.prefer("light")
	b.do(chromedp.EmulateViewport(375, 720))
	const tooWide = `[...document.querySelectorAll("html, .page, .scroller, .thread, .chart, dialog")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName + "." + e.className)`
	if wide := value[[]string](b, tooWide); len(wide) > 0 {
		b.Errorf("%s scrolls sideways on a phone: %s", name, wide)
	}
	b.shoot(name + "-phone")
	b.do(chromedp.EmulateViewport(1280, 800))
}

func (b *tab) prefer(theme string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}})
	b.must(err)
}

func (b *tab) shoot(name string) {
	b.Helper()
	if dir := os.Getenv("ROTA_TEST_SHOTS"); dir != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.must(err)
		b.must(os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644))
	}
}
