package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// A world is a folder with a workspace, a home and a temporary folder, which replaces the
// system's so that the rest of the world is not writable.
type world struct {
	*testing.T
	Options
	dir string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	if !Status().Enforced {
		t.Skip(Status().Summary)
	}
	dir := paths.Real("/", t.TempDir())
	for _, file := range []string{"work/file", "tmp/file", "other/file", "home/file", "home/state/file", "home/state/rota/secret"} {
		testenv.WriteFile(t, filepath.Join(dir, file), "text\n")
	}
	return &world{t, Options{
		Root: dir + "/work", Hidden: []string{dir + "/home/state/rota"}, Temp: []string{dir + "/tmp"},
		Env: []string{"HOME=" + dir + "/home", "TMPDIR=" + dir + "/tmp", "PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1"},
	}, dir}
}

func (w *world) run(p *Policy, script string) (string, error) {
	var out strings.Builder
	err := proc.Run(w.Context(), proc.Command{Argv: p.Wrap([]string{"sh", "-ec", script}), Dir: w.Root, Env: w.Env, Stdout: &out, Stderr: &out})
	return out.String(), err
}

func (w *world) allows(p *Policy, scripts ...string) {
	w.Helper()
	for _, script := range scripts {
		if out, err := w.run(p, script); err != nil {
			w.Errorf("%s: %v: %s", script, err, out)
		}
	}
}

var refusedByMount = regexp.MustCompile(`cross-device|Read-only file system|No such file|busy`)

func (w *world) denies(p *Policy, scripts ...string) {
	w.Helper()
	for _, script := range scripts {
		if out, err := w.run(p, script); err == nil || !strings.Contains(out, "Permission denied") && !refusedByMount.MatchString(out) {
			w.Errorf("%s was not denied: %v: %s", script, err, out)
		}
	}
}

func TestWritesAreConfined(t *testing.T) {
	w := newWorld(t)
	p := New(w.Options)
	w.allows(p, "echo a > file; mkdir -p a/b; mkfifo a/pipe; ln -s ../other out; rm -r a", "echo a > $TMPDIR/new", "echo a > /dev/null > /dev/stderr",
		"mkdir a; ln file a/link; ln file $TMPDIR/link; mv a $TMPDIR/a", "cat ../other/file ~/file ~/state/file; ls .. ~")
	w.denies(p, "echo a >> ../other/file", "echo a > out/new", "mkdir ../new", "rm ../other/file", "mv ../other/file moved",
		"ln ../other/file link", "sh -c 'echo a > ~/.profile'")
	w.allows(nil, "grep -qx text ../other/file; echo a > out/new")
}

func (w *world) needsMounts() {
	if !canNarrow() {
		w.Skip("this system allows no mount namespace")
	}
}

func TestARepositoryThatGitRefusesIsStillProtected(t *testing.T) {
	w := newWorld(t)
	w.needsMounts()
	w.allows(nil, "git init -q; mkdir -p .git/hooks; git config core.repositoryFormatVersion 99; ! git status")
	p := New(w.Options)
	w.denies(p, "echo a >> .git/config", "echo a > .git/hooks/pre-commit")
	w.allows(p, "echo a > file")
}

func TestKeysAreHidden(t *testing.T) {
	w := newWorld(t)
	w.allows(nil, "cd; mkdir -p .ssh .aws .config/gcloud .config/chromium; touch .config/chromium/History .ssh/id_ed25519 .ssh/id_ed25519.pub .ssh/known_hosts .aws/credentials .config/gcloud/db login; ln -s ../../other/file .ssh/deploy")
	w.Logins = []string{"~/login"}
	w.KeyVariables = []string{"MODEL_KEY"}
	w.Env = append(w.Env, "KUBECONFIG="+w.dir+"/home/file", "AWS_SECRET_ACCESS_KEY=a", "MODEL_KEY=b")
	reads := []string{"cat ~/.ssh/id_ed25519", "cat ~/.config/chromium/History", "cat ~/.aws/credentials", "cat ~/.config/gcloud/db", "cat ~/login", "cat ~/file", "cat ../other/file"}
	w.allows(nil, reads...)
	w.denies(New(w.Options), reads...)
	w.allows(New(w.Options), "cat ~/.ssh/id_ed25519.pub ~/.ssh/known_hosts", `test -z "$AWS_SECRET_ACCESS_KEY$MODEL_KEY"`)
	w.allows(New(w.Options).KeepingVariables(), "test $MODEL_KEY = b")

	w.Readable = []string{"~/.aws", "~/.ssh", "$AWS_SECRET_ACCESS_KEY"}
	w.allows(New(w.Options), "cat ~/.aws/credentials ~/.ssh/id_ed25519; test $AWS_SECRET_ACCESS_KEY = a")
	w.denies(New(w.Options), "cat ~/.config/gcloud/db", "echo a > ~/.aws/credentials")
}

