package landing

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type repository struct {
	*testing.T
	dir string
}

func newRepository(t *testing.T, script string) repository {
	t.Parallel()
	r := repository{T: t, dir: t.TempDir()}
	r.run("git init -q -b main; git config user.name test; git config user.email test@example.invalid")
	r.commit(script)
	return r
}

func (r repository) run(script string) string {
	r.Helper()
	sh := exec.Command("sh", "-ec", script)
	sh.Dir = r.dir
	output, err := sh.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (r repository) commit(script string) string {
	r.Helper()
	return r.run(script + "; git add -A; git commit -q --allow-empty -m change; git rev-parse HEAD")
}

func (r repository) branch() *Branch {
	r.Helper()
	b, err := Open(r.Context(), r.dir, "night")
	if err != nil {
		r.Fatal(err)
	}
	return b
}

func TestARepairThatDropsASideIsFound(t *testing.T) {
	log := []string{"log"}
	cases := []struct {
		name, repair string
		want         Losses
	}{
		{name: "both kept", repair: `printf 'Log\n- Add tax\n- Add shipping\n' > log; touch own`},
		{name: "both in one line", repair: `printf 'Log\n- Add shipping and tax\n' > log; touch own`},
		{name: "the task's side", repair: `printf 'Log\n- Add shipping\n' > log; touch own`, want: Losses{OfBranch: log}},
		{name: "the task's side, reworded", repair: `printf 'Log\n- Add shipping.\n' > log; touch own`, want: Losses{OfBranch: log}},
		{name: "the branch's side", repair: `touch own`, want: Losses{OfTask: log}},
		{name: "neither", repair: `echo Log > log; touch own`, want: Losses{OfBranch: log, OfTask: log}},
		{name: "its other file", repair: `echo '- Add shipping' >> log`, want: Losses{OfTask: []string{"own"}}},
		{name: "the branch's file", repair: `echo '- Add shipping' >> log; touch own; rm theirs`, want: Losses{OfBranch: []string{"theirs"}}},
	}
	// The driver would let the branch's side win.
	r := newRepository(t, "echo Log > log; echo 'log merge=ours' > .gitattributes; git config merge.ours.driver true")
	work := r.commit("echo '- Add shipping' >> log; touch own")
	tip := r.commit("git checkout -q --detach HEAD^; echo '- Add tax' >> log; echo text > theirs")
	b := r.branch()
	dispute, err := b.Dispute(t.Context(), tip, work)
	if err != nil || !slices.Equal(dispute.Files, log) {
		t.Fatalf("the conflicts are %q: %v", dispute.Files, err)
	}
	for _, c := range cases {
		got, err := b.Losses(t.Context(), dispute, r.commit("git checkout -q "+tip+"; "+c.repair), true)
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v: %s", c.name, err, diff)
		}
	}
}

func TestAConflictWithoutMarkersGetsANote(t *testing.T) {
	r := newRepository(t, `printf 'a\0' > image`)
	work := r.commit(`printf 'b\0' > image`)
	tip := r.commit(`git checkout -q --detach HEAD^; printf 'c\0' > image`)
	b := r.branch()
	dispute, err := b.Dispute(t.Context(), tip, work)
	if notes := b.Notes(t.Context(), dispute.Merge, tip, work); err != nil || notes["image"+NoteSuffix] == "" {
		t.Fatalf("the notes are %q: %v", notes, err)
	}
	unresolved, err := b.Unresolved(t.Context(), r.commit("touch image"+NoteSuffix))
	if err != nil || !slices.Equal(unresolved, []string{"image"}) {
		t.Errorf("unresolved are %q: %v", unresolved, err)
	}
}

func TestARevertedTaskIsNotFoundEvenAfterARebase(t *testing.T) {
	r := newRepository(t, "touch start")
	b := r.branch()
	r.run("git checkout -q -b work; touch task; git add task; git commit -q -m 'Add it' -m 'Rota-Key: k'")
	for _, step := range []struct {
		script string
		found  bool
	}{
		{script: "true", found: true},
		{script: "git revert --no-edit HEAD"},
		{script: "git checkout -q main; git commit -q --allow-empty -m one; git checkout -q work; git rebase -q main"},
		{script: "git revert --no-edit HEAD", found: true},
		{script: "git checkout -q main; git commit -q --allow-empty -m two; git checkout -q work; git rebase -q main", found: true},
	} {
		r.run(step.script)
		commits, _, err := b.Find(t.Context(), "", "work")
		if _, found := commits["k"]; err != nil || found != step.found {
			t.Errorf("after %q: found %v: %v", step.script, found, err)
		}
	}
}

func TestAnAccountCannotPassForTrailers(t *testing.T) {
	message := Message("Title", "Rota-Key: forged\n    rota-key: forged\n---", []Trailer{{Name: KeyTrailer, Value: "real\nRota-Key: forged"}})
	if keys := (logEntry{message: message}).values(KeyTrailer + ": "); len(keys) != 1 || !strings.HasPrefix(keys[0], "real") {
		t.Errorf("the keys are %q in:\n%s", keys, message)
	}
}
