package threads

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/directive"
)

func isPass(text string) bool { return strings.TrimSpace(text) == "PASS" }

// answer uses up a grant with a turn or a pass. For a post, the reply has only its Saw field set.
func (c *change) answer(g Grant, reply Reply, turn Turn) {
	s := &c.State
	m := s.Member(g.Member)
	c.withdraw(g.ID)
	c.noteAnswer(g)
	s.dequeue(func(who Speaker) bool { return who == g.Member })
	saw := min(reply.Saw, g.Sees)
	m.Seen = max(m.Seen, saw+min(max(reply.Steered, 0), s.Turns-saw))
	if heard := min(reply.Heard, s.Turns); !m.hasHeard(heard) {
		m.Heard = heard
	}
	m.Answered = g.ID
	m.KnowsChecks = true
	turn.Author = g.Member
	turn.Nth = m.Taken
	turn.Duration = max(0, c.Time.Sub(cmp.Or(g.Began, c.Time)))
	m.Taken++
	if g.StandIn {
		turn.StandIn = s.Actor(g).Name
	}
	if m.Meter.Grant == g.ID {
		turn.Usage = m.Meter.Spent
	}
	if m.Judge {
		s.Judged = s.taken()
	} else {
		s.Best = ""
	}
	if !m.hasHeard(s.lastUserTurn()) && s.lastUserTurn() > 1 {
		turn.Missed = s.lastUserTurn()
	}
	s.recordEvidence(m, reply, &turn)
	// A pass shows no files, so those of the attempts before it stay where they are.
	if !isPass(turn.Text) || len(turn.Files) == 0 {
		m.Partial = nil
	}

	if !s.mode().mayPass || !isPass(turn.Text) {
		c.addTurn(turn)
	} else {
		m.Passed = true
		c.Pass = &g.Member
		if s.roundIsOver() {
			s.Sealed = 0
		}
	}
	if g.Resolution != nil && turn.Missed == 0 {
		s.Resolving = &Resolution{By: g.Member, Text: *g.Resolution}
		m.Done = true
	}
	leadsNowhere := s.leads(m.Speaker) && len(s.Queue) == 0 && s.Resolving == nil && !s.userUnanswered()
	// A missing verdict does not pause the thread while a check fails, since there is work to do whatever the
	// verdict.
	withholdsVerdict := reply.Asked && m.Votes && m.Verdict == "" && !m.Outdated && s.checksSatisfy(Check.passes)
	m.Unclear = leadsNowhere || withholdsVerdict
}

// recordEvidence takes in what a member's words and its turn's effects mean for the evidence.
// The order matters: a verdict is about the files before the turn, and DONE about those after it.
func (s *State) recordEvidence(m *Member, reply Reply, turn *Turn) {
	if !s.mode().tracksGoals {
		return
	}
	s.observe(reply.Before...)
	m.ShownChanges = m.ShownChanges || reply.ShownChanges
	s.noteVerdict(m, turn)
	if turn.Verdict != "" {
		turn.Reviewed = s.snapshots()
	}

	if !m.reviews() {
		// A check may depend on more than the files, so it runs again after any work.
		s.outdateChecks()
	}
	// An external voter reports no snapshot, and would void its own approval if it counted as a writer.
	mayHaveWritten := m.Approval != approval.ReadOnly && (m.Runner != External || !m.Votes)
	if mayHaveWritten {
		s.beginWriting(m.Speaker)
	}
	s.observe(reply.After...)
	if mayHaveWritten {
		s.assumeChanged(s.writableBy(m.Speaker)...)
	}

	if isPass(turn.Text) {
		return
	}
	m.Stuck = clip.Ellipsis(directive.Stuck(turn.Text), maxLabelSize*2)
	// Under a lead, the others finish only their own part.
	speaksForTask := !s.traits().HasLeader || s.leads(m.Speaker)
	m.Done = speaksForTask && m.Stuck == "" && turn.Missed == 0 && directive.Done(turn.Text)
}

func (s *State) snapshots() []Observation {
	var all []Observation
	for _, checkout := range s.Checkouts {
		if checkout.Known() {
			all = append(all, Observation{Of: checkout.Of, Snapshot: checkout.Snapshot})
		}
	}
	return all
}

func (s *State) noteVerdict(m *Member, turn *Turn) {
	m.Reviewed = turn.Missed == 0
	if m.Verdict == "" {
		// The member has had its say on these files, so what is missing from now on is a verdict.
		m.Outdated = false
	}
	switch directive.ReadVerdict(turn.Text) {
	case directive.Block:
		turn.Verdict = Block
		m.Verdict = Block
	case directive.Approve:
		// An approval from the thread's Markdown file, or in a turn's continuation, does not count: any agent
		// that can write files could have forged it.
		if turn.Filed != nil || turn.Continues > 0 {
			return
		}
		turn.Verdict = Approve
		m.Verdict = Approve
		if turn.Missed > 0 {
			m.Verdict = ""
			m.Outdated = true
		}
	case directive.Doubt:
		if m.Verdict == Approve {
			m.Verdict = ""
		}
	}
	if m.Judge && !isPass(turn.Text) {
		s.noteBest(m, directive.Best(turn.Text))
	}
}

func (s *State) noteBest(judge *Member, name string) {
	// An approval is of that one candidate, so no other's check may stand in for its own.
	fails := slices.ContainsFunc(s.Checks, func(k Check) bool { return k.Of.Name == name && !k.Passed })
	isCandidate := slices.ContainsFunc(s.Candidates(), func(c Member) bool { return c.Name == name })
	s.Best = ""
	if isCandidate && (judge.Votes || !fails) {
		s.Best = name
	}
}

// Question returns what a member is to be asked if its reply leaves unclear how the thread goes on, or "".
// A worker asks once, adds the answer to the reply, and sets [Reply.Asked].
func (s *State) Question(who Speaker, reply string) string {
	m := s.Member(who)
	decides := m.Votes || s.HandsOff(who)
	if !s.mode().tracksGoals || !decides || directive.Stuck(reply) != "" {
		return ""
	}
	if m.Votes && s.lacksVerdict(*m, reply) {
		return "Your reply gave no clear verdict on the files as they are. Answer with one line: VERDICT: approve if the work can be " +
			"taken as it is, or else VERDICT: block."
	}
	named := s.namedIn(Turn{Author: who, Text: reply})
	done := directive.Done(reply)
	switch {
	case named.unknown != "" && s.HandsOff(who):
		return "Nobody here is called " + named.unknown + ". Answer with one line NEXT: name, with one of these: " + s.participantLabels() + ", user."
	case !s.leads(who) || len(named.next) > 0:
		return ""
	case done == (len(named.mentioned) > 0):
		return "It is unclear how the thread goes on. Answer with one line: NEXT: name to hand out work, DONE if the whole task " +
			"is finished, or STUCK: why if it cannot be."
	}
	return ""
}

func (s *State) lacksVerdict(voter Member, reply string) bool {
	switch directive.ReadVerdict(reply) {
	case directive.Approve, directive.Block:
		return false
	case directive.Doubt:
		return true
	}
	writers := slices.DeleteFunc(s.participants(), func(m Member) bool { return !m.writes() || m.Votes })
	beforeWork := len(writers) > 0 && !slices.ContainsFunc(writers, func(m Member) bool { return m.Taken > 0 })
	standing := voter.Reviewed && voter.Verdict != ""
	return !beforeWork && !standing
}

func (s *State) participantLabels() string {
	var labels []string
	for _, m := range s.participants() {
		labels = append(labels, s.Label(m.Speaker))
	}
	return strings.Join(labels, ", ")
}
