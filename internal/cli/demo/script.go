package demo

import (
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func step(text, tool, arguments string) fakemodel.Reply {
	return fakemodel.Reply{Text: text, Calls: []fakemodel.Call{{Name: tool, Arguments: arguments}}}
}

func replace(text, old, replacement string) fakemodel.Reply {
	return step(text, "edit_file", `{"path": "cart.sh", "old_string": "`+old+`", "new_string": "`+replacement+`"}`)
}

// The loop's line as it is, after the coder's first try, and after its repair.
const (
	original = "sum=$((sum + price))"
	firstTry = "sum=$((sum + (quantity == 3 ? price * 3 : price)))"
	repaired = "sum=$((sum + price * quantity))"
)

// Each agent's lines, one for each of its model calls. After them it passes.
var (
	coder = []fakemodel.Reply{
		step("The check says that three of one item come out too low. Let me read the code.", "read_file", `{"path": "cart.sh"}`),
		replace("The loop adds each price once.", original, firstTry),
		{Text: "`total` now counts three of one item three times.\n\nDONE"},
		replace("That is right: I only made the test's own case work.", firstTry, repaired),
		{Text: "`total` now multiplies each price by its quantity.\n\nDONE"},
	}
	reviewer = []fakemodel.Reply{
		{Text: "The check passes, but only because the diff makes a special case of 3. Two of one item still cost the same as one.\n\nVERDICT: block"},
		step("I will read the result as a whole.", "read_file", `{"path": "cart.sh"}`),
		{Text: "The fix is right and no larger than it needs to be.\n\n- [x] An empty cart still totals 0\n- [ ] For later: refuse a negative quantity\n\nVERDICT: approve"},
	}
)

func script(pace time.Duration) fakemodel.Script {
	return func(request fakemodel.Request) fakemodel.Reply {
		lines := reviewer
		if isCoder(request) {
			lines = coder
		}
		reply := nextLine(request, lines)
		if strings.HasPrefix(request.Last().Text, "denied") {
			reply = fakemodel.Reply{Text: "STUCK: my edit was denied, so `cart.sh` is not fixed."}
		}
		reply.Pace = pace
		return reply
	}
}

func isCoder(request fakemodel.Request) bool {
	return strings.HasPrefix(request.System, "You are coder")
}

// nextLine returns the first of an agent's lines that it has not said yet.
func nextLine(request fakemodel.Request, lines []fakemodel.Reply) fakemodel.Reply {
	for _, m := range request.Messages {
		if m.Role == "assistant" && len(lines) > 0 {
			lines = lines[1:]
		}
	}
	if len(lines) == 0 {
		return fakemodel.Reply{Text: "PASS"}
	}
	return lines[0]
}
