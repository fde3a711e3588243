package threads

import (
	"fmt"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// resumeCommand opens a thread again and adds to its limits.
type resumeCommand struct {
	envelope
	Add     Limits `json:"add,omitzero"`
	Text    string `json:"text,omitempty"`
	Context string `json:"context,omitempty"`
	// Reopen allows the thread to be a resolved one.
	Reopen bool `json:"reopen,omitempty"`
	// Worker, if set, becomes the holder.
	Worker string `json:"worker,omitempty"`
	// Priced names those of the sender's project's members whose cost has become known.
	Priced []string `json:"priced,omitempty"`
	// AllowTestChanges, if set, sets [State.AllowTestChanges].
	AllowTestChanges bool `json:"allow_test_changes,omitempty"`
	takeover
}

// A takeover is part of a command that may replace a thread's holder.
type takeover struct {
	// silent is a holder that the coordinator has just asked and that did not answer.
	silent string
	// lastPing is when the silent holder last answered, if the coordinator knows.
	lastPing time.Time
}

func (t *takeover) foundSilent(holder string, lastPing time.Time) {
	*t = takeover{silent: holder, lastPing: lastPing}
}

func (cmd resumeCommand) apply(c *change) error {
	s := &c.State
	if err := cmd.authorizeControl(c); err != nil {
		return err
	}
	if s.Solo {
		return errNoThread(s.ID)
	}
	if err := cmd.checkRunByPlan(s); err != nil {
		return err
	}
	if s.Status == Resolved && !cmd.Reopen {
		return errNotOpen(s)
	}
	if cmd.AllowTestChanges && !cmd.By.IsUser() {
		return ErrInTurn.With("only the user can accept changed tests")
	}
	s.AllowTestChanges = s.AllowTestChanges || cmd.AllowTestChanges
	c.refundDowntime(cmd.silent, cmd.lastPing)
	for i, m := range s.Members {
		if m.Project == cmd.By.Project && slices.Contains(cmd.Priced, m.Name) {
			s.Members[i].Unpriced = ""
		}
	}
	if err := cmd.addLimits(c); err != nil {
		return err
	}
	if err := cmd.addText(c); err != nil {
		return err
	}
	c.open()
	if err := cmd.becomeHolder(c); err != nil {
		return err
	}
	c.reviewWaits()
	c.advance()
	// A thread that meets a known outage has ended as if it had called that vendor.
	if s.Status == Open || s.Status == Resolved || s.FailureKind != "" {
		return nil
	}
	return c.errNoRoom()
}

func (cmd resumeCommand) addLimits(c *change) error {
	if err := c.addLimits(cmd.Add); err != nil {
		return err
	}
	if cmd.Under != "" || c.State.Task != nil {
		return refusePatience(cmd.Add)
	}
	c.setPatience(cmd.Add)
	c.forgetOutages()
	return nil
}

func (cmd resumeCommand) addText(c *change) error {
	switch {
	case cmd.Text == "":
		return nil
	case !cmd.By.IsUser() && !c.State.traits().AnyoneMayPost:
		return ErrOutOfTurn.With("only the user may speak out of turn in thread %s", c.State.ID)
	}
	c.addTurn(Turn{Author: cmd.By, Text: cmd.Text, Context: cmd.Context})
	return checkTurn(*c.Turn)
}

func (cmd resumeCommand) becomeHolder(c *change) error {
	s := &c.State
	switch holder := s.Holder.Worker; {
	case holder != "" && holder == cmd.silent:
		s.Holder = Holder{}
		c.withdrawFrom(holder)
	case holder != "" && cmd.Worker != "" && holder != cmd.Worker:
		return ErrHeld.Advising(bus.Advice{Kind: nextstep.PauseOtherRun, Thread: s.ID}, "another run is serving thread %s", s.ID)
	}
	if cmd.Worker == "" {
		return nil
	}
	s.Holder = Holder{Worker: cmd.Worker, Project: cmd.By.Project}
	// Grants that nobody has claimed are issued anew, to the holder and within the limits.
	c.withdrawFrom("")
	return nil
}

func (c *change) addLimits(add Limits) error {
	switch s := &c.State; {
	case add.validate() != nil:
		return add.validate()
	case add.Rounds > 0 && s.turnsPerRound() == 0:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.AddAgentsOrDropRounds}, "a limit on rounds needs agents that take turns")
	case s.ID != s.Root && (add.MaxTokens > 0 || add.MaxCost > 0 || add.Timeout > 0):
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.DropSharedLimits},
			"a thread that an agent starts draws on the tokens, money and time of thread %s", s.Root)
	}
	c.State.Rounds = min(c.State.Rounds+add.Rounds, mostRounds)
	c.Budget.raise(add)
	if m := find(c.State.Members, func(m Member) bool { return m.Unpriced != "" }); m != nil && c.Budget.MaxCost > 0 {
		return bus.ErrInvalid.With("a limit on cost cannot be kept for %s, because %s", c.State.Label(m.Speaker), m.Unpriced)
	}
	return nil
}

// errNoRoom explains a thread that would end again at once.
func (c *change) errNoRoom() error {
	s := &c.State
	const cannot = "thread %s cannot go on, as %s"
	switch {
	case s.Reason == ReasonRounds:
		advice := bus.Advice{Kind: nextstep.RaiseLimits, Limits: []nextstep.Limit{nextstep.Rounds}}
		return ErrLimit.Advising(advice, cannot, s.ID, fmt.Sprintf("round %d was its last", s.Rounds))
	case s.Reason == ReasonUnfinished:
		return ErrLimit.With(cannot+": resume or resolve those first", s.ID, s.Detail)
	case s.Reason == ReasonNeedsUser:
		return ErrLimit.Advising(bus.Advice{Kind: nextstep.AnswerFirst, Thread: s.ID}, cannot, s.ID, s.Detail)
	case s.ID != s.Root:
		return ErrLimit.With(cannot+": resume thread %s first, with higher limits if need be", s.ID, s.Detail, s.Root)
	}
	return ErrLimit.Advising(bus.Advice{Kind: nextstep.RaiseLimits, Limits: c.Budget.Exhausted()}, cannot, s.ID, s.Detail)
}
