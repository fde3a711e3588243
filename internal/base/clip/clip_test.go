package clip_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/base/clip"
)

func TestMiddleKeepsBothEnds(t *testing.T) {
	if got, want := clip.Middle("abcdefghij", 4), "ab\n[... 6 bytes left out ...]\nij"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPiecesGiveTheSameAsTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces, limit := rapid.SliceOf(rapid.String()).Draw(t, "pieces"), rapid.IntRange(1, 60).Draw(t, "limit")
		buffer := clip.NewBuffer(limit)
		for _, piece := range pieces {
			_, _ = buffer.Write([]byte(piece))
		}
		whole := strings.Join(pieces, "")
		got := buffer.String()
		if got != clip.Middle(whole, limit) || !utf8.ValidString(got) || len(whole) <= limit && got != whole {
			t.Fatalf("got %q", got)
		}
	})
}

func TestHeadEndsBetweenCharacters(t *testing.T) {
	for limit, want := range map[int]string{-1: "", 1: "a", 3: "a", 4: "a日", 7: "a日本", 8: "a日本"} {
		if got := clip.Head("a日本", limit); got != want {
			t.Errorf("within %d bytes: got %q, want %q", limit, got, want)
		}
	}
}
