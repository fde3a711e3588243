package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans/draft"
	"github.com/rota-agents/rota/internal/view"
)

func (c *cli) planNewCommand() *cobra.Command {
	p := &promptCommand{cli: c, format: func() string { return formatText }}
	cmd := &cobra.Command{
		Use:   "new GOAL",
		Short: "Have an agent draft a plan file, for you to edit",
		Long: `Have an agent read the project and draft a plan file, for you to edit. It can change nothing, and no task is run.
Piped input is added to GOAL as context.`,
		Example: `  rota plan new "Let customers ask for refunds" -o BACKLOG.md`,
	}
	addAgentFlags(cmd, &p.agent)
	c.addWorkerFlags(cmd, &p.options)
	addBudgetFlags(cmd, &p.limits)
	file := cmd.Flags().StringP("output", "o", "PLAN.md", "the `file` to make, or - for stdout")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return p.newPlan(cmd.Context(), args, *file, *asJSON) }
	return cmd
}

func (p *promptCommand) newPlan(ctx context.Context, args []string, file string, asJSON bool) error {
	if p.agent.Approval != "" && p.agent.Approval != approval.ReadOnly {
		return bus.ErrInvalid.With("the agent that drafts a plan is read-only: leave out --approval")
	}
	p.agent.Approval = approval.ReadOnly
	if err := checkNewPlanFile(file, asJSON); err != nil {
		return err
	}
	if _, err := p.open(); err != nil {
		return err
	}
	goal, err := p.readTask(ctx, args)
	if err != nil {
		return err
	}
	if strings.TrimSpace(goal.words) == "" {
		return bus.ErrInvalid.With(`the goal is missing: say what the plan is for, as in rota plan new "Add refunds"`)
	}
	drafted, err := p.draftPlan(ctx, goal)
	switch {
	case err != nil:
		return err
	case file == "-":
		return p.printText(strings.TrimSuffix(drafted.Text, "\n"))
	}
	if err := atomicfile.Create(file, []byte(drafted.Text), 0o644); err != nil {
		return fmt.Errorf("%w\nThe draft is in: %s", err, p.commandLine("sessions", "show", p.result.SessionID))
	}
	if err := p.printPlan(view.SourceOf(file, drafted.Plan), asJSON); err != nil {
		return err
	}
	p.screen.Notef("Read and edit it, and then: %s", p.commandLine("plan", "run", file))
	return nil
}

// checkNewPlanFile finds out, before an agent is paid, whether the draft could be saved.
func checkNewPlanFile(file string, asJSON bool) error {
	switch {
	case file == "-" && asJSON:
		return bus.ErrInvalid.With("--json describes the file that is made, so it does not go with -o -")
	case file == "-":
		return nil
	case file == "" || !paths.IsDir(filepath.Dir(file)):
		return bus.ErrInvalid.With("-o %.200q is not in a folder that exists: make that first, or name another file", file)
	case paths.Exists(file):
		return bus.ErrInvalid.With("%s exists, and rota does not replace it: move it away, or name another file with -o", file)
	}
	return nil
}

// draftPlan asks an agent for a plan, and gives it back as long as it is not valid and tries are left.
func (p *promptCommand) draftPlan(ctx context.Context, goal task) (none draft.Draft, _ error) {
	plan, err := p.plan(ctx, "")
	if err != nil {
		return none, err
	}
	chat, err := p.openChat(ctx, plan)
	if err != nil {
		return none, err
	}
	defer chat.worker.Close()
	prompt := ops.Message{Text: "Plan this: " + goal.text(), Context: draft.Instructions}
	for try := 1; ; try++ {
		reply, err := p.ask(ctx, chat, p.conn.Threads.SubjectAs(chat.As(), prompt.Text), prompt, &render.Person{Screen: p.screen})
		if err != nil {
			return none, err
		}
		drafted, problem := draft.Read(reply)
		if problem == nil {
			p.screen.Println(p.screen.Paint(terminal.Faint, p.account(chat)))
			return drafted, nil
		}
		if try == draft.MostTries {
			return none, fmt.Errorf("the agent's draft is no valid plan, so no file was made: %w\nTo read it: %s", problem, p.commandLine("sessions", "show", chat.ID()))
		}
		p.screen.Notef("The draft goes back to the agent: %v", problem)
		prompt = ops.Message{Text: draft.Correction(problem)}
	}
}
