package headless

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestEscapeMentions(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{".env", "a b.txt", "types/x.go", "é.md"} {
		testenv.WriteFile(t, filepath.Join(dir, name), "")
	}
	p := program(t, Options{Dir: dir, Env: []string{"HOME=" + dir}})
	// Each ^ marks where a space is to be added.
	for _, marked := range []string{
		"", "@", "npm i @types/node, mail bob@types.example, @property\ndef f(): a @ b; '@/components' @@ -1 +1 @@",
		"@^.env", "see @^.env.", "(@^.env)", "@^.env#L1-2", "@^.env:3", "@^.env's", "x@^.env", "@^.env。next", "@^é.md!",
		`@^"a b.txt"`, `@^"a b.txt#L1"`, `@^a\ b.txt`, "@^types", "@^types/", "@^./types/x.go", "@^~/.env", "@^" + dir + "/.env",
		"@^../absent", "@^.", "@^./", "@^..", "@^/", "@^.env @^.env",
	} {
		prompt := strings.ReplaceAll(marked, "^", "")
		if got, want := p.EscapeMentions(prompt), strings.ReplaceAll(marked, "^", " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for prompt, headed := range map[string]bool{"/compact": true, "\ufeff \n/clear": true, "!ls": true, "a /compact\n/clear": false} {
		if got := p.EscapeMentions(prompt); !strings.HasSuffix(got, prompt) || strings.HasPrefix(got, "Message:") != headed {
			t.Errorf("%q became %q", prompt, got)
		}
	}
	if flood := strings.Repeat("@,", maxLookups) + " @.env"; strings.Contains(p.EscapeMentions(flood), "@.env") {
		t.Error("a mention got past the limit on lookups")
	}
}
