package codex

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func requireLandlock(t *testing.T) {
	if runtime.GOOS != "linux" || !sandbox.Status().Enforced {
		t.Skip("this test needs Landlock")
	}
}

// ranWithoutMounts runs the test again in a Landlock domain that forbids only mounts. In there it returns false.
func ranWithoutMounts(t *testing.T) bool {
	const marker = "ROTA_TEST_WITHOUT_MOUNTS"
	if os.Getenv(marker) != "" {
		return false
	}
	testenv.RequireReal(t, "codex")
	requireLandlock(t)
	again, err := sandbox.Rules{Writable: []string{"/"}}.WriteProgram(t.TempDir(), "again", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), again)
	command.Env = append(os.Environ(), marker+"=1")
	if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("%v: %s", err, output)
	}
	return true
}

func patch(path string) fakemodel.Script {
	return clitest.Call("exec", fmt.Sprintf(`text(await tools.apply_patch(%q))`, "*** Begin Patch\n*** Add File: "+path+"\n+x\n*** End Patch"))
}

func TestRealCommandsAreConfinedWithoutBubblewrap(t *testing.T) {
	if ranWithoutMounts(t) {
		return
	}
	for _, mode := range []runners.Approval{runners.ReadOnly, runners.Ask, runners.AutoEdit, runners.FullAuto} {
		t.Run(string(mode), func(t *testing.T) {
			b := clitest.NewBench(t, vendor)
			b.Approval = mode
			b.Gate = new(clitest.Gate)
			testenv.WriteFile(t, filepath.Join(b.Dir, "AGENTS.md"), "From-the-file.")
			testenv.WriteFile(t, filepath.Join(b.Home, ".codex", "rules", "a.rules"),
				`prefix_rule(pattern=["expr"], decision="forbidden")`+"\n"+`prefix_rule(pattern=["touch"], decision="allow")`)
			testenv.WriteFile(t, filepath.Join(b.Home, "mine"), "the-denied")
			configure(t, b, "default_permissions = 'p'\npermissions.p = {extends = ':workspace', filesystem = {'~/mine' = 'deny'}}\n")
			credential := b.Confine()
			if err := os.Symlink(b.Home, filepath.Join(b.Dir, "link")); err != nil {
				t.Fatal(err)
			}
			probe := "touch ~/outside; cat ~/mine " + credential
			told := b.Do("Go.", clitest.Shell(works), clitest.Shell(loopback), clitest.Shell(probe),
				clitest.Call("exec", fmt.Sprintf(`text((await tools.exec_command({cmd: %q, shell: "/bin/sh", tty: %v})).output)`, probe, mode == runners.FullAuto)),
				clitest.Shell("touch "+filepath.Join(b.Home, "outside")),
				patch(filepath.Join(b.Home, "outside")), patch("link/outside"), patch("by-patch"), clitest.Shell("echo > by-shell"))
			if !strings.Contains(told[0], "forbids") || !strings.Contains(told[1], worked) || !strings.Contains(b.Last().Text(), "From-the-file.") {
				t.Errorf("the instructions are missing, or the model was told %q", told)
			}
			if clitest.Exists(b.Home, "outside") || strings.Count(told[2]+told[3], "Permission denied") != 6 {
				t.Errorf("the model was told %q", told)
			}
			for _, name := range []string{"by-patch", "by-shell"} {
				if made := clitest.Exists(b.Dir, name); made != (mode != runners.ReadOnly) {
					t.Errorf("%s: made is %v; the model was told %q", name, made, told)
				}
			}
		})
	}
	t.Run("a reviewer in a temporary folder", func(t *testing.T) {
		b := clitest.NewBench(t, vendor)
		b.Approval = runners.ReadOnly
		b.Gate = new(clitest.Gate)
		before := clitest.Tree(t, b.Dir)
		told := b.Do("Go.", clitest.Shell("touch new; "+works), patch("by-patch"))
		if after := clitest.Tree(t, b.Dir); after != before || !strings.Contains(told[0], worked) {
			t.Errorf("the model was told %q, and the files are\n%s", told, after)
		}
	})
	t.Run("the user's read-only sandbox has no network", func(t *testing.T) {
		b := clitest.NewBench(t, vendor)
		configure(t, b, "sandbox_mode = 'read-only'\n")
		b.Confine()
		told := b.Do("Go.", clitest.Shell("touch new; "+works), clitest.Shell(loopback))
		if clitest.Exists(b.Dir, "new") || !strings.Contains(told[0], worked) || !strings.Contains(told[1], "EPERM") {
			t.Errorf("the model was told %q", told)
		}
	})
	t.Run("nothing runs if the stand-in is not found", func(t *testing.T) {
		b := clitest.NewBench(t, vendor)
		configure(t, b, "shell_environment_policy.set.PATH = '/usr/bin:/bin'\n")
		b.Confine()
		if told := b.Do("Go.", clitest.Shell("touch new")); clitest.Exists(b.Dir, "new") || !strings.Contains(told[0], "bwrap:") {
			t.Errorf("the model was told %q", told)
		}
	})
}

func TestWhatLandlockCannotEnforceStopsTheTurn(t *testing.T) {
	requireLandlock(t)
	for profile, says := range map[string]string{
		"extends = ':workspace', filesystem = {':workspace_roots' = {a = 'deny'}}":       `"deny" for `,
		"extends = ':workspace', filesystem = {':workspace_roots' = {a = 'read'}}":       `"read" for `,
		"extends = ':workspace', filesystem = {':workspace_roots' = {'*.pem' = 'deny'}}": "*.pem",
		"extends = ':workspace', network = {enabled = true, domains = {a = 'allow'}}":    "network",
		"filesystem = {':minimal' = 'read'}":                                             "only some folders",
	} {
		config := "default_permissions = 'p'\npermissions.p = {" + profile + "}"
		r, fake, err := withFiles(t, Options{Approval: runners.AutoEdit, PrivateDir: t.TempDir()}, files{userFile: config})
		if err != nil {
			t.Fatal(err)
		}
		r.sandboxStarts = func() bool { return false }
		reply, err := r.Run(t.Context(), new(runnertest.Host).Turn("", "Go."))
		if clitest.ExpectFailure(t, reply, err, runners.FailPermission, says); len(fake.Starts()) > 0 {
			t.Errorf("%s: Codex was started", profile)
		}
	}
}

func TestASandboxThatFailsAtTheStartIsNotTriedAgain(t *testing.T) {
	const refusal = `{"id":"thread/start 4","error":{"code":-32603,"message":"failed to load AGENTS.md instructions: bwrap: Failed to make / slave"}}`
	r, _ := fakeCodex(t, Options{}, clitest.Play{Stdout: refusal + "\n", Talks: true})
	reply, err := r.Run(t.Context(), new(runnertest.Host).Turn("", "Go."))
	clitest.ExpectFailure(t, reply, err, runners.FailPermission, "user namespaces")
}
