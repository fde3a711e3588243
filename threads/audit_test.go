package threads

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/domain/approval"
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
	maxCost, cost     float64

	// resets has the times before which a vendor is not to be called. waitsUntil is zero if waiting is off.
	resets       map[string]time.Time
	waitForQuota time.Duration
	waitsUntil   time.Time

	// taken counts each member's answers, said holds its latest verdict, and passing the checks that
	// have passed since the last answer. All are by thread first.
	taken   map[string]map[string]int
	said    map[string]map[string]Verdict
	passing map[string]map[string]bool
	// panelFrom is the first answer of a panel's round.
	panelFrom map[string]int
	latest    map[string]string
	// named has those whom a thread's lead has named, and who have yet to answer.
	named map[string]map[string]bool
	// ending is what follows the first line of a thread's latest turn or pass, if a grant was behind that.
	ending map[string]string
	// unheard is a thread's latest message of the user's after the first, until a member has answered with it in sight.
	unheard map[string]int
}

func newAudit(t *rapid.T) *audit {
	return &audit{
		t: t, states: map[string]State{}, texts: map[string]bool{}, keys: map[string]bool{}, grants: map[string]bool{},
		answers: map[string]int{}, answered: map[string]bool{}, rounds: map[string]int{},
		resets:    map[string]time.Time{},
		estimates: map[string]int64{}, steps: map[int]bool{}, ending: map[string]string{}, unheard: map[string]int{}, named: map[string]map[string]bool{},
		taken: map[string]map[string]int{}, said: map[string]map[string]Verdict{}, passing: map[string]map[string]bool{}, panelFrom: map[string]int{}, latest: map[string]string{},
	}
}

func (a *audit) require(ok bool, r Record, rule string) {
	if !ok {
		a.t.Fatalf("record %d breaks the rule that %s: %+v", r.Seq, rule, r)
	}
}

func (a *audit) check(r Record, cause command) {
	before := a.states[r.State.ID]
	if id := r.State.ID; before.ID == "" {
		a.taken[id], a.said[id], a.passing[id] = map[string]int{}, map[string]Verdict{}, map[string]bool{}
		a.named[id] = map[string]bool{}
	}
	a.runClock(r.Time, cause)
	a.require(r.Key.ID == "" || !a.keys[r.Key.ID], r, "a command takes effect once")
	a.keys[r.Key.ID] = true
	a.book(r, cause)
	a.states[r.State.ID] = r.State
	a.checkTurn(r, before, cause)
	a.checkGrants(r, before)
	a.checkWaits(r, before, cause)
	a.checkGoals(r, before, cause)
	a.checkInterruption(r, before, cause)
	a.checkMessages(r, before, cause)
	a.require(r.Budget.Tokens == a.tokens && r.Budget.Cost == a.cost && r.Budget.Elapsed == a.elapsed, r, "the budget equals what was spent")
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
	return (a.maxTokens == 0 || a.tokens < a.maxTokens) && (a.maxCost == 0 || a.cost < a.maxCost) && a.inTime()
}

func (a *audit) inTime() bool { return a.timeout == 0 || a.elapsed < a.timeout }

