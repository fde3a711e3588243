package threads

import (
	"context"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/names"
)

// A Checkout is a folder in which a thread works. Checks and verdicts are evidence about its files at
// one moment, and end when the files are seen to differ.
type Checkout struct {
	// Of names the project, and the member too if the folder is that one's own work tree.
	Of Speaker `json:"of"`
	// Base is the snapshot from which the work began.
	Base string `json:"base,omitempty"`
	// Snapshot is the files as they were last seen.
	Snapshot string `json:"snapshot,omitempty"`
	// Writing is set from the start of a turn that may write until its files have been seen.
	Writing bool `json:"writing,omitempty"`
	// Merged is set once a work tree's files have been applied to the project's, and Discarded once they are deleted.
	Merged    bool `json:"merged,omitempty"`
	Discarded bool `json:"discarded,omitempty"`
	// Landed is the commit as which a task's work is on its plan's branch.
	Landed string `json:"landed,omitempty"`
}

// unknownSnapshot stands for files that may have changed while nobody looked.
const unknownSnapshot = "unknown"

// Known reports whether Snapshot says what the files were when the thread last looked.
func (c Checkout) Known() bool { return c.Snapshot != "" && c.Snapshot != unknownSnapshot }

func (c Checkout) changed() bool { return c.Snapshot != c.Base }

// An Observation is a worker's look at a checkout. Equal snapshots mean equal files.
type Observation struct {
	// Of is the [Checkout.Of].
	Of       Speaker `json:"of"`
	Snapshot string  `json:"snapshot"`
}

// Checkout returns what is known of a folder, which is nothing but its name at first.
func (s *State) Checkout(of Speaker) Checkout {
	if known := find(s.Checkouts, func(c Checkout) bool { return c.Of == of }); known != nil {
		return *known
	}
	return Checkout{Of: of}
}

// editCheckout returns a checkout's entry, which it adds if there is none.
func (s *State) editCheckout(of Speaker) *Checkout {
	matches := func(c Checkout) bool { return c.Of == of }
	if !slices.ContainsFunc(s.Checkouts, matches) {
		s.Checkouts = append(s.Checkouts, Checkout{Of: of})
	}
	return find(s.Checkouts, matches)
}

// CheckoutsOf names the folders of a project that hold the thread's work.
func (s *State) CheckoutsOf(project string) []Speaker {
	if !s.Isolated {
		return []Speaker{{Project: project}}
	}
	var trees []Speaker
	for _, m := range s.Candidates() {
		if m.Project == project {
			trees = append(trees, m.Speaker)
		}
	}
	return trees
}

// writableBy names the folders of the thread's work that a member's turn may change.
func (s *State) writableBy(who Speaker) []Speaker {
	all := s.CheckoutsOf(who.Project)
	if slices.Contains(all, who) {
		return []Speaker{who}
	}
	return all
}

func (s *State) validateObservations(project string, seen []Observation) error {
	own := s.CheckoutsOf(project)
	for _, o := range seen {
		if !slices.Contains(own, o.Of) || o.Snapshot == "" || len(o.Snapshot) > maxLabelSize {
			return bus.ErrInvalid.With("an observation names a checkout of the worker's project, and its snapshot")
		}
	}
	return nil
}

// observe records the snapshots that a worker has taken, and voids the checks and approvals of files that have
// changed.
func (s *State) observe(seen ...Observation) {
	for _, o := range seen {
		checkout := s.editCheckout(o.Of)
		differs := checkout.Snapshot != o.Snapshot && (checkout.Known() || checkout.Writing)
		checkout.Snapshot = o.Snapshot
		checkout.Writing = false
		if differs {
			s.voidEvidence(o.Of)
		}
	}
}

// Observed returns the state as it would be if the files were seen as given, without the evidence that this voids.
func (s *State) Observed(seen ...Observation) State {
	now := s.clone()
	now.observe(seen...)
	return now
}

// beginWriting notes that a member's turn may change files from now on.
func (s *State) beginWriting(who Speaker) {
	if !s.mode().tracksGoals {
		return
	}
	// Even if the snapshot stays the same, an author may change ignored files on which a check depends.
	if !s.Member(who).Votes {
		s.outdateChecks()
	}
	for _, of := range s.writableBy(who) {
		checkout := s.editCheckout(of)
		checkout.Writing = true
		// A turn after a merge or a discard has a new work tree.
		checkout.Merged = false
		checkout.Discarded = false
		checkout.Landed = ""
	}
}

// assumeChanged voids the evidence about each of these checkouts that was written in, and not seen after.
func (s *State) assumeChanged(checkouts ...Speaker) {
	for _, of := range checkouts {
		if s.Checkout(of).Writing {
			s.observe(Observation{Of: of, Snapshot: unknownSnapshot})
			s.voidEvidence(of)
		}
	}
}

func (s *State) voidEvidence(of Speaker) {
	if check := s.checkOf(of); check != nil {
		check.Current = false
	}
	s.voidApprovals()
	for i, m := range s.Members {
		if s.Gated() && slices.Contains(s.writableBy(m.Speaker), of) {
			s.Members[i].Done = false
		}
	}
}

// voidApprovals ends every approval. Blocks stay, since only their authors can say that the cause is gone.
func (s *State) voidApprovals() {
	for i := range s.Members {
		m := &s.Members[i]
		m.Reviewed = false
		m.ShownChanges = false
		if m.Verdict == Approve {
			m.Verdict = ""
			m.Outdated = true
		}
	}
}

// voidDoneAndApprovals is called when the user asks for something new, which nobody has yet called done or
// approved.
func (s *State) voidDoneAndApprovals() {
	s.voidApprovals()
	for i := range s.Members {
		s.Members[i].Done = false
		s.Members[i].Unclear = false
	}
	for i := range s.Grants {
		s.Grants[i].Resolution = nil
	}
}

