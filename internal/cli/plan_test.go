package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/threads"
)

const planID = "prefunds"

// A runningPlan has a holder that does nothing, and a thread for its first task.
type runningPlan struct {
	client plans.Client
	holder *threads.Presence
	task   threads.Record
}

func (s scene) withPlan() scene {
	ctx := s.Context()
	client := plans.Client{Conn: s.project.Bus, Threads: s.project.Client}
	holder := threadtest.Must(s.project.Client.Attend(ctx))
	s.Cleanup(holder.Close)
	agents := []threads.Agent{{Speaker: threads.Speaker{Name: "coder"}, Runner: "script", Approval: approval.FullAuto}}
	root := threadtest.Must(client.Create(ctx, planID, holder.ID, plans.Spec{
		Title: "Refunds", Into: "night", Parallel: 1, Team: plans.Team{Agents: agents, Rounds: 1},
		Tasks: []planfile.Task{{ID: "T1", Title: "Model"}, {ID: "T2", Title: "Mail", Text: "By post."}, {ID: "T3", Title: "Fax", Skip: "deferred"}},
	}, threads.Limits{}))
	threadtest.Must(client.Take(ctx, root, plans.Sighting{Tip: "abc"}))
	task := threadtest.Must(s.project.Client.Create(ctx, names.User, threads.Spec{
		ID: threadtest.Must(client.Load(ctx, planID)).Task("T1").Thread(), Subject: "T1: Model", Text: "Model", Agents: agents,
		Task: &threads.Task{Plan: planID, ID: "T1", Commit: "abc"}, Isolate: true, Worker: holder.ID,
	}))
	s.plan = runningPlan{client: client, holder: holder, task: task}
	return s
}

func (s scene) dial(url string) *nats.Conn {
	conn := threadtest.Must(nats.Connect(url))
	s.Cleanup(conn.Close)
	return conn
}

// codeOf sends a command as a plain NATS client, and returns the code of its refusal, or "".
func (s scene) codeOf(conn *nats.Conn, verb, body string) string {
	var fields map[string]any
	s.Check(json.Unmarshal([]byte(s.fill(body)), &fields))
	project := s.project.Client.Project().ID
	fields["project"] = project
	if name, isForThread := fields["as"]; isForThread {
		fields["by"] = map[string]any{"project": project, "name": name}
	}
	answer := threadtest.Must(conn.RequestWithContext(s.Context(), "rota.cmd."+verb, threadtest.Must(json.Marshal(fields))))
	return answer.Header.Get("Nats-Service-Error-Code")
}

func TestAnAgentCanOnlyProposeTasks(t *testing.T) {
	s := newScene(t).withPlan()
	floor := threadtest.Must(s.plan.holder.Take(t.Context(), s.plan.task, s.plan.task.State.Grants[0].ID))
	relay := threadtest.Must(s.project.Bus.StartRelay())
	defer relay.Close()
	guest := s.project.Threads.Guest(floor)
	guest.Routes = append(guest.Routes, s.project.Plans.GuestRoute(floor))
	address, leave := relay.Admit(floor.Handle(), guest)
	defer leave()
	conn := s.dial(address)

	for _, verb := range []string{"create", "retry", "skip", "amend", "take", "seen", "ended", "begin", "built", "checked", "moved", "halt"} {
		s.Equal(verb, s.codeOf(conn, "plan_"+verb, `{"plan": "$PLAN", "by": "user", "task": "T2"}`), "in_turn")
	}
	for verb, want := range map[string]string{"pause": "in_turn", "stop": "in_turn", "resume": "in_turn", "resolve": "not_found"} {
		s.Equal(verb, s.codeOf(conn, verb, `{"thread": "$PLAN", "as": "coder"}`), want)
	}
	for _, other := range []string{"user", "reviewer"} {
		s.Equal(other, s.codeOf(conn, "plan_add", `{"plan": "$PLAN", "by": "`+other+`", "task": {"title": "More"}}`), "in_turn")
	}
	s.Equal("stored", s.stored(), planAsIs)

	const proposal = `{"plan": "$PLAN", "by": "coder", "under": "another", "task": {"title": "More"}}`
	for range plans.MaxProposals {
		s.Equal("proposal", s.codeOf(conn, "plan_add", proposal), "")
	}
	s.Equal("one too many", s.codeOf(conn, "plan_add", proposal), "limit")
	added, _ := s.viaCommandLine("task show T4 --json")
	s.Has(added, `"needs":["T1"]`, `"added_by":"coder, working on T1"`)
}

