package threads

import (
	"cmp"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
)

// A ticket names the grant that a worker's command is about. Such commands need no key, because the state
// shows whether they have been applied.
type ticket struct {
	Grant  string `json:"grant"`
	Worker string `json:"worker"`
}

func (t ticket) thread() string { return threadOf(t.Grant) }

// ownGrant returns the worker's grant, which must be of one of these kinds.
func (t ticket) ownGrant(c *change, kinds ...GrantKind) (*Grant, error) {
	if g := c.State.Grant(t.Grant); g != nil && g.Worker != "" && g.Worker == t.Worker && slices.Contains(kinds, g.Kind) {
		return g, nil
	}
	return nil, ErrRevoked
}

type claimCommand struct{ ticket }

func (cmd claimCommand) apply(c *change) error {
	s := &c.State
	g := s.Grant(cmd.Grant)
	switch {
	case cmd.Worker == "":
		return bus.ErrInvalid.With("a claim names its worker")
	case g != nil && g.Worker == cmd.Worker:
		return errUnchanged
	case g == nil || g.Worker != "" || s.answeredByPost(*g):
		return ErrRevoked
	}
	if end := c.Budget.forbidsGrant(s, *g); end != nil {
		c.endAtLimit(*end)
		return nil
	}
	c.assign(g, cmd.Worker)
	return nil
}

// A Reply is a worker's answer to a grant. A text of just PASS passes.
type Reply struct {
	Text string `json:"text"`
	// Saw is the last turn that the agent was shown. Later ones stay unseen.
	Saw int `json:"saw"`
	// Steered is how many turns after Saw it was shown while it worked.
	Steered int `json:"steered,omitempty"`
	// Heard, if set, is the last turn up to which it was shown all that the user wrote. It goes further than
	// Steered if others have spoken in between, as on a panel.
	Heard int `json:"heard,omitempty"`
	// Session names the transcript behind the reply.
	Session string `json:"session,omitempty"`
	// Before is the files when the turn began. A verdict is about those.
	Before []Observation `json:"before,omitempty"`
	// ShownChanges is set if the agent was shown how they differ from the [Checkout.Base].
	ShownChanges bool `json:"shown_changes,omitempty"`
	// Asked is set if the agent has had the [State.Question], and Text ends with its answer.
	Asked bool `json:"asked,omitempty"`
	Effects
}

// Effects are what a turn did to its checkout.
type Effects struct {
	Files []string `json:"files,omitempty"`
	// Breaches need only a path and its holder.
	Breaches []Breach `json:"breaches,omitempty"`
	// After is the files when the turn ended. Without it, a member that may write is taken to have changed them.
	After []Observation `json:"after,omitempty"`
}

const (
	mostFiles    = 200
	mostBreaches = 20
)

type replyCommand struct {
	ticket
	Reply
}

func (cmd replyCommand) apply(c *change) error {
	if cmd.Grant != "" && slices.ContainsFunc(c.State.Members, func(m Member) bool { return m.Answered == cmd.Grant }) {
		return errUnchanged
	}
	g, err := cmd.ownGrant(c, GrantTurn)
	if err := cmp.Or(err, checkText(cmd.Text)); err != nil {
		return err
	}
	by := g.Member
	if err := c.State.validateObservations(by.Project, slices.Concat(cmd.Before, cmd.After)); err != nil {
		return err
	}
	files := cmd.Files[:min(len(cmd.Files), mostFiles)]
	c.answer(*g, cmd.Reply, Turn{Text: cmd.Text, Session: cmd.Session, Files: files, MoreFiles: len(cmd.Files) - len(files)})
	c.noteBreaches(by, cmd.Breaches)
	return nil
}

func (c *change) noteBreaches(by Speaker, found []Breach) {
	s := &c.State
	for _, b := range found[:min(len(found), mostBreaches)] {
		b = Breach{Path: clip.Ellipsis(b.Path, maxLabelSize), Holder: clip.Ellipsis(b.Holder, maxLabelSize), By: by, Turn: 0}
		// Each attempt at a turn finds those of the attempts before it again.
		s.Breaches = slices.DeleteFunc(s.Breaches, func(earlier Breach) bool { return earlier == b })
		b.Turn = cmp.Or(c.Turn, &Turn{}).N
		c.Breaches = append(c.Breaches, b)
	}
	all := slices.Concat(s.Breaches, c.Breaches)
	s.Breaches = all[max(0, len(all)-mostBreaches):]
}

// admitCommand asks whether a model call may start, and charges its estimate.
// If a limit forbids it, the grant is gone.
type admitCommand struct {
	ticket
	Step     int     `json:"step"`
	Estimate int64   `json:"estimate"`
	Dollars  float64 `json:"dollars,omitempty"`
}

func (cmd admitCommand) apply(c *change) error {
	g, err := cmd.ownGrant(c, GrantTurn)
	if err != nil {
		return err
	}
	meter := &c.State.Member(g.Member).Meter
	switch {
	case cmd.Estimate < 0 || cmd.Estimate > mostTokens || cmd.Dollars < 0 || cmd.Dollars > mostCost:
		return bus.ErrInvalid.With("the estimate is out of range")
	case meter.Grant == g.ID && cmd.Step <= meter.Step:
		return errUnchanged
	case meter.Grant != g.ID:
		*meter = Meter{Grant: g.ID}
	}
	if end := c.Budget.forbidsWork(&c.State); end != nil {
		c.withdraw(cmd.Grant)
		c.endAtLimit(*end)
		return nil
	}
	c.State.Charged += cmd.Dollars
	meter.Step = cmd.Step
	meter.Estimate += cmd.Estimate
	c.State.Estimated += cmd.Estimate
	return nil
}

