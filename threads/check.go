package threads

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rota-agents/rota/internal/base/clip"
)

// A Baseline is what a check said before the work began.
type Baseline string

// The baselines. A check proves something about a task only if it failed before the work.
const (
	FailedBefore Baseline = "failed"
	PassedBefore Baseline = "passed"
)

// A Check is a command that must pass in one checkout.
type Check struct {
	// Of names the project, and the member too if it is of that one's own work tree.
	Of Speaker `json:"of"`
	// Current is set while the files have not changed, and no turn that may write has begun, since it ran.
	Current bool `json:"current,omitempty"`
	// Runs counts its results, and Passed and Seq are of the latest. Seq is zero in that result's own record.
	Runs   int    `json:"runs,omitempty"`
	Passed bool   `json:"passed,omitempty"`
	Seq    uint64 `json:"seq,omitempty"`
	// Baseline is empty until the check has run.
	Baseline Baseline `json:"baseline,omitempty"`
	// NeedsTests has the first of the changed tests, if the check passes only with them.
	NeedsTests []string `json:"needs_tests,omitempty"`
}

// A CheckResult is one run of a check.
type CheckResult struct {
	Of      Speaker `json:"of"`
	Command string  `json:"command"`
	// ExitCode is zero for a pass.
	ExitCode int    `json:"exit_code"`
	Output   string `json:"output,omitempty"`
	// Snapshot is the files that the result is about. Started is those before the run, which may have left files of its own.
	Snapshot string `json:"snapshot,omitempty"`
	Started  string `json:"started,omitempty"`
	// BeforeWork is set by the coordinator on the first run, unless the thread began with an earlier one's work.
	BeforeWork bool `json:"before_work,omitempty"`
	// Earlier is set if the check passed, and tests had changed since the work began.
	Earlier *EarlierTests `json:"earlier,omitempty"`
}

// EarlierTests is a run of a check with the tests as they were when the work began.
type EarlierTests struct {
	// Changed has the first of the tests that differ.
	Changed  []string `json:"changed"`
	ExitCode int      `json:"exit_code"`
	Output   string   `json:"output,omitempty"`
}

// NeedsChangedTests reports whether the check passes, but fails with the earlier tests.
func (r CheckResult) NeedsChangedTests() bool { return r.Earlier != nil && r.Earlier.ExitCode != 0 }

// MaxCheckOutput is the most bytes of a check's output that are kept.
const MaxCheckOutput = 32 << 10

const mostChangedTests = 20

func (s *State) checkOf(of Speaker) *Check {
	return find(s.Checks, func(k Check) bool { return k.Of == of })
}

func (s *State) outdateChecks() {
	for i := range s.Checks {
		s.Checks[i].Current = false
	}
}

// CheckLabel says whose check it is, and is empty if the thread has only one.
func (s *State) CheckLabel(of Speaker) string {
	if of.Name == "" && len(s.Checks) > 1 {
		return s.ProjectName(of)
	}
	return of.Name
}

// locateChecks sets [Check.Seq] for a result in the head. A record's sequence is known only once it is stored,
// so the next record fills it in.
func (s *State) locateChecks(head *Record) {
	if head.Check != nil {
		s.checkOf(head.Check.Of).Seq = head.Seq
	}
}

type checkedCommand struct {
	ticket
	Result CheckResult `json:"result"`
}

func (cmd checkedCommand) apply(c *change) error {
	s := &c.State
	g, err := cmd.ownGrant(c, GrantCheck)
	if err != nil {
		return err
	}
	result := cmd.Result.bounded()
	result.Of = g.Member
	s.observeCheck(result)

	check := s.checkOf(result.Of)
	result.BeforeWork = check.Baseline == "" && !s.CarriesWork()
	if check.Baseline == "" {
		s.setBaseline(check, result)
	}
	*check = Check{Of: check.Of, Current: true, Runs: check.Runs + 1, Passed: result.ExitCode == 0, Baseline: check.Baseline}
	if result.NeedsChangedTests() {
		check.NeedsTests = result.Earlier.Changed
	}
	for i := range s.Members {
		s.Members[i].KnowsChecks = false
	}
	c.withdraw(cmd.Grant)
	c.Check = &result
	return nil
}

func (r CheckResult) bounded() CheckResult {
	const mostOutput = MaxCheckOutput + 100
	r.Command = clip.Ellipsis(r.Command, maxDetailSize)
	r.Output = clip.Ellipsis(r.Output, mostOutput)
	r.Snapshot = clip.Ellipsis(r.Snapshot, maxLabelSize)
	r.Started = clip.Ellipsis(cmp.Or(r.Started, r.Snapshot), maxLabelSize)
	if r.Earlier == nil {
		return r
	}
	earlier := EarlierTests{ExitCode: r.Earlier.ExitCode, Output: clip.Ellipsis(r.Earlier.Output, mostOutput)}
	for _, file := range r.Earlier.Changed[:min(len(r.Earlier.Changed), mostChangedTests)] {
		earlier.Changed = append(earlier.Changed, clip.Ellipsis(file, maxLabelSize))
	}
	r.Earlier = &earlier
	return r
}

// observeCheck takes in the files as a check found them and as it left them.
func (s *State) observeCheck(r CheckResult) {
	if r.Snapshot == "" {
		return
	}
	s.observe(Observation{Of: r.Of, Snapshot: r.Started})
	if r.Snapshot == r.Started {
		return
	}
	// What the check itself has written is nobody's work, but no reviewer has seen it either.
	checkout := s.editCheckout(r.Of)
	if checkout.Base == r.Started {
		checkout.Base = r.Snapshot
	}
	checkout.Snapshot = r.Snapshot
	s.voidApprovals()
}

func (s *State) setBaseline(check *Check, first CheckResult) {
	// A thread stored without a baseline may have a failure on record.
	failedEarlier := check.Runs > 0 && !check.Passed
	check.Baseline = PassedBefore
	if first.ExitCode != 0 || failedEarlier {
		check.Baseline = FailedBefore
	}
	if !s.Isolated {
		return
	}
	// All work trees begin with the same files, so one run speaks for them all.
	for i := range s.Checks {
		s.Checks[i].Baseline = check.Baseline
	}
}

// CheckResults returns the latest result of each check that has run, as of the record head.
func (c *Client) CheckResults(ctx context.Context, head Record) ([]CheckResult, error) {
	var results []CheckResult
	for _, k := range head.State.Checks {
		if k.Runs == 0 {
			continue
		}
		r, err := decode(c.conn.Get(ctx, head.topic(), cmp.Or(k.Seq, head.Seq)))
		if err == nil && r.Check == nil {
			err = errors.New("the result of a check is missing: the store is damaged")
		}
		if err != nil {
			return nil, err
		}
		results = append(results, *r.Check)
	}
	return results, nil
}

// failing reports whether a check fails on the files as they are, which leaves the agents something to fix.
func (s *State) failing() bool {
	fails := func(k Check) bool { return k.Current && (!k.Passed || len(k.NeedsTests) > 0) }
	return !s.checksSatisfy(s.checkCounts) && slices.ContainsFunc(s.Checks, fails)
}
