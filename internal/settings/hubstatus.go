package settings

import (
	"context"
	"fmt"
	"time"

	"github.com/rota-agents/rota/threads"
)

// A HubStatus says whether commands would find a coordinator.
type HubStatus struct {
	Running  bool      `json:"running"`
	External bool      `json:"external"`
	Home     string    `json:"home"`
	PID      int       `json:"pid,omitempty"`
	URL      string    `json:"url,omitempty"`
	Shared   string    `json:"shared,omitempty"`
	Started  time.Time `json:"started,omitzero"`
}

func (s HubStatus) String() string {
	switch {
	case s.External && s.Running:
		return "A coordinator answers on the external bus."
	case s.External:
		return "No coordinator answers on the external bus: start one with `rota hub run`."
	case s.Shared != "":
		return fmt.Sprintf("The hub is running: pid %d, shared at %s, since %s, in %s.", s.PID, s.Shared, s.Started.Local().Format(time.DateTime), s.Home)
	case s.Running:
		return fmt.Sprintf("The hub is running: pid %d, at %s, since %s, in %s.", s.PID, s.URL, s.Started.Local().Format(time.DateTime), s.Home)
	}
	return "The hub is not running. The next command that needs it will start it."
}

// HubStatus starts nothing.
func (p *Project) HubStatus(ctx context.Context) (HubStatus, error) {
	status := HubStatus{Home: string(p.Home), External: p.Config.Bus.URL != ""}
	if !status.External {
		address, err := p.Home.Find()
		if address != nil {
			status.Running = true
			status.PID = address.PID
			status.URL = address.URL
			status.Started = address.Started
			status.Shared = address.Shared
		}
		return status, err
	}
	conn, err := p.Dial(ctx)
	if err != nil {
		return status, err
	}
	defer conn.Close()
	status.Running = threads.Coordinated(ctx, conn)
	return status, nil
}
