package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/clip"
	"github.com/rota-agents/rota/internal/proc"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

const (
	checkTimeout = 30 * time.Minute
	// timedOut is the exit code that timeout(1) uses.
	timedOut = 124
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

func (r *roster) Check(ctx context.Context, a agents.Assignment) (result threads.CheckResult, err error) {
	if result.Command, err = r.checkCommand(ctx, a.Floor); err != nil {
		return result, runners.Failf(runners.FailPermission, "%v", err)
	}
	site, closeSite, err := r.openSite(ctx, &a.Floor.Head.State, a.Floor.Grant.Member.Name, false)
	if err != nil {
		return result, err
	}
	defer closeSite()
	release, err := site.hold(ctx, a)
	if err != nil {
		return result, err
	}
	defer release()

	limited, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	// It is redacted whole before the last cut, as a cut key would not be recognised.
	output := clip.NewBuffer(1 << 20)
	// It runs what agents have written, so it gets no more keys than their own commands.
	env := append(r.app.withoutKeys(site.environment(nil)), a.Env...)
	flags := "-c"
	if strings.Contains(strings.TrimSpace(result.Command), "\n") {
		// Or else only the last line could fail.
		flags = "-ec"
	}
	err = proc.Run(limited, proc.Command{Argv: []string{"/bin/sh", flags, result.Command}, Dir: site.Root, Env: env, Stdout: output, Stderr: output})
	switch exit, exited := errors.AsType[*proc.ExitError](err); {
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case err != nil && limited.Err() != nil:
		result.ExitCode = timedOut
		output.WriteString(fmt.Sprintf("\nrota ended it after %s.", checkTimeout))
	case exited:
		result.ExitCode = exit.Code
	case err != nil:
		return result, err
	}
	result.Output = clip.Middle(strings.ToValidUTF8(r.app.Redact(output.String()), "\uFFFD"), threads.MaxCheckOutput)
	return result, nil
}
