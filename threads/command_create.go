package threads

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// MaxMembers is the most members that a thread may have.
const MaxMembers = 64

// DefaultRounds is how many turns each member gets, unless the thread or its policy says otherwise.
const DefaultRounds = 3

const (
	maxDepth         = 4
	maxSubjectLength = 200
	maxRoleSize      = 16 << 10
	maxLabelSize     = 256
	mostProtected    = 100
)

// A Spec describes a new thread.
type Spec struct {
	// ID is random unless set: 8 to 32 lower-case letters and digits that no thread has.
	ID      string `json:"-"`
	Subject string `json:"subject"`
	// To lists the other projects that can see the thread and take part in it.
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
	// Limits.Rounds defaults to 3 if any member takes turns, and to 1 for a panel.
	Limits Limits `json:"limits,omitzero"`
	// Until, if set, is a shell command that must pass before the thread is resolved. CheckedBy has the ids of
	// other projects whose own checks must pass too.
	Until     string   `json:"until,omitempty"`
	CheckedBy []string `json:"checked_by,omitempty"`
	// Verdict makes the thread need the judge's approval. Without a judge, it needs that of every member that
	// is read-only or named reviewer.
	Verdict bool `json:"verdict,omitempty"`
	// Protect has globs of further files that the check rests on, beside the usual tests.
	Protect []string `json:"protect,omitempty"`
	// AllowTestChanges accepts a check that passes only with changed tests.
	AllowTestChanges bool `json:"allow_test_changes,omitempty"`
	// Base, if set, is the [Checkout.Base] of the creator's project. Otherwise the first worker takes that
	// snapshot.
	Base string `json:"base,omitempty"`
	// Isolate gives each member that may write a work tree. Without it, a panel is read-only.
	Isolate bool `json:"isolate,omitempty"`
	// WaitsForUser becomes [State.WaitsForUser].
	WaitsForUser bool `json:"waits_for_user,omitempty"`
	// Solo makes one agent's session, which [Client.Prompt] continues. It needs a Worker.
	Solo bool `json:"solo,omitempty"`
	// WriteUp becomes that of the [State]. It is exported for rota's own packages only.
	WriteUp bool `json:"write_up,omitempty"`
	// Plan and Task become those of the [State]. They are exported for rota's own packages only.
	Plan bool  `json:"plan,omitempty"`
	Task *Task `json:"task,omitempty"`
	// Worker, if set, holds the thread. It is the ID of a [Presence].
	Worker string `json:"worker,omitempty"`
}

type createCommand struct {
	envelope
	Spec
	// Projects are those that the thread reaches, the sender's first.
	Projects []Project    `json:"projects"`
	From     *branchPoint `json:"from,omitempty"`
}

var threadID = regexp.MustCompile(`^[a-z0-9]{8,32}$`)

func (cmd createCommand) apply(c *change) error {
	if c.State.ID != "" {
		return bus.ErrInvalid.With("a thread with the id %s exists already", cmd.Thread)
	}
	if err := cmd.policy().Validate(); err != nil {
		// A Client checks the policy before it sends the command, so its release has one that this lacks.
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.RestartHub}, "%v", err)
	}
	if err := cmd.validate(); err != nil {
		return err
	}
	c.State = State{
		ID: cmd.Thread, Root: cmd.Thread, Subject: cmd.Subject, File: cmd.File, Projects: cmd.Projects,
		Policy: cmd.policy(), Status: Open, Solo: cmd.Solo, WriteUp: cmd.Solo && cmd.WriteUp, Plan: cmd.Plan,
	}
	if err := cmd.authorize(c); err != nil {
		return err
	}
	if err := cmd.addMembers(c); err != nil {
		return err
	}
	c.State.WaitsForUser = (cmd.WaitsForUser && cmd.By.IsUser()) || c.family.heads[c.State.Parent].State.WaitsForUser
	if cmd.Solo {
		cmd.Limits.Rounds = 1
	} else if c.State.turnsPerRound() > 0 {
		cmd.Limits.Rounds = cmp.Or(cmd.Limits.Rounds, c.State.traits().DefaultRounds, DefaultRounds)
	}
	if err := cmd.setGoals(&c.State); err != nil {
		return err
	}
	if err := cmd.setLimits(c); err != nil {
		return err
	}
	if cmd.Worker != "" {
		c.State.Holder = Holder{Worker: cmd.Worker, Project: cmd.By.Project}
	}
	if cmd.From != nil {
		c.branch(cmd.From)
	}
	if cmd.Text != "" {
		c.addTurn(cmd.opening())
	}
	c.State.Created = cmp.Or(c.Turn, &Turn{Time: c.Time}).Time
	c.advance()
	// A thread whose vendor is known to be down is stored, so that it can be resumed.
	if c.State.Status == Stopped && c.State.FailureKind == "" {
		return ErrLimit.With("the thread cannot start, as %s", c.State.Detail)
	}
	return nil
}