func (a *audit) book(r Record, cause command) {
	var add Limits
	switch cmd := cause.(type) {
	case createCommand:
		add = cmd.Limits
		add.Rounds = cmp.Or(add.Rounds, map[Policy]int{Panel: 1}[cmd.Policy], 3)
	case resumeCommand:
		add = cmd.Add
	case admitCommand:
		if r.State.Grant(cmd.Grant) != nil {
			a.require(a.withinLimits() && !a.steps[cmd.Step], r, "a model call is admitted once, and within the limits")
			a.steps[cmd.Step] = true
			a.estimates[cmd.Grant] += cmd.Estimate
			a.tokens, a.cost = a.tokens+cmd.Estimate, a.cost+cmd.Dollars
		}
	case spendCommand:
		a.require(!a.steps[cmd.Step], r, "usage is charged once")
		replaced := min(cmd.Replaces, a.estimates[cmd.Grant])
		a.tokens, a.cost = a.tokens+cmd.Used.Tokens()-replaced, a.cost+cmd.Dollars
		a.estimates[cmd.Grant] -= replaced
		a.steps[cmd.Step] = true
	}
	a.rounds[r.State.ID] += add.Rounds
	a.maxCost = raised(a.maxCost, a.cost, add.MaxCost)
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
	if _, byPost := cause.(postCommand); r.Turn != nil && (!byPost || mayJudgeByPost(before, *speaker)) {
		_, line, _ := strings.Cut(r.Turn.Text, "\nVERDICT: ")
		a.said[r.State.ID][speaker.Name] = cmp.Or(Verdict(line), a.said[r.State.ID][speaker.Name])
	}
	if r.Turn != nil && speaker.Name == "a" {
		for _, name := range []string{"b", "c"} {
			if strings.Contains(r.Turn.Text, "@"+name) || strings.Contains(r.Turn.Text, "NEXT: "+name) {
				a.named[r.State.ID][name] = true
			}
		}
	}
	if speaker == nil || before.ID == "" {
		return
	}
	a.require(!before.Closed(), r, "a closed thread takes no turn")

	g := before.grantTo(*speaker)
	reply, byWorker := cause.(replyCommand)
	if !byWorker && (g == nil || g.Worker != "") {
		a.require(speaker.IsUser() || before.Policy == OpenFloor, r, "only the holder of the floor speaks")
		delete(a.ending, before.ID)
		return
	}
	a.require(g != nil && !a.answered[g.ID], r, "a grant is answered once")
	a.require(!byWorker || reply.ticket == ticket{g.ID, g.Worker}, r, "only the grant's worker answers it")
	a.require(r.State.Member(*speaker).Seen <= g.Sees || before.Turns == g.Sees || before.Member(*speaker).Seen == r.State.Member(*speaker).Seen, r, "a post in mid-turn stays unseen")
	a.answered[g.ID] = true
	if a.taken[before.ID][speaker.Name]++; speaker.Name != "judge" {
		a.checkOrder(r, before, speaker.Name)
		a.answers[before.ID]++
	}
	if before.Member(*speaker).Approval != approval.ReadOnly {
		clear(a.passing[before.ID])
	}
	_, a.ending[before.ID], _ = strings.Cut(cmp.Or(r.Turn, &Turn{}).Text, "\n")
}

func mayJudgeByPost(s State, who Speaker) bool {
	m, g := s.Member(who), s.grantTo(who)
	return m != nil && m.Runner == External || g != nil && g.Worker == ""
}

func seatsOf(s State) int {
	return len(slices.DeleteFunc(slices.Clone(s.Members), func(m Member) bool { return m.Judge || s.Policy == OpenFloor && m.Runner == External }))
}

func (a *audit) checkOrder(r Record, before State, name string) {
	id, seats := before.ID, seatsOf(before)
	next, handedOver := strings.CutPrefix(a.ending[id], "NEXT: ")
	if before.Member(Speaker{projectID, next}) != nil && handedOver && !before.Member(before.LastSpeaker).Judge &&
		(before.Policy == Mention || before.Policy == Lead && a.latest[id] == "a") {
		a.require(name == next, r, "whoever is named speaks next")
	}
	switch before.Policy {
	case RoundRobin:
		a.require(name == before.Members[a.answers[id]%seats].Name, r, "members speak in order")
	case Lead:
		handedOut := a.named[id][name] || before.Member(Speaker{projectID, name}).Votes
		a.require(name == "a" || handedOut, r, "only those whom the lead names speak, and those whose verdict is needed")
		delete(a.named[id], name)
	case Panel:
		a.require(a.taken[id][name] == a.answers[id]/seats+1, r, "each member of a panel answers once a round")
		if (a.answers[id]+1)%seats == 0 {
			a.panelFrom[id] = 0
		} else if r.Turn != nil {
			a.panelFrom[id] = cmp.Or(a.panelFrom[id], r.Turn.N)
		}
	}
	a.latest[id] = name
}

