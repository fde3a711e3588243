package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/worker"
	"github.com/rota-agents/rota/threads"
)

// A promptCommand is `rota PROMPT` or `rota resume`: one agent, for one prompt or in a REPL.
type promptCommand struct {
	*cli
	agent   team.AgentFlags
	options worker.Options
	limits  threads.Limits
	format  func() string

	// session is the one to resume, or latestSession.
	session                                        string
	continues, print, interactive, private, dryRun bool
}

const latestSession = "latest"

// findChat connects, and returns the session that is to be continued. With no prefix there is none.
func (c *cli) findChat(ctx context.Context, prefix string) (*team.StoredSession, error) {
	if prefix == "" {
		return nil, nil
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	if prefix == latestSession {
		prefix = ""
	}
	return conn.Sessions.FindChat(ctx, prefix)
}

func (c *cli) addPromptCommand(cmd *cobra.Command) *promptCommand {
	p := &promptCommand{cli: c}
	addAgentFlags(cmd, &p.agent)
	c.addWorkerFlags(cmd, &p.options)
	addBudgetFlags(cmd, &p.limits)
	p.format = addFormatFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&p.print, "print", "p", false, "answer the prompt and exit, never opening the REPL")
	flags.BoolVarP(&p.interactive, "interactive", "i", false, "open the REPL, even after a prompt or without a terminal")
	flags.BoolVar(&p.dryRun, "dry-run", false, "show who would be asked what, and call no model")
	return p
}

func (c *cli) makeRootPrompt(root *cobra.Command) {
	p := c.addPromptCommand(root)
	flags := root.Flags()
	flags.BoolVarP(&p.continues, "continue", "c", false, "continue this project's latest session")
	flags.StringVarP(&p.session, "resume", "r", "", "continue this `session`, or the latest")
	flags.Lookup("resume").NoOptDefVal = latestSession
	flags.BoolVar(&p.private, "no-session-persistence", false, "store nothing of the session")
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("resume") && p.session == "" {
			return bus.ErrInvalid.With("--resume was given an empty id: `rota sessions` lists them")
		}
		if p.continues && p.session == "" {
			p.session = latestSession
		}
		if !p.print && p.session == "" && cmd.ArgsLenAtDash() != 0 {
			if err := refuseMistypedCommand(cmd, args); err != nil {
				return err
			}
		}
		return p.run(cmd.Context(), args)
	}
}

func (c *cli) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resume [SESSION]", Short: "Continue a session with one agent (default: the latest)", Args: takes(0, 1),
		Example: "  rota resume --list\n  rota resume a3f2",
	}
	p := c.addPromptCommand(cmd)
	list := cmd.Flags().Bool("list", false, "list the sessions instead")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *list {
			c.resultFormat = formatText
			return c.listSessions(cmd.Context(), p.format() != formatText)
		}
		p.session = append(args, latestSession)[0]
		return p.run(cmd.Context(), nil)
	}
	return cmd
}

func (p *promptCommand) run(ctx context.Context, args []string) error {
	repl := !p.dryRun && (p.interactive || (!p.print && len(args) == 0 && terminal.Is(p.stdin) && p.format() == formatText))
	if err := p.checkFlags(); err != nil {
		return err
	}
	a, err := p.open()
	if err != nil {
		return err
	}
	t, err := p.readPrompt(ctx, args, repl)
	if err != nil {
		return err
	}
	a.Private = p.private
	if !repl && !p.dryRun {
		if err := p.parsePrompt(ctx, &t); err != nil {
			return err
		}
		if t.message.ForKeeper() {
			return p.runAndPrint(ctx, t.message, p.docSource, p.format() != formatText)
		}
	}
	plan, err := p.plan(ctx, p.session)
	if p.dryRun {
		return p.showPlan(ctx, plan, t, err)
	} else if err != nil {
		return err
	}
	chat, err := p.openChat(ctx, plan)
	if err != nil {
		return err
	}
	if repl {
		return p.repl(ctx, chat, t)
	}
	defer chat.worker.Close()
	return p.once(ctx, chat, t)
}

