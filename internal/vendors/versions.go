package vendors

import (
	"fmt"
	"regexp"
	"strconv"
)

// A release is a version of a CLI.
type release struct {
	// series is the major and the minor number.
	series string
	patch  int
}

func (r release) String() string { return r.series + "." + strconv.Itoa(r.patch) }

// findRelease takes the first version in a text such as "codex-cli 0.177.3".
func findRelease(text string) (release, bool) {
	found := regexp.MustCompile(`(\d{1,9}\.\d{1,9})\.(\d{1,9})`).FindStringSubmatch(text)
	if found == nil {
		return release{}, false
	}
	patch, _ := strconv.Atoi(found[2]) // It has only digits, and few.
	return release{series: found[1], patch: patch}, true
}

// Untested describes a version outside the tested range, given the words in which the CLI states it. The range is
// [Vendor.Tested] and its later patch releases. The result is empty inside it, and for words without a version.
func (v Vendor) Untested(stated string) string {
	tested, hasRange := findRelease(v.Tested)
	found, isVersion := findRelease(stated)
	if !hasRange || !isVersion || (found.series == tested.series && found.patch >= tested.patch) {
		return ""
	}
	return fmt.Sprintf("%s is at version %s, and rota is tested with %s", v.Name, found, tested)
}

// UntestedFix is the advice that goes with [Vendor.Untested].
func (v Vendor) UntestedFix() string {
	return fmt.Sprintf("if it misbehaves, run `%s@%s`", v.Install, v.Tested)
}
