package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// checkCommand returns the command of a check, if this worker may run it.
func (w *Worker) checkCommand(ctx context.Context, floor *threads.Floor) (string, error) {
	thread := &floor.Head.State
	own := w.Client.Project().ID
	command := w.Checkouts.TrustedCheck(thread)
	held := thread.Holder.Worker == floor.Grant.Worker
	switch starter := thread.Projects[0]; {
	case starter.ID == own && held:
		return thread.Until, nil
	case starter.ID == own && command == "":
		return "", errors.New("an agent chose it, so `rota up` does not run it")
	case command == "":
		return "", fmt.Errorf("%s has no `check` in its settings", w.settings.Config.Name)
	case starter.ID == own || held:
		return command, nil
	}
	err := fmt.Errorf("the `rota up` of %s serves none of the thread's agents", w.settings.Config.Name)
	for _, m := range thread.Members {
		if _, served := w.members[m.Name]; err != nil && served && m.Project == own {
			err = w.mayServe(ctx, m.Name, thread.Projects[0])
		}
	}
	return command, err
}

// Check runs a thread's check, with the folder locked.
func (w *Worker) Check(ctx context.Context, a agents.Assignment) (none threads.CheckResult, _ error) {
	script, err := w.checkCommand(ctx, a.Floor)
	if err != nil {
		return none, runners.Failf(runners.FailPermission, "%v", err)
	}
	thread := &a.Floor.Head.State
	of := a.Floor.Grant.Member
	tree, err := w.Checkouts.EnterTree(ctx, a, of)
	if err != nil {
		return none, runners.Failf(runners.FailInvalid, "%v", err)
	}
	dir := w.settings.Root
	install := "Install what it needs"
	if tree != nil {
		dir = tree.Place.Dir
		install = "A work tree has no ignored files, so install what it needs with the setting worktree.setup or worktree.copy"
	}
	release, err := w.Checkouts.Lock(ctx, dir, a)
	if err != nil {
		return none, err
	}
	defer release()
	if tree == nil {
		defer w.watchSettings("the check")()
	}

	result, err := w.Checkouts.RunCheck(ctx, a, tree, script)
	if err != nil {
		return none, err
	}
	isFirst := slices.ContainsFunc(thread.Checks, func(k threads.Check) bool { return k.Of == of && k.Runs == 0 && k.Baseline == "" })
	if isFirst && !thread.CarriesWork() && (checks.Result{ExitCode: result.ExitCode, Output: result.Output}).CouldNotStart() {
		return none, runners.Failf(runners.FailInvalid, "%q exits with %d:\n%s\n%s, or start again with another command. "+
			"If the task is to make what is missing, end the command with `|| exit 9`", script, result.ExitCode, view.LastLines(result.Output), install)
	}
	return result, nil
}
