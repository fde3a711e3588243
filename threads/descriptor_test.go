package threads

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rota-agents/rota/bus"
)

func TestEveryNamedPolicyHasADescriptor(t *testing.T) {
	named := slices.Sorted(slices.Values(OfferedPolicies()))
	if !slices.Equal(named, Policies()) {
		t.Errorf("policies.Names has %v, but the files of this package register %v", named, Policies())
	}
	for _, policy := range Policies() {
		if policy.Traits().Description == "" {
			t.Errorf("%s has no description", policy)
		}
	}
}

func TestACoordinatorRefusesAPolicyThatItLacks(t *testing.T) {
	const id = "abcdefgh"
	projects := []Project{{ID: "p"}}
	sender := envelope{Thread: id, By: Speaker{Project: "p", Name: "user"}}

	t.Run("in a new thread", func(t *testing.T) {
		var f family
		create := createCommand{envelope: sender, Projects: projects, Spec: Spec{Subject: "s", Text: "t", Policy: "later"}}
		_, err := f.decide(create, time.Now())
		if !errors.Is(err, bus.ErrInvalid) {
			t.Errorf("got %v, want an invalid request", err)
		}
	})
	t.Run("in a stored thread", func(t *testing.T) {
		var f family
		f.accept(Record{State: State{ID: id, Root: id, Projects: projects, Status: Open, Policy: "later"}})
		_, err := f.decide(postCommand{envelope: sender, Text: "t"}, time.Now())
		if !errors.Is(err, bus.ErrNewerFormat) {
			t.Errorf("got %v, want a newer format", err)
		}
	})
}
