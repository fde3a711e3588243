package testenv

import (
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

// A Vendor says how to point a real CLI at the fake model, and how a model makes it do things.
type Vendor struct {
	// Name is that of the runner and of the program. Model is what to ask it for, or empty.
	Name, Model string
	// Setup writes the user's own configuration under home, and returns the variables that go with
	// it. Those of all vendors can be used together.
	Setup func(t testing.TB, home, url string) []string
	// Shell and Write return calls of the CLI's own tools. The path is absolute.
	Shell func(r fakemodel.Request, command string) fakemodel.Call
	Write func(r fakemodel.Request, path, content string) fakemodel.Call
	// Team returns a call of one of rota's MCP tools.
	Team func(r fakemodel.Request, tool, arguments string) fakemodel.Call
	// Aside, if set, recognises a request that is not for the turn itself, such as one for a title.
	// It is answered with plain text, and the CLI does not count it in its usage.
	Aside func(r fakemodel.Request) bool
	// NoUsage is set for a CLI that reports no tokens.
	NoUsage bool
}

// Vendors has each CLI's file add its own.
var Vendors []Vendor