func (cmd createCommand) setLimits(c *change) error {
	if err := c.addLimits(cmd.Limits); err != nil {
		return err
	}
	if c.State.ID != c.State.Root {
		return refusePatience(cmd.Limits)
	}
	c.setPatience(cmd.Limits)
	return nil
}

func (cmd createCommand) addMembers(c *change) error {
	for _, agent := range cmd.Agents {
		agent.Project = cmp.Or(agent.Project, cmd.By.Project)
		if c.State.traits().ReadOnly && !cmd.Isolate && agent.Approval.Valid() {
			agent.Approval = approval.ReadOnly
		}
		if err := c.addMember(agent); err != nil {
			return err
		}
	}
	s := &c.State
	participants := len(c.State.participants())
	switch {
	case len(s.Members)-participants > 1:
		return bus.ErrInvalid.With("a thread has one judge at most")
	case participants < len(s.Members) && s.turnsPerRound() == 0:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.AddAgents}, "a judge needs agents to judge")
	case cmd.Task != nil:
		return c.joinPlan(cmd)
	case cmd.Under != "":
		return c.descendFrom(cmd.Under, cmd.Worker == "" && !cmd.Isolate)
	}
	return nil
}

func (cmd createCommand) setGoals(s *State) error {
	s.Until = cmd.Until
	s.Isolated = cmd.Isolate
	s.Protect = cmd.Protect
	s.AllowTestChanges = cmd.AllowTestChanges
	if cmd.Base != "" && !cmd.Isolate {
		s.Checkouts = []Checkout{{Of: Speaker{Project: cmd.By.Project}, Base: cmd.Base, Snapshot: cmd.Base}}
	}
	hasJudge := len(s.participants()) < len(s.Members)
	for i, m := range s.Members {
		reviews := m.Approval == approval.ReadOnly || m.Name == names.Reviewer
		s.Members[i].Votes = cmd.Verdict && (m.Judge || (reviews && !hasJudge))
	}
	if cmd.Verdict && !s.hasVoters() {
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.AddVoter}, "nobody would give a verdict")
	}
	for _, p := range s.Projects {
		if (p.ID == cmd.By.Project && cmd.Until != "" && !cmd.Isolate) || (p.ID != cmd.By.Project && slices.Contains(cmd.CheckedBy, p.ID)) {
			s.Checks = append(s.Checks, Check{Of: Speaker{Project: p.ID}})
		}
	}
	for _, m := range s.Candidates() {
		if cmd.Base != "" && cmd.Task != nil {
			s.Checkouts = []Checkout{{Of: m.Speaker, Base: cmd.Base, Snapshot: cmd.Base}}
		}
		if cmd.Until != "" {
			s.Checks = append(s.Checks, Check{Of: m.Speaker})
		}
	}
	switch {
	case cmd.Isolate && len(s.Projects) > 1:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.IsolateOneProject}, "isolation works within one project")
	case cmd.Isolate && len(s.Candidates()) == 0:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.IsolateWriters},
			"isolation is for agents that may write, and this thread has none")
	case s.Gated() && (!s.mode().tracksGoals || s.turnsPerRound() == 0):
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.AddAgents}, "a check or a verdict needs agents that take turns")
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
	err := cmd.policy().Validate()
	if err == nil && ((cmd.From == nil && !cmd.Plan) || cmd.Text != "") {
		err = checkTurn(cmd.opening())
	}
	if err != nil {
		return err
	}
	tooLong := func(label string) bool { return len(label) > maxLabelSize }
	badProject := func(p Project) bool { return p.ID == "" || len(p.ID)+len(p.Name) > 2*maxLabelSize }
	switch {
	case !threadID.MatchString(cmd.Thread):
		return bus.ErrInvalid.With("a thread's id is 8 to 32 lower-case letters and digits")
	case len(cmd.Projects) == 0 || len(cmd.Projects) > MaxMembers || cmd.Projects[0].ID != cmd.By.Project || slices.ContainsFunc(cmd.Projects, badProject):
		return bus.ErrInvalid.With("a thread lists up to %d projects, each with an id, and the sender's first", MaxMembers)
	case strings.TrimSpace(cmd.Subject) == "" || strings.ContainsFunc(cmd.Subject, unicode.IsControl) || utf8.RuneCountInString(cmd.Subject) > maxSubjectLength:
		return bus.ErrInvalid.With("the subject must be one line of 1 to %d characters", maxSubjectLength)
	case cmd.From != nil && (cmd.From.Turn < 1 || cmd.From.Seq == 0 || !threadID.MatchString(cmd.From.Thread) || cmd.Solo):
		return bus.ErrInvalid.With("a fork names a thread and one of its turns")
	case len(cmd.Until) > maxDetailSize || (cmd.Until != "" && strings.TrimSpace(cmd.Until) == ""):
		return bus.ErrInvalid.With("a check is a shell command of at most %d KiB", maxDetailSize>>10)
	case len(cmd.Protect) > mostProtected || slices.ContainsFunc(append([]string{cmd.Base}, cmd.Protect...), tooLong):
		return bus.ErrInvalid.With("a thread protects at most %d globs, and a glob or a snapshot has at most %d bytes", mostProtected, maxLabelSize)
	case len(cmd.File) > maxLabelSize:
		return bus.ErrInvalid.With("a file's name may have at most %d bytes", maxLabelSize)
	case len(cmd.Agents) > MaxMembers:
		return bus.ErrInvalid.With("%d members are over the limit of %d for a thread", len(cmd.Agents), MaxMembers)
	case cmd.Solo && (len(cmd.Agents) != 1 || cmd.Agents[0].Runner == External || cmd.Worker == "" || cmd.policy() != RoundRobin):
		return bus.ErrInvalid.With("a session is one agent that rota runs, and its worker")
	case cmd.Plan && (len(cmd.Agents) > 0 || cmd.Task != nil || cmd.From != nil || cmd.Under != ""):
		return bus.ErrInvalid.With("the root of a plan has no members, and is not started by an agent")
	case len(cmd.Agents) == 0 && !cmd.policy().Traits().AnyoneMayPost:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.AddAgents}, "the %s policy needs members", cmd.policy())
	}
	return nil
}

