package threads_test

import (
	"errors"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/threads"
)

func TestAResolutionCountsOnlyIfItFollowsAMessageThatWasHeard(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	worker := team.Attend()
	for name, tc := range map[string]struct {
		resolvesFirst bool
		heard         int
		want          threads.Status
	}{
		"before a message that it hears": {resolvesFirst: true, heard: 2, want: threads.Open},
		"after one that it has missed":   {want: threads.Open},
		"after one that it has heard":    {heard: 2, want: threads.Resolved},
	} {
		head := team.Create(threads.Spec{Agents: threadtest.Agents("test", "a"), Worker: worker.ID})
		id, grant := head.State.ID, head.State.Grants[0].ID
		floor := threadtest.Must(worker.Take(t.Context(), head, grant))
		resolve := func() { threadtest.Must(team.Client.Under(grant).Resolve(t.Context(), id, "a", "")) }
		if tc.resolvesFirst {
			resolve()
		}
		if _, _, err := team.Client.Post(t.Context(), id, "user", threads.Post{Text: "use tabs"}); err != nil {
			t.Fatal(err)
		}
		if _, err := team.Client.Resolve(t.Context(), id, "ci", ""); !errors.Is(err, threads.ErrOutOfTurn) {
			t.Errorf("%s: another's resolution gave %v", name, err)
		}
		if !tc.resolvesFirst {
			resolve()
		}
		if err := floor.Reply(t.Context(), threads.Reply{Text: "Here it is.", Saw: 1, Heard: tc.heard}); err != nil {
			t.Fatal(err)
		}
		if got := threadtest.Must(team.Client.Head(t.Context(), id)).State; got.Status != tc.want {
			t.Errorf("%s: the thread is %s, want %s", name, got.Standing(), tc.want)
		}
	}
}
