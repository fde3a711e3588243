package threads

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/bus"
)

func TestATaskThatHasWaitedForAPersonWaitsForAPlace(t *testing.T) {
	tb := seatPlan(t, Limits{Places: 1})
	tb.do(taskCreation("task0001"))
	tb.do(suspendCommand{ticket: tb.ticket("task0001"), Step: 1, Waiting: true, For: ObstacleApproval})
	tb.do(taskCreation("task0002"))
	tb.do(suspendCommand{ticket: tb.ticket("task0001"), Step: 2})
	tb.reply("task0002", "work")
	tb.expect("task0002", Open, "", "reviewer")
	tb.refuses(deadlineCommand{"task0001"}, errUnchanged, "")

	tb.now = tb.now.Add(time.Hour)
	tb.fail("task0002", FailedAttempt{Kind: "refusal", Remedy: GiveUp})
	tb.do(deadlineCommand{"task0001"})
	if g := tb.state("task0001").Grants[0]; !g.running() || g.Deadline.Sub(tb.now) != time.Minute {
		t.Errorf("it goes on with %+v", g)
	}
}

// anyTaskCommand is something that may happen to a task's thread.
func (tb *table) anyTaskCommand(t *rapid.T, id string, step int) command {
	s := tb.state(id)
	control := envelope{Thread: id, By: from("user").By}
	switch {
	case s.ID == "":
		return taskCreation(id)
	case s.Status != Open:
		return resumeCommand{envelope: control, Worker: "w", Add: Limits{Rounds: 1}}
	case len(s.Grants) == 0:
		return pick[command](t, deadlineCommand{id}, deadlineCommand{id}, leaveCommand{Thread: id, Worker: "w"})
	}
	ticket := tb.ticket(id)
	return pick[command](t,
		deadlineCommand{id}, replyCommand{ticket, Reply{Text: "work", Saw: s.Turns}}, failCommand{ticket, anyFailure(t, tb.now)},
		suspendCommand{ticket: ticket, Step: step}, postCommand{envelope: control, Text: "stop", Interrupt: true},
		suspendCommand{ticket: ticket, Step: step, Waiting: true, For: pick(t, ObstacleApproval, ObstacleQuestion, ObstacleSetUp)})
}

// checkResets keeps each member's reset, and fails if the latest record has given one a turn before it.
func (tb *table) checkResets(t *rapid.T, resets map[string]time.Time, before *State, cmd command) {
	latest := tb.family.latest
	if failed, ok := cmd.(failCommand); ok && failed.Remedy == AwaitQuota {
		name := latest.Failure.Member.Name
		resets[name] = later(resets[name], failed.RetryAt)
	}
	for _, g := range latest.State.Grants {
		if before.Grant(g.ID) == nil && tb.now.Before(resets[g.Member.Name]) {
			t.Fatalf("%s is given a turn in %s before its reset", g.Member.Name, latest.State.ID)
		}
	}
}

func TestAPlansTasksKeepToItsPlacesAndToEachOthersResets(outer *testing.T) {
	outer.Parallel()
	rapid.Check(outer, func(t *rapid.T) {
		places := pick(t, 1, 2, 3)
		tb := seatPlan(outer, Limits{Places: places, WaitForQuota: pick(t, 0, time.Hour), RetryFor: pick(t, 0, time.Hour)})
		resets := map[string]time.Time{}
		for step := 1; step < 120; step++ {
			tb.now = tb.now.Add(pick(t, 0, time.Second, 40*time.Second))
			cmd := tb.anyTaskCommand(t, fmt.Sprint("task000", pick(t, 1, 2, 3, 4, 5)), step)
			before := tb.state(cmd.thread())
			err := tb.try(cmd)
			if _, refused := errors.AsType[*bus.Error](err); err != nil && !refused && !errors.Is(err, errUnchanged) {
				t.Fatal(err)
			}
			if err == nil {
				tb.checkResets(t, resets, before, cmd)
			}
			tb.checkPlaces(t, places)
		}
	})
}

// checkPlaces fails if too many tasks work, or if one is left to wait for a place that is free.
func (tb *table) checkPlaces(t *rapid.T, places int) {
	var working, queued []string
	for _, id := range slices.Sorted(maps.Keys(tb.family.heads)) {
		switch s := tb.state(id); {
		case len(s.Waits) > 0 && s.Waits[0].For == ObstaclePlace, len(s.Grants) > 0 && s.Grants[0].WaitingFor == ObstaclePlace:
			queued = append(queued, id)
		case len(s.Grants) > 0 && (s.Grants[0].running() || s.Grants[0].WaitingFor == ObstacleSetUp):
			working = append(working, id)
		}
	}
	if len(working) > places {
		t.Fatalf("%v work in %d places", working, places)
	}
	for _, id := range queued {
		due := tb.state(id).due(tb.family.latest.Budget)
		if isDue := !due.IsZero() && !due.After(tb.now); isDue != (len(working) < places) {
			t.Fatalf("%s is due at %v, while %v work in %d places", id, due, working, places)
		}
	}
}
