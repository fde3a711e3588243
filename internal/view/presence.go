package view

// What an agent is doing.
const (
	Working = "working"
	Waiting = "waiting"
	Away    = "away"
)

// A Presence is the JSON form of an agent as it is now.
type Presence struct {
	Name   string `json:"name"`
	Runner string `json:"runner"`
	// Harness is the interactive CLI behind an external agent, if that is known.
	Harness string `json:"harness,omitempty"`
	State   string `json:"state"`
	// Activity is finer than State. It is the agent's most pressing one, if it has turns in several threads.
	Activity Activity `json:"activity"`
	// Thread is the one in which it has that turn, or is due to.
	Thread string `json:"thread,omitempty"`
	// Unseen counts turns in the threads that are not closed.
	Unseen int `json:"unseen"`
}
