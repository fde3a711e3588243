package threads

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/usage"
)

// Status says whether a thread takes turns.
type Status string

// The statuses of a thread.
const (
	Open     Status = "open"
	Paused   Status = "paused"
	Resolved Status = "resolved"
	Stopped  Status = "stopped"
)

// Reason says why a thread is not open.
type Reason string

// Why a thread is paused.
const (
	ReasonUser        Reason = "user"
	ReasonInterrupted Reason = "interrupted"
	ReasonQuota       Reason = "quota"
	ReasonNeedsUser   Reason = "needs_user"
)

// Why a thread is resolved.
const (
	ReasonResolved Reason = "resolved"
	ReasonPassed   Reason = "passed"
	ReasonCheck    Reason = "check"
	ReasonApproved Reason = "approved"
)

// Why a thread is stopped.
const (
	ReasonRounds    Reason = "rounds"
	ReasonBudget    Reason = "budget"
	ReasonTimeout   Reason = "timeout"
	ReasonFailed    Reason = "failed"
	ReasonCancelled Reason = "cancelled"
	// ReasonUnfinished is a thread that would be resolved, but for threads that its agents started.
	ReasonUnfinished Reason = "unfinished"
	// ReasonOutdated is a thread that had finished when its files were changed, as by an undo.
	ReasonOutdated Reason = "outdated"
)

// External is the runner of a member that no worker serves: a person or a live harness.
const External = "external"

// Usage is what model calls consumed. It is the same type as runners.Usage, which lists its fields.
type Usage = usage.Usage

// Approval says how much an agent may do without asking. It is the same type as runners.Approval,
// which has the constants.
type Approval = approval.Mode

// A Project is identified by its ID. The name is a label.
type Project struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// A Speaker is a name within the project with this id.
type Speaker struct {
	Project string `json:"project"`
	Name    string `json:"name"`
}

// IsUser reports whether the speaker is the person in charge.
func (s Speaker) IsUser() bool { return s.Name == names.User }

// An Agent is what a thread stores about how a member runs. Commands and environment are not
// part of it: they come from the configuration of the project that serves the member.
type Agent struct {
	Speaker
	Runner   string   `json:"runner"`
	Model    string   `json:"model,omitempty"`
	Role     string   `json:"role,omitempty"`
	Approval Approval `json:"approval"`
	// ApprovalChosen is set when Approval was picked for this thread, not taken from configuration.
	ApprovalChosen bool `json:"approval_chosen,omitempty"`
	// Timeout bounds one attempt at a turn. Zero is no bound.
	Timeout time.Duration `json:"timeout,omitempty"`
	// RetryFor, if set, replaces the default of [State.RetryFor].
	RetryFor time.Duration `json:"retry_for,omitempty"`
	// Vendor is the same for agents that draw on one quota. An agent without it shares none.
	Vendor string `json:"vendor,omitempty"`
	// MaxSteps and MaxToolCalls, if set for this thread, bound the model calls and tool calls of a turn.
	MaxSteps     int `json:"max_steps,omitempty"`
	MaxToolCalls int `json:"max_tool_calls,omitempty"`
	// Fallback, if set, takes a turn that this agent cannot.
	Fallback *Agent `json:"fallback,omitempty"`
	// Judge marks the one member who takes no part in the rounds, and speaks after them.
	Judge bool `json:"judge,omitempty"`
	// Unpriced, if set, says why the agent's cost cannot be known, and how to fix that. A thread with a limit
	// on cost refuses such an agent.
	Unpriced string `json:"unpriced,omitempty"`
}

// writes reports whether rota runs the agent with the right to change files.
func (a Agent) writes() bool { return a.Runner != External && a.Approval != approval.ReadOnly }

