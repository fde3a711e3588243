package tools_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/runners"
)

// numbered is a server with that many tools, of which the odd ones have effects.
type numbered int

func (numbered) Refresh(context.Context) {}

func (n numbered) Tools() (all []tool.Tool) {
	type args struct {
		N int `json:"n,omitempty"`
	}
	for i := range int(n) {
		effect := []tool.Effect{tool.Reads, tool.Acts}[i%2]
		all = append(all, tool.Define(fmt.Sprint("t", i), fmt.Sprintf("About topic%d.", i), effect, func(_ context.Context, _ tool.Caller, a args) (tool.Action, error) {
			return tool.Action{Run: returns(fmt.Sprintf("t%d ran with %d", i, a.N))}, nil
		}))
	}
	return all
}

func TestNoMoreThan128ToolsAreOffered(t *testing.T) {
	f := newFixture(t, approval.AutoEdit)
	// The fixture has two tools of its own.
	for served, indirect := range map[numbered]bool{126: false, 127: true, 1000: true} {
		f.scope.Toolset.Servers = served
		specs := threadtest.Must(f.open(fmt.Sprint("w", served), returns("")).List(t.Context()))
		has := func(name string) bool {
			return slices.ContainsFunc(specs, func(s runners.ToolSpec) bool { return s.Name == name && len(s.Description) <= 1024 })
		}
		if len(specs) != 128 || !has("act") || !has("ask_human") || has("find_tools") != indirect || has("call_tool") != indirect {
			t.Errorf("with %d tools from servers, %d are offered, and the last is %+v", served, len(specs), specs[len(specs)-1])
		}
	}
}

func TestAToolThatIsNotListedIsUsedAsItself(t *testing.T) {
	type exchange struct{ name, arguments, want string }
	for mode, exchanges := range map[approval.Mode][]exchange{
		approval.AutoEdit: {
			{"find_tools", `{}`, "t298, t299"},
			{"find_tools", `{"query": "Topic299"}`, `t299: About topic299.` + "\n" + `Arguments: {"type":"object"`},
			{"find_tools", `{"query": "t2 t29"}`, "These match too"},
			{"call_tool", `{"name": "t298", "arguments": "{\"n\": 7}"}`, "t298 ran with 7"},
			{"call_tool", `{"name": "t298", "arguments": {"n": "8"}}`, "t298 ran with 8"},
			{"call_tool", `{"name": "t297"}`, "t297 ran with 0"},
			{"call_tool", `{"name": "t299"}`, "needs approval"},
			{"call_tool", `{"name": "t300"}`, `there is no tool "t300"`},
			{"call_tool", `{"name": "call_tool", "arguments": {"name": "t299"}}`, "take one from find_tools"},
			{"call_tool", `{}`, "invalid arguments for call_tool"},
			{"t298", `{}`, "t298 ran with 0"},
		},
		approval.ReadOnly: {
			{"find_tools", `{}`, "t296, t298"},
			{"call_tool", `{"name": "t298"}`, "t298 ran"},
			{"call_tool", `{"name": "t297"}`, "read_only"},
		},
	} {
		f := newFixture(t, mode)
		f.scope.Toolset.Servers = numbered(300)
		f.scope.Allow = []string{"call_tool", "t297"}
		client := f.open("w", returns(""))
		for _, e := range exchanges {
			result := threadtest.Must(client.Call(t.Context(), runners.ToolCall{Key: rand.Text(), Name: e.name, Arguments: e.arguments}))
			if !strings.Contains(result.Output, e.want) || len(result.Output) > 3000 {
				t.Errorf("%s, %s %s: got %q, want %q", mode, e.name, e.arguments, result.Output, e.want)
			}
		}
	}
}