func TestAReaderCannotWriteInTheWorkspace(t *testing.T) {
	w := newWorld(t)
	w.Writable = []string{"out"}
	w.allows(nil, "git init; mkdir out")
	p := New(w.Options).ReadOnly()
	w.allows(p, "git status; cat file > $TMPDIR/copy")
	w.denies(p, "echo a > file", "touch new", "touch out/new", "touch .git/new")

	w.needsMounts()
	w.Temp = []string{w.dir}
	p = New(w.Options).ReadOnly()
	w.allows(p, "touch ../new")
	w.denies(p, "echo a > file", "mv ../work ../moved", "chmod 0 file")
	var out strings.Builder
	argv := p.WrapReader([]string{"sh", "-c", "touch ~/state/rota/own; touch new"})
	_ = proc.Run(t.Context(), proc.Command{Argv: argv, Dir: w.Root, Env: w.Env, Stderr: &out})
	w.allows(nil, "test -e ~/state/rota/own; test ! -e new")
}

func TestSettingsCannotBePlanted(t *testing.T) {
	w := newWorld(t)
	w.needsMounts()
	w.allows(nil, "git init; mkdir -p .git/hooks .git/rota-checkpoints .rota/threads")
	w.Protected = []string{".rota", ".absent"}
	p := New(w.Options)
	w.denies(p, "echo a >> .git/config", "touch .git/hooks/pre-commit", "mv .git old", "touch .git/rota-checkpoints/a",
		"touch .rota/threads/a.md", "mv .rota old", "ln .git/config link", "cd .rota; touch a")
	w.allows(p, "git add file; ! umount .rota; ! mount -o remount,rw .rota; ! unshare -rm umount .rota")
	w.allows(p.Unprotected(), "git config a.b c")
}

func TestAServiceThatStartsProgramsIsOutOfReach(t *testing.T) {
	w := newWorld(t)
	w.needsMounts()
	w.allows(nil, "touch ../other/docker.sock")
	w.Env = append(w.Env, "XDG_RUNTIME_DIR="+w.dir+"/other")
	w.allows(New(w.Options), "test -c ../other/docker.sock")
	w.Readable = []string{w.dir + "/other/docker.sock"}
	w.allows(New(w.Options), "test -f ../other/docker.sock")
}

func TestAProgramForACLIConfinesItsShell(t *testing.T) {
	w := newWorld(t)
	dir := w.Hidden[0]
	_, err := New(w.Options).WriteProgram(dir, "bash", "/bin/sh")
	if err != nil {
		t.Fatal(err)
	}
	w.Env = append(w.Env, "PATH="+dir+":/usr/bin:/bin")
	w.allows(nil, `bash -c 'touch "it'\''s"; bash -c "test $PATH = /usr/bin:/bin"'; test -e "it's"`, "bash -c 'exit 7' || test $? = 7")
	w.denies(nil, "bash -c 'touch ~/new'", "bash -c 'cat ~/state/rota/bash'")
}

func TestTheRulesForMacOS(t *testing.T) {
	args := Rules{Writable: []string{`/a "b"`}, ReadOnly: []string{"/a/.rota"}, Hidden: []string{"/keys"}}.seatbeltArguments()
	if want := []string{"-D", `P0=/a "b"`, "-D", "P1=/a/.rota", "-D", "P2=/keys", "-p"}; !slices.Equal(args[:7], want) {
		t.Errorf("got %q", args)
	}
	inOrder := `(?s)\(deny file-write\*\).*allow file-write\* \(subpath \(param "P0.*deny file-write\* \(subpath \(param "P1.*deny file-read-data.*"P2"`
	if !regexp.MustCompile(inOrder).MatchString(args[7]) {
		t.Errorf("got %s", args[7])
	}
}

