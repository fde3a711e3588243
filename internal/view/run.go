package view

import (
	"fmt"
	"strings"
)

// A Run is the JSON form of the process that has last served a thread or a plan on this machine.
type Run struct {
	Detached bool `json:"detached"`
	// PID is set for as long as the process serves.
	PID int    `json:"pid,omitempty"`
	Log string `json:"log,omitempty"`
	// Died is set if the process is gone without a last word, and Error if it has ended for a failure of its own.
	Died  bool   `json:"died,omitempty"`
	Error string `json:"error,omitempty"`
	// NotifyError says why a notification was given up.
	NotifyError string `json:"notify_error,omitempty"`
}

// Flags returns what a command needs to continue the run as it was. The run may be nil.
func (r *Run) Flags() []string {
	if r == nil || !r.Detached {
		return nil
	}
	return []string{"--detach"}
}

// Remarks words what the status of a thread or a plan does not say. The run may be nil.
func (r *Run) Remarks() string {
	if r == nil {
		return ""
	}
	var lines []string
	if r.Detached && r.PID != 0 {
		lines = append(lines, fmt.Sprintf("Its detached process has the id %d.", r.PID))
	}
	if r.Detached {
		lines = append(lines, "Its log is "+r.Log)
	}
	if r.NotifyError != "" {
		lines = append(lines, "The notify command has failed, so "+r.NotifyError)
	}
	return strings.Join(lines, "\n")
}
