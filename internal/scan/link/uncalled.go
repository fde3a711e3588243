package link

import (
	"slices"

	"github.com/rota-agents/rota/internal/scan/ir"
)

// A run is the following of a function that nothing was seen to call. If a caller turns up later,
// what the run found is void, since it lacked that caller's prefixes.
type run struct {
	history *history
	parent  *run
}

func (r *run) void() bool {
	for ; r != nil; r = r.parent {
		if r.history.called {
			return true
		}
	}
	return false
}

// Uncalled functions are followed in this order, so that callers tend to come first.
const (
	mainRank = iota
	functionRank
	methodRank
	// lastRank is for those that are given a router.
	lastRank
)

// remember queues a function, in case nothing calls it.
func (m *machine) remember(fn *function) {
	const tries = 3
	h := m.history(fn.node)
	if fn.node.Kid(1) == nil || h.called || (h.queued >= tries && !h.touchesRouters) {
		return
	}
	h.queued++
	rank := functionRank
	switch {
	case fn.owner != nil:
		rank = methodRank
	case fn.node.Text == "main":
		rank = mainRank
	}
	m.uncalled[rank] = append(m.uncalled[rank], fn)
}

func (m *machine) runUncalled() {
	for rank := 0; rank <= lastRank && !m.cancelled; {
		queue := m.uncalled[rank]
		if len(queue) == 0 {
			rank++
			continue
		}
		fn := queue[0]
		m.uncalled[rank] = queue[1:]
		if h := m.history(fn.node); !h.called && !fn.run.void() {
			m.limited(fn.scope.unit.Path, func() {
				if rank < lastRank && m.takesRouter(fn) {
					m.uncalled[lastRank] = append(m.uncalled[lastRank], fn)
				} else {
					m.runAlone(fn, h)
				}
			})
		}
		rank = 0
	}
}

func (m *machine) takesRouter(fn *function) bool {
	return fn.plugin || slices.ContainsFunc(fn.params(), func(param *ir.Node) bool {
		kind, _ := m.eval(param.Kid(0), fn.scope).(external)
		return standIn(kind) != nil
	})
}

func (m *machine) runAlone(fn *function, h *history) {
	m.run = &run{history: h, parent: fn.run}
	defer func() { m.run = nil }()
	// The arguments are unknown, not absent, so defaults do not apply.
	args := arguments{values: make([]value, len(fn.params()))}
	if fn.plugin && len(args.values) > 0 {
		args.values[0] = standIn("fastify.FastifyInstance")
	}
	if c := fn.owner; c != nil {
		if c.latest == nil && !c.isStruct() {
			m.construct(c, arguments{})
		}
		if c.latest == nil {
			c.latest = &object{class: c}
		}
		fn = fn.boundTo(c.latest)
		// A call through an interface is this method's, unless such calls pass different routers.
		calls := m.dispatched[fn.node.Text]
		m.spend(len(calls))
		if len(calls) > 0 && !slices.ContainsFunc(calls, func(a arguments) bool { return a.router() != calls[0].router() }) {
			args = calls[0]
		}
	}
	m.follow(fn, args, h)
}

// atTopLevel does work that happens once, whichever run first needs it.
func (m *machine) atTopLevel(work func()) {
	run := m.run
	frame := m.frame
	m.run = nil
	m.frame = nil
	work()
	m.run = run
	m.frame = frame
}
