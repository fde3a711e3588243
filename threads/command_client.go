package threads

import (
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/directive"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// A commandKey makes a client's command take effect once, however often it is sent.
type commandKey struct {
	ID string `json:"id"`
	// Lasting is set for a key that the user chose, which never expires. Other keys only cover retries.
	Lasting bool `json:"lasting,omitempty"`
	// Use differs for each use of a lasting key, so that a sender knows a record made by its own earlier try.
	Use string `json:"use,omitempty"`
}

const retryKeyLife = 24 * time.Hour

func (k commandKey) topic(thread string) bus.Topic {
	if k.Lasting {
		return bus.CommandKey(thread, k.ID, 0)
	}
	return bus.CommandKey(thread, k.ID, retryKeyLife)
}

// An envelope is what all commands from clients have in common.
type envelope struct {
	Thread string     `json:"thread"`
	Key    commandKey `json:"key,omitzero"`
	By     Speaker    `json:"by"`
	// Under is the grant of the turn that the sender runs in, if it does.
	Under string `json:"under,omitempty"`
}

func (e envelope) thread() string { return e.Thread }

// key returns the command's key, scoped to its sender, so that two agents who choose the same key both get
// through.
func (e envelope) key() commandKey {
	if e.Key.ID == "" {
		return commandKey{}
	}
	return commandKey{ID: e.By.Project + "/" + e.By.Name + "/" + e.Key.ID, Lasting: e.Key.Lasting, Use: e.Key.Use}
}

const (
	maxKeySize         = 1 << 10
	maxDetailSize      = 8 << 10
	maxFrontMatterSize = 64 << 10
)

// authorize checks the sender, and marks the record as its command's.
func (e envelope) authorize(c *change) error {
	if err := checkName(e.By.Name); err != nil {
		return err
	}
	switch {
	case c.State.Project(e.By.Project) == nil:
		return errNoThread(e.Thread)
	case e.Under != "" && e.By.IsUser():
		return ErrInTurn.Advising(bus.Advice{Kind: nextstep.SpeakAsSelf}, "an agent cannot speak as the user")
	case max(len(e.Key.ID), len(e.Key.Use)) > maxKeySize:
		return bus.ErrInvalid.With("a key may have at most %d bytes", maxKeySize)
	}
	c.Key = e.key()
	return nil
}

// authorizeControl is authorize for commands that steer a thread, such as pause and stop. An agent may steer
// only threads that were started from its own.
func (e envelope) authorizeControl(c *change) error {
	if err := e.authorize(c); err != nil || e.Under == "" {
		return err
	}
	for parent := c.State.Parent; parent != ""; parent = c.family.heads[parent].State.Parent {
		if parent == threadOf(e.Under) {
			return nil
		}
	}
	return ErrInTurn.With("an agent may steer only threads started from its own: ask the user to do it")
}

func checkName(name string) error {
	if canonical, err := names.Agent(name); err != nil {
		return bus.ErrInvalid.With("%v", err)
	} else if canonical != name {
		return bus.ErrInvalid.With("write the name %q in lower case", name)
	}
	return nil
}

func checkText(text string) error {
	switch {
	case len(text) > MaxTurnSize:
		return bus.ErrInvalid.With("the text is over the limit of %d MiB for a turn: put it in a file and refer to that", MaxTurnSize>>20)
	case strings.TrimSpace(text) == "":
		return bus.ErrInvalid.With("the text is empty")
	}
	return nil
}

func checkTurn(t Turn) error {
	if t.Context != "" && len(t.Text)+len(t.Context) > MaxTurnSize {
		return bus.ErrInvalid.With("the text and its notes are over the limit of %d MiB for a turn: read fewer notes", MaxTurnSize>>20)
	}
	switch f := t.Filed; {
	case f != nil && t.Author.IsUser():
		return bus.ErrInvalid.With("a turn from a file is never the user's")
	case f != nil && (len(f.Heading) > maxLabelSize || len(f.FrontMatter) > maxFrontMatterSize):
		return bus.ErrInvalid.With("a file's front matter may have at most %d KiB", maxFrontMatterSize>>10)
	}
	return checkText(t.Text)
}

type postCommand struct {
	envelope
	Text      string `json:"text"`
	Context   string `json:"context,omitempty"`
	Continues int    `json:"continues,omitempty"`
	Filed     *Filed `json:"filed,omitempty"`
	Interrupt bool   `json:"interrupt,omitempty"`
}

func (cmd postCommand) apply(c *change) error {
	if err := cmd.authorize(c); err != nil {
		return err
	}
	turn := Turn{Author: cmd.By, Text: cmd.Text, Context: cmd.Context, Continues: cmd.Continues, Filed: cmd.Filed}
	if err := checkTurn(turn); err != nil {
		return err
	}
	if cmd.Interrupt && !cmd.By.IsUser() {
		return errInterruptBy(cmd.envelope)
	}
	s := &c.State
	free := cmd.By.IsUser() || c.State.traits().AnyoneMayPost
	switch g := s.grantTo(cmd.By); {
	case threadOf(cmd.Under) == s.ID:
		return errOwnThread(s.ID)
	case !s.mode().listed:
		return errNoThread(s.ID)
	case s.Closed(), s.isLeftByPlan(), s.Status == Paused && !cmd.By.IsUser():
		return errNotOpen(s)
	case cmd.Continues < 0 || cmd.Continues > s.Turns:
		return bus.ErrInvalid.With("thread %s has no turn %d to continue", s.ID, cmd.Continues)
	case cmd.mayBeForged(s):
		return ErrInTurn.With("an approval by %s cannot come from inside a turn, or while another turn or a check of thread %s is under way: "+
			"post it when that is over", cmd.By.Name, s.ID)
	case cmd.Continues > 0 && s.Member(cmd.By) != nil && s.Member(cmd.By).Latest == cmd.Continues:
		// The continuation of a member's latest turn needs no grant, and does not count as another turn.
		c.addPost(turn)
	case g != nil && g.Worker == "" && c.Budget.forbidsGrant(s, *g) != nil:
		return ErrLimit.With("thread %s is at its end, as %s", s.ID, c.Budget.forbidsGrant(s, *g).Detail)
	case g != nil && g.Worker == "":
		c.answer(*g, Reply{Saw: g.Sees}, turn)
	case free:
		c.addPost(turn)
		if s.Reason == ReasonNeedsUser {
			c.open()
		}
		if cmd.Interrupt {
			c.interruptTurns()
		}
	case s.Member(cmd.By) == nil:
		return errNotMember(s, cmd.By)
	case g != nil:
		return ErrOutOfTurn.Advising(bus.Advice{Kind: nextstep.SpeakAsUser},
			"%s holds the floor in thread %s, but a worker is taking that turn", cmd.By.Name, s.ID)
	default:
		return ErrOutOfTurn.Advising(bus.Advice{Kind: nextstep.WaitForTurn, Thread: s.ID, Name: cmd.By.Name},
			"it is not %s's turn in thread %s: %s", cmd.By.Name, s.ID, holdsTheFloor(s))
	}
	return nil
}

// mayBeForged reports whether the post is a voter's approval that an agent or a test could have sent.
// A process can hide that it runs in a turn, so no approval is taken while one is under way.
func (cmd postCommand) mayBeForged(s *State) bool {
	m := s.Member(cmd.By)
	if m == nil || !m.Votes || cmd.Filed != nil || directive.ReadVerdict(cmd.Text) != directive.Approve {
		return false
	}
	return cmd.Under != "" || slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.Worker != "" })
}

