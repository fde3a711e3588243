package tools

import (
	"slices"
	"strings"
)

// allows reports whether patterns of the form "TOOL [GLOB]" cover a call. One without a glob covers
// every call of the tool. Otherwise each of the call's subjects must fit some glob.
func allows(patterns []string, tool string, subjects []string) bool {
	var globs []string
	for _, pattern := range patterns {
		name, glob, _ := strings.Cut(strings.TrimSpace(pattern), " ")
		if !fits(name, tool) {
			continue
		}
		glob = strings.TrimSpace(glob)
		if glob == "" || glob == "*" {
			return true
		}
		// "go test *" is meant to cover a bare "go test" too.
		globs = append(globs, glob, strings.TrimSuffix(glob, " *"))
	}
	uncovered := func(subject string) bool {
		return !slices.ContainsFunc(globs, func(glob string) bool { return fits(glob, subject) })
	}
	return len(subjects) > 0 && !slices.ContainsFunc(subjects, uncovered)
}

// NamesNoTool reports whether a pattern is a bare command, or is spelled as Claude Code's Bash(...) is.
// A name that may be that of a vendor CLI's own tool is given the benefit of the doubt.
func NamesNoTool(pattern string, tools []string) bool {
	name, _, hasGlob := strings.Cut(strings.TrimSpace(pattern), " ")
	vendors := name != strings.ToLower(name) || strings.HasPrefix(name, "mcp_")
	return strings.Contains(name, "(") || (hasGlob && !vendors && !slices.ContainsFunc(tools, func(tool string) bool { return fits(name, tool) }))
}

// fits matches a glob in which * stands for any text, slashes and spaces included.
func fits(glob, text string) bool {
	parts := strings.Split(glob, "*")
	if len(parts) == 1 {
		return glob == text
	}
	text, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}