// spendCommand replaces an estimate with what was used. It ends nothing, so that a reply
// which has been paid for is still committed.
type spendCommand struct {
	ticket
	Step     int   `json:"step"`
	Used     Usage `json:"used"`
	Replaces int64 `json:"replaces"`
	// Dollars is added to the charge, and is negative if the estimate was too high.
	Dollars float64 `json:"dollars,omitempty"`
	// Unpriced says that the tokens have no known cost.
	Unpriced bool `json:"unpriced,omitempty"`
}

func (cmd spendCommand) apply(c *change) error {
	m := find(c.State.Members, func(m Member) bool { return m.Meter.Grant == cmd.Grant })
	switch u := cmd.Used; {
	case min(u.InputTokens, u.OutputTokens, u.CachedTokens, cmd.Replaces) < 0 || max(u.InputTokens, u.OutputTokens) > mostTokens ||
		(u.CostUSD != nil && *u.CostUSD < 0) || max(cmd.Dollars, -cmd.Dollars) > mostCost:
		return bus.ErrInvalid.With("the usage is out of range")
	case m == nil:
		return ErrRevoked.With("no model call was admitted under grant %.40s, or a later attempt has begun", cmd.Grant)
	case cmd.Step <= m.Meter.Step:
		return errUnchanged
	}
	if g := c.State.Grant(cmd.Grant); g != nil && cmd.Used.OutputTokens > 0 {
		c.noteAnswer(*g)
	}
	c.State.Charged = max(0, c.State.Charged+cmd.Dollars)
	if cmd.Unpriced && c.Budget.MaxCost > 0 {
		c.Budget.Blind = m.Name
	}
	replaced := min(cmd.Replaces, m.Meter.Estimate)
	c.State.Estimated -= replaced
	c.State.Settled = c.State.Settled.Add(cmd.Used)
	m.Meter = Meter{Grant: cmd.Grant, Step: cmd.Step, Estimate: m.Meter.Estimate - replaced, Spent: m.Meter.Spent.Add(cmd.Used)}
	return nil
}

// suspendCommand stops a turn's clocks while it waits, or starts them again.
type suspendCommand struct {
	ticket
	Step    int      `json:"step"`
	Waiting bool     `json:"waiting"`
	For     Obstacle `json:"for,omitempty"`
	// Exchange, at the end of a wait for a person, is what came of it.
	Exchange *Exchange `json:"exchange,omitempty"`
}

func (cmd suspendCommand) apply(c *change) error {
	g, err := cmd.ownGrant(c, GrantTurn, GrantCheck)
	switch {
	case err != nil:
		return err
	case cmd.Step <= g.Waits:
		return errUnchanged
	}
	g.Waits = cmd.Step
	if x := cmd.Exchange; x != nil && x.For.IsPerson() {
		c.Exchange = &Exchange{
			Member: g.Member, For: x.For, Declined: x.Declined,
			Asked: clip.Ellipsis(x.Asked, maxDetailSize), Answer: clip.Ellipsis(x.Answer, maxDetailSize),
		}
	}
	switch {
	case cmd.Waiting:
		g.WaitingSince = cmp.Or(g.WaitingSince, c.Time)
		// A turn that has given up its place gets one only when it ends its suspension.
		if !g.WaitingFor.freesPlace() || cmd.For.IsPerson() {
			g.WaitingFor = Obstacle(clip.Ellipsis(string(cmd.For), maxLabelSize))
		}
	case g.WaitingSince.IsZero():
	case c.lacksPlace():
		g.WaitingFor = ObstaclePlace
	default:
		c.endSuspension(g)
	}
	return nil
}

func (c *change) endSuspension(g *Grant) {
	g.postpone(c.Time.Sub(g.WaitingSince))
	g.WaitingSince = time.Time{}
	g.WaitingFor = ""
}

// RunLost is the [State.Detail] of a thread that is paused because its holder is gone.
const RunLost = "its run stopped answering on the bus"

// leaveCommand says that a worker has gone: by its own choice, or Lost to the coordinator.
type leaveCommand struct {
	Thread string `json:"thread"`
	Worker string `json:"worker"`
	Lost   bool   `json:"lost,omitempty"`

	// lastPing is a lost worker's last sign of life, if the coordinator knows it.
	lastPing time.Time
}

func (cmd leaveCommand) thread() string { return cmd.Thread }

func (cmd leaveCommand) apply(c *change) error {
	s := &c.State
	g := find(s.Grants, func(g Grant) bool { return g.Worker == cmd.Worker })
	if cmd.Lost {
		c.refundDowntime(cmd.Worker, cmd.lastPing)
	}
	switch {
	case cmd.Worker == "":
		return errUnchanged
	case s.Holder.Worker == cmd.Worker && (s.Status == Open || cmd.Lost):
		ending := Ending{Status: Paused, Reason: ReasonInterrupted}
		if cmd.Lost {
			ending.Detail = RunLost
		}
		if s.Status == Open {
			c.end(ending)
		}
		if cmd.Lost {
			s.Holder = Holder{}
		}
	case g == nil:
		return errUnchanged
	case cmd.Lost:
		// Losing the worker spends an attempt, or a turn that crashes its worker would be tried for ever.
		c.fail(*g, FailedAttempt{Kind: failureLost, Message: "its worker stopped answering", Remedy: Retry})
	default:
		c.withdrawFrom(cmd.Worker)
	}
	return nil
}

// withdrawFrom takes a worker's grants back and issues them anew, without spending an attempt.
func (c *change) withdrawFrom(worker string) {
	for _, g := range slices.Clone(c.State.Grants) {
		if g.Worker == worker && c.State.Status == Open && c.State.Grant(g.ID) != nil && !c.State.answeredByPost(g) {
			c.withdraw(g.ID)
			c.regrant(g)
		}
	}
}
