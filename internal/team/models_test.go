package team

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/vendors"
)

func TestEachUntestedVersionGetsOneNoticeOverAllRuns(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "ROTA_HOME"} {
		t.Setenv(name, filepath.Join(dir, name))
	}
	var notices []string
	codex := vendors.Named("codex")
	for range 2 {
		project, err := settings.Open(settings.Options{Root: dir, Warn: func(notice string) { notices = append(notices, notice) }})
		if err != nil {
			t.Fatal(err)
		}
		models := Models{Settings: project}
		for _, version := range []string{codex.Tested, "99.0.0", "99.0.0", "0.0.1"} {
			models.noteVersion(codex, version)
		}
	}
	if len(notices) != 2 || !strings.Contains(notices[0], "99.0.0") || !strings.Contains(notices[1], "0.0.1") {
		t.Errorf("the notices are %q, want one for 99.0.0 and one for 0.0.1", notices)
	}
}
