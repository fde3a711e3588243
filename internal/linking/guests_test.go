package linking_test

import (
	"testing"

	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/testutil/apptest"
	"github.com/rota-agents/rota/threads"
)

const hostSettings = `agents:
  frontend: {model: gpt-4o, approval: ask, expose: true}
  hidden: {model: gpt-4o}
`

// offer does what `rota up` does for guests, without taking turns.
func offer(m *apptest.Machine, a *apptest.Project, agents ...string) (stop func()) {
	m.Helper()
	members, err := a.Planner.Team(m.Context(), team.MemberFlags{Agents: agents})
	m.Check(err)
	stop, err = a.Links.Offer(m.Context(), members.Members(), members.Exposed())
	m.Check(err)
	m.Cleanup(stop)
	return stop
}

func TestAGuestThatCannotComeIsRefusedWithTheCommandToRun(t *testing.T) {
	m := apptest.NewMachine(t)
	m.Write("web/.rota/config.yaml", hostSettings)
	api, web := m.Open("api"), m.Open("web")
	invite := func(spec string) error {
		_, err := api.Planner.Team(t.Context(), team.MemberFlags{Agents: []string{spec}})
		return err
	}
	m.Refused(invite("web/frontend"), "not a linked project", "`rota link`")
	m.Link(api, web.Root)
	m.Refused(invite("web/frontend"), "nobody serves web/frontend", web.Root, "`rota up -a frontend --expose`")
	offer(m, web, "frontend", "hidden")
	m.Check(invite("WEB/Frontend"))
	m.Refused(invite("web/hidden"), "does not expose hidden", "`rota up -a hidden --expose`")
	m.Refused(invite("web/frontend=claude"), `leave out "=claude"`)
	m.Refused(invite("web/frontend:org/model"), `leave out ":org/model"`)
	m.Check(invite("own=native:org/model"))

	_, err := linking.AskFor(m.Open("other").Links, t.Context(), web.Threads.Project(), "frontend")
	m.Refused(err, "web is not linked with other")
}

func TestAGuestThatNobodyWouldRunIsNoticed(t *testing.T) {
	m := apptest.NewMachine(t)
	m.Write("web/.rota/config.yaml", hostSettings)
	api, web := m.Open("api"), m.Open("web")
	m.Link(api, web.Root)
	stop := offer(m, web, "frontend")
	_, spec, err := api.Planner.PlanThread(t.Context(), team.ThreadFlags{
		MemberFlags: team.MemberFlags{Agents: []string{"web/frontend"}},
		Spec:        threads.Spec{Subject: "s", Text: "t"},
	})
	m.Check(err)
	head, err := api.Client.Create(t.Context(), "user", spec)
	m.Check(err)
	m.Check(linking.UnservedFloor(api.Links, t.Context(), head.State.ID))

	stop()
	m.Refused(api.Links.CheckGuests(t.Context(), &head.State), "nobody serves")
	m.Write("web/.rota/config.yaml", "agents: {frontend: {runner: claude, expose: true}}")
	offer(m, m.Open("web"), "frontend")
	m.Refused(linking.UnservedFloor(api.Links, t.Context(), head.State.ID), "now uses claude", "`rota up -a frontend=native --expose`")
}