func TestHomeIsHidden(t *testing.T) {
	w := newWorld(t)
	w.allows(nil, "ln -s state ~/alias; ln -s ~/state/rota/secret leak")
	w.Hidden = []string{w.dir + "/home/alias/rota"}
	p := New(w.Options)
	w.denies(p, "cat ~/state/rota/secret", "cat ~/alias/rota/secret", "cat leak", "ln ~/state/rota/secret link", "echo a > ~/state/rota/new")
	if r := p.Status(); len(r.Exposed) > 0 || !slices.Contains(r.Writable, w.Root) {
		t.Errorf("got %+v", r)
	}

	w.Writable = []string{"~/state"}
	p = New(w.Options)
	if canNarrow() {
		w.denies(p, "cat leak", "mv ~/state/rota ~/state/moved")
	} else if exposed := p.Exposed(); !slices.Equal(exposed, []string{w.dir + "/home/state/rota"}) {
		t.Errorf("got %q", exposed)
	}
}

func TestWorkspaceInsideHome(t *testing.T) {
	w := newWorld(t)
	w.Root = w.Hidden[0] + "/tree\xff"
	testenv.WriteFile(t, w.Root+"/file", "")
	w.allows(New(w.Options), "cat file > new")
	w.denies(New(w.Options), "cat ../secret")
}

func TestWritableAndCaches(t *testing.T) {
	w := newWorld(t)
	w.Writable = []string{"~/new/folder", "../other/file"}
	w.Env = append(w.Env, "PIP_CACHE_DIR="+w.dir+"/pip", "CARGO_HOME="+w.dir+"/cargo", "GOCACHE=off", "PATH="+w.Root+":/usr/bin:/bin")
	w.allows(nil, "touch go npm cargo gradlew mvnw; chmod +x *; mkdir -p ~/.config/go; echo GOMODCACHE=$HOME/mods > ~/.config/go/env; echo 'cache = ~/npm' > ~/.npmrc")
	p := New(w.Options)
	w.allows(p, "echo a > ../other/file",
		"for d in ~/new/folder ~/.cache ../pip ../cargo/registry ~/go/pkg ~/mods ~/npm ~/.gradle/caches ~/.m2/repository; do mkdir $d/a; done")
	w.denies(p, "touch ../other/new", "mkdir ../cargo/bin", "mkdir ~/go/bin", "touch ~/.m2/settings.xml", "mkdir ~/.gradle/init.d")
}

func TestALinkCannotWidenThePolicy(t *testing.T) {
	w := newWorld(t)
	w.Writable = []string{"cache"}
	p := New(w.Options)
	w.allows(p, "rm -rf cache; ln -s ../other cache")
	w.denies(p, "echo a > cache/new")
}

func TestFailureToConfineFailsTheCommand(t *testing.T) {
	w := newWorld(t)
	// Linux stacks at most 16 sets of rules.
	p, argv := New(w.Options), []string{"touch", "ran"}
	for range 17 {
		argv = p.Wrap(argv)
	}
	var out strings.Builder
	err := proc.Run(t.Context(), proc.Command{Argv: argv, Dir: w.Root, Env: w.Env, Stderr: &out})
	if exit, ok := errors.AsType[*proc.ExitError](err); !ok || exit.Code != 126 || !strings.Contains(out.String(), "sandbox could not be set up") {
		t.Errorf("got %v: %s", err, &out)
	}
	w.allows(nil, "test ! -e ran")
}

func TestStatus(t *testing.T) {
	for _, c := range []struct {
		got              Report
		enforced, absent bool
		summary          string
	}{
		{describe(0, nil), false, true, "unconfined"},
		{describe(1, nil), false, true, "unconfined"},
		{describe(2, nil), true, false, "truncating"},
		{describe(6, nil), true, false, "ABI 6"},
		{describe(0, syscall.EPERM), false, false, "commands fail"},
		{(*Policy)(nil).Status(), false, false, "turned off"},
	} {
		if c.got.Enforced != c.enforced || c.got.absent != c.absent || !strings.Contains(c.got.Summary, c.summary) {
			t.Errorf("got %+v, want %q", c.got, c.summary)
		}
	}
}

func TestGitCommitWorks(t *testing.T) {
	const commit = "echo $$ >> file; git add .; git -c user.name=A -c user.email=a@example.com commit -m change"
	w := newWorld(t)
	w.allows(New(w.Options), "git init; "+commit)
	w.allows(nil, "git worktree add ../linked; mkdir part")
	for _, root := range []string{"/linked", "/work/part"} {
		w.Root = w.dir + root
		w.allows(New(w.Options), commit)
		w.denies(New(w.Options), "echo a > "+w.dir+"/work/file")
	}
}

