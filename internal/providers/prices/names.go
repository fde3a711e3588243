package prices

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

var (
	// wrapping matches what is put around a model's name: Bedrock's us.anthropic., Vertex's @20251001,
	// Claude Code's [1m], and Qwen Code's $runtime|openai| and (openai).
	wrapping = pattern(`^([a-z-]+\.)?anthropic\.|^.*\||(@\w+)?(\[\w+\]|\([\w-]+\))?$`)
	// revision matches the end of a cloud's name for a Claude model.
	revision = pattern(`-v\d+(:\w+)*$`)
	snapshot = pattern(`-(20\d{6}|20\d\d-\d\d-\d\d|00\d|0|latest)$`)
	// versionNumber matches 5.5, and Anthropic's 5-5.
	versionNumber = pattern(`\d+(\.\d+|-\d\b)?`)
)

// pattern compiles an expression when it is first needed, to keep the program's start short.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Family is the name of a model as its maker spells it, in lower case and without the date or number of a snapshot.
func Family(model string) string {
	name := wrapping().ReplaceAllString(strings.ToLower(model), "")
	if strings.HasPrefix(name, "claude-") {
		name = revision().ReplaceAllString(name, "")
		name = strings.ReplaceAll(name, ".", "-")
	}
	return snapshot().ReplaceAllString(name, "")
}

// isInBedrockRegion reports whether a name is Bedrock's for a model that is kept to one region, which costs more.
func isInBedrockRegion(model string) bool {
	return strings.Contains(model, "anthropic.claude") && !strings.HasPrefix(model, "global.")
}

// Maker returns the maker of the listed models that begin with the same word as this one, or "".
func Maker(model string) string {
	brand := brandOf(Family(model))
	return loadTable().makers[brand]
}

// brandOf returns the letters that a name begins with, such as claude or gpt.
func brandOf(name string) string {
	return strings.TrimSuffix(name, strings.TrimLeftFunc(name, unicode.IsLetter))
}

// seriesOf returns what the versions of one model have in common, such as claudeopus or gptsol.
func seriesOf(name string) string {
	words := strings.FieldsFunc(strings.TrimSuffix(name, "-preview"), func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.Join(words, "")
}

// versionOf returns zero for a name without a version.
func versionOf(name string) float64 {
	number := strings.Replace(versionNumber().FindString(name), "-", ".", 1)
	version, _ := strconv.ParseFloat(number, 64)
	return version
}
