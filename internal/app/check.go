package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// trustedCheck is this project's check in a thread, if the user chose it, and not an agent or another project.
func (a *App) trustedCheck(thread *threads.State) string {
	switch own := a.Threads.Project().ID; {
	case !slices.ContainsFunc(thread.Checks, func(k threads.Check) bool { return k.Of.Project == own }):
		return ""
	case thread.Projects[0].ID != own:
		return a.Config.Check
	case thread.Parent != "" && thread.Until != a.Config.Check:
		return ""
	}
	return thread.Until
}

func (r *roster) checkCommand(ctx context.Context, floor *threads.Floor) (string, error) {
	thread, own := &floor.Head.State, r.app.Threads.Project().ID
	command, held := r.app.trustedCheck(thread), thread.Holder.Worker == floor.Grant.Worker
	switch starter := thread.Projects[0]; {
	case starter.ID == own && held:
		return thread.Until, nil
	case starter.ID == own && command == "":
		return "", errors.New("an agent chose it, so `rota up` does not run it")
	case command == "":
		return "", fmt.Errorf("%s has no `check` in its settings", r.app.Config.Name)
	case starter.ID == own || held:
		return command, nil
	}
	err := fmt.Errorf("the `rota up` of %s serves none of the thread's agents", r.app.Config.Name)
	for _, m := range thread.Members {
		if recruit, served := r.team[m.Name]; err != nil && served && m.Project == own {
			err = r.app.mayServe(ctx, recruit, thread.Projects[0])
		}
	}
	return command, err
}

func (r *roster) Check(ctx context.Context, a agents.Assignment) (none threads.CheckResult, _ error) {
	script, err := r.checkCommand(ctx, a.Floor)
	if err != nil {
		return none, runners.Failf(runners.FailPermission, "%v", err)
	}
	thread, of := &a.Floor.Head.State, a.Floor.Grant.Member
	site, closeSite, err := r.openSite(ctx, thread, of.Name, false)
	if err != nil {
		return none, err
	}
	defer closeSite()
	release, err := site.hold(ctx, a)
	if err != nil {
		return none, err
	}
	defer release()

	looks, err := r.app.lookAtAll(ctx, thread, []threads.Speaker{of})
	if err != nil {
		return none, err
	}
	if err := r.app.setBases(ctx, a.Floor, looks); err != nil {
		return none, err
	}
	result, err := r.app.runCheck(ctx, thread, looks[0], r.app.checkIn(site.Root, script, a.Env))
	if err != nil {
		return none, err
	}
	isFirst := slices.ContainsFunc(thread.Checks, func(k threads.Check) bool { return k.Of == of && k.Runs == 0 && k.Baseline == "" })
	if isFirst && (checks.Result{ExitCode: result.ExitCode, Output: result.Output}).CouldNotStart() {
		return none, runners.Failf(runners.FailInvalid, "%q exits with %d:\n%s\nInstall what it needs, or start again with another command. "+
			"If the task is to make what is missing, end the command with `|| exit 9`", script, result.ExitCode, view.LastLines(result.Output))
	}
	return result, nil
}

// checkIn returns a check for a folder. It runs what agents have written, so it gets no more keys than their own commands.
func (a *App) checkIn(dir, script string, turnEnv []string) checks.Command {
	return checks.Command{Script: script, Dir: dir, Env: append(a.withoutKeys(a.in(dir).environment(nil)), turnEnv...)}
}

// runCheck runs a check on the files of a look. If it passes and tests have changed, it also runs it with their earlier versions.
func (a *App) runCheck(ctx context.Context, thread *threads.State, l look, command checks.Command) (none threads.CheckResult, _ error) {
	run, err := l.Check(ctx, command, l.files)
	if err != nil {
		return none, err
	}
	result := threads.CheckResult{
		Command: command.Script, ExitCode: run.ExitCode, Output: a.checkOutput(run.Output), Started: run.Started.ID, Snapshot: run.Ended.ID,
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
	result.Earlier = &threads.EarlierTests{Changed: diff.Tests(), ExitCode: earlier.ExitCode, Output: a.checkOutput(earlier.Output)}
	return result, err
}

// checkOutput redacts before it cuts, as a cut key would not be recognised.
func (a *App) checkOutput(output string) string {
	return clip.Middle(strings.ToValidUTF8(a.Redact(output), "\uFFFD"), threads.MaxCheckOutput)
}
