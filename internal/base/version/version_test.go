package version

import (
	"runtime/debug"
	"testing"
)

func TestWhatGoRecordsIsReported(t *testing.T) {
	const hash, when = "0123456789abcdef0123456789abcdef01234567", "2026-03-04T05:06:07Z"
	checkout := []debug.BuildSetting{{Key: "vcs.revision", Value: hash}, {Key: "vcs.time", Value: when}}
	for name, c := range map[string]struct {
		version  string
		settings []debug.BuildSetting
		want     [3]string
	}{
		"nothing":              {"", nil, [3]string{"(devel)"}},
		"a tag":                {"v1.2.3", nil, [3]string{"v1.2.3"}},
		"a commit":             {"v0.0.0-20260304050607-0123456789ab", nil, [3]string{"v0.0.0-20260304050607-0123456789ab", hash[:12], when}},
		"a commit after a tag": {"v1.2.4-0.20260304050607-0123456789ab", nil, [3]string{"v1.2.4-0.20260304050607-0123456789ab", hash[:12], when}},
		"a checkout":           {"v1.2.3+dirty", checkout, [3]string{"v1.2.3+dirty", hash, when}},
	} {
		b := describe(&debug.BuildInfo{Main: debug.Module{Version: c.version}, Settings: c.settings})
		if got := [3]string{b.Version, b.Commit, b.Date}; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
