package prices

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/domain/usage"
)

func TestEveryRowIsWellFormedAndFound(t *testing.T) {
	row := regexp.MustCompile(`^[a-z]+ +[a-z0-9.-]+( +\d+( +(-|\d+(\.\d+)?)){4}){1,2}\n$`)
	seen := map[string]bool{}
	for line := range strings.Lines(table) {
		if line[0] == '#' {
			continue
		}
		columns := strings.Fields(line)
		if !row.MatchString(line) || seen[columns[1]] {
			t.Fatalf("bad or repeated row %q", line)
		}
		seen[columns[1]] = true
		l := Find(columns[0], columns[1])
		if l.ContextWindow < 4096 || l.Priced() && *l.Output < *l.Input || l.longAbove > 0 && *l.long.Input <= *l.Input {
			t.Errorf("implausible row %q", line)
		}
	}
}

func TestCost(t *testing.T) {
	const unknown = -1
	plain := usage.Usage{InputTokens: 100_000, OutputTokens: 10_000}
	cached := usage.Usage{InputTokens: 100_000, CachedTokens: 50_000, CacheWriteTokens: 40_000}
	long := usage.Usage{InputTokens: 1_000_000, OutputTokens: 100_000}
	tests := []struct {
		provider, model string
		own             Model
		used            usage.Usage
		want            float64
	}{
		{"openai", "gpt-4o", Model{}, plain, 0.35},
		{"openai", "GPT-4o-2024-11-20", Model{}, plain, 0.35},
		{"openai", "gpt-4o-2024-05-13", Model{}, plain, 0.65},
		{"openai", "gpt-4o-mini", Model{}, plain, 0.021},
		{"openai", "o3-mini", Model{}, plain, 0.154},
		{"openai", "gpt-4o", Model{}, cached, 0.1875},
		{"anthropic", "claude-sonnet-4-20250514", Model{}, plain, 0.45},
		{"anthropic", "claude-sonnet-4-5", Model{}, cached, 0.195},
		{"gemini", "gemini-2.0-flash-001", Model{}, plain, 0.014},
		{"gemini", "gemini-2.5-pro", Model{}, usage.Usage{InputTokens: 200_000}, 0.25},
		{"gemini", "gemini-2.5-pro", Model{}, long, 4},
		{"gemini", "gemini-2.5-pro", Model{Output: new(0.0)}, long, 2.5},
		{"openai", "gpt-4o", Model{Input: new(1.0)}, plain, 0.2},
		{"openai", "mine", Model{Input: new(0.0), Output: new(0.0)}, plain, 0},
		{"openai", "mine", Model{Input: new(1.0)}, plain, unknown},
		{"openai", "gpt-4o-audio-preview", Model{}, plain, unknown},
		{"anthropic", "claude-sonnet-4-9", Model{}, plain, unknown},
		{"ollama", "gpt-4o", Model{}, plain, unknown},
	}
	for _, test := range tests {
		got := float64(unknown)
		if cost := Find(test.provider, test.model).With(test.own).Cost(test.used); cost != nil {
			got = *cost
		}
		if math.Abs(got-test.want) > 1e-9 {
			t.Errorf("%s with %+v: got %v, want %v", test.model, test.used, got, test.want)
		}
	}
}

func TestAnUnknownModelIsLikeTheDearestOfItsFamily(t *testing.T) {
	if got, want := Like("anthropic", "claude-haiku-99"), Find("anthropic", "claude-haiku-4-5"); !got.Priced() || *got.Output != *want.Output {
		t.Errorf("got %+v", got)
	}
	if got := Like("anthropic", "other"); !got.Priced() || *got.Output != 75 {
		t.Errorf("got %+v", got)
	}
}
