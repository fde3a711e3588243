package worktree

import "testing"

const (
	composed   = "caf\u00e9"
	decomposed = "cafe\u0301"
)

// On a Mac one file answers to both names: its folder lists the decomposed one, and git tracks the composed one.
func TestAFileThatGitTracksUnderItsComposedName(t *testing.T) {
	f := newFixture(t, "git config core.precomposeUnicode true; echo 'caf*' >.gitignore; echo old >"+composed+"; git add -f .; "+commit+
		"; mv "+composed+" "+decomposed)
	tree, dir := f.ensure("")
	f.wantOutput(dir, "cat "+decomposed, "old\n")

	rec, _, err := tree.restore(t.Context())
	f.check(err)
	f.sh(dir, "echo new >"+decomposed)
	s, err := tree.survey(t.Context(), rec)
	f.check(err)
	// Where the disk tells the names apart, a link stands in for the second.
	f.sh(dir, "test -e "+composed+" || ln "+decomposed+" "+composed)
	refs, err := tree.refs(t.Context(), rec.Branch)
	f.check(err)
	f.check(tree.commitOnBranch(t.Context(), rec, refs, s.public(), "work"))
	f.wantOutput(f.top, "git -c core.quotePath=false ls-tree --name-only "+rec.Branch+"; git show "+rec.Branch+":"+composed, ".gitignore\n"+composed+"\nnew\n")
}

func TestASettingFromAMacChangesNoNameOnAnotherDisk(t *testing.T) {
	f := newFixture(t, "git config core.precomposeUnicode true; echo a >a; "+commitAll)
	tree, dir := f.ensure("")
	if f.sh(dir, "echo new >"+decomposed+"; test ! -e "+composed+" || echo found") != "" {
		t.Skip("this disk does not tell the names apart")
	}
	f.check(tree.Commit(t.Context(), "work"))
	f.wantOutput(f.top, "git show "+tree.Name()+":"+decomposed, "new\n")
}
