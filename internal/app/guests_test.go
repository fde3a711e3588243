package app

import (
	"testing"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/threads"
)

const hostSettings = `agents:
  frontend: {model: gpt-4o, approval: ask, expose: true}
  hidden: {model: gpt-4o}
`

// offer does what `rota up` does for guests, without taking turns.
func (m *machine) offer(a *App, agents ...string) (stop func()) {
	m.Helper()
	team, err := a.Team(m.Context(), TeamFlags{Agents: agents})
	m.check(err)
	stop, err = a.Offer(m.Context(), team)
	m.check(err)
	m.Cleanup(stop)
	return stop
}

func TestAGuestThatCannotComeIsRefusedWithTheCommandToRun(t *testing.T) {
	m := newMachine(t)
	m.write("web/.rota/config.yaml", hostSettings)
	api, web := m.open("api"), m.open("web")
	invite := func(spec string) error {
		_, err := api.Team(t.Context(), TeamFlags{Agents: []string{spec}})
		return err
	}
	m.refused(invite("web/frontend"), "not a linked project", "`rota link`")
	m.link(api, web.Root)
	m.refused(invite("web/frontend"), "nobody serves web/frontend", web.Root, "`rota up -a frontend --expose`")
	m.offer(web, "frontend", "hidden")
	m.check(invite("WEB/Frontend"))
	m.refused(invite("web/hidden"), "does not expose hidden", "`rota up -a hidden --expose`")
	m.refused(invite("web/frontend=claude"), `leave out "=claude"`)
	m.refused(invite("web/frontend:org/model"), `leave out ":org/model"`)
	m.check(invite("own=native:org/model"))

	_, err := m.open("other").askFor(t.Context(), web.Threads.Project(), "frontend")
	m.refused(err, "web is not linked with other")
}

func TestAGuestKeepsItsModelAndNeverExceedsItsOwnMode(t *testing.T) {
	m := newMachine(t)
	m.write("web/.rota/config.yaml", hostSettings)
	api, web := m.open("api"), m.open("web")
	m.link(api, web.Root)
	team, err := web.Team(t.Context(), TeamFlags{Agents: []string{"frontend", "hidden"}})
	m.check(err)
	host, err := web.newRoster(team, CrewOptions{})
	m.check(err)
	t.Cleanup(host.pool.Close)
	// The thread is made by hand, as a client that ignores the offer would.
	settings := func(name string, mode approval.Mode) (Recruit, error) {
		agent := threads.Agent{Speaker: threads.Speaker{Project: web.Threads.Project().ID, Name: name}, Runner: "native", Model: "o3-pro", Approval: mode}
		head, err := api.Threads.Create(t.Context(), "user", threads.Spec{Subject: "s", Text: "t", To: []threads.Project{web.Threads.Project()}, Agents: []threads.Agent{agent}})
		m.check(err)
		presence, err := web.Threads.Attend(t.Context())
		m.check(err)
		defer presence.Close()
		floor, err := presence.Take(t.Context(), head, head.State.Grants[0].ID)
		m.check(err)
		return host.settingsFor(t.Context(), floor)
	}
	for asked, want := range map[approval.Mode]approval.Mode{approval.FullAuto: approval.Ask, approval.ReadOnly: approval.ReadOnly} {
		got, err := settings("frontend", asked)
		m.check(err)
		m.equal("mode", got.Approval, want)
		m.equal("model", got.Model, "gpt-4o")
	}
	_, err = settings("hidden", approval.ReadOnly)
	m.refused(err, "does not expose hidden")
	_, err = web.Unlink(t.Context(), "api")
	m.check(err)
	_, err = settings("frontend", approval.ReadOnly)
	m.refused(err, "not linked")
}

func TestAGuestThatNobodyWouldRunIsNoticed(t *testing.T) {
	m := newMachine(t)
	m.write("web/.rota/config.yaml", hostSettings)
	api, web := m.open("api"), m.open("web")
	m.link(api, web.Root)
	stop := m.offer(web, "frontend")
	team, err := api.Team(t.Context(), TeamFlags{Agents: []string{"web/frontend"}})
	m.check(err)
	head, err := api.Threads.Create(t.Context(), "user", api.spec(ThreadFlags{Spec: threads.Spec{Subject: "s", Text: "t"}}, team))
	m.check(err)
	m.check(api.unservedFloor(t.Context(), head.State.ID))

	stop()
	m.refused(api.CheckGuests(t.Context(), &head.State), "nobody serves")
	m.write("web/.rota/config.yaml", "agents: {frontend: {runner: claude, expose: true}}")
	m.offer(m.open("web"), "frontend")
	m.refused(api.unservedFloor(t.Context(), head.State.ID), "now uses claude", "`rota up -a frontend=native --expose`")
}
