package snapshot

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/base/paths"
)

// A project is a folder that tests change through the shell.
type project struct {
	*testing.T
	Store
	Folder
}

func newProject(t *testing.T, script string) project {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	p := project{T: t, Store: Store(t.TempDir()), Folder: Folder{Root: paths.Real("/", t.TempDir())}}
	p.sh(p.Root, script)
	return p
}

func (p project) sh(dir, script string) string {
	p.Helper()
	shell := exec.Command("sh", "-ec", script)
	shell.Dir = dir
	out, err := shell.CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (p project) take() *Snapshot {
	p.Helper()
	taken, err := p.Take(p.Context(), p.Folder)
	if err != nil {
		p.Fatal(err)
	}
	return taken
}

func (p project) keep() *Snapshot {
	p.Helper()
	taken := p.take()
	err := p.Keep(p.Context(), taken, func(string, File) bool { return true })
	kept, loadErr := p.Load(taken.ID)
	if err := errors.Join(err, loadErr); err != nil {
		p.Fatal(err)
	}
	return kept
}

func TestWhatChangesASnapshot(t *testing.T) {
	const setUp = `git init -q; echo one > a; ln -s a link; printf 'out/\n*.gen\n' > .gitignore; echo x > kept.gen; git add -f . `
	cases := []struct{ name, script, changed string }{
		{name: "an edit that keeps size and time", script: "cp -p a .git/a; echo two > a; touch -r .git/a a", changed: "a"},
		{name: "an edit that git is told to overlook", script: "git update-index --skip-worktree a; echo two > a", changed: "a"},
		{name: "a mode", script: "chmod +x a", changed: "a"},
		{name: "a link's target", script: "ln -sf kept.gen link", changed: "link"},
		{name: "a tracked file that is ignored", script: "echo y > kept.gen", changed: "kept.gen"},
		{name: "a nested repository", script: "git init -q lib; touch lib/f", changed: "lib/f"},
		{name: "a name that is not UTF-8", script: `touch "$(printf 'caf\351')"`, changed: "caf\xe9"},
		{name: "a file that becomes a folder", script: "rm a; mkdir a; touch a/b", changed: "a a/b"},
		{name: "ignored files, caches and a pipe", script: "mkdir out node_modules; touch out/x new.gen node_modules/x .a.swp; mkfifo pipe"},
		{name: "the same content again", script: "rm a; echo one > a"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t, setUp)
			before := p.keep()
			p.sh(p.Root, c.script)
			after := p.take()
			var changed []string
			for _, change := range Compare(before, after) {
				changed = append(changed, change.Path)
			}
			if got := strings.Join(changed, " "); got != c.changed || (before.ID == after.ID) != (got == "") {
				t.Errorf("%q changed, and the ids are %s and %s", got, before.ID, after.ID)
			}
		})
	}
}

func TestALogStaysOutOfLaterSnapshots(t *testing.T) {
	p := newProject(t, "echo one > run.log")
	p.Logs = []string{filepath.Join(p.Root, "run.log")}
	during := p.take()
	p.Logs = nil
	p.sh(p.Root, "echo two >> run.log")
	if after := p.take(); after.ID != during.ID || len(after.Files) > 0 {
		t.Errorf("the later snapshot has %v", after.Files)
	}
}

func TestAPatchCountsLinesThatLookLikeItsOwn(t *testing.T) {
	p := newProject(t, `printf -- '-- a\nsame\n' > f`)
	before := p.keep()
	p.sh(p.Root, `printf '++ b\n++ c\nsame\n' > f`)
	after := p.take()
	if patch := p.Patch(before, after, Compare(before, after)[0], false); patch.Added != 2 || patch.Removed != 1 {
		t.Errorf("got %+v", patch)
	}
}

func TestACopyNeverWritesInTheOriginal(t *testing.T) {
	p := newProject(t, "mkdir real build node_modules; echo mine > real/f; ln -s $PWD/real tests; echo build > .gitignore; touch build/o node_modules/m")
	before := p.take()
	scratch, err := before.Copy(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(scratch.Put("tests/f", nil, nil), scratch.Put("tests/f", &File{}, []byte("other\n"))); err != nil {
		t.Fatal(err)
	}
	if got := p.sh(scratch.Root, "cat tests/f real/f; ls node_modules; rm build/o real/f"); got != "other\nmine\nm\n" {
		t.Errorf("the copy has %q", got)
	}
	scratch.Remove()
	if p.sh(p.Root, "ls build/o node_modules/m"); p.take().ID != before.ID || paths.Exists(scratch.Root) {
		t.Error("the original has changed, or the copy is still there")
	}
}

func TestAWorkspacesOwnPackageIsTakenFromTheCopy(t *testing.T) {
	p := newProject(t, "mkdir -p lib node_modules/@shop; echo mine > lib/f; ln -s ../../lib node_modules/@shop/lib")
	scratch, err := p.take().Copy(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer scratch.Remove()
	if got := p.sh(scratch.Root, "echo merged > lib/f; cat node_modules/@shop/lib/f"); got != "merged\n" {
		t.Errorf("the package has %q", got)
	}
}

func TestPruneKeepsWhatIsNeeded(t *testing.T) {
	p := newProject(t, "echo shared > a; echo old > b")
	old := p.keep()
	p.sh(p.Root, "echo new > b")
	needed := p.keep()
	if err := p.Prune(t.Context(), time.Now().Add(time.Hour), map[string]bool{needed.ID: true}); err != nil {
		t.Fatal(err)
	}
	_, loadErr := p.Load(old.ID)
	_, contentErr := p.Content(old, "b")
	shared, _ := p.Content(needed, "a")
	if !errors.Is(loadErr, ErrNotKept) || !errors.Is(contentErr, ErrNotKept) || !slices.Equal(shared, []byte("shared\n")) {
		t.Errorf("got %v, %v and %q", loadErr, contentErr, shared)
	}
}

func TestTooLargeAFolderIsRefusedUnread(t *testing.T) {
	p := newProject(t, "true")
	for i := range mostBytes/largestRead + 1 {
		name := filepath.Join(p.Root, strings.Repeat("a", i/20+1)+strings.Repeat("b", i%20))
		if err := errors.Join(os.WriteFile(name, nil, 0o600), os.Truncate(name, largestRead)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := p.Take(t.Context(), p.Folder); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
