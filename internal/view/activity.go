package view

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/rota-agents/rota/threads"
)

// An Activity is the state of a thread, or of one agent in it. Scripts rely on its JSON form.
type Activity struct {
	State Phase `json:"state"`
	// Agent is the member's label. For a thread, it is that of the member whose state the thread has, if any.
	Agent string `json:"agent,omitempty"`
	// Since is when the state began, and Until when it is to end, where these are known.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Detail is the cause, such as a provider's error. It may have several lines.
	Detail string `json:"detail,omitempty"`
	// Text words the state in lower case and without a full stop, as in "working since 14:02". It leaves out
	// Detail, and only a thread's names the agent.
	Text string `json:"text"`
	// Unanswered is the number of a message of the user's that no member has answered yet.
	Unanswered int `json:"unanswered,omitempty"`
	// Agents has one for each of a thread's members.
	Agents []Activity `json:"agents,omitempty"`
}

// Signs are what only the running processes know of a thread. Without them, an activity shows what is stored.
type Signs struct {
	// LastOutput has, by grant, when its runner last showed anything.
	LastOutput map[string]time.Time
	// Served has the members whose turn a worker has offered to take, each with the end of its rest, if it rests.
	Served map[threads.Speaker]time.Time
}

// RunDied is the detail of a thread whose run is known to have died, and not just to be out of contact.
const RunDied = "its run has died"

// silentAfter is how long a turn may show nothing before that is worth saying.
const silentAfter = time.Minute

// ActivityOf works out the state of a thread and of each agent in it. A thread that has ended counts as verified
// only for the files as they are, so pass its head through [Formatter.AsIs] first.
func ActivityOf(head threads.Record, signs Signs, now time.Time) Activity {
	s := &head.State
	thread := threadActivity(head, signs, now)
	thread.complete(now)
	if thread.Agent != "" {
		thread.Text = thread.Agent + ": " + thread.Text
	}
	thread.Unanswered = s.UnansweredMessage()
	for _, m := range s.Members {
		agent := memberActivity(s, m, signs, now)
		agent.Agent = s.Label(m.Speaker)
		agent.complete(now)
		thread.Agents = append(thread.Agents, agent)
	}
	return thread
}

// complete adds the text, and rounds the times as all JSON forms have them.
func (a *Activity) complete(now time.Time) {
	a.Text = a.words(now)
	a.Since = a.Since.Truncate(time.Second).UTC()
	a.Until = a.Until.Truncate(time.Second).UTC()
}

func threadActivity(head threads.Record, signs Signs, now time.Time) Activity {
	s := &head.State
	switch {
	case s.Status != threads.Open:
		return Activity{State: endPhase(s), Since: s.EndedAt, Until: s.ResetsAt, Detail: s.Detail}
	case s.Plan:
		return Activity{State: PhaseWorking}
	}
	switch all := turnActivities(s, signs, now); {
	case len(all) > 0:
		return slices.MinFunc(all, ByUrgency)
	case s.Quiet():
		return Activity{State: PhaseNeedsReply, Since: head.Time}
	}
	return Activity{State: PhaseIdle, Since: head.Time}
}

// turnActivities has one for each turn or check that is under way, or waits to begin.
func turnActivities(s *threads.State, signs Signs, now time.Time) []Activity {
	var all []Activity
	add := func(g threads.Grant, a Activity) {
		if g.Kind == threads.GrantTurn {
			a.Agent = s.Label(g.Member)
		}
		if g.StandIn && a.Detail == "" {
			a.Detail = s.Actor(g).Name + " stands in for it"
		}
		all = append(all, a)
	}
	for _, g := range s.Grants {
		add(g, grantActivity(s, g, signs, now))
	}
	for _, w := range s.Waits {
		add(w.Grant, Activity{State: phaseOf(w.For), Since: w.Since, Until: w.Until, Detail: w.Message})
	}
	return all
}

// ByUrgency orders activities so that the one which matters most to the user comes first.
func ByUrgency(a, b Activity) int { return cmp.Compare(a.State.rank(), b.State.rank()) }

func memberActivity(s *threads.State, m threads.Member, signs Signs, now time.Time) Activity {
	all := turnActivities(s, signs, now)
	switch i := slices.IndexFunc(all, func(a Activity) bool { return a.Agent == s.Label(m.Speaker) }); {
	case i >= 0:
		return all[i]
	case s.Status == threads.Open && m.RestsUntil.After(now):
		return restBesideFallback(m)
	}
	return Activity{State: PhaseIdle}
}

func restBesideFallback(m threads.Member) Activity {
	return Activity{State: PhaseResting, Until: m.RestsUntil, Detail: "its fallback takes its turns"}
}