// A Member is an agent and how far it has got.
type Member struct {
	Agent
	// Seen is the last turn up to which the member has been shown everything.
	Seen int `json:"seen,omitempty"`
	// Heard, if later than Seen, is the last turn up to which it has been shown all that the user wrote.
	Heard int `json:"heard,omitempty"`
	// Taken counts the member's turns and passes.
	Taken int `json:"taken,omitempty"`
	// Latest is the number of the member's latest turn, which it may still continue.
	Latest int `json:"latest,omitempty"`
	// Passed is set while the member's latest answer is a pass.
	Passed bool `json:"passed,omitempty"`
	// Votes is set if the thread needs the member's approval, and Verdict is the member's verdict that still
	// counts.
	Votes   bool    `json:"votes,omitempty"`
	Verdict Verdict `json:"verdict,omitempty"`
	// Outdated is set if the member's approval has ended, because the files changed or the user spoke.
	Outdated bool `json:"outdated,omitempty"`
	// Reviewed is set if the member has answered since the files last changed and the user last spoke.
	// ShownChanges is set if it has been shown the diff since then.
	Reviewed     bool `json:"reviewed,omitempty"`
	ShownChanges bool `json:"shown_changes,omitempty"`
	// Done is set if the member has said that the task is finished. Stuck is its reason why the task cannot be
	// finished.
	Done  bool   `json:"done,omitempty"`
	Stuck string `json:"stuck,omitempty"`
	// Unclear is set if the member's latest answer left open how the thread goes on.
	Unclear bool `json:"unclear,omitempty"`
	// KnowsChecks is set if the member has answered since a check last ran, and so has seen the result.
	KnowsChecks bool `json:"knows_checks,omitempty"`
	// RestsUntil is the time up to which the member's turns go straight to its fallback, after a failure.
	RestsUntil time.Time `json:"rests_until,omitzero"`
	// Answered is the last grant that the member answered, which makes a repeated answer harmless.
	Answered string `json:"answered,omitempty"`
	Meter    Meter  `json:"meter,omitzero"`
	// Partial is set if the member has changed files since its latest turn, in attempts that were cut off.
	Partial *PartialTurn `json:"partial,omitempty"`
}

// hasHeard reports whether the member has answered with the user's message n in sight.
func (m Member) hasHeard(n int) bool { return max(m.Seen, m.Heard) >= n }

// reviews reports whether the member is there to judge the others' work.
func (m Member) reviews() bool { return m.Votes || m.Judge || m.Name == names.Reviewer }

// A Meter is the spending of a member's latest attempt. It outlives the grant, so that a
// cancelled worker can still replace an estimate with what was really spent.
type Meter struct {
	Grant string `json:"grant"`
	// Step numbers the worker's reports, so that a repeated one counts once.
	Step     int   `json:"step"`
	Estimate int64 `json:"estimate,omitempty"`
	Spent    Usage `json:"spent,omitzero"`
}

// GrantKind says what a grant is for. Workers must leave alone kinds that they do not know.
type GrantKind string

const (
	// GrantTurn lets a member speak.
	GrantTurn GrantKind = "turn"
	// GrantCheck has a worker run a check. The grant's Member is the [Check.Of].
	GrantCheck GrantKind = "check"
)

// A Grant is one attempt by one member. Its ID is never used again.
type Grant struct {
	ID      string    `json:"id"`
	Kind    GrantKind `json:"kind"`
	Member  Speaker   `json:"member"`
	Attempt int       `json:"attempt"`
	// Outlasted counts the earlier attempts that a provider's outage, rate limit or quota ended, and FailingSince is when that began.
	Outlasted    int       `json:"outlasted,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	// RetryFor, if set, is the [State.RetryFor] of this attempt. After it, the coordinator waits out an outage.
	RetryFor time.Duration `json:"retry_for,omitempty"`
	// StandIn is set if the member's fallback is to take the turn.
	StandIn bool `json:"stand_in,omitempty"`
	// Interrupted is the turn with which the user cut off an earlier attempt, if they did.
	Interrupted int `json:"interrupted,omitempty"`
	// Sees is the last turn that the member is shown.
	Sees int `json:"sees"`
	// Worker is empty until a worker has the grant.
	Worker    string    `json:"worker,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"`
	// Began and Deadline move on by the time spent waiting.
	Began    time.Time `json:"began,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
	// WaitingSince is set while the turn waits for a person or the checkout, which stops its clocks.
	WaitingSince time.Time `json:"waiting_since,omitzero"`
	// WaitingFor says what for, if the worker has said.
	WaitingFor Obstacle `json:"waiting_for,omitempty"`
	// Waits numbers the starts and ends of waiting, so that a late copy of one changes nothing.
	Waits int `json:"waits,omitempty"`
	// Resolution, if set, resolves the thread when the turn is committed.
	Resolution *string `json:"resolution,omitempty"`
}

