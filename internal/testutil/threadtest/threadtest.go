// Package threadtest gives tests a real server, coordinator and client.
package threadtest

import (
	"context"
	"errors"
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/threads"
)

// A Team is one project on a bus of its own. It ends with the test.
type Team struct {
	Conn   *bus.Conn
	Client *threads.Client
	// Options applies at the next Restart.
	Options threads.CoordinatorOptions

	t      testing.TB
	server *bustest.Server
	stop   func()
}

// Start starts a team.
func Start(t testing.TB, opts threads.CoordinatorOptions) *Team {
	t.Helper()
	team := &Team{Options: opts, t: t, server: bustest.Start(t)}
	team.Conn = team.server.Connect()
	team.Client = threads.NewClient(team.Conn, threads.Project{ID: "shop1", Name: "shop"})
	team.coordinate()
	t.Cleanup(func() { team.stop() })
	return team
}

func (team *Team) coordinate() {
	conn := team.server.Connect()
	opts := team.Options
	done := make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer close(done)
		_ = threads.Coordinate(ctx, conn, opts)
	}()
	team.stop = func() {
		// Closing first makes it a crash: commands under way get no answer.
		conn.Close()
		cancel()
		<-done
	}
}

// Restart replaces the coordinator and the server.
func (team *Team) Restart() {
	team.stop()
	team.server.Restart()
	team.coordinate()
}

// Must panics on an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Agents describes agents with one runner.
func Agents(runner string, names ...string) []threads.Agent {
	agents := make([]threads.Agent, len(names))
	for i, name := range names {
		agents[i] = threads.Agent{Speaker: threads.Speaker{Name: name}, Runner: runner, Approval: approval.AutoEdit}
	}
	return agents
}

// Create starts a thread whose opening message is "task".
func (team *Team) Create(spec threads.Spec) threads.Record {
	spec.Subject = "subject"
	spec.Text = "task"
	return Must(team.Client.Create(team.t.Context(), "user", spec))
}

// Attend makes a worker known until the test ends.
func (team *Team) Attend() *threads.Presence {
	presence := Must(team.Client.Attend(team.t.Context()))
	team.t.Cleanup(presence.Close)
	return presence
}

// Until returns the head, or else the first later record, that satisfies ok.
func (team *Team) Until(thread string, ok func(threads.Record) bool) threads.Record {
	head := Must(team.Client.Find(team.t.Context(), thread))
	if ok(head) {
		return head
	}
	for r, err := range team.Client.Follow(team.t.Context(), head) {
		if ok(Must(r, err)) {
			return r
		}
	}
	panic(errors.New("the records ended without an error"))
}

// Ended waits until a thread is not open.
func (team *Team) Ended(thread string) threads.State {
	return team.Until(thread, func(r threads.Record) bool { return r.State.Status != threads.Open }).State
}

// Turns returns all of a thread's turns.
func (team *Team) Turns(thread string) []threads.Turn {
	ctx := team.t.Context()
	return Must(team.Client.Turns(ctx, Must(team.Client.Find(ctx, thread)), 0))
}
