// Package view has what the fronts share: the JSON forms, the words for an outcome, and the narrator of a running thread.
package view

import (
	"time"

	"github.com/rota-agents/rota/threads"
)

// A Thread is the JSON form of a thread. Scripts rely on it: fields may be added, never changed.
type Thread struct {
	// Type is "result" on the last line of a stream.
	Type     string         `json:"type,omitempty"`
	ID       string         `json:"id"`
	Subject  string         `json:"subject"`
	Path     string         `json:"path"`
	Status   threads.Status `json:"status"`
	Reason   threads.Reason `json:"reason,omitempty"`
	Detail   string         `json:"detail,omitempty"`
	ResetsAt time.Time      `json:"resets_at,omitzero"`
	Policy   threads.Policy `json:"policy"`
	Round    int            `json:"round"`
	Rounds   int            `json:"rounds,omitempty"`
	Parent   string         `json:"parent,omitempty"`
	// Plan and Task are set for the thread of a plan's task, and Commit once its work has landed.
	Plan     string        `json:"plan,omitempty"`
	Task     string        `json:"task,omitempty"`
	Commit   string        `json:"commit,omitempty"`
	Projects []string      `json:"projects"`
	Members  []Member      `json:"members"`
	Floor    []string      `json:"floor"`
	Created  time.Time     `json:"created"`
	Updated  time.Time     `json:"updated"`
	Usage    threads.Usage `json:"usage"`
	// Verified is true only if it has a check or a voter, and all of them hold for the files as they are.
	Verified   bool          `json:"verified"`
	Fork       *threads.Fork `json:"fork,omitempty"`
	Until      string        `json:"until,omitempty"`
	Isolated   bool          `json:"isolated,omitempty"`
	Limits     Limits        `json:"limits,omitzero"`
	Checks     []Check       `json:"checks,omitempty"`
	Candidates []Candidate   `json:"candidates,omitempty"`
	// Merged and Discarded name the agents whose work trees have ended so.
	Merged    []string `json:"merged,omitempty"`
	Discarded []string `json:"discarded,omitempty"`
	Breaches  []Breach `json:"breaches,omitempty"`
	Denied    []Denial `json:"denied,omitempty"`
	// EarlierDenied counts the refused calls that came before those in Denied. Attempts has them all.
	EarlierDenied int `json:"earlier_denied,omitempty"`
	// Attempts are set with the turns, and have what was spent on them and since. UnlistedUsage is the rest of Usage.
	Attempts      []Attempt     `json:"attempts,omitempty"`
	UnlistedUsage threads.Usage `json:"unlisted_usage,omitzero"`
	// Events are set with the turns too, and have all else that happened before each, and since the last.
	Events []Event `json:"events,omitempty"`
	// Partial has the turns that changed files and were cut off.
	Partial []PartialTurn `json:"partial_turns,omitempty"`
	// Changes is set at the end of a run.
	Changes []FileChange `json:"changes,omitempty"`
	// Run is set where one thread is shown, if its run was detached or has failed.
	Run *Run `json:"run,omitempty"`
	// TurnCount is the number of the latest turn, whether or not Turns is there.
	TurnCount int    `json:"turn_count"`
	Turns     []Turn `json:"turns,omitzero"`
	// Waits has the turns of an open thread that wait for a quota, an outage or a place in their plan.
	Waits []Wait `json:"waits,omitempty"`
	// Activity is its state in more detail than Status, and that of each agent.
	Activity Activity `json:"activity"`
}

// Limits are those of a thread's budget that are set, with what counts against each.
type Limits struct {
	MaxTokens int64   `json:"max_tokens,omitempty"`
	Tokens    int64   `json:"tokens,omitempty"`
	MaxCost   float64 `json:"max_cost_usd,omitempty"`
	Cost      float64 `json:"cost_usd,omitempty"`
	TimeoutMS int64   `json:"timeout_ms,omitempty"`
	ElapsedMS int64   `json:"elapsed_ms,omitempty"`
	// WaitsUntil is when the time for waiting for a quota ends.
	WaitForQuotaMS int64     `json:"wait_for_quota_ms,omitempty"`
	WaitsUntil     time.Time `json:"waits_until,omitzero"`
	RetryForMS     int64     `json:"retry_for_ms,omitempty"`
}

