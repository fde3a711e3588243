package demo

import (
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/fakemodel"
)

func step(text, tool, arguments string) fakemodel.Reply {
	return fakemodel.Reply{Text: text, Calls: []fakemodel.Call{{Name: tool, Arguments: arguments}}}
}

const runTest = `{"command": "` + TestCommand + `"}`

// Each agent's lines, one for each of its model calls. After them it passes.
var (
	coder = []fakemodel.Reply{
		step("I will start with the test.", "run_shell", runTest),
		step("An order with a quantity above one comes out too low. Let me read the code.", "read_file", `{"path": "cart.sh"}`),
		step("The loop adds each price once and ignores the quantity.", "edit_file",
			`{"path": "cart.sh", "old_string": "sum=$((sum + price))", "new_string": "sum=$((sum + price * quantity))"}`),
		step("", "run_shell", runTest),
		{Text: "`total` ignored the quantity of each line. It now multiplies price by quantity, and the test passes."},
	}
	reviewer = []fakemodel.Reply{
		step("I will read the change itself.", "read_file", `{"path": "cart.sh"}`),
		{Text: "The fix is right and no larger than it needs to be. An empty cart still totals 0."},
	}
)

func script(pace time.Duration) fakemodel.Script {
	return func(request fakemodel.Request) fakemodel.Reply {
		lines := reviewer
		if strings.HasPrefix(request.System, "You are coder") {
			lines = coder
		}
		for _, m := range request.Messages {
			if m.Role == "assistant" && len(lines) > 0 {
				lines = lines[1:]
			}
		}
		reply := fakemodel.Reply{Text: "PASS"}
		if len(lines) > 0 {
			reply = lines[0]
		}
		reply.Pace = pace
		return reply
	}
}