func TestOnlyARunResumesAPlan(t *testing.T) {
	s := newScene(t).withPlan()
	conn := s.dial(os.Getenv("ROTA_BUS_URL"))
	s.Equal("pause", s.codeOf(conn, "pause", `{"thread": "$PLAN", "as": "user"}`), "")
	s.Equal("resume", s.codeOf(conn, "resume", `{"thread": "$PLAN", "as": "user"}`), "not_open")
}

func TestVerifyFindsWhatAPlanHasLost(t *testing.T) {
	for want, pick := range map[string]func(seqs []uint64) []uint64{
		"plan " + planID + " has a gap":                   func(seqs []uint64) []uint64 { return seqs[:1] },
		"plan " + planID + " has lost its latest records": func(seqs []uint64) []uint64 { return seqs[1:] },
		"of its task T1 has got further":                  func(seqs []uint64) []uint64 { return seqs },
	} {
		t.Run(want, func(t *testing.T) {
			s := newScene(t).withPlan()
			said, _ := s.viaCommandLine("verify")
			s.Has(said, "2 threads: nothing is missing")

			var seqs []uint64
			for entry, err := range s.project.Bus.Scan(t.Context(), bus.Plan(s.project.Client.Project().ID, planID), 0) {
				s.Check(err)
				seqs = append(seqs, entry.Seq)
			}
			stream := threadtest.Must(threadtest.Must(jetstream.New(s.dial(os.Getenv("ROTA_BUS_URL")))).Stream(t.Context(), "ROTA_EVENTS"))
			// After a purge the store's counts say nothing, so only the records themselves can show the loss.
			s.Check(s.project.Bus.Purge(t.Context(), bus.Notes(s.project.Client.Project().ID), 0))
			for _, seq := range pick(seqs) {
				s.Check(stream.DeleteMsg(t.Context(), seq))
			}
			said, failed := s.viaCommandLine("verify")
			s.Has(said, want)
			s.Equal("failed", failed, true)
			for _, command := range []string{"status", "verify --accept-loss", "verify"} {
				if said, failed := s.viaCommandLine(command); failed {
					t.Errorf("%s: %s", command, said)
				}
			}
		})
	}
}

func TestTheConsoleOffersOnlyWhatATasksThreadCanDo(t *testing.T) {
	s := newScene(t).withPlan()
	page, _ := s.viaHTTP(s.fill("GET /threads/$TASKTHREAD"))
	s.Has(page, ">Task T1</a>", ">plan "+planID+"</a>", `data-opens="stop"`, "!<button>Pause", `!data-opens="resolve"`)
	page, _ = s.viaHTTP(s.fill("GET /threads/$THREAD"))
	s.Has(page, "<button>Pause", `data-opens="resolve"`, "!of plan")
	list, _ := s.viaHTTP("GET /api/threads")
	s.Has(list, "T1: Model", `!"id":"`+planID)
}

func TestStatusShowsARunningPlan(t *testing.T) {
	s := newScene(t).withPlan()
	said, _ := s.viaCommandLine("status")
	s.Has(said, "Nothing needs you", planID+"  running  2 of 3", "Threads: 2 open")
}

func TestAWatcherHearsThatAPlanIsPaused(t *testing.T) {
	s := newScene(t).withPlan()
	s.Sync(s.project)
	since := threadtest.Must(s.project.Bus.End(t.Context(), bus.Events()))
	s.viaCommandLine("plan pause")
	said, _ := s.viaCommandLine(fmt.Sprint("watch --once --json --kinds plan:paused --since ", since))
	s.Has(said, `"kind":"plan:paused"`, `"plan":"`+planID, `"text":"paused (user)"`)
}
