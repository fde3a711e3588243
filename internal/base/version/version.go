// Package version says which build of rota this is.
package version

import (
	"cmp"
	"regexp"
	"runtime"
	"runtime/debug"
	"time"
)

// GoReleaser sets these through the linker. Other builds have only what the Go tools record.
var release, commit, date string

// A Build describes this program.
type Build struct {
	Version string `json:"version"`
	// Commit and its Date are empty where Go records neither, as for `go install` of a tag.
	Commit   string `json:"commit,omitempty"`
	Date     string `json:"date,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// String returns the version alone.
func String() string { return versionIn(recorded()) }

// Current returns all that is known of the build.
func Current() Build { return describe(recorded()) }

func recorded() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
}

func versionIn(info *debug.BuildInfo) string { return cmp.Or(release, info.Main.Version, "(devel)") }

func describe(info *debug.BuildInfo) Build {
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	pseudoCommit, pseudoDate := inPseudoVersion(info.Main.Version)
	return Build{
		Version: versionIn(info),
		Commit:  cmp.Or(commit, settings["vcs.revision"], pseudoCommit),
		Date:    cmp.Or(date, settings["vcs.time"], pseudoDate),
		Go:      runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}

// inPseudoVersion reads the version that Go makes up for a commit without a tag.
func inPseudoVersion(version string) (commit, date string) {
	parts := regexp.MustCompile(`[-.](\d{14})-([0-9a-f]{12})$`).FindStringSubmatch(version)
	if parts == nil {
		return "", ""
	}
	when, err := time.Parse("20060102150405", parts[1])
	if err != nil {
		return "", ""
	}
	return parts[2], when.Format(time.RFC3339)
}
