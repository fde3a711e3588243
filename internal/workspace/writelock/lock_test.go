package writelock

import (
	"context"
	"sync"
	"testing"
	"time"
)

func TestAWaitingParentLendsItsHoldToItsChildrenAlone(t *testing.T) {
	home := t.TempDir()
	lock := Of(home, "/shop")
	parent, child := Holder{Thread: "p", Root: "p", Agent: "coder"}, Holder{Thread: "c", Root: "p", Depth: 1}
	refused := func(h Holder, by Holder) {
		t.Helper()
		if release, other, err := lock.Try(h); release != nil || other != by || err != nil {
			t.Fatalf("%v was not kept out by %v, but by %v (%v)", h, by, other, err)
		}
	}
	wait := func(h Holder) func() {
		t.Helper()
		release, err := lock.Wait(t.Context(), h)
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	releaseParent := wait(parent)
	refused(child, parent)

	ctx, endLoan := context.WithCancel(t.Context())
	var loan sync.WaitGroup
	loan.Go(func() { Lend(ctx, home, "p") })
	releaseChild := wait(child)
	refused(Holder{Thread: "x", Root: "other", Depth: 1}, parent)
	refused(Holder{Thread: "sibling", Root: "p", Depth: 1}, child)

	endLoan()
	loan.Wait()
	releaseParent()
	refused(Holder{Thread: "next", Root: "next"}, child)
	releaseChild()
	wait(Holder{Thread: "next", Root: "next"})()
}

func TestABorrowerThatOutlivesItsLenderCanLendInTurn(t *testing.T) {
	home := t.TempDir()
	lock := Of(home, "/shop")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var loans sync.WaitGroup
	defer loans.Wait()
	defer cancel()
	takeAndLend := func(thread string, depth int) (release func()) {
		release, err := lock.Wait(ctx, Holder{Thread: thread, Root: "p", Depth: depth})
		if err != nil {
			t.Fatalf("%s never gets the hold: %v", thread, err)
		}
		loans.Go(func() { Lend(ctx, home, thread) })
		return release
	}
	releaseParent := takeAndLend("p", 0)
	defer takeAndLend("child", 1)()
	releaseParent()
	defer takeAndLend("grandchild", 2)()
	takeAndLend("great-grandchild", 3)()
}