func (p *promptCommand) readPrompt(ctx context.Context, args []string, repl bool) (task, error) {
	if repl {
		return task{words: strings.TrimSpace(strings.Join(args, " "))}, nil
	}
	t, err := p.readTask(ctx, args)
	t.words = strings.TrimSpace(t.words)
	if err == nil && t.words == "" && !p.dryRun && p.session == "" {
		err = bus.ErrInvalid.With(`the prompt is empty: give one, as in rota "Explain main.go", or pipe it in`)
	}
	return t, err
}

func (p *promptCommand) parsePrompt(ctx context.Context, t *task) error {
	as, err := p.runAuthor()
	if err != nil {
		return err
	}
	return p.parseMessage(ctx, t, as)
}

// docSource is the session that is being continued, or else the latest conversation.
func (p *promptCommand) docSource(ctx context.Context) (ops.WriteUpPlan, error) {
	session, err := p.findChat(ctx, p.session)
	if err != nil {
		return ops.WriteUpPlan{}, err
	}
	source := ops.WriteUpSource{Agent: p.agent}
	if session != nil {
		source.Session = session.ID
	}
	return p.planWriteUp(ctx, source)
}

func (p *promptCommand) checkFlags() error {
	switch {
	case p.print && p.interactive:
		return bus.ErrInvalid.With("give either -p or -i")
	case p.private && (p.session != "" || p.options.CanPrompt):
		return bus.ErrInvalid.With("--no-session-persistence keeps the session from every other command, so it does not go with -c, -r or --wait-approval")
	case p.private:
		return onlyForPeople("run a session that its thread's limits cannot see")
	}
	return nil
}

func (p *promptCommand) plan(ctx context.Context, prefix string) (team.ChatPlan, error) {
	session, err := p.findChat(ctx, prefix)
	if err != nil {
		return team.ChatPlan{}, err
	}
	p.agent.Allow = p.options.Allow
	return p.app.Planner.PlanChat(p.agent, session)
}

type dryRun struct {
	Type         string `json:"type"`
	Agent        string `json:"agent"`
	Runner       string `json:"runner"`
	Provider     string `json:"provider"`
	Model        string `json:"model"`
	BaseURL      string `json:"base_url"`
	Approval     string `json:"approval"`
	SessionID    string `json:"session_id"`
	SystemPrompt string `json:"system_prompt"`
	Prompt       string `json:"prompt"`
}

func (p *promptCommand) showPlan(ctx context.Context, plan team.ChatPlan, t task, err error) error {
	if errors.Is(err, team.ErrNoAgent) {
		p.screen.Warn("no key is set and no vendor CLI is installed and logged in, so this could not run")
		p.agent.Provider = "anthropic"
		plan, err = p.app.Planner.PlanChat(p.agent, nil)
	}
	if err != nil {
		return err
	}
	agent := plan.Agent
	notes, err := ops.NotesContext(ctx, agent.KeeperTags, p.app.OpenNotes, p.app.WarnOnce)
	if err != nil {
		return err
	}
	shown := dryRun{
		Type: "dry_run", Agent: agent.Name, Runner: agent.Runner, Provider: agent.Provider, Model: agent.Model,
		Approval: string(agent.Approval), SystemPrompt: strings.TrimSpace(p.app.Redact(p.app.Planner.SystemPrompt(plan)) + "\n\n" + p.app.RedactUser(notes)),
		Prompt: p.app.RedactUser(t.text()),
	}
	if shown.Prompt != t.text() {
		p.screen.Warn(keyWarning)
	}
	if plan.Route != nil {
		shown.BaseURL = p.app.Redact(plan.Route.BaseURL)
	}
	if plan.Session != nil {
		shown.SessionID = plan.Session.ID
	}
	if p.format() != formatText {
		return p.printJSON(shown)
	}
	var lines []string
	for _, field := range [][2]string{
		{"agent", shown.Agent}, {"runner", shown.Runner}, {"provider", shown.Provider}, {"model", shown.Model}, {"base-url", shown.BaseURL},
		{"approval", shown.Approval}, {"session", shown.SessionID}, {"system-prompt", shown.SystemPrompt}, {"prompt", shown.Prompt},
	} {
		if field[1] != "" {
			lines = append(lines, fmt.Sprintf("%s: %s", field[0], terminal.Indent(field[1], "  ")[2:]))
		}
	}
	return p.println(strings.Join(lines, "\n"))
}
