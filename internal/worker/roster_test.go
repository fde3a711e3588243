package worker

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/threads"
)

const standInSettings = `agents:
  writer: {runner: script, command: [sh]}
  reader: {runner: script, command: [sh], approval: read_only}
  generic: {runner: acp, command: [sh]}
  by-writer: {runner: script, command: [sh], fallback: writer}
  also-by-writer: {runner: script, command: [sh], fallback: writer}
  by-reader: {runner: script, command: [sh], fallback: reader}
  by-generic: {runner: script, command: [sh], fallback: generic}
  careful: {runner: script, command: [sh], approval: read_only, fallback: writer}
  absent: {runner: claude, command: [/no/such/claude], fallback: by-absent}
  by-absent: {runner: script, command: [sh], fallback: absent}
`

func rosterOf(t *testing.T, members, approvals string) (*roster, error) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "ROTA_HOME"} {
		t.Setenv(name, filepath.Join(dir, name))
	}
	file := filepath.Join(dir, "settings.yaml")
	testenv.WriteFile(t, file, standInSettings)
	project, err := settings.Open(settings.Options{Root: dir, ConfigFile: file, Warn: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	planner := team.Planner{Settings: project, Models: &team.Models{Settings: project}}
	chosen, err := planner.Team(t.Context(), team.MemberFlags{Agents: strings.Fields(members), Approvals: strings.Fields(approvals)})
	if err != nil {
		t.Fatal(err)
	}
	r, err := newRoster(planner.Models, chosen, Options{})
	t.Cleanup(r.pool.Close)
	return r, err
}

func TestAFallbackIsCheckedInItsMembersModeBeforeAnyTurn(t *testing.T) {
	const script = "its fallback writer: a script cannot stand in for a read_only agent"
	for _, test := range []struct{ members, approvals, refusal string }{
		{"by-writer by-generic", "", ""},
		{"by-reader", "read_only", ""},
		{"absent by-absent", "read_only by-absent=ask absent=ask", ""},
		{"careful", "", "agent careful: " + script},
		{"by-writer", "read_only", "agent by-writer: " + script},
		{"writer by-writer also-by-writer", "also-by-writer=read_only", "agent also-by-writer: " + script},
		{"by-generic", "read_only", "cannot be read_only"},
		{"generic by-generic", "by-generic=read_only", "agent by-generic: its fallback generic"},
	} {
		_, err := rosterOf(t, test.members, test.approvals)
		if test.refusal == "" && err != nil || test.refusal != "" && (!errors.Is(err, bus.ErrInvalid) || !strings.Contains(err.Error(), test.refusal)) {
			t.Errorf("%s with %q: got %v, want %q", test.members, test.approvals, err, test.refusal)
		}
	}
}

// A thread that `rota up` serves can be narrower than the team that it started with.
func TestAScriptDoesNotStandInWhereTheThreadIsReadOnly(t *testing.T) {
	r, err := rosterOf(t, "by-writer", "")
	if err != nil {
		t.Fatal(err)
	}
	w := &Worker{roster: r, home: &workdir{}}
	_, err = w.Staff(t.Context(), agents.Assignment{Floor: &threads.Floor{
		Head:  threads.Record{State: threads.State{Projects: []threads.Project{{}}}},
		Grant: threads.Grant{StandIn: true},
		Actor: threads.Agent{Speaker: threads.Speaker{Name: "writer"}, Runner: "script", Approval: approval.ReadOnly},
	}})
	if err == nil || !strings.Contains(err.Error(), "a script cannot stand in") {
		t.Errorf("got %v", err)
	}
}