// An Obstacle is what a turn waits for while its clocks are stopped.
type Obstacle string

// The obstacles that rota's own workers name.
const (
	ObstacleApproval Obstacle = "approval"
	ObstacleQuestion Obstacle = "question"
	ObstacleCheckout Obstacle = "checkout"
	ObstacleSetUp    Obstacle = "setup"
)

func (g Grant) running() bool { return g.Worker != "" && g.WaitingSince.IsZero() }

// threadOf returns the id of the thread that issued a grant.
func threadOf(grant string) string {
	thread, _, _ := strings.Cut(grant, ".")
	return thread
}

// A Holder is the worker that alone serves its project's members of a thread.
type Holder struct {
	Worker  string `json:"worker"`
	Project string `json:"project"`
}

// State is all that the coordinator needs to know of a thread. It does not grow with the turns.
type State struct {
	ID string `json:"id"`
	// Root is the thread whose budget this one draws on: itself, unless an agent started it.
	Root    string `json:"root"`
	Parent  string `json:"parent,omitempty"`
	Depth   int    `json:"depth,omitempty"`
	Subject string `json:"subject"`
	// File is the name of the Markdown file that it began as, if it did.
	File string `json:"file,omitempty"`
	// Projects are those that the thread reaches, the one that started it first.
	Projects []Project `json:"projects"`
	Created  time.Time `json:"created"`
	Policy   Policy    `json:"policy"`
	Members  []Member  `json:"members,omitempty"`
	// Solo marks one agent's session. Its member answers each [Prompt] once, without retries or
	// passes, and its holder keeps it between prompts.
	Solo   bool  `json:"solo,omitempty"`
	Erased bool  `json:"erased,omitempty"`
	Fork   *Fork `json:"fork,omitempty"`
	// WriteUp marks a session that writes up another conversation, and so is never taken for the latest one.
	WriteUp bool `json:"write_up,omitempty"`
	// Plan marks the root of a plan's threads, which takes no turns. Task is set for the thread of one of its tasks.
	Plan bool  `json:"plan,omitempty"`
	Task *Task `json:"task,omitempty"`
	// WaitsForUser is set if the user asked for it when they began the thread, or its parent. Under a worker that has a
	// console, its agents' requests then wait even while no tab is open.
	WaitsForUser bool `json:"waits_for_user,omitempty"`
	// Checker is the worker that is running a check in a plan's landing queue, as long as it is the holder.
	Checker string `json:"checker,omitempty"`
	// Isolated gives each of the [State.Candidates] a work tree, and Best is the one that the judge chose.
	Isolated bool   `json:"isolated,omitempty"`
	Best     string `json:"best,omitempty"`
	// Until is the check of the project that started the thread. Any other project runs its own.
	Until  string  `json:"until,omitempty"`
	Checks []Check `json:"checks,omitempty"`
	// Protect and AllowTestChanges are those of the [Spec].
	Protect          []string `json:"protect,omitempty"`
	AllowTestChanges bool     `json:"allow_test_changes,omitempty"`
	// Checkouts has the folders that a turn has written in, or that a check has run in.
	Checkouts []Checkout `json:"checkouts,omitempty"`

	Status Status `json:"status"`
	Reason Reason `json:"reason,omitempty"`
	// Detail is the resolution, or what went wrong.
	Detail string `json:"detail,omitempty"`
	// FailureKind is the [Failure.Kind] of the attempt that ended the thread, or "check" if a check could not run.
	FailureKind string `json:"failure_kind,omitempty"`
	// ResetsAt is when the quota that has paused the thread, or that it waits for, comes back, if the provider said.
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// EndedAt is when the thread last stopped being open, and ResolvedBy who resolved it, if anyone did.
	EndedAt    time.Time `json:"ended_at,omitzero"`
	ResolvedBy Speaker   `json:"resolved_by,omitzero"`

	Round  int `json:"round"`
	Rounds int `json:"rounds,omitempty"`
	// Turns is the number of the latest turn.
	Turns       int     `json:"turns"`
	LastSpeaker Speaker `json:"last_speaker"`
	// SinceUser counts the turns since the user last spoke.
	SinceUser int `json:"since_user,omitempty"`

	// FirstSeat is where a round-robin starts, and Queue who has been named to speak.
	FirstSeat int       `json:"first_seat,omitempty"`
	Queue     []Speaker `json:"queue,omitempty"`
	// Sealed is the number of the first answer in a panel's round, while the round lasts. Members are not
	// shown the turns from there on.
	Sealed int `json:"sealed,omitempty"`
	// Judged and Reopened count the members' answers up to the judge's latest, and up to the last reopening.
	Judged   int `json:"judged,omitempty"`
	Reopened int `json:"reopened,omitempty"`
	// Resolving is a request to resolve the thread, and Closing an ending. Both take effect once the turns
	// under way are over.
	Resolving *Resolution `json:"resolving,omitempty"`
	Closing   *Ending     `json:"closing,omitempty"`
	// Breaches and Denials keep only the latest few, so that the state does not grow.
	Breaches []Breach `json:"breaches,omitempty"`
	Denials  []Denial `json:"denials,omitempty"`
	// EarlierDenials counts those that Denials has dropped. The [Account] has them all.
	EarlierDenials int `json:"earlier_denials,omitempty"`
	// UnknownName is a name that work was handed to and that no member has, until the user has spoken.
	UnknownName string `json:"unknown_name,omitempty"`
	// Unfinished has the first of the threads that its agents started, and that had not finished when it ended.
	Unfinished []string `json:"unfinished,omitempty"`

	Grants  []Grant `json:"grants,omitempty"`
	Granted int     `json:"granted,omitempty"`
	Holder  Holder  `json:"holder,omitzero"`
	// Waits has the grants that are held back. The thread stays open meanwhile.
	Waits []Wait `json:"waits,omitempty"`

	// Settled is the usage that runners reported.
	Settled Usage `json:"settled,omitzero"`
	// Estimated is the tokens charged for calls that are under way or were lost in a crash.
	Estimated int64 `json:"estimated,omitempty"`
	// Charged is the dollars that count against a limit: every cost that is known, and those estimates.
	Charged float64 `json:"charged,omitempty"`
}

