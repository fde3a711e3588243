// Package testenv gives tests a home of their own, and points the real vendor CLIs at a fake model.
package testenv

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

// Key is the API key that the CLIs are given.
const Key = "dummy-key"

// RequireReal skips the test unless ROTA_TEST_REAL=1, and then fails it if a program is not on PATH.
func RequireReal(t testing.TB, programs ...string) {
	t.Helper()
	if os.Getenv("ROTA_TEST_REAL") != "1" {
		t.Skipf("set ROTA_TEST_REAL=1 to run the real %v", programs)
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("%v: run `npm ci` in .ci, and put .ci/node_modules/.bin on PATH", err)
		}
	}
}

// RequireLong skips the test unless ROTA_TEST_LONG=1. It is for tests of great sizes, and those that wait for many leases.
func RequireLong(t testing.TB) {
	t.Helper()
	if os.Getenv("ROTA_TEST_LONG") != "1" {
		t.Skip("set ROTA_TEST_LONG=1 to run this long test")
	}
}

// Home returns an empty home folder, and an environment that takes only PATH from the test's own.
func Home(t testing.TB) (home string, env []string) {
	t.Helper()
	home = t.TempDir()
	return home, []string{"HOME=" + home, "TMPDIR=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
}

// Model serves script until the test ends, and fails the test if a request was malformed.
func Model(t testing.TB, script fakemodel.Script) *fakemodel.Server {
	t.Helper()
	server, err := fakemodel.Start(script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Close()
		if refused := server.Refused(); len(refused) > 0 {
			t.Errorf("the model refused requests: %q", refused)
		}
	})
	return server
}

// Claude returns the variables that send Claude Code to the fake model at url, and nowhere else.
func Claude(url string) []string {
	return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + Key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
}

// Codex writes a config.toml under home that sends Codex to the fake model at url, and returns the
// variables that go with it. A test may add to the file: it ends outside any table.
func Codex(t testing.TB, home, url string) []string {
	t.Helper()
	WriteFile(t, filepath.Join(home, ".codex", "config.toml"), fmt.Sprintf(`model_provider = "fake"
model_providers.fake = {name = "fake", base_url = "%s/v1", wire_api = "responses", env_key = "FAKE_MODEL_KEY"}
analytics.enabled = false
features.plugins = false
`, url))
	return []string{"FAKE_MODEL_KEY=" + Key}
}

// ShellCall returns the call with which a model makes the CLI that sent request run a command.
func ShellCall(request fakemodel.Request, command string) fakemodel.Call {
	quoted := jsonString(command)
	switch {
	case request.API == fakemodel.Anthropic:
		return fakemodel.Call{Name: "Bash", Arguments: fmt.Sprintf(`{"command":%s}`, quoted)}
	case slices.Contains(request.Tools, "exec_command"):
		return fakemodel.Call{Name: "exec_command", Arguments: fmt.Sprintf(`{"cmd":%s}`, quoted)}
	}
	// Newer models reach the tools of Codex only through JavaScript.
	return fakemodel.Call{Name: "exec", Arguments: fmt.Sprintf(`text((await tools.exec_command({cmd:%s})).output)`, quoted)}
}

// WriteFile writes a file, and the folders above it.
func WriteFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
