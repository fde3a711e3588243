package threads

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/names"
)

const (
	defaultRounds    = 3
	maxMembers       = 64
	maxDepth         = 4
	maxSubjectLength = 200
	maxRoleSize      = 16 << 10
	maxLabelSize     = 256
)

// A Spec describes a new thread.
type Spec struct {
	// ID is random unless set: 8 to 32 lower-case letters and digits that no thread has.
	ID      string `json:"-"`
	Subject string `json:"subject"`
	// To lists the other projects that it reaches.
	To []Project `json:"-"`
	// File and Filed are set for a thread that began as a Markdown file.
	File  string `json:"file,omitempty"`
	Filed *Filed `json:"filed,omitempty"`
	// Text is the opening message. It uses up nobody's turn.
	Text string `json:"text"`
	// Context becomes the opening message's [Turn.Context].
	Context string `json:"context,omitempty"`
	// Policy defaults to RoundRobin if there are agents, and to OpenFloor if there are none.
	Policy Policy `json:"policy,omitempty"`
	// Agents become the members, in this order. An empty Project is the creator's.
	Agents []Agent `json:"agents,omitempty"`
	// Limits.Rounds defaults to 3 if any member takes turns.
	Limits Limits `json:"limits,omitzero"`
	// Solo makes one agent's session, which [Client.Prompt] continues. It needs a Worker.
	Solo bool `json:"solo,omitempty"`
	// Worker, if set, holds the thread. It is the ID of a [Presence].
	Worker string `json:"worker,omitempty"`
}

type createCommand struct {
	envelope
	Spec
	// Projects are those that the thread reaches, the sender's first.
	Projects []Project `json:"projects"`
}

var threadID = regexp.MustCompile(`^[a-z0-9]{8,32}$`)

func (cmd createCommand) apply(c *change) error {
	if c.State.ID != "" {
		return bus.ErrInvalid.With("a thread with the id %s exists already", cmd.Thread)
	}
	if err := cmd.validate(); err != nil {
		return err
	}
	c.State = State{
		ID: cmd.Thread, Root: cmd.Thread, Subject: cmd.Subject, File: cmd.File, Projects: cmd.Projects,
		Policy: cmd.policy(), Status: Open, Solo: cmd.Solo,
	}
	if err := cmd.admit(c); err != nil {
		return err
	}
	for _, agent := range cmd.Agents {
		agent.Project = cmp.Or(agent.Project, cmd.By.Project)
		if err := c.addMember(agent); err != nil {
			return err
		}
	}
	if cmd.Under != "" {
		if err := c.descendFrom(cmd.Under); err != nil {
			return err
		}
	}
	if cmd.Solo {
		cmd.Limits.Rounds = 1
	} else if c.policy().seats(&c.State) > 0 {
		cmd.Limits.Rounds = cmp.Or(cmd.Limits.Rounds, defaultRounds)
	}
	if err := c.addLimits(cmd.Limits); err != nil {
		return err
	}
	if cmd.Worker != "" {
		c.State.Holder = Holder{cmd.Worker, cmd.By.Project}
	}
	c.addTurn(cmd.opening())
	c.State.Created = c.Turn.Time
	if c.advance(); c.State.Status == Stopped {
		return ErrLimit.With("the thread cannot start, as %s", c.State.Detail)
	}
	return nil
}

func (cmd createCommand) opening() Turn {
	return Turn{Author: cmd.By, Text: cmd.Text, Context: cmd.Context, Filed: cmd.Filed}
}

func (cmd createCommand) policy() Policy {
	if len(cmd.Agents) == 0 {
		return cmp.Or(cmd.Policy, OpenFloor)
	}
	return cmp.Or(cmd.Policy, RoundRobin)
}