// baseCommand records the snapshots from which the work begins.
type baseCommand struct {
	ticket
	Bases []Observation `json:"bases"`
}

func (cmd baseCommand) apply(c *change) error {
	s := &c.State
	g, err := cmd.ownGrant(c, GrantTurn, GrantCheck)
	if err != nil {
		return err
	}
	if err := s.validateObservations(g.Member.Project, cmd.Bases); err != nil {
		return err
	}
	added := false
	for _, base := range cmd.Bases {
		checkout := s.editCheckout(base.Of)
		if checkout.Base != "" {
			continue
		}
		added = true
		checkout.Base = base.Snapshot
		checkout.Snapshot = base.Snapshot
		if base.Of.Project == s.Projects[0].ID {
			// An approval that is older than the first snapshot is of files that nobody knows.
			s.voidApprovals()
		}
	}
	if !added {
		return errUnchanged
	}
	return nil
}

// SetBases records the snapshots from which the work begins, for the checkouts that have none.
func (f *Floor) SetBases(ctx context.Context, bases []Observation) error {
	return f.client.tell(ctx, verbBase, baseCommand{ticket: f.ticket, Bases: bases})
}

// voidCommand says that the files have changed outside any turn.
type voidCommand struct {
	envelope
	// Text, if set, tells the agents how.
	Text string `json:"text,omitempty"`
	// Undone becomes [Record.Undone].
	Undone string `json:"undone,omitempty"`
}

func (cmd voidCommand) apply(c *change) error {
	s := &c.State
	if err := cmd.authorize(c); err != nil {
		return err
	}
	if !s.mode().listed {
		return errNoThread(s.ID)
	}
	for _, of := range s.CheckoutsOf(cmd.By.Project) {
		checkout := s.editCheckout(of)
		checkout.Snapshot = unknownSnapshot
		s.voidEvidence(of)
	}
	if cmd.Text != "" {
		if !cmd.By.IsUser() {
			return ErrOutOfTurn.With("only the user may speak out of turn in thread %s", s.ID)
		}
		c.Undone = clip.Ellipsis(cmd.Undone, maxLabelSize)
		c.addTurn(Turn{Author: cmd.By, Text: cmd.Text})
		if err := checkTurn(*c.Turn); err != nil {
			return err
		}
	}
	if s.Status == Resolved || s.Reason == ReasonRounds {
		c.end(Ending{Status: Stopped, Reason: ReasonOutdated, Detail: "the files were changed after its last turn"})
	}
	return nil
}

// Void ends the evidence of a thread whose files have changed outside its turns, as by an undo.
// A text becomes the sender's turn. A thread that had finished is then stopped, and can be resumed.
func (c *Client) Void(ctx context.Context, thread, as, text string) (Record, error) {
	return c.send(ctx, verbVoid, voidCommand{envelope: c.envelope(thread, as), Text: c.redact(text)})
}

// Undone is [Client.Void] for an undo by the user, which also becomes an [Event]. It is exported for rota's own packages only.
func (c *Client) Undone(ctx context.Context, thread, what, text string) (Record, error) {
	return c.send(ctx, verbVoid, voidCommand{envelope: c.envelope(thread, names.User), Text: c.redact(text), Undone: what})
}

// disposeCommand records what became of a work tree.
type disposeCommand struct {
	envelope
	Agent  string `json:"agent"`
	Merged bool   `json:"merged,omitempty"`
	Landed string `json:"landed,omitempty"`
}

func (cmd disposeCommand) apply(c *change) error {
	if err := cmd.authorizeControl(c); err != nil {
		return err
	}
	tree := Speaker{Project: cmd.By.Project, Name: cmd.Agent}
	if !c.State.Isolated || !slices.Contains(c.State.CheckoutsOf(tree.Project), tree) {
		return bus.ErrInvalid.With("%.40q has no work tree in thread %s", cmd.Agent, c.State.ID)
	}
	checkout := c.State.editCheckout(tree)
	checkout.Merged = cmd.Merged
	checkout.Landed = clip.Ellipsis(cmd.Landed, maxLabelSize)
	checkout.Discarded = !cmd.Merged && cmd.Landed == ""
	return nil
}

// Dispose records that an agent's work tree was merged, or else discarded.
func (c *Client) Dispose(ctx context.Context, thread, as, agent string, merged bool) (Record, error) {
	return c.send(ctx, verbDispose, disposeCommand{envelope: c.envelope(thread, as), Agent: agent, Merged: merged})
}

// Landed records that an agent's work tree has become a commit. It is exported for rota's own packages only.
func (c *Client) Landed(ctx context.Context, thread, as, agent, commit string) (Record, error) {
	return c.send(ctx, verbDispose, disposeCommand{envelope: c.envelope(thread, as), Agent: agent, Landed: commit})
}

// shownCommand says that a member who posts by hand has been shown the thread's changes.
type shownCommand struct{ envelope }

func (cmd shownCommand) apply(c *change) error {
	if err := cmd.authorize(c); err != nil {
		return err
	}
	m := c.State.Member(cmd.By)
	if m == nil || m.Runner != External || !m.Votes || m.ShownChanges || cmd.Under != "" {
		return errUnchanged
	}
	m.ShownChanges = true
	return nil
}

// MarkShown records that an external voter has been shown the changes, so that its approval accepts changed tests.
func (c *Client) MarkShown(ctx context.Context, thread, as string) error {
	return c.tell(ctx, verbShown, shownCommand{envelope: c.envelope(thread, as)})
}
