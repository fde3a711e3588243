// Package denials has what a model is told of a tool call that was refused, and reads that back for a person.
// A vendor CLI stores only the text of a call's result, so the text is all that tells a denial from an error.
package denials

import "strings"

// Prefix begins every refusal. The other constants are the ways in which one can go on.
const (
	Prefix = "denied: "

	ByUser           = "the user refused this call"
	ByUserWithReason = ByUser + ", and said: "
	NeedsPerson      = "a person must approve this ("
	NeedsApproval    = "this call needs approval, and nobody is there to ask"
	ReadOnly         = "you are in read_only mode"
)

// A Denial says why a call was refused, in words for a person.
type Denial struct {
	// ByUser is set if the user was asked. Reason is then their own, and may be empty.
	ByUser bool
	Reason string
}

// In finds the denial in the result of a call that failed. A vendor CLI may have put words of its own before it.
func In(result string) (Denial, bool) {
	_, told, found := strings.Cut(result, Prefix)
	switch {
	case !found:
		return Denial{}, false
	case strings.HasPrefix(told, ByUserWithReason):
		return Denial{ByUser: true, Reason: strings.TrimPrefix(told, ByUserWithReason)}, true
	case strings.HasPrefix(told, ByUser):
		return Denial{ByUser: true}, true
	case strings.HasPrefix(told, NeedsPerson), strings.HasPrefix(told, NeedsApproval):
		return Denial{Reason: "it needs your approval, and nobody was there to ask"}, true
	case strings.HasPrefix(told, ReadOnly):
		return Denial{Reason: "the agent may only read"}, true
	case strings.Contains(told, " is claimed by "):
		claim, _, _ := strings.Cut(told, ": work on something else")
		return Denial{Reason: claim}, true
	}
	return Denial{}, false
}

// Words gives the reason without a full stop, as in "you denied it: not on main".
func (d Denial) Words() string {
	if !d.ByUser {
		return d.Reason
	}
	return strings.TrimSuffix("you denied it: "+d.Reason, ": ")
}