// Usage is all that the thread has been charged, estimates included.
func (s *State) Usage() Usage { return s.Settled.Add(Usage{InputTokens: s.Estimated}) }

// UsageSince is what the thread has been charged since an earlier state.
func (s *State) UsageSince(earlier *State) Usage {
	now := s.Usage()
	then := earlier.Usage()
	used := Usage{
		InputTokens: now.InputTokens - then.InputTokens, OutputTokens: now.OutputTokens - then.OutputTokens,
		CachedTokens: now.CachedTokens - then.CachedTokens, CacheWriteTokens: now.CacheWriteTokens - then.CacheWriteTokens,
		Billing: now.Billing,
	}
	for _, m := range s.Members {
		// A single attempt knows its own cost, even if an earlier one was unknown.
		if m.Meter.Spent.Tokens() == used.Tokens() && used.Tokens() > 0 && s.Granted == earlier.Granted {
			return m.Meter.Spent
		}
	}
	if now.CostUSD != nil && used.Tokens() > 0 {
		used.CostUSD = new(*now.CostUSD - *cmp.Or(then.CostUSD, new(0.0)))
	} else {
		used.AtLeastUSD = max(0, now.KnownCost()-then.KnownCost())
	}
	return used
}

// Standing returns the status with its reason as text, as in "paused (quota)".
func (s *State) Standing() string {
	if s.Reason == "" || string(s.Reason) == string(s.Status) {
		return string(s.Status)
	}
	return string(s.Status) + " (" + string(s.Reason) + ")"
}

// Closed reports whether the thread is resolved or stopped.
func (s *State) Closed() bool { return s.Status == Resolved || s.Status == Stopped }

// Member returns the member who is this speaker, or nil.
func (s *State) Member(who Speaker) *Member {
	return find(s.Members, func(m Member) bool { return m.Speaker == who })
}

// Grant returns the outstanding grant with this id, or nil.
func (s *State) Grant(id string) *Grant {
	return find(s.Grants, func(g Grant) bool { return g.ID == id })
}

