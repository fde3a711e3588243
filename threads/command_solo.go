package threads

import (
	"github.com/rota-agents/rota/bus"
)

// A Prompt continues a solo thread.
type Prompt struct {
	// Worker holds the thread from now until it stops answering.
	Worker string `json:"worker"`
	// Text, if set, is added as a turn, and the member is given one to answer it.
	Text string `json:"text,omitempty"`
	// Context becomes that turn's [Turn.Context].
	Context string `json:"context,omitempty"`
	// Finish gives the member a turn without new text, for one that was cut off.
	Finish bool `json:"finish,omitempty"`
	// Agent, if set, takes the member's place.
	Agent *Agent `json:"agent,omitempty"`
	// Limits, if set, replace those on tokens, cost and time, counting from now.
	Limits *Limits `json:"limits,omitempty"`
}

type promptCommand struct {
	envelope
	Prompt
	takeover
}

func (cmd promptCommand) apply(c *change) error {
	s := &c.State
	if err := c.authorizeSolo(cmd.envelope, cmd.Worker, cmd.takeover); err != nil {
		return err
	}
	c.refundDowntime(cmd.silent, cmd.lastPing)
	if s.Status == Open {
		c.end(Ending{Status: Paused, Reason: ReasonInterrupted})
	}
	s.Holder = Holder{Worker: cmd.Worker, Project: cmd.By.Project}
	if err := cmd.reconfigure(c); err != nil {
		return err
	}
	switch {
	case cmd.Text != "":
		// Each prompt of a session reports its own denials.
		s.forgetDenials()
		c.addTurn(Turn{Author: cmd.By, Text: cmd.Text, Context: cmd.Context})
		if err := checkTurn(*c.Turn); err != nil {
			return err
		}
	case !cmd.Finish:
		return nil
	case !s.Unanswered():
		return bus.ErrInvalid.With("the prompt is empty, and session %s has no unfinished turn", s.ID)
	}
	s.Rounds = s.taken() + 1
	c.open()
	c.advance()
	if s.Status != Open {
		return ErrLimit.With("session %s cannot go on, as %s", s.ID, s.Detail)
	}
	return nil
}

// Unanswered reports whether a solo thread's member has yet to answer the latest prompt.
func (s *State) Unanswered() bool { return s.Solo && s.Members[0].Seen < s.Turns }

func (cmd promptCommand) reconfigure(c *change) error {
	s := &c.State
	if cmd.Agent != nil {
		member := s.Members[0]
		agent := *cmd.Agent
		agent.Project = cmd.By.Project
		agent.Judge = false
		if s.Parent != "" {
			agent.Approval = agent.Approval.AtMost(member.Approval)
		}
		s.Members = nil
		if err := c.addMember(agent); err != nil {
			return err
		}
		member.Agent = agent
		s.Members[0] = member
	}
	if cmd.Limits == nil {
		return nil
	}
	if s.ID == s.Root {
		c.Budget.MaxTokens = 0
		c.Budget.MaxCost = 0
		c.Budget.Timeout = 0
	}
	return c.addLimits(*cmd.Limits)
}

func (c *change) authorizeSolo(e envelope, worker string, t takeover) error {
	s := &c.State
	holder := s.Holder.Worker
	err := e.authorizeControl(c)
	switch {
	case !s.Solo || s.Erased:
		return bus.ErrNotFound.With("there is no session %s", s.ID)
	case err != nil:
		return err
	case worker == "":
		return bus.ErrInvalid.With("a session needs a worker")
	case holder != "" && holder != worker && holder != t.silent:
		return ErrHeld.With("another rota is using session %s: finish there first, or start a new session", s.ID)
	}
	return nil
}

// eraseCommand empties a session's head. The head itself stays, so that the next append can never expect an
// empty log and bring the session back.
type eraseCommand struct {
	envelope
	takeover
}

func (cmd eraseCommand) apply(c *change) error {
	s := &c.State
	if s.Erased {
		return errUnchanged
	}
	if err := c.authorizeSolo(cmd.envelope, "nobody", cmd.takeover); err != nil {
		return err
	}
	c.end(Ending{Status: Stopped, Reason: ReasonCancelled})
	s.Erased = true
	s.Holder = Holder{}
	s.Subject = ""
	s.Members[0].Role = ""
	s.forgetDenials()
	return nil
}