func (a *audit) checkGrants(r Record, before State) {
	s := r.State
	a.require((len(s.Grants) <= 1 || s.Policy == Panel) && (s.Status == Open || len(s.Grants) == 0), r, "one member or a panel holds the floor, and only while open")
	a.require(s.Status != Open || s.Policy == OpenFloor || len(s.Grants)+len(s.Waits) > 0, r, "an open thread never stalls")
	for _, g := range s.Grants {
		old := before.Grant(g.ID)
		a.require(old != nil || !a.grants[g.ID], r, "a grant's id is used once")
		a.require(a.panelFrom[s.ID] == 0 || g.Sees < a.panelFrom[s.ID], r, "a panel sees no answer of its own round")
		a.grants[g.ID] = true
		if old == nil || old.Worker != g.Worker {
			a.require((a.withinLimits() || g.Kind == GrantCheck && a.inTime()) && g.Attempt-g.Outlasted <= 3, r, "nothing starts past a limit")
		}
	}
	turns := 0
	for id, s := range a.states {
		granted := slices.DeleteFunc(slices.Clone(s.Grants), func(g Grant) bool { return g.Kind == GrantCheck || g.Member.Name == "judge" })
		a.require(a.answers[id]+len(granted) <= a.rounds[id]*seatsOf(s), r, "a thread keeps to its rounds")
		a.require(a.taken[id]["judge"] <= a.answers[id], r, "a judge speaks only after others")
		turns += a.answers[id] + len(slices.DeleteFunc(granted, func(g Grant) bool { return g.Worker == "" }))
	}
	a.require(turns <= a.rounds[rootID]*seatsOf(a.states[rootID]), r, "a family keeps to its root's rounds")
}

func (a *audit) allowWaiting(chosen time.Duration, now time.Time) {
	a.waitForQuota = max(0, cmp.Or(chosen, a.waitForQuota))
	a.waitsUntil = time.Time{}
	if a.waitForQuota > 0 {
		a.waitsUntil = now.Add(a.waitForQuota)
	}
	maps.DeleteFunc(a.resets, func(_ string, reset time.Time) bool { return reset.After(a.waitsUntil) })
}

func (a *audit) checkWaits(r Record, before State, cause command) {
	s := r.State
	switch cmd := cause.(type) {
	case createCommand:
		if s.ID == rootID {
			a.allowWaiting(cmd.Limits.WaitForQuota, r.Time)
		}
	case resumeCommand:
		a.allowWaiting(cmd.Add.WaitForQuota, r.Time)
	case failCommand:
		vendor := before.Actor(*before.Grant(cmd.Grant)).Vendor
		if cmd.Remedy == AwaitQuota && vendor != "" && cmd.RetryAt.After(r.Time) {
			a.resets[vendor] = later(a.resets[vendor], cmd.RetryAt)
		}
	}
	for _, g := range s.Grants {
		isNew := before.Grant(g.ID) == nil
		a.require(!isNew || !r.Time.Before(a.resets[s.Actor(g).Vendor]), r, "no vendor is given a turn before its quota resets")
	}
	a.require(len(s.Waits) == 0 || (s.Status == Open && s.Closing == nil), r, "only a thread that is to go on waits")
	a.require(len(s.Grants)+len(s.Waits) <= 1 || s.Policy == Panel, r, "a member that waits keeps the floor")
	for _, w := range s.Waits {
		a.require(s.grantTo(w.Grant.Member) == nil, r, "a member that waits has no grant")
		if slices.ContainsFunc(before.Waits, func(old Wait) bool { return old == w }) {
			continue
		}
		a.require(w.Until.After(r.Time), r, "a wait takes time")
		outage := find(r.Outages, func(o Outage) bool { return o.Vendor == s.Actor(w.Grant).vendorKey() })
		a.require(outage.Remedy != AwaitQuota || !w.Until.After(a.waitsUntil.Add(resetMargin)), r, "a quota is waited for only as long as the user allows")
	}
}

