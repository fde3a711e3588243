// Package login says whether a vendor's CLI has the means to call a model.
package login

// A State is what can be told without asking the vendor.
type State string

const (
	// Unknown is the zero State. The CLI may well work.
	Unknown State = ""
	// Present means that the CLI has a login or a key. Only the vendor can say whether it is still good.
	Present State = "present"
	// Doubtful means that the CLI probably cannot work. It runs if it is named, or if there is nothing else.
	Doubtful State = "doubtful"
	// Missing means that the CLI surely cannot work.
	Missing State = "missing"
)

// A Status is a State, with an explanation if that is Doubtful or Missing.
type Status struct {
	State State
	// Problem is a clause such as "codex is not logged in", and Fix one such as "run `codex login`".
	Problem, Fix string
}

// Advice joins the problem and the fix.
func (s Status) Advice() string { return s.Problem + ": " + s.Fix }

// A Checker is a runner that can tell its CLI's Status. It calls no model, and sends nothing over the network.
// It starts the CLI only if files and variables show no login.
type Checker interface {
	CheckLogin() Status
}
