package cli

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/policies"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/threads"
)

func addTeamFlags(cmd *cobra.Command, f *team.MemberFlags) {
	cmd.Flags().StringArrayVarP(&f.Agents, "agent", "a", nil, "add an `agent`: a configured name, RUNNER, NAME=RUNNER[:MODEL], or PROJECT/NAME")
	cmd.Flags().StringArrayVar(&f.Roles, "role", nil, "set an agent's role, as `NAME=TEXT`")
	addApprovalFlag(cmd, f)
}

func addThreadFlags(cmd *cobra.Command, f *team.ThreadFlags) {
	addTaskFlags(cmd, f)
	cmd.Flags().BoolVar(&f.Isolate, "isolate", false, "give each agent that may write a git work tree of its own")
}

// addTaskFlags adds the flags of a thread that go for the tasks of a plan too.
func addTaskFlags(cmd *cobra.Command, f *team.ThreadFlags) {
	addTeamFlags(cmd, &f.MemberFlags)
	addPolicyFlag(cmd, &f.Policy)
	addLimitFlags(cmd, &f.Limits)
	flags := cmd.Flags()
	flags.StringVar(&f.Team, "team", "", "take the agents and flags of this `team` in the settings")
	flags.StringVar(&f.Judge, "judge", "", "the read-only `agent` that writes the conclusion")
	flags.BoolVar(&f.Verdict, "verdict", false, "resolve only when the judge, or else every read-only member, approves (default with a reviewer or a judge)")
	flags.BoolVar(&f.NoVerdict, "no-verdict", false, "do not ask the reviewer or the judge for a verdict")
	flags.StringArrayVar(&f.Protect, "protect", nil, "treat the files of this `glob` as tests that the check rests on")
	flags.BoolVar(&f.AllowTestChanges, "allow-test-changes", false, "accept a check that passes only with changed tests")
	flags.Var(&parsed{kind: "command", parse: func(text string) error {
		f.Until = text
		f.NoCheck = text == ""
		return nil
	}}, "until", "resolve only when this shell command passes (default: check in the settings; '' runs none)")
}

func addBranchFlag(cmd *cobra.Command, into *string, name, usage string) {
	cmd.Flags().Var(&parsed{kind: "branch", parse: func(text string) error {
		*into = text
		if text == "" {
			return errors.New("the branch's name is empty")
		}
		return nil
	}}, name, usage)
}

func addApprovalFlag(cmd *cobra.Command, f *team.MemberFlags) {
	cmd.Flags().StringArrayVar(&f.Approvals, "approval", nil, "what agents may do unasked: a `mode` of read_only, ask, auto_edit or full_auto, or NAME=MODE for one agent")
}

func addLimitFlags(cmd *cobra.Command, limits *threads.Limits) {
	addCount(cmd, &limits.Rounds, "rounds", "how many turns each member gets")
	addBudgetFlags(cmd, limits)
	addPatience(cmd, &limits.WaitForQuota, "wait-for-quota", "sleep until a quota is back, if that is within this time from now, such as 8h (0 turns it off)")
	addPatience(cmd, &limits.RetryFor, "retry-for", "wait out each outage of a provider for this long, such as 1h (default: retry_for in the settings, or 2m)")
}

// addPatience is [addDuration] for a flag whose value of 0 takes back a stored one, or that of the settings.
func addPatience(cmd *cobra.Command, into *time.Duration, name, usage string) {
	cmd.Flags().Var(&parsed{kind: "duration", parse: func(text string) error {
		period, err := time.ParseDuration(strings.ToLower(text))
		if err != nil || period < 0 {
			return errors.New("give a duration with a unit, such as 30m or 8h, or 0 to turn it off")
		}
		*into = cmp.Or(period, threads.Never)
		return nil
	}}, name, usage)
}

func addBudgetFlags(cmd *cobra.Command, limits *threads.Limits) {
	addCount(cmd, &limits.MaxTokens, "max-tokens", "start no model call once this many tokens are spent")
	cmd.Flags().Var(&parsed{kind: "USD", parse: func(text string) (err error) {
		if limits.MaxCost, err = strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64); err != nil || !(limits.MaxCost > 0) || math.IsInf(limits.MaxCost, 1) {
			return errors.New("give an amount of dollars above zero, such as 2.50")
		}
		return nil
	}}, "max-cost", "start no model call once this many dollars are spent, at list prices")
	// It is claude's name for the same.
	cmd.Flags().Var(cmd.Flags().Lookup("max-cost").Value, "max-budget-usd", "")
	cmd.Flags().Lookup("max-budget-usd").Hidden = true
	addDuration(cmd, &limits.Timeout, "timeout", "stop once agents have worked this long, such as 90s or 1h")
}

// A parsed flag keeps its text, and gives it to a function.
type parsed struct {
	kind, text string
	parse      func(string) error
}

func (p *parsed) Type() string   { return p.kind }
func (p *parsed) String() string { return p.text }

func (p *parsed) Set(text string) error {
	p.text = text
	return p.parse(strings.TrimSpace(text))
}

// addCount refuses zero, which the user could mean as "none" and rota would take for "no limit".
func addCount[T int | int64](cmd *cobra.Command, into *T, name, usage string) {
	cmd.Flags().Var(&parsed{kind: "N", parse: func(text string) error {
		n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		*into = T(n)
		if err != nil || n < 1 {
			return errors.New("give a whole number of at least 1")
		}
		return nil
	}}, name, usage)
}

func addDuration(cmd *cobra.Command, into *time.Duration, name, usage string) {
	cmd.Flags().Var(&parsed{kind: "duration", parse: func(text string) (err error) {
		if *into, err = time.ParseDuration(strings.ToLower(text)); err != nil || *into <= 0 {
			return errors.New("give a positive duration with a unit, such as 90s or 1h30m")
		}
		return nil
	}}, name, usage)
}

func addPolicyFlag(cmd *cobra.Command, policy *threads.Policy) {
	offered := policies.Names()
	last := len(offered) - 1
	cmd.Flags().Var(&parsed{kind: "policy", parse: func(text string) error {
		*policy = threads.Policy(hyphenated(text))
		return nil
	}}, "policy", "who speaks when: "+strings.Join(offered[:last], ", ")+" or "+offered[last])
}

func addJSONFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// The output formats.
const (
	formatText   = "text"
	formatJSON   = "json"
	formatStream = "stream-json"
)

func hyphenated(text string) string { return strings.ReplaceAll(strings.ToLower(text), "_", "-") }

// addFormatFlags returns a function that gives the chosen format.
func addFormatFlags(cmd *cobra.Command) func() string {
	format := formatText
	known := []string{formatText, formatJSON, formatStream}
	cmd.Flags().Var(&parsed{kind: "format", parse: func(text string) error {
		format = hyphenated(text)
		if !slices.Contains(known, format) {
			return errors.New(names.Hint(format, known))
		}
		return nil
	}}, "output-format", "text, json or stream-json")
	asJSON := cmd.Flags().Bool("json", false, "the same as --output-format json")
	return func() string {
		if *asJSON && format == formatText {
			return formatJSON
		}
		return format
	}
}