func limitsOf(b threads.Budget) (l Limits) {
	if b.MaxTokens > 0 {
		l.MaxTokens = b.MaxTokens
		l.Tokens = b.Tokens
	}
	if b.MaxCost > 0 {
		l.MaxCost = b.MaxCost
		l.Cost = b.Cost
	}
	if b.Timeout > 0 {
		l.TimeoutMS = b.Timeout.Milliseconds()
		l.ElapsedMS = b.Elapsed.Milliseconds()
	}
	l.WaitForQuotaMS = b.WaitForQuota.Milliseconds()
	l.WaitsUntil = b.WaitsUntil.Truncate(time.Second)
	l.RetryForMS = b.RetryFor.Milliseconds()
	return l
}

// A Member is the JSON form of a member.
type Member struct {
	Name     string          `json:"name"`
	Project  string          `json:"project"`
	Runner   string          `json:"runner"`
	Model    string          `json:"model,omitempty"`
	Approval string          `json:"approval"`
	Judge    bool            `json:"judge,omitempty"`
	Verdict  threads.Verdict `json:"verdict,omitempty"`
}

// A Turn is the JSON form of a turn. Its Usage and DurationMS are those of all its attempts.
type Turn struct {
	N          int             `json:"n"`
	Project    string          `json:"project"`
	Agent      string          `json:"agent"`
	Time       time.Time       `json:"time"`
	Text       string          `json:"text"`
	Context    string          `json:"context,omitempty"`
	Continues  int             `json:"continues,omitempty"`
	StandIn    string          `json:"stand_in,omitempty"`
	Session    string          `json:"session,omitempty"`
	Usage      threads.Usage   `json:"usage,omitzero"`
	DurationMS int64           `json:"duration_ms,omitempty"`
	Verdict    threads.Verdict `json:"verdict,omitempty"`
	Files      []string        `json:"files,omitempty"`
	MoreFiles  int             `json:"more_files,omitempty"`
	Diff       string          `json:"diff,omitempty"`
	Missed     int             `json:"missed,omitempty"`
	// Attempts counts them, if there were several.
	Attempts int `json:"attempts,omitempty"`
	// Inherited is set for a turn that a fork has from another thread. It has cost the fork nothing.
	Inherited bool `json:"inherited,omitempty"`
}

// A PartialTurn is the JSON form of a turn that changed files and was cut off.
type PartialTurn struct {
	// Agent is the member's label.
	Agent     string        `json:"agent"`
	Time      time.Time     `json:"time"`
	Session   string        `json:"session"`
	Usage     threads.Usage `json:"usage,omitzero"`
	Files     []string      `json:"files"`
	MoreFiles int           `json:"more_files,omitempty"`
}

// A Formatter makes the JSON forms.
type Formatter struct {
	// Path returns where a thread's Markdown file is.
	Path func(*threads.State) string
	// AsIs returns a thread without the evidence that later changes to the files have voided.
	AsIs func(threads.Record) threads.Record
	// Signs asks the thread's workers.
	Signs func(*threads.State) Signs
}

// Activity returns the state of a thread and of each agent in it.
func (f Formatter) Activity(head threads.Record) Activity { return f.activity(f.AsIs(head)) }

func (f Formatter) activity(head threads.Record) Activity {
	signs := f.Signs(&head.State)
	return ActivityOf(head, signs, time.Now())
}

// Thread describes a thread. If turns is nil, they are left out.
func (f Formatter) Thread(head threads.Record, turns []threads.Turn) Thread {
	return f.thread(Details{Head: f.AsIs(head)}, turns)
}

