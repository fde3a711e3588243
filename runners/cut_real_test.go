package runners_test

import (
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/acp"
	"github.com/rota-agents/rota/runners/claude"
	"github.com/rota-agents/rota/runners/codex"
	"github.com/rota-agents/rota/runners/grok"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func newVendorRunner(name string, opts runners.CLIOptions) (runners.Runner, error) {
	switch name {
	case "claude":
		return claude.New(opts)
	case "codex":
		return codex.New(opts)
	case "grok":
		return grok.New(opts)
	}
	return acp.New(name, opts)
}

// runAgainst takes one turn with a real CLI, whose model gives the same reply however often it is asked.
// If afterTool is set, the model first says something and runs a command.
func runAgainst(t *testing.T, vendor testenv.Vendor, reply fakemodel.Reply, afterTool bool) (string, error) {
	t.Helper()
	testenv.RequireReal(t, vendor.Name)
	var asked atomic.Int32
	model := testenv.Model(t, func(request fakemodel.Request) fakemodel.Reply {
		if vendor.Aside != nil && vendor.Aside(request) {
			return fakemodel.Reply{Text: "An aside."}
		}
		number := asked.Add(1)
		if afterTool && number == 1 {
			return fakemodel.Reply{Text: "Let me look.", Calls: []fakemodel.Call{vendor.Shell(request, "true")}}
		}
		return reply
	})
	home, env := testenv.Home(t)
	env = append(env, vendor.Setup(t, home, model.URL())...)
	runner, err := newVendorRunner(vendor.Name, runners.CLIOptions{Dir: t.TempDir(), Env: env, Model: vendor.Model, Approval: runners.FullAuto})
	if err != nil {
		t.Fatal(err)
	}
	var host runnertest.Host
	return runner.Run(t.Context(), host.Turn("Be brief.", "Go."))
}

func TestRealCLIsFailOnAReplyThatIsCutShort(t *testing.T) {
	// Each CLI has its own words for the cause.
	causes := map[fakemodel.Fault]*regexp.Regexp{
		fakemodel.Filtered:    regexp.MustCompile(`refus|content_filter|safeguards`),
		fakemodel.OutputLimit: regexp.MustCompile(`token limit|max_(output_)?tokens|token maximum`),
	}
	kinds := map[fakemodel.Fault]runners.FailureKind{fakemodel.Filtered: runners.FailRefusal, fakemodel.OutputLimit: runners.FailInvalid}
	moments := []struct {
		name      string
		text      string
		afterTool bool
	}{
		{name: "in the text", text: "Half an ans"},
		{name: "in the text after a tool", text: "Half an ans", afterTool: true},
		{name: "before any text after a tool", afterTool: true},
	}
	for _, vendor := range testenv.Vendors {
		for fault, cause := range causes {
			for _, moment := range moments {
				t.Run(vendor.Name+"/"+string(fault)+"/"+moment.name, func(t *testing.T) {
					reply, err := runAgainst(t, vendor, fakemodel.Reply{Text: moment.text, Fault: fault}, moment.afterTool)
					kind := runners.KindOf(err)
					if reply != "" || kind != kinds[fault] || !cause.MatchString(err.Error()) {
						t.Errorf("got %q and the %s failure %v", reply, kind, err)
					}
				})
			}
		}
	}
}