func (a Agent) validate() error {
	switch err := checkName(a.Name); {
	case err != nil:
		return err
	case a.Runner == "" || !a.Approval.Valid() || min(a.Timeout, a.RetryFor) < 0 || max(a.Timeout, a.RetryFor) > mostTimeout:
		return bus.ErrInvalid.With("%s needs a runner, an approval mode, and a timeout of at most a year", a.Name)
	case len(a.Role) > maxRoleSize || len(a.Unpriced) > maxDetailSize || max(len(a.Runner), len(a.Model), len(a.Vendor)) > maxLabelSize:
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
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.NameMembersApart, Name: a.Runner}, "two members are called %s", a.Name)
	case c.State.Project(a.Project) == nil:
		return bus.ErrInvalid.With("%s belongs to a project that the thread does not reach", a.Name)
	}
	c.State.Members = append(c.State.Members, Member{Agent: a})
	return nil
}

// descendFrom makes the new thread a child of the one that issued the grant. atHome says that the child's
// members would work in the project's own folder, and not in a work tree.
func (c *change) descendFrom(grant string, atHome bool) error {
	parent := c.family.heads[threadOf(grant)].State
	g := parent.grantOf(grant)
	switch {
	case g == nil:
		return ErrRevoked.With("the turn that this command runs in is over")
	case parent.Depth >= maxDepth:
		return ErrLimit.With("threads started by agents may be at most %d levels deep", maxDepth)
	}
	s := &c.State
	s.Root = parent.Root
	s.Parent = parent.ID
	s.Depth = parent.Depth + 1
	// An agent cannot get more rights, or leave its work tree, by starting another agent.
	most := parent.Actor(*g).Approval
	for above := parent; above.ID != ""; above = c.family.heads[above.Parent].State {
		if above.Isolated && atHome {
			most = approval.ReadOnly
		}
	}
	for i := range s.Members {
		s.Members[i].Approval = s.Members[i].Approval.AtMost(most)
	}
	c.Budget.Children++
	return nil
}