// addPost adds a turn that answers no grant.
func (c *change) addPost(turn Turn) {
	// Anyone can post under a name, so an agent that rota runs counts only in answer to a grant.
	if m := c.State.Member(turn.Author); m != nil && m.Runner == External {
		c.State.recordEvidence(m, Reply{}, &turn)
	}
	c.addTurn(turn)
}

// seenCommand says that a member who posts by hand has been shown turns that came after its grant.
type seenCommand struct {
	envelope
	Through int `json:"through"`
}

func (cmd seenCommand) apply(c *change) error {
	if err := cmd.authorize(c); err != nil {
		return err
	}
	g := c.State.grantTo(cmd.By)
	through := min(cmd.Through, c.State.visible())
	if g == nil || g.Worker != "" || through <= g.Sees {
		return errUnchanged
	}
	g.Sees = through
	return nil
}

type resolveCommand struct {
	envelope
	Resolution string `json:"resolution,omitempty"`
}

func (cmd resolveCommand) apply(c *change) error {
	if err := cmd.authorize(c); err != nil {
		return err
	}
	switch s := &c.State; {
	case s.Plan:
		return errNoThread(s.ID)
	case s.Task != nil && cmd.By.IsUser() && s.Status != Resolved:
		return errOfTask(s, "is resolved only by its check and its review")
	case len(cmd.Resolution) > maxDetailSize:
		return bus.ErrInvalid.With("a resolution may have at most %d KiB: post the details as a turn", maxDetailSize>>10)
	case s.Status == Resolved && cmd.Resolution != "" && cmd.Resolution != s.Detail:
		return errNotOpen(s)
	case s.Status == Resolved:
		return errUnchanged
	case threadOf(cmd.Under) != s.ID:
		// Where members take turns, resolving cancels theirs, so it is steering.
		if err := cmd.authorizeControl(c); err != nil && len(s.Members) > 0 {
			return err
		}
		return c.resolve(Resolution{By: cmd.By, Text: cmd.Resolution})
	case s.grantOf(cmd.Under) == nil:
		return ErrRevoked
	default:
		s.grantOf(cmd.Under).Resolution = &cmd.Resolution
	}
	return nil
}

