package proc

import (
	"os"
	"os/exec"
	"testing"
)

type scriptedForks struct{ forked, refuses bool }

func (f *scriptedForks) follow(int) bool { return !f.refuses }

func (f *scriptedForks) happened() bool {
	forked := f.forked
	f.forked = false
	return forked
}

func TestTheProcessTableIsReadOnlyAfterAFork(t *testing.T) {
	forks := &scriptedForks{}
	w := watcher{tree: newProcessTree(os.Getpid()), forks: forks}
	findsNewChild := func() bool {
		child := exec.Command("sleep", "1000")
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = child.Process.Kill()
			_ = child.Wait()
		})
		w.look()
		_, found := w.tree.known[child.Process.Pid]
		return found
	}
	if first, second := findsNewChild(), findsNewChild(); !first || !second {
		t.Error("a child was missed that was born before its parent was followed")
	}
	w.look()
	if findsNewChild() {
		t.Error("the table was read without a fork")
	}
	forks.forked = true
	forks.refuses = true
	if !findsNewChild() {
		t.Error("the table was not read after a fork")
	}
	w.look()
	if !findsNewChild() {
		t.Error("the table was not read, although a member cannot be followed")
	}
}
