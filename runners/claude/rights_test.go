package claude

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestInstructionsAreNotReadThroughALinkToASecret(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, ".env"), "PASSWORD=hunter2")
	if err := os.Symlink(".env", filepath.Join(dir, "AGENTS.md")); err != nil {
		t.Fatal(err)
	}
	if text := droppedInstructions("", dir); text != "" {
		t.Errorf("the agent is told %q", text)
	}
}