func (f Formatter) thread(d Details, turns []threads.Turn) Thread {
	head := &d.Head
	s := &head.State
	t := Thread{
		ID: s.ID, Subject: s.Subject, Path: f.Path(s), Status: s.Status, Reason: s.Reason, Detail: s.Detail, ResetsAt: s.ResetsAt,
		Policy: s.Policy, Round: s.Round, Rounds: s.Rounds, Parent: s.Parent, Members: []Member{}, Floor: s.Floor(),
		Created: s.Created.Truncate(time.Second), Updated: head.Time.Truncate(time.Second), Usage: s.Usage(), TurnCount: s.Turns,
		Fork: s.Fork, Until: s.Until, Isolated: s.Isolated, Limits: limitsOf(head.Budget), Verified: s.Verified(),
		Activity: f.activity(d.Head),
	}
	if s.Task != nil {
		t.Plan = s.Task.Plan
		t.Task = s.Task.ID
		t.Commit = s.Checkout(s.Candidates()[0].Speaker).Landed
	}
	t.Merged, t.Discarded = Disposals(s)
	t.Denied = Denials(s)
	for _, w := range s.Waits {
		t.Waits = append(t.Waits, WaitOf(s, w))
	}
	t.EarlierDenied = s.EarlierDenials
	for _, b := range s.Breaches {
		t.Breaches = append(t.Breaches, Breach{Path: b.Path, Holder: b.Holder, Agent: s.Label(b.By), Turn: b.Turn})
	}
	for _, p := range s.Projects {
		t.Projects = append(t.Projects, p.Name)
	}
	for _, m := range s.Members {
		t.Members = append(t.Members, Member{
			Name:     m.Name,
			Project:  s.ProjectName(m.Speaker),
			Runner:   m.Runner,
			Model:    m.Model,
			Approval: string(m.Approval),
			Judge:    m.Judge,
			Verdict:  m.Verdict,
		})
		if p := m.Partial; p != nil {
			t.Partial = append(t.Partial, PartialTurn{
				Agent: s.Label(m.Speaker), Time: p.Time.Truncate(time.Second), Session: p.Session, Usage: p.Usage, Files: p.Files, MoreFiles: p.MoreFiles,
			})
		}
	}
	if turns != nil {
		t.Turns = make([]Turn, len(turns))
	}
	for i, turn := range turns {
		t.Turns[i] = TurnOf(turn, d)
	}
	return t
}

// Detailed is [Formatter.Thread] with details.
func (f Formatter) Detailed(turns []threads.Turn, d Details) Thread {
	t := f.thread(d, turns)
	if d.Account != nil {
		for _, attempt := range d.Account.Attempts {
			t.Attempts = append(t.Attempts, attemptOf(&d.Head.State, attempt))
		}
		t.Events = EventsOf(&d.Head.State, d.Account)
		t.UnlistedUsage = d.Head.State.Usage().Minus(d.Account.Usage())
	}
	for _, r := range d.Checks {
		t.Checks = append(t.Checks, checkOf(&d.Head.State, r, StateOf(&d.Head.State, r)))
	}
	t.Candidates = d.Candidates
	t.Changes = d.Changes
	t.Run = d.Run
	return t
}

// TurnOf returns one of the turns that [Formatter.Detailed] would list.
func TurnOf(t threads.Turn, d Details) Turn {
	s := &d.Head.State
	cost := CostOf(s, d.Account, t)
	form := Turn{
		N: t.N, Project: s.ProjectName(t.Author), Agent: t.Author.Name, Time: t.Time.Truncate(time.Second), Text: t.Text, Context: t.Context,
		Continues: t.Continues, StandIn: t.StandIn, Session: t.Session, Usage: cost.Usage, Inherited: cost.Inherited,
		DurationMS: cost.Duration.Milliseconds(), Verdict: t.Verdict, Files: t.Files, MoreFiles: t.MoreFiles, Missed: t.Missed, Diff: d.Patches[t.N],
	}
	if cost.Attempts > 1 {
		form.Attempts = cost.Attempts
	}
	return form
}

// Disposals names the agents whose work the user has merged, and those whose work was discarded.
func Disposals(s *threads.State) (merged, discarded []string) {
	for _, checkout := range s.Checkouts {
		switch {
		case checkout.Merged:
			merged = append(merged, checkout.Of.Name)
		case checkout.Discarded:
			discarded = append(discarded, checkout.Of.Name)
		}
	}
	return merged, discarded
}
