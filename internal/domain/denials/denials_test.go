package denials

import "testing"

func TestOnlyRotasOwnRefusalsAreDenials(t *testing.T) {
	for result, want := range map[string]string{
		Prefix + ByUser + ". Do not try":                                  "you denied it",
		"Blocked by a hook: " + Prefix + ByUserWithReason + "not on main": "you denied it: not on main",
		Prefix + NeedsApproval + ". The user can permit it with --allow":  "it needs your approval, and nobody was there to ask",
		Prefix + ReadOnly + ", so you cannot":                             "the agent may only read",
		Prefix + `"a.go" is claimed by bob: work on something else`:       `"a.go" is claimed by bob`,
		"denied: requested access to the resource is denied":              "",
		"exit status 1": "",
	} {
		if got, found := In(result); got.Words() != want || found != (want != "") {
			t.Errorf("%q: got %+v, %t", result, got, found)
		}
	}
}
