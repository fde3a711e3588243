package tags_test

import (
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/domain/tags"
)

func TestParseGivesTheCanonicalForm(t *testing.T) {
	longest, deepest := strings.Repeat("a", 200), strings.Repeat("a/", 15)+"a"
	for text, want := range map[string]string{
		"style": "style", "#Shop/Cart": "shop/cart", "\t#a_b-9\r\n": "a_b-9", "42": "42", longest: longest, deepest: deepest,
	} {
		if got, err := tags.Parse(text); got != want || err != nil {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParseRefusesAndSuggests(t *testing.T) {
	for text, ending := range map[string]string{
		"":                             "is missing",
		" # ":                          "is missing",
		"v1.2":                         "did you mean v1-2?",
		"My Notes":                     "did you mean my-notes?",
		"/etc/x":                       "did you mean etc/x?",
		"../a":                         "did you mean a?",
		"a//b/":                        "did you mean a/b?",
		"##a":                          "did you mean a?",
		"Café":                         "did you mean cafe?",
		"\u212aey":                     "did you mean key?",
		"a\x1b[2J":                     "did you mean a-2j?",
		"a.*.>":                        "did you mean a?",
		"!!":                           "between levels",
		strings.Repeat("語", 100):       "between levels",
		strings.Repeat("ﬃ", 100):       "between levels",
		strings.Repeat("a", 201):       "200 characters and 16 levels",
		strings.Repeat("a/", 16) + "a": "200 characters and 16 levels",
	} {
		got, err := tags.Parse(text)
		if got != "" || err == nil || !strings.HasSuffix(err.Error(), ending) || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("Parse(%q) = %q, %v; want an error that ends in %q", text, got, err, ending)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"#A/b", "v1.2", "/", "\u212a", "a\xff", "½", strings.Repeat("℀", 20)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if tag, err := tags.Parse(text); err == nil {
			typed := strings.TrimPrefix(strings.TrimSpace(text), "#")
			if len(tag) != len(typed) || tag != strings.ToLower(typed) {
				t.Errorf("%q was mapped onto %q", text, tag)
			}
		}
		if near := tags.Suggest(text); near != "" {
			if tag, err := tags.Parse(near); tag != near {
				t.Errorf("the suggestion %q for %q is not canonical: %v", near, text, err)
			}
		}
	})
}
