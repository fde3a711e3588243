package worker_test

import (
	"testing"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/testutil/apptest"
	"github.com/rota-agents/rota/internal/worker"
	"github.com/rota-agents/rota/threads"
)

const hostSettings = `agents:
  frontend: {model: gpt-4o, approval: ask, expose: true}
  hidden: {model: gpt-4o}
`

func TestAGuestKeepsItsModelAndNeverExceedsItsOwnMode(t *testing.T) {
	m := apptest.NewMachine(t)
	m.Write("web/.rota/config.yaml", hostSettings)
	api, web := m.Open("api"), m.Open("web")
	m.Link(api, web.Root)
	members, err := web.Planner.Team(t.Context(), team.MemberFlags{Agents: []string{"frontend", "hidden"}})
	m.Check(err)
	host, err := web.NewWorker(t.Context(), members, worker.Options{})
	m.Check(err)
	t.Cleanup(host.Close)
	// The thread is made by hand, as a client that ignores the offer would.
	settings := func(name string, mode approval.Mode) (team.Member, error) {
		agent := threads.Agent{Speaker: threads.Speaker{Project: web.Threads.Project().ID, Name: name}, Runner: "native", Model: "o3-pro", Approval: mode}
		head, err := api.Client.Create(t.Context(), "user", threads.Spec{Subject: "s", Text: "t", To: []threads.Project{web.Threads.Project()}, Agents: []threads.Agent{agent}})
		m.Check(err)
		presence, err := web.Client.Attend(t.Context())
		m.Check(err)
		defer presence.Close()
		floor, err := presence.Take(t.Context(), head, head.State.Grants[0].ID)
		m.Check(err)
		return worker.MemberFor(host, t.Context(), floor)
	}
	for asked, want := range map[approval.Mode]approval.Mode{approval.FullAuto: approval.Ask, approval.ReadOnly: approval.ReadOnly} {
		got, err := settings("frontend", asked)
		m.Check(err)
		m.Equal("mode", got.Approval, want)
		m.Equal("model", got.Model, "gpt-4o")
	}
	_, err = settings("hidden", approval.ReadOnly)
	m.Refused(err, "does not expose hidden")
	_, err = web.Links.Unlink(t.Context(), "api")
	m.Check(err)
	_, err = settings("frontend", approval.ReadOnly)
	m.Refused(err, "not linked")
}