// HasIssued reports whether a grant's id is one that the thread has issued by now, outstanding or not.
// It is exported for rota's own packages only.
func (s *State) HasIssued(grant string) bool {
	number, err := strconv.Atoi(strings.TrimPrefix(grant, s.ID+"."))
	return err == nil && number <= s.Granted
}

// grantOf returns the outstanding grant that a ROTA_GRANT names, by its id or by a [Floor.Handle], or nil.
func (s *State) grantOf(under string) *Grant {
	return find(s.Grants, func(g Grant) bool { return g.ID == under || (g.Worker != "" && g.handle() == under) })
}

func (g Grant) handle() string { return threadOf(g.ID) + "." + g.Worker + "." + g.Member.Name }

// Actor returns the agent who takes a grant. A fallback takes it in the member's role, and with no
// more than the member's rights.
func (s *State) Actor(g Grant) Agent {
	if g.Kind == GrantCheck {
		return Agent{Speaker: g.Member, Runner: string(GrantCheck), Approval: approval.ReadOnly}
	}
	member := s.Member(g.Member).Agent
	if !g.StandIn || member.Fallback == nil {
		return member
	}
	actor := *member.Fallback
	actor.Project = member.Project
	actor.Role = member.Role
	actor.Approval = actor.Approval.AtMost(member.Approval)
	return actor
}

func (s *State) grantTo(who Speaker) *Grant {
	return find(s.Grants, func(g Grant) bool { return g.Kind == GrantTurn && g.Member == who })
}

// answeredByPost reports whether a grant is answered with a post, and not by a worker.
func (s *State) answeredByPost(g Grant) bool { return s.Actor(g).Runner == External }

// usesTurn reports whether a grant counts towards the rounds.
func (s *State) usesTurn(g Grant) bool { return g.Kind != GrantCheck && !s.Member(g.Member).Judge }

// drawsTurn reports whether a grant counts towards the root thread's turns. In a child thread, even the
// judge's does.
func (s *State) drawsTurn(g Grant) bool {
	return s.usesTurn(g) || (g.Kind != GrantCheck && s.ID != s.Root)
}

// visible is the last turn that the members may be shown.
func (s *State) visible() int { return cmp.Or(s.Sealed, s.Turns+1) - 1 }

// Hidden reports whether a turn is an answer to a panel's round that is not over.
func (s *State) Hidden(t Turn) bool { return t.N > s.visible() && s.Member(t.Author) != nil }

// Project returns the thread's project with this id, or nil.
func (s *State) Project(id string) *Project {
	return find(s.Projects, func(p Project) bool { return p.ID == id })
}

// ProjectName is the name of a speaker's project.
func (s *State) ProjectName(who Speaker) string {
	if p := s.Project(who.Project); p != nil {
		return p.Name
	}
	return who.Project
}

// Label is a speaker's name, with its project in front if that did not start the thread.
func (s *State) Label(who Speaker) string {
	if p := s.Project(who.Project); p != nil && p.ID != s.Projects[0].ID {
		return p.Name + "/" + who.Name
	}
	return who.Name
}

// Floor returns the labels of the members who may speak now.
func (s *State) Floor() []string {
	labels := make([]string, len(s.Grants))
	for i, g := range s.Grants {
		labels[i] = s.Label(g.Member)
		if g.Kind == GrantCheck {
			labels[i] = strings.TrimSpace(s.CheckLabel(g.Member) + " check")
		}
	}
	return labels
}

// taken counts the turns and passes of all participants.
func (s *State) taken() int {
	n := 0
	for _, m := range s.Members {
		if !m.Judge {
			n += m.Taken
		}
	}
	return n
}

func (s *State) clone() State {
	c := *s
	c.Members = slices.Clone(s.Members)
	c.Grants = slices.Clone(s.Grants)
	c.Waits = slices.Clone(s.Waits)
	c.Checks = slices.Clone(s.Checks)
	c.Queue = slices.Clone(s.Queue)
	c.Breaches = slices.Clone(s.Breaches)
	c.Checkouts = slices.Clone(s.Checkouts)
	return c
}

func find[T any](items []T, match func(T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return &items[i]
	}
	return nil
}
