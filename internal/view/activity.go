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
	// RunDied is set if the run that holds the thread is gone, and the coordinator has yet to notice.
	RunDied bool
	// Silence has, by grant, how long ago its runner last showed anything.
	Silence map[string]time.Duration
	// Served has the members whose turn a worker has offered to take, each with the end of its rest, if it rests.
	Served map[threads.Speaker]time.Time
}

// silentAfter is how long a turn may show nothing before that is worth saying.
const silentAfter = time.Minute

// ActivityOf works out the state of a thread and of each agent in it. A thread that has ended counts as verified
// only for the files as they are, so pass its head through [Formatter.AsIs] first.
func ActivityOf(head threads.Record, signs Signs, now time.Time) Activity {
	s := &head.State
	thread := threadActivity(head, signs, now)
	thread.Text = thread.words(now)
	if thread.Agent != "" {
		thread.Text = thread.Agent + ": " + thread.Text
	}
	thread.Unanswered = s.UnansweredMessage()
	for _, m := range s.Members {
		agent := memberActivity(s, m, signs, now)
		agent.Agent = s.Label(m.Speaker)
		agent.Text = agent.words(now)
		thread.Agents = append(thread.Agents, agent)
	}
	return thread
}

func threadActivity(head threads.Record, signs Signs, now time.Time) Activity {
	s := &head.State
	switch {
	case s.Status != threads.Open:
		return Activity{State: endPhase(s), Since: s.EndedAt, Until: s.ResetsAt, Detail: s.Detail}
	case signs.RunDied:
		return Activity{State: PhaseRunDied}
	case s.Plan:
		return Activity{State: PhaseWorking}
	case len(s.Grants) == 0 && s.Quiet():
		return Activity{State: PhaseNeedsReply, Since: head.Time}
	case len(s.Grants) == 0:
		return Activity{State: PhaseIdle, Since: head.Time}
	}
	var all []Activity
	for _, g := range s.Grants {
		all = append(all, grantActivity(s, g, signs, now))
	}
	return slices.MinFunc(all, ByUrgency)
}

// ByUrgency orders activities so that the one which matters most to the user comes first.
func ByUrgency(a, b Activity) int { return cmp.Compare(a.State.rank(), b.State.rank()) }

func memberActivity(s *threads.State, m threads.Member, signs Signs, now time.Time) Activity {
	i := slices.IndexFunc(s.Grants, func(g threads.Grant) bool { return g.Kind == threads.GrantTurn && g.Member == m.Speaker })
	switch {
	case i >= 0 && signs.RunDied && m.Project == s.Holder.Project:
		return Activity{State: PhaseRunDied}
	case i >= 0:
		return grantActivity(s, s.Grants[i], signs, now)
	case s.Status == threads.Open && m.RestsUntil.After(now):
		return Activity{State: PhaseResting, Until: m.RestsUntil, Detail: "its fallback takes its turns"}
	}
	return Activity{State: PhaseIdle}
}

var obstaclePhases = map[threads.Obstacle]Phase{
	threads.ObstacleApproval: PhaseNeedsApproval,
	threads.ObstacleQuestion: PhaseNeedsAnswer,
	threads.ObstacleCheckout: PhaseAwaitsCheckout,
	threads.ObstacleSetUp:    PhaseSettingUp,
}

func grantActivity(s *threads.State, g threads.Grant, signs Signs, now time.Time) Activity {
	a := Activity{State: PhaseWorking, Since: g.Began}
	restsUntil, served := signs.Served[g.Member]
	switch {
	case s.Actor(g).Runner == threads.External:
		a.State = PhaseAwaitsPost
	case g.Worker == "" && restsUntil.After(now) && restsUntil.After(g.NotBefore):
		a = Activity{State: PhaseResting, Until: restsUntil, Detail: "its latest attempts have all failed"}
	case g.NotBefore.After(now):
		a = delayActivity(g)
	case g.Worker == "" && served:
		a.State = PhaseStarting
	case g.Worker == "":
		a.State = PhaseAwaitsWorker
	case !g.WaitingSince.IsZero():
		a = Activity{State: cmp.Or(obstaclePhases[g.WaitingFor], PhaseWaiting), Since: g.WaitingSince}
	case g.Kind == threads.GrantCheck:
		a.State = PhaseChecking
	default:
		// A turn that has waited was not silent for that long.
		if silence := min(signs.Silence[g.ID], now.Sub(g.Began)); silence >= silentAfter {
			a = Activity{State: PhaseSilent, Since: now.Add(-silence)}
		}
	}
	if g.Kind == threads.GrantTurn {
		a.Agent = s.Label(g.Member)
	}
	if g.StandIn && a.Detail == "" {
		a.Detail = s.Actor(g).Name + " stands in for it"
	}
	return a
}

// delayActivity is for a grant that may not begin yet.
func delayActivity(g threads.Grant) Activity {
	if !g.FailingSince.IsZero() {
		return Activity{State: PhaseOutage, Since: g.FailingSince, Until: g.NotBefore}
	}
	return Activity{State: PhaseRetrying, Until: g.NotBefore}
}

// endPhase is for a thread that is not open.
func endPhase(s *threads.State) Phase {
	switch {
	case s.Verified():
		return PhaseVerified
	case s.Status == threads.Resolved:
		return PhaseUnverified
	case s.LostItsRun():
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