func (cmd createCommand) validate() error {
	if err := cmp.Or(cmd.policy().validate(), checkTurn(cmd.opening())); err != nil {
		return err
	}
	badProject := func(p Project) bool { return p.ID == "" || len(p.ID)+len(p.Name) > 2*maxLabelSize }
	switch {
	case !threadID.MatchString(cmd.Thread):
		return bus.ErrInvalid.With("a thread's id is 8 to 32 lower-case letters and digits")
	case len(cmd.Projects) == 0 || len(cmd.Projects) > maxMembers || cmd.Projects[0].ID != cmd.By.Project || slices.ContainsFunc(cmd.Projects, badProject):
		return bus.ErrInvalid.With("a thread lists up to %d projects, each with an id, and the sender's first", maxMembers)
	case strings.TrimSpace(cmd.Subject) == "" || strings.ContainsFunc(cmd.Subject, unicode.IsControl) || utf8.RuneCountInString(cmd.Subject) > maxSubjectLength:
		return bus.ErrInvalid.With("the subject must be one line of 1 to %d characters", maxSubjectLength)
	case len(cmd.File) > maxLabelSize:
		return bus.ErrInvalid.With("a file's name may have at most %d bytes", maxLabelSize)
	case len(cmd.Agents) > maxMembers:
		return bus.ErrInvalid.With("%d members are over the limit of %d for a thread", len(cmd.Agents), maxMembers)
	case cmd.Solo && (len(cmd.Agents) != 1 || cmd.Agents[0].Runner == External || cmd.Worker == "" || cmd.policy() != RoundRobin):
		return bus.ErrInvalid.With("a session is one agent that rota runs, and its worker")
	case len(cmd.Agents) == 0 && !policies[cmd.policy()].takesAnyPost():
		return bus.ErrInvalid.With("the %s policy needs members: add them with -a", cmd.policy())
	}
	return nil
}

func (a Agent) validate() error {
	switch err := checkName(a.Name); {
	case err != nil:
		return err
	case a.Runner == "" || !a.Approval.Valid() || a.Timeout < 0 || a.Timeout > mostTimeout:
		return bus.ErrInvalid.With("%s needs a runner, an approval mode, and a timeout of at most a year", a.Name)
	case len(a.Role) > maxRoleSize || len(a.Runner) > maxLabelSize || len(a.Model) > maxLabelSize:
		return bus.ErrInvalid.With("%s: a role may have at most %d KiB, and a runner or model %d bytes", a.Name, maxRoleSize>>10, maxLabelSize)
	case a.Fallback == nil:
		return nil
	case a.Fallback.Fallback != nil || a.Fallback.Runner == External || a.Runner == External:
		return bus.ErrInvalid.With("%s: an external agent cannot be or have a fallback, and a fallback has none of its own", a.Name)
	}
	return a.Fallback.validate()
}

func (c *change) addMember(a Agent) error {
	if err := a.validate(); err != nil {
		return err
	}
	switch {
	case a.Name == names.User:
		return bus.ErrInvalid.With("the user is in every thread, and cannot be a member: choose another name")
	case c.State.Member(a.Speaker) != nil:
		return bus.ErrInvalid.With("two members are called %s: name them apart, as in -a one=%s -a two=%s", a.Name, a.Runner, a.Runner)
	case c.State.Project(a.Project) == nil:
		return bus.ErrInvalid.With("%s belongs to a project that the thread does not reach", a.Name)
	}
	c.State.Members = append(c.State.Members, Member{Agent: a})
	return nil
}

// descendFrom makes the new thread a child of the one that issued the grant.
func (c *change) descendFrom(grant string) error {
	parent := c.family.heads[threadOf(grant)].State
	g := parent.grantOf(grant)
	switch {
	case g == nil:
		return ErrRevoked.With("the turn that this command runs in is over")
	case parent.Depth >= maxDepth:
		return ErrLimit.With("threads started by agents may be at most %d levels deep", maxDepth)
	}
	s := &c.State
	s.Root, s.Parent, s.Depth = parent.Root, parent.ID, parent.Depth+1
	// An agent cannot get more rights by starting another agent.
	for i := range s.Members {
		s.Members[i].Approval = s.Members[i].Approval.AtMost(parent.Actor(*g).Approval)
	}
	c.Budget.Children++
	return nil
}
