package claims

import (
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/paths"
)

const (
	wildcards       = "*?[{"
	mostPatternSize = 1024
)

// Pattern returns the one spelling of a path or glob, which is given from dir: from the root, with
// slashes, and with the links resolved in the part that has no wildcard.
func Pattern(root, dir, typed string) (string, error) {
	if typed == "" || len(typed) > mostPatternSize || strings.ContainsFunc(typed, unicode.IsControl) {
		return "", bus.ErrInvalid.With("%.80q is not a path or a glob", typed)
	}
	pattern, err := filepath.Rel(root, paths.Real("/", paths.From(dir, typed)))
	switch {
	case err != nil || !filepath.IsLocal(pattern):
		return "", bus.ErrInvalid.With("%.200q is outside the project", typed)
	case pattern == ".":
		return "**", nil
	case strings.Count(pattern, "{") > 4 || strings.Count(pattern, "**") > 4:
		return "", bus.ErrInvalid.With("%.200q has too many wildcards: claim it as several globs", typed)
	}
	return filepath.ToSlash(pattern), nil
}

// covers reports whether a pattern names a file or a folder above it. A name such as app/[id] is
// both itself and a glob. Letter case does not count, as on some file systems it does not.
func covers(pattern, file string) bool {
	pattern = strings.ToLower(pattern)
	for file = strings.ToLower(file); file != "." && file != "/"; file = path.Dir(file) {
		if matches(pattern, file) {
			return true
		}
	}
	return false
}

func matches(pattern, name string) bool {
	ok, _ := doublestar.Match(pattern, name)
	return ok || pattern == name
}

// overlap reports whether some file could be covered by both. In doubt it says so.
func overlap(a, b string) bool {
	return levelsOverlap(strings.Split(strings.ToLower(a), "/"), strings.Split(strings.ToLower(b), "/"))
}

func levelsOverlap(a, b []string) bool {
	switch {
	case len(a) == 0 || len(b) == 0:
		// The shorter pattern may name a folder, which covers everything below it.
		return true
	case spansLevels(a[0]) || spansLevels(b[0]):
		return true
	case a[0] == "**" && len(a) > 1 && b[0] != "**":
		return levelsOverlap(a[1:], b) || ((len(b) > 1 || mayBeFolder(b[0])) && levelsOverlap(a, b[1:]))
	case b[0] == "**" && len(b) > 1 && a[0] != "**":
		return levelsOverlap(b, a)
	case a[0] == "**" && b[0] == "**" && len(a) > 1 && len(b) > 1:
		lastA := a[len(a)-1]
		lastB := b[len(b)-1]
		return mayBeFolder(lastA) || mayBeFolder(lastB) || namesOverlap(lastA, lastB)
	}
	return namesOverlap(a[0], b[0]) && levelsOverlap(a[1:], b[1:])
}

// spansLevels is true of the start of a choice such as {a/b,c}.
func spansLevels(level string) bool { return strings.Count(level, "{") != strings.Count(level, "}") }

func mayBeFolder(level string) bool { return path.Ext(level) == "" || strings.HasPrefix(level, ".") }

func namesOverlap(a, b string) bool {
	if !strings.ContainsAny(a, wildcards) || !strings.ContainsAny(b, wildcards) {
		return matches(a, b) || matches(b, a)
	}
	startA := a[:strings.IndexAny(a, wildcards)]
	startB := b[:strings.IndexAny(b, wildcards)]
	endA := a[strings.LastIndexAny(a, wildcards+"]}")+1:]
	endB := b[strings.LastIndexAny(b, wildcards+"]}")+1:]
	return (strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)) && (strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}
