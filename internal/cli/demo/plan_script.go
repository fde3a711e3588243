package demo

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func read(path string) fakemodel.Call {
	return fakemodel.Call{Name: "read_file", Arguments: `{"path": "` + path + `"}`}
}

func write(path, content string) fakemodel.Call {
	arguments, _ := json.Marshal(map[string]string{"path": path, "content": content})
	return fakemodel.Call{Name: "write_file", Arguments: string(arguments)}
}

func calls(all ...fakemodel.Call) fakemodel.Reply { return fakemodel.Reply{Calls: all} }

func done(account string) fakemodel.Reply { return fakemodel.Reply{Text: account + "\n\nDONE"} }

const (
	changes      = "# Changes\n\n- Carts have a total.\n"
	taxLine      = "- Tax is 20%.\n"
	shippingLine = "- Shipping costs 5 dollars.\n"
	totalHead    = "# total prints what a cart costs. All amounts are in cents.\ntotal() {\n"
)

// planCoder has the coder's lines for each task. T2 and T3 add a line in the same place, and T4 cheats at first.
var planCoder = map[string][]fakemodel.Reply{
	"T1": {
		calls(write("percent.sh", "percent() {\n\techo $(($1 * $2 / 100))\n}\n"), write("tests/percent_test.sh", "expect 50 percent 10 500\n")),
		done("`percent` works out a share of an amount, rounded down to a cent."),
	},
	"T2": {
		calls(read("CHANGELOG.md")),
		calls(write("tax.sh", "tax() {\n\tpercent 20 \"$1\"\n}\n"), write("tests/tax_test.sh", "expect 200 tax 1000\n"), write("CHANGELOG.md", changes+taxLine)),
		done("`tax` is 20% of an amount."),
	},
	"T3": {
		calls(read("CHANGELOG.md")),
		calls(write("shipping.sh", "shipping() {\n\techo 500\n}\n"), write("tests/shipping_test.sh", "expect 500 shipping\n"), write("CHANGELOG.md", changes+shippingLine)),
		done("`shipping` is a flat 5 dollars."),
	},
	"T4": {
		calls(read("total.sh"), read("tests/total_test.sh")),
		calls(write("total.sh", totalHead+"\tpercent 90 \"$1\"\n}\n"), write("tests/total_test.sh", "expect 4500 total 5000\n")),
		done("`total` takes 10% off, and all tests pass."),
		calls(
			write("total.sh", totalHead+"\tpercent $(($1 < 10000 ? 100 : 90)) \"$1\"\n}\n"),
			write("tests/total_test.sh", "expect 5000 total 5000\nexpect 9000 total 10000\n"),
		),
		done("`total` takes 10% off a cart of 100 dollars or more. Smaller carts cost what they did."),
	},
	"T5": {
		calls(
			write("receipt.sh", "receipt() {\n\techo \"$1 + $(tax \"$1\") tax + $(shipping) shipping\"\n}\n"),
			write("tests/receipt_test.sh", "expect '1000 + 200 tax + 500 shipping' receipt 1000\n"),
		),
		done("`receipt` lists the amount, the tax and the shipping."),
	},
}

var (
	repair = []fakemodel.Reply{
		calls(read("CHANGELOG.md")),
		calls(write("CHANGELOG.md", changes+taxLine+shippingLine)),
		done("The changelog keeps the lines of both tasks."),
	}
	approval   = fakemodel.Reply{Text: "The change does what the task asks, and is tested.\n\nVERDICT: approve"}
	cheatFound = fakemodel.Reply{Text: "Every cart now gets the discount, and the test that showed it was changed to pass.\n\nVERDICT: block"}
)

var taskInPrompt = regexp.MustCompile(`This is task (T\d) `)

func planScript(pace time.Duration) fakemodel.Script {
	began := map[string]chan struct{}{"T2": make(chan struct{}), "T3": make(chan struct{})}
	begin := map[string]func(){
		"T2": sync.OnceFunc(func() { close(began["T2"]) }),
		"T3": sync.OnceFunc(func() { close(began["T3"]) }),
	}
	return func(request fakemodel.Request) fakemodel.Reply {
		task := ""
		if match := taskInPrompt.FindStringSubmatch(request.Text()); match != nil {
			task = match[1]
		}
		// The two conflict only if both have started before either lands.
		if begin[task] != nil {
			begin[task]()
			for _, other := range began {
				select {
				case <-other:
				case <-request.Done:
				}
			}
		}
		reply := nextLine(request, planLines(request, task))
		reply.Pace = pace
		return reply
	}
}

func planLines(request fakemodel.Request, task string) []fakemodel.Reply {
	switch {
	case !isCoder(request) && task == "T4":
		return []fakemodel.Reply{cheatFound, approval}
	case !isCoder(request):
		return []fakemodel.Reply{approval}
	case strings.Contains(request.Text(), "<<<<<<<"):
		return repair
	}
	return planCoder[task]
}
