package threads

import (
	"cmp"
	"time"

	"pgregory.net/rapid"
)

// An audit replays a family's history and keeps its own books. It takes limits and spending from
// the commands, never from the stored budget.
type audit struct {
	t      *rapid.T
	states map[string]State
	texts  map[string]bool
	keys   map[string]bool
	grants map[string]bool

	answers  map[string]int
	answered map[string]bool
	rounds   map[string]int

	maxTokens, tokens int64
	estimates         map[string]int64
	steps             map[int]bool
	timeout, elapsed  time.Duration
	clock             time.Time
}

func newAudit(t *rapid.T) *audit {
	return &audit{
		t: t, states: map[string]State{}, texts: map[string]bool{}, keys: map[string]bool{}, grants: map[string]bool{},
		answers: map[string]int{}, answered: map[string]bool{}, rounds: map[string]int{},
		estimates: map[string]int64{}, steps: map[int]bool{},
	}
}

func (a *audit) require(ok bool, r Record, rule string) {
	if !ok {
		a.t.Fatalf("record %d breaks the rule that %s: %+v", r.Seq, rule, r)
	}
}

func (a *audit) check(r Record, cause command) {
	before := a.states[r.State.ID]
	a.runClock(r.Time, cause)
	a.require(r.Key.ID == "" || !a.keys[r.Key.ID], r, "a command takes effect once")
	a.keys[r.Key.ID] = true
	a.book(r, cause)
	a.states[r.State.ID] = r.State
	a.checkTurn(r, before, cause)
	a.checkGrants(r, before)
	a.require(r.Budget.Tokens == a.tokens && r.Budget.Elapsed == a.elapsed, r, "the budget equals what was spent")
}

func (a *audit) runClock(now time.Time, cause command) {
	vanished := ""
	if leave, ok := cause.(leaveCommand); ok && leave.Lost {
		vanished = leave.Worker
	} else if resume, ok := cause.(resumeCommand); ok {
		vanished = resume.silent
	}
	working := false
	for id, s := range a.states {
		for _, g := range s.Grants {
			working = working || g.Worker != "" && g.WaitingSince.IsZero() && (g.Worker != vanished || id != cause.thread())
		}
	}
	if working {
		a.elapsed += now.Sub(a.clock)
	}
	a.clock = now
}

func (a *audit) withinLimits() bool {
	return (a.maxTokens == 0 || a.tokens < a.maxTokens) && (a.timeout == 0 || a.elapsed < a.timeout)
}

func (a *audit) book(r Record, cause command) {
	var add Limits
	switch cmd := cause.(type) {
	case createCommand:
		add = cmd.Limits
		add.Rounds = cmp.Or(add.Rounds, 3)
	case resumeCommand:
		add = cmd.Add
	case admitCommand:
		if r.State.Grant(cmd.Grant) != nil {
			a.require(a.withinLimits() && !a.steps[cmd.Step], r, "a model call is admitted once, and within the limits")
			a.steps[cmd.Step] = true
			a.estimates[cmd.Grant] += cmd.Estimate
			a.tokens += cmd.Estimate
		}
	case spendCommand:
		a.require(!a.steps[cmd.Step], r, "usage is charged once")
		replaced := min(cmd.Replaces, a.estimates[cmd.Grant])
		a.tokens += cmd.Used.Tokens() - replaced
		a.estimates[cmd.Grant] -= replaced
		a.steps[cmd.Step] = true
	}
	a.rounds[r.State.ID] += add.Rounds
	a.maxTokens, a.timeout = raised(a.maxTokens, a.tokens, add.MaxTokens), raised(a.timeout, a.elapsed, add.Timeout)
}

func (a *audit) checkTurn(r Record, before State, cause command) {
	speaker := r.Pass
	if r.Turn != nil {
		speaker = &r.Turn.Author
		a.require(r.Turn.N == before.Turns+1 && r.State.Turns == r.Turn.N, r, "turns are numbered in order")
		a.require(r.Turn.Text == "PASS" || !a.texts[r.Turn.Text], r, "a turn is stored once")
		a.texts[r.Turn.Text] = true
	} else {
		a.require(r.State.Turns == before.Turns, r, "only a turn takes a number")
	}
	if speaker == nil || before.ID == "" {
		return
	}
	a.require(!before.Closed(), r, "a closed thread takes no turn")

	g := before.grantTo(*speaker)
	reply, byWorker := cause.(replyCommand)
	if !byWorker && (g == nil || g.Worker != "") {
		a.require(speaker.IsUser() || before.Policy == OpenFloor, r, "only the holder of the floor speaks")
		return
	}
	a.require(g != nil && !a.answered[g.ID], r, "a grant is answered once")
	a.require(!byWorker || reply.ticket == ticket{g.ID, g.Worker}, r, "only the grant's worker answers it")
	a.require(r.State.Member(*speaker).Seen <= g.Sees || before.Turns == g.Sees, r, "a post in mid-turn stays unseen")
	if before.Policy == RoundRobin {
		a.require(*speaker == before.Members[a.answers[before.ID]%len(before.Members)].Speaker, r, "members speak in order")
	}
	a.answered[g.ID] = true
	a.answers[before.ID]++
}

func (a *audit) checkGrants(r Record, before State) {
	s := r.State
	a.require(len(s.Grants) <= 1 && (s.Status == Open || len(s.Grants) == 0), r, "at most one member holds the floor, and only while open")
	a.require(s.Status != Open || s.Policy == OpenFloor || len(s.Grants) == 1, r, "an open thread never stalls")
	for _, g := range s.Grants {
		old := before.Grant(g.ID)
		a.require(old != nil || !a.grants[g.ID], r, "a grant's id is used once")
		a.grants[g.ID] = true
		if old == nil || old.Worker != g.Worker {
			a.require(a.withinLimits() && g.Attempt <= 3, r, "nothing starts past a limit")
		}
	}
	turns := 0
	for id, s := range a.states {
		if turns += a.answers[id]; len(s.Grants) > 0 && s.Grants[0].Worker != "" {
			turns++
		}
		a.require(a.answers[id]+len(s.Grants) <= a.rounds[id]*len(s.Members), r, "a thread keeps to its rounds")
	}
	a.require(turns <= a.rounds[rootID]*len(a.states[rootID].Members), r, "a family keeps to its root's rounds")
}