// RestOf returns a member's rest, if it has one. While its fallback is at work, the member's own activity does not show that.
func RestOf(s *threads.State, m threads.Member, own Activity, now time.Time) (Activity, bool) {
	if own.State == PhaseResting || s.Status != threads.Open || !m.RestsUntil.After(now) {
		return own, own.State == PhaseResting
	}
	rest := restBesideFallback(m)
	rest.Agent = own.Agent
	rest.complete(now)
	return rest, true
}

var obstaclePhases = map[threads.Obstacle]Phase{
	threads.ObstacleApproval: PhaseNeedsApproval,
	threads.ObstacleQuestion: PhaseNeedsAnswer,
	threads.ObstacleCheckout: PhaseAwaitsCheckout,
	threads.ObstacleSetUp:    PhaseSettingUp,
	threads.ObstacleQuota:    PhaseAwaitsQuota,
	threads.ObstacleOutage:   PhaseOutage,
	threads.ObstaclePlace:    PhaseAwaitsPlace,
}

func phaseOf(obstacle threads.Obstacle) Phase { return cmp.Or(obstaclePhases[obstacle], PhaseWaiting) }

func grantActivity(s *threads.State, g threads.Grant, signs Signs, now time.Time) Activity {
	restsUntil, isServed := signs.Served[g.Member]
	lastOutput, isWatched := signs.LastOutput[g.ID]
	// A worker rests no agent that has a fallback.
	rests := restsUntil.After(now) && restsUntil.After(g.NotBefore) && s.Actor(g).Fallback == nil
	switch {
	case s.Actor(g).Runner == threads.External:
		return Activity{State: PhaseAwaitsPost, Since: g.Began}
	case g.Worker == "" && !isServed:
		return Activity{State: PhaseAwaitsWorker}
	case g.Worker == "" && rests:
		return Activity{State: PhaseResting, Until: restsUntil, Detail: restCause}
	case g.NotBefore.After(now) && !g.FailingSince.IsZero():
		return Activity{State: PhaseOutage, Since: g.FailingSince, Until: g.NotBefore}
	case g.NotBefore.After(now):
		return Activity{State: PhaseRetrying, Until: g.NotBefore}
	case g.Worker == "":
		return Activity{State: PhaseStarting}
	case !g.WaitingSince.IsZero():
		return Activity{State: phaseOf(g.WaitingFor), Since: g.WaitingSince}
	case g.Kind == threads.GrantCheck:
		return Activity{State: PhaseChecking, Since: g.Began}
	case isWatched && now.Sub(lastOutput) >= silentAfter:
		return Activity{State: PhaseSilent, Since: lastOutput}
	}
	return Activity{State: PhaseWorking, Since: g.Began}
}

const restCause = "its latest attempts have all failed"

// ActivityOfPresence is that of an agent which has no turn in any thread. restsUntil may be zero.
func ActivityOfPresence(p Presence, restsUntil, now time.Time) Activity {
	a := Activity{State: PhaseAway}
	switch {
	case restsUntil.After(now):
		a = Activity{State: PhaseResting, Until: restsUntil, Detail: restCause}
	case p.State == Working:
		a.State = PhaseWorking
	case p.State == Waiting:
		a.State = PhaseIdle
	}
	a.Agent = p.Name
	a.complete(now)
	return a
}

// endPhase is for a thread that is not open.
func endPhase(s *threads.State) Phase {
	switch {
	case s.Verified():
		return PhaseVerified
	case s.Status == threads.Resolved:
		return PhaseUnverified
	case s.Reason == threads.ReasonInterrupted && (s.Detail == threads.RunLost || s.Detail == RunDied):
		return PhaseRunDied
	case s.Reason == threads.ReasonQuota:
		return PhaseOutOfQuota
	case s.Reason == threads.ReasonNeedsUser:
		return PhaseNeedsReply
	case s.Status == threads.Paused:
		return PhasePaused
	case s.Reason == threads.ReasonCancelled:
		return PhaseCancelled
	case s.Reason == threads.ReasonRounds:
		return phaseAfterRounds(s.Shortcoming())
	case s.Reason == threads.ReasonBudget, s.Reason == threads.ReasonTimeout && s.FailureKind == "":
		return PhaseOutOfBudget
	case s.Reason == threads.ReasonFailed, s.Reason == threads.ReasonTimeout:
		return PhaseFailed
	}
	return PhaseUnfinished
}

func phaseAfterRounds(short error) Phase {
	switch {
	case short == nil:
		return PhaseUnverified
	case errors.Is(short, threads.ErrBlocked):
		return PhaseBlocked
	case errors.Is(short, threads.ErrCheckFails):
		return PhaseCheckFailing
	}
	return PhaseOutOfRounds
}
