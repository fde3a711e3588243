package acp

import (
	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners/internal/headless"
)

// Interrupt has the agent end its turn, so that it stores its session in a state that it can go on from.
func (c *client) Interrupt(*headless.Report) bool {
	if !c.prompting {
		return false
	}
	c.cancelled = true
	c.report.Send(struct {
		message
		Params sdk.CancelNotification `json:"params"`
	}{message: message{Version: "2.0", Method: sdk.AgentMethodSessionCancel}, Params: sdk.CancelNotification{SessionId: c.sessionID()}})
	c.endJobs()
	for _, m := range c.unanswered {
		c.dismiss(m)
	}
	return true
}

// dismiss answers a request of a turn that has been cancelled. An agent may not end the turn before that.
func (c *client) dismiss(m message) {
	if m.Method == sdk.ClientMethodSessionRequestPermission {
		c.respond(m, sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeCancelled()})
		return
	}
	c.refuse(m, &sdk.RequestError{Code: codeCancelled, Message: "The turn was cancelled."})
}
