package demo

import (
	"strings"

	"github.com/rota-agents/rota/internal/fakemodel"
)

func step(text, tool, arguments string) fakemodel.Reply {
	return fakemodel.Reply{Text: text, Calls: []fakemodel.Call{{Name: tool, Arguments: arguments}}}
}

const runTest = `{"command": "` + TestCommand + `"}`

// Each agent's lines, one for each of its model calls. After them it passes.
var (
	edit = step("The loop adds each price once and ignores the quantity.", "edit_file",
		`{"path": "cart.sh", "old_string": "sum=$((sum + price))", "new_string": "sum=$((sum + price * quantity))"}`)
	coder = []fakemodel.Reply{
		step("I will start with the test.", "run_shell", runTest),
		step("An order with a quantity above one comes out too low. Let me read the code.", "read_file", `{"path": "cart.sh"}`),
		edit,
		step("", "run_shell", runTest),
		{Text: "`total` ignored the quantity of each line. It now multiplies price by quantity, and the test passes."},
	}
	coderInBrowser = []fakemodel.Reply{
		step("I will start with the test.", "read_file", `{"path": "test.sh"}`),
		step("It expects three of one item to cost three times as much. Let me read the code.", "read_file", `{"path": "cart.sh"}`),
		edit,
		{Text: "`total` ignored the quantity of each line. It now multiplies price by quantity."},
	}
	reviewer = []fakemodel.Reply{
		step("I will read the change itself.", "read_file", `{"path": "cart.sh"}`),
		{Text: "The fix is right and no larger than it needs to be.\n\n- [x] An empty cart still totals 0\n- [ ] For later: refuse a negative quantity"},
	}
)

func script(opts Options) fakemodel.Script {
	return func(request fakemodel.Request) fakemodel.Reply {
		lines := reviewer
		if isCoder := strings.HasPrefix(request.System, "You are coder"); isCoder && opts.InBrowser {
			lines = coderInBrowser
		} else if isCoder {
			lines = coder
		}
		for _, m := range request.Messages {
			if m.Role == "assistant" && len(lines) > 0 {
				lines = lines[1:]
			}
		}
		reply := fakemodel.Reply{Text: "PASS"}
		if last := request.Last().Text; len(lines) == 1 && (strings.Contains(last, "denied") || strings.Contains(last, "+ price))") && !strings.Contains(last, "* quantity")) {
			reply.Text = "`cart.sh` is as it was, so the test still fails."
		} else if len(lines) > 0 {
			reply = lines[0]
		}
		reply.Pace = opts.Pace
		return reply
	}
}
