package prose_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/web/prose"
)

func render(t *testing.T, source string) prose.Text {
	t.Helper()
	text, err := prose.Render(source, "turn-2")
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestRendering(t *testing.T) {
	for source, want := range map[string]string{
		"a <b>c</b>\n<!-- d -->":            "<p>a &lt;b&gt;c&lt;/b&gt;<br>\n&lt;!-- d --&gt;</p>",
		"# Title":                           "<h3>Title</h3>",
		"see https://example.invalid/a":     `<a href="https://example.invalid/a" title="https://example.invalid/a" target="_blank" rel="noopener noreferrer">https://example.invalid/a</a>`,
		"[cart](src/cart.go)":               `cart <span class="address">(src/cart.go)</span>`,
		"[a](JaVa&#83;cript:go())":          `a <span class="address">(JaVaScript:go())</span>`,
		"[a](/api/threads)":                 `a <span class="address">(/api/threads)</span>`,
		"![a](https://example.invalid/a)":   `<span class="image">Image: a <span class="address">(https://example.invalid/a)</span></span>`,
		"|a|\n|-:|\n|1|":                    `<td align="right">1</td>`,
		"### Section:to_do now":             `<h5 class="section" id="turn-2-section:to_do">`,
		"---\ntitle: no kind\n---\ntext":    "title: no kind",
		"---\nkind: a\nby: <me>\n---\ntext": "by: &lt;me&gt;",
		strings.Repeat("*a* ", 1<<20):       `<pre class="plain">` + "\n*a* *a*",
	} {
		if got := string(render(t, source).HTML); !strings.Contains(got, want) || len(got) > 1<<20 {
			t.Errorf("%.80q gives %.300q, want %q", source, got, want)
		}
	}
}

func TestAKindIsFoundHoweverTheFileWasSaved(t *testing.T) {
	for _, source := range []string{"---\nkind: board\n---\n- [ ] a", "\ufeff---\r\nKind: \"board\"\r\n--- \r\n- [ ] a\r\n"} {
		if text := render(t, source); text.Kind != "board" || !strings.HasPrefix(string(text.HTML), `<ul>`+"\n"+`<li><input type="checkbox" data-box="0"`) {
			t.Errorf("%q gives %+v", source, text)
		}
	}
}

// Boxes that the thread's file counts keep their places, even where Markdown sees none.
func TestBoxesHaveThePlacesThatTicksUse(t *testing.T) {
	html := render(t, "```\n- [ ] fenced\n```\n\n    - [ ] indented\n\n> - [ ] quoted\n\n- [x] one\n\t- [ ] two").HTML
	var got []string
	for _, box := range regexp.MustCompile(`data-box="(\d)" aria-label="(\w+)"( checked)?`).FindAllStringSubmatch(string(html), -1) {
		got = append(got, strings.Join(box[1:], ""))
	}
	if strings.Join(got, ", ") != "1one checked, 2two" {
		t.Errorf("the boxes are %q in %s", got, html)
	}
}

var (
	copyButton = regexp.MustCompile(`</pre><button [^<]*><svg [^<]*><rect [^<]*><path [^<]*></svg></button>`)

	anyTag  = regexp.MustCompile(`<[^>]*>?`)
	safeTag = regexp.MustCompile(`^</?(p|br|hr|h[3-6]|ul|ol|li|em|strong|del|code|pre|div|blockquote|span|a|input|table|thead|tbody|tr|th|td)` +
		`( (class|id|title|start|align|tabindex|type|data-box|data-version|data-language|aria-label|target|rel)="[^"<]*"| href="(#|https?:|mailto:)[^"<]*"| checked)*>$`)
)

func FuzzOnlyHarmlessTagsComeOut(f *testing.F) {
	for _, seed := range []string{
		`<img src=x onerror=a()>`, "```\"><i>\nx\n```", `[a](https://x/"onclick="a() "b\"c")`, "<javascript:a()> <a@b.example>", "[a]\n\n[a]: data:,x",
		`## section:"><i>`, `- [ ] "><i>`, "![![a](b)](c)", "|a|\n|:-:|\n|<i>|", "---\nkind: a\nb: <i>\n---\n1. [x] c", "[![a](b)](#\"c)",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		html := copyButton.ReplaceAllString(string(render(t, source).HTML), "</pre>")
		for _, tag := range anyTag.FindAllString(html, -1) {
			if !safeTag.MatchString(tag) {
				t.Errorf("%q gives %s", source, tag)
			}
		}
	})
}