func TestGoTestWorks(t *testing.T) {
	w := newWorld(t)
	// An empty cache would mean compiling the standard library.
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	w.Env = append(w.Env, "GOCACHE="+strings.TrimSpace(string(cache)), "GOPROXY=off", "GOTOOLCHAIN=local")
	testenv.WriteFile(t, w.Root+"/go.mod", "module sample\n")
	testenv.WriteFile(t, w.Root+"/a_test.go", "package sample\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir() }\n")
	w.allows(New(w.Options), "go test -count=1 -v . | grep -e '--- PASS: TestA'")
}

func TestNpmTestWorks(t *testing.T) {
	testenv.RequireReal(t, "npm")
	w := newWorld(t)
	testenv.WriteFile(t, w.Root+"/package.json", `{"name": "sample", "version": "1.0.0", "scripts": {"test": "node --test"}}`)
	testenv.WriteFile(t, w.Root+"/a.test.js", `require("node:test")("a", () => require("fs").writeFileSync("passed", ""))`)
	w.Env = append(w.Env, "npm_config_offline=true", "npm_config_update_notifier=false")
	w.allows(New(w.Options), "npm test; test -e passed; npm pack; npm cache add ./sample-1.0.0.tgz; test -d ~/.npm/_cacache")
}

const commitAll = "git add -A; git -c user.name=A -c user.email=a@example.com commit -qm change"

func TestGitCanStashAndSwitchBesideProtectedFiles(t *testing.T) {
	w := newWorld(t)
	w.needsMounts()
	w.Env = append(w.Env, "GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.com")
	w.allows(nil, "git init -b main; mkdir -p .cli/commands .own/threads; echo local > .gitignore; cd .cli; touch settings local commands/a; cd ..; "+commitAll,
		"git switch -c other; echo other > .cli/commands/a; "+commitAll+"; git switch main",
		"echo mine | tee -a file .cli/commands/a; echo threads > .own/.gitignore; touch .own/config")
	w.Protected = []string{".cli", ".cli/settings", ".own", ".own/config", ".own/notes/"}
	p := New(w.Options)
	w.allows(p, "git stash; git switch other; grep other .cli/commands/a; git switch main; git stash pop; grep mine file .cli/commands/a; rm .own/config")
	w.denies(p, "echo a > .cli/settings", "echo a > .cli/local", "touch .own/threads/a", "touch .own/notes/a")
	for name, want := range map[string]bool{".cli/settings": false, ".cli/local": false, ".own/config": true} {
		if p.MayHaveWritten(name, true) != want {
			t.Errorf("%s may have been written: want %v", name, want)
		}
	}
	w.Writable = []string{".cli"}
	w.allows(New(w.Options), "echo a > .cli/settings")
}

func TestGitIsNotPointedAtACommandsPrograms(t *testing.T) {
	w := newWorld(t)
	w.needsMounts()
	w.allows(nil, "git init; echo own > .gitignore; mkdir -p own .git/modules/lib/a/hooks; touch .git/modules/lib/a/HEAD; git config core.hooksPath own; "+commitAll+"; git worktree add ../linked")
	p := New(w.Options)
	w.denies(p, "touch own/pre-commit", "touch .git/modules/lib/a/hooks/a", "echo a > .git/worktrees/linked/commondir")
	w.allows(p, "echo elsewhere > .git/commondir")
	p.Tidy()
	w.allows(nil, "test ! -e .git/commondir; git -C ../linked status")
}

func TestKeysAreHiddenWhereVariablesHaveMovedThem(t *testing.T) {
	w := newWorld(t)
	w.allows(nil, "cd; mkdir -p moved/gh cli .ssh/config.d; touch moved/gh/hosts.yml cli/login; echo 'Host work' > .ssh/config.d/work; touch .ssh/config.d/key")
	w.Logins = []string{"~/.cli/login"}
	w.Homes = map[string]string{"CLI_HOME": ".cli"}
	w.Env = append(w.Env, "XDG_CONFIG_HOME="+w.dir+"/home/moved", "CLI_HOME="+w.dir+"/home/cli")
	w.denies(New(w.Options), "cat ~/moved/gh/hosts.yml", "cat ~/cli/login", "cat ~/.ssh/config.d/key")
	w.allows(New(w.Options), "grep Host ~/.ssh/config.d/work")
}

func TestAMemberOfAWorkspaceCanBuild(t *testing.T) {
	w := newWorld(t)
	w.allows(nil, "git init; mkdir member node_modules; touch Cargo.toml Cargo.lock")
	w.Root += "/member"
	w.allows(New(w.Options), "touch ../target/a ../node_modules/a; echo a > ../Cargo.lock")
	w.denies(New(w.Options), "echo a > ../Cargo.toml")
}
