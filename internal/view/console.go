package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A Listed thread has what the console's list adds.
type Listed struct {
	Thread
	LastSpeaker string `json:"last_speaker"`
	Unread      int    `json:"unread"`
}

// A Call is the JSON form of a tool call with its result.
type Call struct {
	// Said is what the agent wrote before it.
	Said      string `json:"said,omitempty"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	// Output is nil if no result is stored.
	Output  *string `json:"output"`
	IsError bool    `json:"is_error,omitempty"`
	// Denied says why the call was refused, if it was.
	Denied string `json:"denied,omitempty"`

	id string
}

// CallsIn pairs a turn's calls with their results. Text is passed through redact, and then shortened.
func CallsIn(messages []runners.Message, redact func(string) string) []Call {
	shown := func(text string) string { return clip.Middle(redact(text), clip.ToolOutput) }
	calls := []Call{}
	for _, m := range messages {
		for _, call := range m.Calls {
			calls = append(calls, Call{Said: shown(m.Text), Name: call.Name, Arguments: shown(call.Arguments), id: call.ID})
			m.Text = ""
		}
		if m.Result == nil {
			continue
		}
		// Some providers use an id again.
		if i := slices.IndexFunc(calls, func(c Call) bool { return c.id == m.Result.ID && c.Output == nil }); i >= 0 {
			calls[i].Output = new(shown(m.Result.Output))
			calls[i].IsError = m.Result.IsError
			calls[i].Denied = shown(DenialIn(*m.Result))
		}
	}
	return calls
}

// A Failure is the JSON form of an attempt that ended without a turn.
type Failure struct {
	Time    time.Time `json:"time"`
	Thread  string    `json:"thread"`
	Subject string    `json:"subject"`
	Agent   string    `json:"agent"`
	Attempt int       `json:"attempt"`
	Kind    string    `json:"kind"`
	Message string    `json:"message"`
}

var failureWords = map[string]string{
	string(runners.FailAuth): "not logged in", string(runners.FailQuota): "out of quota", string(runners.FailRateLimit): "throttled",
	string(runners.FailOutage): "provider down", string(runners.FailRefusal): "the model declined",
	string(runners.FailUnknownSession): "session lost", string(runners.FailPermission): "not permitted",
	string(runners.FailInvalid): "cannot work as set up", string(runners.FailLimit): "too many calls",
	"timeout": "took too long", "lost": "its worker went away",
}

// Label is the kind of failure in a person's words.
func (f Failure) Label() string { return cmp.Or(failureWords[f.Kind], "ended without a reply") }

// FailureIn describes the failure that a record holds.
func FailureIn(r threads.Record) Failure {
	f := r.Failure
	return Failure{
		Time:    r.Time,
		Thread:  r.State.ID,
		Subject: r.State.Subject,
		Agent:   r.State.Label(f.Member),
		Attempt: f.Attempt,
		Kind:    f.Kind,
		Message: f.Message,
	}
}

// A Sharer is a project with what it shares.
type Sharer struct {
	Link
	Own     bool           `json:"own"`
	Context shared.Context `json:"context"`
	// Freshness is missing if the project's source cannot be read from here.
	Freshness Freshness `json:"freshness,omitempty"`
}

// Freshness says whether what a project shares is what its source has now.
type Freshness string

// The kinds of freshness.
const (
	Fresh Freshness = "fresh"
	Stale Freshness = "stale"
)

// AvailableAgents is the JSON form of what a new thread can be given.
type AvailableAgents struct {
	Agents   []Member `json:"agents"`
	Teams    []string `json:"teams"`
	Projects []string `json:"projects"`
}
