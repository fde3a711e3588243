package names_test

import (
	"testing"

	"github.com/rota-agents/rota/internal/domain/names"
)

func TestHint(t *testing.T) {
	known := []string{"coder", "codex", "reviewer"}
	for typed, want := range map[string]string{
		"Cdoer": "did you mean coder?",
		"code":  "did you mean coder or codex?",
		"rev":   "did you mean reviewer?",
		"zebra": "choose from coder, codex, reviewer",
	} {
		if got := names.Hint(typed, known); got != want {
			t.Errorf("%s: %s", typed, got)
		}
	}
}

func TestLookAlikesAreNoNames(t *testing.T) {
	for _, name := range []string{"", "us\u0435r", "user\n", "a/b", "-a", "a b"} {
		if _, err := names.Agent(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
