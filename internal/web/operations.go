package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/version"
	"github.com/rota-agents/rota/threads"
)

// answerTime is how long the bus may be silent before it counts as away.
const answerTime = 2 * time.Second

func (c *console) healthy(ctx context.Context) bool {
	return c.Bus.Reachable(ctx, answerTime) && threads.Coordinated(ctx, c.Bus)
}

func (c *console) health(w http.ResponseWriter, r *http.Request) error {
	if !c.healthy(r.Context()) {
		return bus.ErrUnavailable.With("the coordinator does not answer: see `rota hub status`")
	}
	return reply(w, http.StatusOK, okForm{true})
}

// gauges is Prometheus's text format. The client library would add a millisecond to every start of rota.
type gauges struct {
	text strings.Builder
	name string
}

func (g *gauges) begin(name, help string) *gauges {
	g.name = "rota_" + name
	fmt.Fprintf(&g.text, "# HELP %s %s\n# TYPE %[1]s gauge\n", g.name, help)
	return g
}

func (g *gauges) is(value float64) { fmt.Fprintln(&g.text, g.name, value) }

func (g *gauges) with(label, is string, value float64) {
	fmt.Fprintf(&g.text, "%s{%s=\"%s\"} %v\n", g.name, label, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(is), value)
}

func (c *console) metrics(w http.ResponseWriter, r *http.Request) error {
	var g gauges
	g.begin("build_info", "The release of rota.").with("version", version.String(), 1)
	g.begin("console_tabs", "Connections to /api/events.").is(float64(c.tabs.open.Load()))
	g.begin("hub_up", "Whether the bus and its coordinator answer.")
	if !c.healthy(r.Context()) {
		g.is(0)
	} else {
		g.is(1)
		if err := c.measure(r.Context(), &g); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write([]byte(g.text.String()))
	return nil
}

func (c *console) measure(ctx context.Context, g *gauges) error {
	heads, headsErr := c.Threads.ListAll(ctx)
	pending, pendingErr := c.Approvals.Pending(ctx)
	notes, notesErr := c.Notes.List(ctx)
	if err := cmp.Or(headsErr, pendingErr, notesErr); err != nil {
		return err
	}
	var turns, working, input, output, cost, unpriced float64
	byStatus := map[threads.Status]float64{}
	for _, head := range heads {
		s := &head.State
		used := head.State.Usage()
		if !s.Solo {
			byStatus[s.Status]++
		}
		turns += float64(s.Turns - cmp.Or(s.Fork, &threads.Fork{}).Turn)
		input += float64(used.InputTokens)
		output += float64(used.OutputTokens)
		cost += s.Charged
		if used.CostUSD == nil && !used.IsZero() {
			unpriced++
		}
		for _, grant := range s.Grants {
			if grant.Worker != "" {
				working++
			}
		}
	}
	g.begin("threads", "The project's threads.")
	for _, status := range []threads.Status{threads.Open, threads.Paused, threads.Resolved, threads.Stopped} {
		g.with("status", string(status), byStatus[status])
	}
	g.begin("turns", "Turns stored in threads and sessions.").is(turns)
	g.begin("turns_running", "Turns and checks that a worker has taken.").is(working)
	g.begin("tokens", "Tokens charged to threads and sessions.").with("direction", "input", input)
	g.with("direction", "output", output)
	g.begin("cost_usd", "What is known of their cost, at list prices.").is(cost)
	g.begin("unpriced", "Threads and sessions with tokens of unknown cost.").is(unpriced)
	g.begin("requests_pending", "Approvals and questions that wait for a person.").is(float64(len(pending)))
	g.begin("notes", "Keeper's notes.").is(float64(len(notes)))
	return nil
}
