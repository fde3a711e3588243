package checkpoint

import "testing"

func TestSelectors(t *testing.T) {
	f := newFixture(t, "")
	f.refuses(Selector{}, ErrNothingToUndo)
	for _, label := range []Label{
		{Session: "abc", Thread: "t1", Nth: 1, What: "a"},
		{Session: "abc", Thread: "t1", Nth: 2, What: "b"},
		{Session: "abcd", Thread: "t1", Nth: 2, What: "c"},
		{Session: "abc", Thread: "t1", Nth: 2, What: "d"},
		{Session: "xyz", Thread: "u1", Nth: 1, What: "e"},
	} {
		f.stepAs(label, ": >"+label.What)
	}
	f.stepAs(Label{Session: "idle"}, "touch a; cat b")
	f.refuses(Selector{Session: "idle"}, ErrUnknown)
	f.refuses(Selector{Thread: "v"}, ErrUnknown)
	f.refuses(Selector{Session: "ab"}, ErrAmbiguous)
	f.refuses(Selector{Nth: new(1)}, ErrAmbiguous)
	f.refuses(Selector{Session: "abc", Nth: new(9)}, ErrNothingToUndo)
	for _, c := range []struct {
		sel  Selector
		left string
	}{
		{Selector{Session: "abc", Nth: new(2)}, "a\nc\ne\n"},
		{Selector{Thread: "t"}, "a\ne\n"},
		{Selector{Session: "abc"}, "e\n"},
		{Selector{Session: "x"}, ""},
	} {
		f.must(f.plan(c.sel).Apply(t.Context(), false))
		f.equal(f.sh("ls"), c.left)
	}
	f.refuses(Selector{Thread: "t"}, ErrNothingToUndo)
}

func TestAnEditBetweenTwoStepsOfATurnIsAConflict(t *testing.T) {
	f := newFixture(t, project)
	f.step("echo first >>a; : >temporary")
	f.sh("echo mine >>a")
	f.step("echo second >>a; rm temporary")
	f.sh("echo mine >temporary")
	plan := f.plan(Selector{Session: "s", Nth: new(0)})
	f.equal(plan.Conflicts, []string{"a"})
	f.equal(plan.Changes, []Change{{"a", Restore, false}})
}

func TestATurnIsUndoneWithTheStepsInsideIt(t *testing.T) {
	f := newFixture(t, project)
	f.step("echo earlier >b")
	tree := f.tree()
	turn := f.begin(Label{Session: "s"})
	f.sh("echo 1 >a")
	f.step("echo 2 >a", "a")
	f.step("echo 3 >a; : >.env", "a", ".env")
	f.refuses(Selector{}, ErrRunning)
	f.sh("echo 4 >a")
	f.must(turn.End(t.Context()))
	f.equal(len(f.plan(Selector{}).Steps), 3)
	f.undo()
	f.equal(f.tree(), tree)
	f.equal(f.plan(Selector{}).Changes, []Change{{"b", Restore, false}})
}
