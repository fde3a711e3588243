package claims

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/threads"
)

func newBoard(t *testing.T) (Board, *threadtest.Team) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	return Board{Conn: team.Conn, Threads: team.Client, Root: threadtest.Must(filepath.EvalSymlinks(t.TempDir()))}, team
}

func TestOneOfTwentyRacingClaimsWins(t *testing.T) {
	b, _ := newBoard(t)
	if err := errors.Join(os.Mkdir(b.Root+"/src", 0o755), os.Symlink("src", b.Root+"/link")); err != nil {
		t.Fatal(err)
	}
	spellings := []string{"src/cart.go", "./link/../src//cart.go", b.Root + "/link/cart.go"}
	errs := make([]error, 20)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() {
			_, errs[i] = b.Take(t.Context(), "agent"+strconv.Itoa(i), "", time.Hour, threadtest.Must(Pattern(b.Root, b.Root, spellings[i%3])))
		})
	}
	racers.Wait()
	list := threadtest.Must(b.List(t.Context()))
	if len(list) != 1 {
		t.Fatalf("the claims are %v", list)
	}
	for i, err := range errs {
		won := list[0].Holder == "agent"+strconv.Itoa(i)
		if won != (err == nil) || !won && (!errors.Is(err, ErrClaimed) || !strings.Contains(err.Error(), list[0].Holder+" ")) {
			t.Errorf("racer %d got %v, and %s holds it", i, err, list[0].Holder)
		}
	}
}

func TestAClaimEndsWithItsTimeItsThreadOrItsRelease(t *testing.T) {
	b, team := newBoard(t)
	ctx, thread := t.Context(), team.Create(threads.Spec{}).State.ID
	threadtest.Must(b.Take(ctx, "a", "", time.Nanosecond, "brief"))
	threadtest.Must(b.Take(ctx, "a", thread, time.Hour, "in-thread"))
	threadtest.Must(b.Take(ctx, "a", "", time.Hour, "src/x.go"))
	if _, err := b.Take(ctx, "b", "", time.Hour, "brief", "in-thread"); !errors.Is(err, ErrClaimed) {
		t.Errorf("taking a held path gave %v", err)
	}
	if _, err := b.Release(ctx, "b", "src/x.go"); !errors.Is(err, ErrClaimed) {
		t.Errorf("releasing another's claim gave %v", err)
	}
	threadtest.Must(team.Client.Stop(ctx, thread, "user"))
	threadtest.Must(b.Release(ctx, "a", "src"))
	if list := threadtest.Must(b.List(ctx)); len(list) != 0 {
		t.Errorf("these still stand: %v", list)
	}
}

func TestGlobsThatShareNoFileDoNotOverlap(t *testing.T) {
	for _, pair := range [][2]string{{"src/a.go", "src/b.go"}, {"src/*.go", "src/*.ts"}, {"src/**", "docs"}, {"**/*.go", "docs/a.md"}, {"**/*.go", "**/*.md"}, {"a*", "b*"}} {
		if overlap(pair[0], pair[1]) {
			t.Errorf("%q overlap", pair)
		}
	}
}

func TestPatternsThatCoverOneFileOverlap(t *testing.T) {
	folders := rapid.SliceOfN(rapid.SampledFrom([]string{"src", "SRC", "[id]", "*", "**", "s*", "{src,doc}"}), 0, 2)
	pattern := rapid.Custom(func(t *rapid.T) string {
		last := rapid.SampledFrom([]string{"a.go", "*.go", "a.*", "?.go", "*", "**", "src", "{a,b}.go"}).Draw(t, "last")
		return strings.Join(append(folders.Draw(t, "folders"), last), "/")
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := pattern.Draw(t, "a"), pattern.Draw(t, "b")
		for _, file := range []string{"a.go", "src/a.go", "src/src/a.go", "src/[id]/a.go", "doc/src/b.go", "src/doc/src/a.ts"} {
			if covers(a, file) && covers(b, file) && !overlap(a, b) {
				t.Fatalf("%q and %q both cover %q", a, b, file)
			}
		}
	})
}

func TestAClaimFollowsALinkToAFileThatIsNotThereYet(t *testing.T) {
	root := threadtest.Must(filepath.EvalSymlinks(t.TempDir()))
	if err := os.Symlink("src/new.go", filepath.Join(root, "link.go")); err != nil {
		t.Fatal(err)
	}
	if got, err := Pattern(root, root, "link.go"); got != "src/new.go" || err != nil {
		t.Errorf("got %q, %v, but a write lands in src/new.go", got, err)
	}
}
