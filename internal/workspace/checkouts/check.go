package checkouts

import (
	"context"
	"slices"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/threads"
)

// TrustedCheck is this project's check in a thread, if the user chose it, and not an agent or another project.
func (s *Service) TrustedCheck(thread *threads.State) string {
	switch own := s.Threads.Project().ID; {
	case !slices.ContainsFunc(thread.Checks, func(k threads.Check) bool { return k.Of.Project == own }):
		return ""
	case thread.Projects[0].ID != own:
		return s.Settings.Config.Check
	case thread.Parent != "" && thread.Until != s.Settings.Config.Check:
		return ""
	}
	return thread.Until
}

// RunCheck runs a check in the checkout that its grant is for. tree is nil for the project's folder.
func (s *Service) RunCheck(ctx context.Context, turn agents.Assignment, tree *OpenTree, script string) (threads.CheckResult, error) {
	floor := turn.Floor
	thread := &floor.Head.State
	looks, err := s.lookAtAll(ctx, thread, []threads.Speaker{floor.Grant.Member})
	if err != nil {
		return threads.CheckResult{}, err
	}
	if err := s.setBases(ctx, floor, looks); err != nil {
		return threads.CheckResult{}, err
	}
	if tree != nil {
		return s.runCheck(ctx, thread, looks[0], tree.command(script, turn.Env))
	}
	command := s.checkIn(s.Settings.Root, script, turn.Env)
	// An agent that may not write must not do so through the check of a thread that it starts.
	mayWrite := slices.ContainsFunc(thread.Members, func(m threads.Member) bool { return m.Approval != approval.ReadOnly })
	if thread.Parent != "" && s.TrustedCheck(thread) == "" && !mayWrite {
		command.Sandbox = command.Sandbox.ReadOnly()
	}
	return s.runCheck(ctx, thread, looks[0], command)
}

// checkIn returns a check for a folder. It runs what agents have written, so it gets no more keys than their own commands.
func (s *Service) checkIn(dir, script string, turnEnv []string) checks.Command {
	return checks.Command{Script: script, Dir: dir, Env: append(s.Settings.KeylessEnvironment(dir, nil), turnEnv...), Sandbox: s.Settings.Sandbox()}
}

// runCheck runs a check on the files of a look. If it passes and tests have changed, it also runs it with their earlier versions.
func (s *Service) runCheck(ctx context.Context, thread *threads.State, l look, command checks.Command) (none threads.CheckResult, _ error) {
	run, err := l.Check(ctx, command, l.files)
	if err == nil && thread.Task != nil && l.of.Name != "" {
		err = s.noteGenerated(ctx, thread, l.files, run.Ended)
	}
	if err != nil {
		return none, err
	}
	result := threads.CheckResult{
		Command: command.Script, ExitCode: run.ExitCode, Output: s.checkOutput(run.Output), Started: run.Started.ID, Snapshot: run.Ended.ID,
	}
	if l.base == run.Started.ID {
		// Nobody has worked yet, so whatever the check has left behind becomes part of the base.
		if run.Ended.ID != l.base {
			err = l.Keep(ctx, run.Ended)
		}
		return result, err
	}
	if run.ExitCode != 0 || thread.AllowTestChanges {
		return result, nil
	}
	diff, err := l.Diff(l.base, run.Ended)
	if err != nil || len(diff.Tests()) == 0 {
		return result, err
	}
	earlier, err := diff.CheckEarlierTests(ctx, command)
	result.Earlier = &threads.EarlierTests{Changed: diff.Tests(), ExitCode: earlier.ExitCode, Output: s.checkOutput(earlier.Output)}
	return result, err
}

// checkOutput redacts before it cuts, as a cut key would not be recognised.
func (s *Service) checkOutput(output string) string {
	return clip.Middle(strings.ToValidUTF8(s.Settings.Redact(output), "\uFFFD"), threads.MaxCheckOutput)
}
