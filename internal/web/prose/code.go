package prose

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// codeBlock matches only the renderer's tags, as the text's own are escaped.
var codeBlock = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<pre><code(?: class="language-([\w+#.-]*)[^"]*")?>[^<]*</code></pre>`)
})

const copyButton = `<button type="button" class="quiet square" data-copy aria-label="Copy the code" title="Copy">` +
	`<svg class="icon" aria-hidden="true" viewBox="0 0 20 20"><rect x="7" y="7" width="9.5" height="9.5" rx="2"/>` +
	`<path d="M4.5 13a2 2 0 0 1-1-1.7V5.5a2 2 0 0 1 2-2h5.8a2 2 0 0 1 1.7 1"/></svg></button>`

// withCodeTools gives each block of code a button to copy it, and what the page needs to colour it.
// The version keeps a live update from undoing that colour.
func withCodeTools(html string) string {
	if !strings.Contains(html, "<pre><code") {
		return html
	}
	return codeBlock().ReplaceAllStringFunc(html, func(block string) string {
		attributes := fmt.Sprintf(`data-version="%.8x"`, sha256.Sum256([]byte(block)))
		if language := codeBlock().FindStringSubmatch(block)[1]; language != "" {
			attributes += ` data-language="` + language + `"`
		}
		return `<div class="code" ` + attributes + ">" + block + copyButton + "</div>"
	})
}
