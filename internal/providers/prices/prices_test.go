package prices

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/internal/domain/usage"
)

func TestEveryRowIsPlausibleAndFound(t *testing.T) {
	all, err := parseTable(generated, extra)
	if err != nil || len(all.listings) < 100 {
		t.Fatalf("got %d models and %v", len(all.listings), err)
	}
	for key, listing := range all.listings {
		maker, model, _ := strings.Cut(key, "/")
		if !Find(maker, model).Priced() || (listing.ContextWindow != 0 && listing.ContextWindow < 4096) {
			t.Errorf("%s has no price, or a window of %d", key, listing.ContextWindow)
		}
		for i, r := range listing.rows {
			isUnconditional := r.from.IsZero() && r.opens == "" && r.above == 0
			if !r.rates.priced() || *r.rates.Output < *r.rates.Input || isUnconditional != (i == 0) {
				t.Errorf("row %d of %s is implausible, or hides the rows before it", i, key)
			}
		}
	}
	for alias, key := range all.aliases {
		if !all.listings[key].Priced() || all.listings[alias].Priced() {
			t.Errorf("%s stands for %s, which is not listed, or is listed itself", alias, key)
		}
	}
}

func TestEveryExtraFactHasAnOrigin(t *testing.T) {
	for group := range strings.SplitSeq(extra, "\n\n") {
		if !strings.HasPrefix(group, "# ") {
			t.Errorf("no origin is given for\n%s", group)
		}
	}
}

func TestBadLinesAreReported(t *testing.T) {
	for _, line := range []string{"a/b", "a/b many", "a/b 1 - - 1 1 -", "a/b 1 soon - 1 1 - -", "a/b 1 - x 1 1 - -", "a/b 1 - - free 1 - -"} {
		if _, err := parseTable(line); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestTheLastRowThatAppliesSetsThePrice(t *testing.T) {
	sample, err := parseTable(`
a/b 9000 -           -   1 0 - -
a/b 9000 -           100 2 0 - -
a/b 9000 2027-01-01  -   3 0 - -
a/b 9000 01:00-04:00 -   4 0 - -
a/b 9000 23:00-00:30 100 5 0 - -`)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		for _, test := range []struct {
			at    string
			input int64
			want  float64
		}{
			{"2026-12-31T12:00:00Z", 100, 1},
			{"2026-12-31T12:00:00Z", 101, 2},
			{"2026-12-31T23:00:00Z", 101, 5},
			{"2026-12-31T23:59:59Z", 100, 1},
			{"2027-01-01T00:00:00Z", 100, 3},
			{"2027-01-01T00:29:59Z", 101, 5},
			{"2027-01-01T00:30:00Z", 101, 3},
			{"2027-01-01T01:00:00Z", 100, 4},
			{"2027-01-01T04:00:00Z", 100, 3},
		} {
			at, _ := time.Parse(time.RFC3339, test.at)
			time.Sleep(time.Until(at))
			if got := *sample.listings["a/b"].rates(test.input).Input; got != test.want {
				t.Errorf("%+v: got %v", test, got)
			}
		}
	})
}

func TestASumOfCallsIsNotPricedAsOneLongCall(t *testing.T) {
	listing := Find("openai", "gpt-5.5")
	used := usage.Usage{InputTokens: 1_000_000}
	if one, sum := *listing.Cost(used), *listing.CostOfSum(used); one != 2*sum {
		t.Errorf("got %v for one call, and %v for a sum", one, sum)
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
		{"gemini", "gemini-3.1-pro-preview", Model{}, usage.Usage{InputTokens: 200_000}, 0.4},
		{"gemini", "gemini-3.1-pro-preview", Model{}, long, 5.8},
		{"gemini", "gemini-3.1-pro-preview", Model{Output: new(0.0)}, long, 4},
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

func TestAnUnknownModelIsLikeTheDearestOfItsClosestRelatives(t *testing.T) {
	for model, want := range map[string]string{
		"claude-opus-5-9": "claude-opus-5",    // its series and generation
		"claude-haiku-99": "claude-haiku-4-5", // its series
		"claude-verse-5":  "claude-fable-5",   // its generation
		"other":           "claude-opus-4",    // its maker
	} {
		used := usage.Usage{InputTokens: 1000, OutputTokens: 1000}
		if got := Like("anthropic", model).Cost(used); got == nil || *got != *Find("anthropic", want).Cost(used) {
			t.Errorf("%s is not priced like %s", model, want)
		}
	}
}

func BenchmarkParseTable(b *testing.B) {
	for b.Loop() {
		_, _ = parseTable(generated, extra)
	}
}

func BenchmarkFind(b *testing.B) {
	for b.Loop() {
		Find("anthropic", "us.anthropic.claude-opus-5-6")
	}
}

func BenchmarkLike(b *testing.B) {
	for b.Loop() {
		Like("openai", "gpt-9-sol")
	}
}
