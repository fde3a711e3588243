package threads

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
)

// A Verdict is a member's judgement of the work.
type Verdict string

// The verdicts.
const (
	Approve Verdict = "approve"
	Block   Verdict = "block"
)

// What keeps a thread from its goals.
var (
	// ErrBlocked is a verdict of block that stands.
	ErrBlocked = &bus.Error{Code: "blocked", Message: "a verdict of block stands"}
	// ErrCheckFails is a check that has not passed.
	ErrCheckFails = &bus.Error{Code: "check_fails", Message: "the check has not passed"}
	// ErrNoVerdict is a verdict that was asked for and not given.
	ErrNoVerdict = &bus.Error{Code: "no_verdict", Message: "a verdict is missing"}
)

// A Check is a command that must pass in one checkout.
type Check struct {
	// Of names the project, and the member too if it is of that one's own work tree.
	Of Speaker `json:"of"`
	// Current is set while nobody has answered, or begun a turn that may write, since it ran.
	Current bool `json:"current,omitempty"`
	// Runs counts its results, and Passed and Seq are of the latest. Seq is zero in that result's own record.
	Runs   int    `json:"runs,omitempty"`
	Passed bool   `json:"passed,omitempty"`
	Seq    uint64 `json:"seq,omitempty"`
}

// A CheckResult is one run of a check.
type CheckResult struct {
	Of      Speaker `json:"of"`
	Command string  `json:"command"`
	// ExitCode is zero for a pass.
	ExitCode int    `json:"exit_code"`
	Output   string `json:"output,omitempty"`
}

// MaxCheckOutput is the most bytes of a check's output that are kept.
const MaxCheckOutput = 32 << 10

// A Resolution is someone's claim that the work is done.
type Resolution struct {
	By   Speaker `json:"by"`
	Text string  `json:"text,omitempty"`
}

// Gated reports whether only checks or verdicts can resolve the thread.
func (s *State) Gated() bool {
	return len(s.Checks) > 0 || slices.ContainsFunc(s.Members, func(m Member) bool { return m.Votes })
}

// Shortcoming says which goal is not met, and is nil if all are.
func (s *State) Shortcoming() error {
	switch blocking, silent := s.voters(Block), s.voters(""); {
	case len(blocking) > 0:
		return ErrBlocked.With("a block by %s stands", strings.Join(blocking, ", "))
	case !s.green():
		return ErrCheckFails
	case len(silent) > 0:
		return ErrNoVerdict.With("%s gave no verdict", strings.Join(silent, ", "))
	}
	return nil
}

func (s *State) voters(with Verdict) (labels []string) {
	for _, m := range s.Members {
		if m.Votes && m.Verdict == with {
			labels = append(labels, s.Label(m.Speaker))
		}
	}
	return labels
}

func (s *State) approved() bool { return len(s.voters(Block))+len(s.voters("")) == 0 }

// green needs every project's check to pass, but of members' work trees only one. If the judge has
// named the best, that is the one.
func (s *State) green() bool {
	passes := func(k Check) bool { return k.Current && k.Passed }
	if !s.Isolated || len(s.Checks) == 0 {
		return !slices.ContainsFunc(s.Checks, func(k Check) bool { return !passes(k) })
	}
	return slices.ContainsFunc(s.Checks, func(k Check) bool { return passes(k) && cmp.Or(s.Best, k.Of.Name) == k.Of.Name })
}

func (s *State) failing() bool {
	return !s.green() && slices.ContainsFunc(s.Checks, func(k Check) bool { return k.Runs > 0 && !k.Passed })
}

func (s *State) outdateChecks() {
	for i := range s.Checks {
		s.Checks[i].Current = false
	}
}

// Candidates lists the members who have a work tree of their own.
func (s *State) Candidates() (members []Member) {
	for _, m := range s.Members {
		if s.Isolated && m.writes() && !m.Judge {
			members = append(members, m)
		}
	}
	return members
}

// CheckLabel says whose check it is, and is empty if the thread has only one.
func (s *State) CheckLabel(of Speaker) string {
	if of.Name == "" && len(s.Checks) > 1 {
		return s.ProjectName(of)
	}
	return of.Name
}

// locateChecks gives a result the place of its record, which was not known when that was made.
func (s *State) locateChecks(head *Record) {
	if head.Check != nil {
		find(s.Checks, func(k Check) bool { return k.Of == head.Check.Of }).Seq = head.Seq
	}
}

type checkedCommand struct {
	ticket
	Result CheckResult `json:"result"`
}

func (cmd checkedCommand) apply(c *change) error {
	s := &c.State
	g, err := cmd.held(c, GrantCheck)
	if err != nil {
		return err
	}
	result := CheckResult{g.Member, clip(cmd.Result.Command, maxDetailSize), cmd.Result.ExitCode, clip(cmd.Result.Output, MaxCheckOutput+100)}
	k := find(s.Checks, func(k Check) bool { return k.Of == result.Of })
	*k = Check{Of: k.Of, Current: true, Runs: k.Runs + 1, Passed: result.ExitCode == 0}
	for i := range s.Members {
		s.Members[i].KnowsChecks = false
	}
	c.withdraw(cmd.Grant)
	c.Check = &result
	return nil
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
