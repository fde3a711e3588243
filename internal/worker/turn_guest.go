package worker

import (
	"context"
	"fmt"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/vendors"
)

// admitProcesses gives the turn's processes a way to the bus on which they can act only as this member, and
// only until the turn ends. They need it, since the sandbox hides the bus's credential from them.
func (t *turn) admitProcesses(context.Context) error {
	if t.settings.Private || (accessOf(t.member) == noGate && !t.isConfinedScript()) {
		return nil
	}
	relay, err := t.openRelay()
	if err != nil {
		return fmt.Errorf("cannot open a port for the agent's commands: %w", err)
	}
	guest := t.Ops.Threads.Guest(t.Floor)
	guest.Routes = append(guest.Routes, t.Ops.Plans.GuestRoute(t.Floor))
	guest.Writes = append(guest.Writes, t.claims().Own(t.Floor.Member.Name))
	if t.gate != nil {
		guest.Routes = append(guest.Routes, t.gate.GuestRoutes(t.Floor.Grant.ID)...)
	}
	address, leave := relay.Admit(t.Floor.Handle(), guest)
	t.atEnd(leave)
	t.turnBus = []string{names.TurnBus + "=" + address}
	if t.settings.Config.Trusted {
		// The record of that trust is in rota's home, which is hidden.
		t.turnBus = append(t.turnBus, "ROTA_TRUST=1")
	}
	if t.isConfinedScript() || (vendors.Named(t.member.Runner).OwnTools && t.workdir.sandbox.Confines()) {
		t.agent.Env = t.turnBus
	}
	return nil
}

// isConfinedScript is false for a script that may write, which is the user's own program and keeps the user's rights.
func (t *turn) isConfinedScript() bool {
	return t.member.Runner == config.RunnerScript && t.member.Approval == approval.ReadOnly && t.workdir.sandbox.Confines()
}

// openRelay starts the worker's relay when it is first needed.
func (w *Worker) openRelay() (_ *bus.Relay, err error) {
	w.relaying.Lock()
	defer w.relaying.Unlock()
	if w.relay == nil {
		w.relay, err = w.Conn.StartRelay()
	}
	return w.relay, err
}