func (a *audit) checkGoals(r Record, before State, cause command) {
	s := r.State
	if checked, ok := cause.(checkedCommand); ok {
		a.passing[s.ID][before.Grant(checked.Grant).Member.Name] = checked.Result.ExitCode == 0
	}
	if resolve, ok := cause.(resolveCommand); s.Status != Resolved || before.Status == Resolved || ok && resolve.By.IsUser() {
		return
	}
	a.require(s.Until == "" || slices.Contains(slices.Collect(maps.Values(a.passing[s.ID])), true), r, "only a check that passes on the latest work resolves")
	for _, m := range s.Members {
		if m.Votes && m.Judge && s.Until != "" && s.LastSpeaker == m.Speaker && strings.HasPrefix(a.ending[s.ID], "BEST: b") {
			passes, checked := a.passing[s.ID]["b"]
			a.require(passes || !checked, r, "the candidate that the judge approves is the one that passes")
		}
		a.require(!m.Votes || a.said[s.ID][m.Name] == Approve, r, "every verdict approves")
	}
}

func (a *audit) checkInterruption(r Record, before State, cause command) {
	post, isPost := cause.(postCommand)
	if !isPost {
		return
	}
	s := &r.State
	a.require(!post.Interrupt || post.By.IsUser(), r, "only the user interrupts")
	if !post.By.IsUser() {
		return
	}
	for _, g := range before.Grants {
		underWay := g.Kind == GrantTurn && g.Worker != "" && !g.NotBefore.After(r.Time)
		if !post.Interrupt || !underWay {
			a.require(s.Grant(g.ID) != nil || (post.Interrupt && g.Worker == "") || s.Status != Open, r, "a message ends only turns that are under way, and only if it is to")
			continue
		}
		a.require(s.Grant(g.ID) == nil, r, "an interruption ends the turns under way")
		a.require(s.Member(g.Member).Taken == before.Member(g.Member).Taken && r.Failure == nil, r, "an interruption spends no turn")
		again := s.grantTo(g.Member)
		if again == nil {
			mayEnd := before.Closing != nil || len(r.Outages) > 0 || r.Budget.forbidsGrant(s, g) != nil
			a.require(mayEnd, r, "an interrupted turn is granted anew if the limits allow")
			continue
		}
		a.require(again.Attempt == g.Attempt && again.Worker == g.Worker && again.Interrupted == r.Turn.N && s.Round == before.Round, r,
			"an interrupted turn goes on as the same attempt, with the same worker")
		a.require(again.Sees == r.Turn.N || s.Sealed > 0, r, "an interrupted turn sees the message")
	}
}

func (a *audit) checkMessages(r Record, before State, cause command) {
	id := r.State.ID
	switch cmd := cause.(type) {
	case replyCommand:
		g := before.Grant(cmd.Grant)
		if max(min(cmd.Saw, g.Sees), cmd.Heard) >= a.unheard[id] {
			delete(a.unheard, id)
		}
	case postCommand:
		g := before.grantTo(cmd.By)
		if cmd.By.IsUser() {
			a.unheard[id] = r.Turn.N
		} else if (g != nil && g.Sees >= a.unheard[id]) || (before.Policy == OpenFloor && before.Member(cmd.By) != nil) {
			delete(a.unheard, id)
		}
	case resolveCommand:
		// Whoever resolves a thread that waits for a post has been shown what it holds.
		if cmd.By.IsUser() || !slices.ContainsFunc(before.Grants, func(g Grant) bool { return !before.answeredByPost(g) }) {
			return
		}
	}
	becameResolved := r.State.Status == Resolved && before.Status != Resolved
	a.require(!becameResolved || a.unheard[id] == 0, r, "a thread is not resolved over a message that nobody has seen")
}