// resolve closes the thread as done. A thread with checks or voters is closed at once only by the user. For
// anyone else, its goals are evaluated and decide.
func (c *change) resolve(r Resolution) error {
	s := &c.State
	workerIsDue := len(s.Waits) > 0 || slices.ContainsFunc(s.Grants, func(g Grant) bool { return !s.answeredByPost(g) })
	switch {
	case !r.By.IsUser() && workerIsDue && s.UnansweredMessage() > 0:
		return ErrOutOfTurn.With("the user's message, turn %d of thread %s, has not been answered yet: resolve the thread after that",
			s.UnansweredMessage(), s.ID)
	case !s.Gated() || r.By.IsUser():
		c.end(Ending{Status: Resolved, Reason: ReasonResolved, Detail: r.Text})
		s.ResolvedBy = r.By
	case s.Status != Open:
		return ErrNotOpen.Advising(bus.Advice{Kind: nextstep.ResumeToVerify, Thread: s.ID},
			"thread %s is %s, and only its check or its verdicts resolve it", s.ID, s.Standing())
	default:
		s.Grants = slices.DeleteFunc(s.Grants, s.answeredByPost)
		s.Waits = nil
		s.Resolving = &r
		s.outdateChecks()
		if m := s.Member(r.By); m != nil && m.Runner == External {
			m.Done = true
		}
	}
	return nil
}

type pauseCommand struct {
	envelope
	// Problem, if set, is what the user must put right.
	Problem string `json:"problem,omitempty"`
}

func (cmd pauseCommand) apply(c *change) error {
	switch err := cmd.authorizeControl(c); {
	case err != nil:
		return err
	case c.State.Closed():
		return errNotOpen(&c.State)
	case c.State.Reason == ReasonUser:
		return errUnchanged
	}
	if cmd.Problem != "" {
		c.end(Ending{Status: Paused, Reason: ReasonNeedsUser, Detail: clip.Ellipsis(cmd.Problem, maxDetailSize)})
	} else {
		c.end(Ending{Status: Paused, Reason: ReasonUser})
	}
	return nil
}

type stopCommand struct{ envelope }

func (cmd stopCommand) apply(c *change) error {
	switch err := cmd.authorizeControl(c); {
	case err != nil:
		return err
	case c.State.Reason == ReasonCancelled, c.State.Closed() && c.Budget.Children == 0:
		return errUnchanged
	}
	// A root that has ended by itself is stopped all the same, since that halts its descendants.
	c.end(Ending{Status: Stopped, Reason: ReasonCancelled})
	return nil
}
