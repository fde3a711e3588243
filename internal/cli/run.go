package cli

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/threads"
)

type runCommand struct {
	*cli
	flags  app.ThreadFlags
	crew   app.CrewOptions
	resume bool
	web    bool
	format func() string
}

func (c *cli) runCommand() *cobra.Command {
	r := &runCommand{cli: c}
	cmd := &cobra.Command{
		Use:   "run TASK",
		Short: "Have agents take turns on a task",
		Long: `Have agents take turns on a task. Piped input is added to TASK as context.
Without -a, the configured agents take part, or else a coder and a reviewer are picked.
The work is done when the check in the settings passes and the reviewer approves the same files.
Ctrl-C pauses the thread. --resume [THREAD [TEXT]] continues it, with TEXT as a turn of yours,
and adds any limits given.`,
		Example: `  rota run -a coder=claude -a reviewer=codex -a judge=native:gpt-4o --rounds 2 "Fix the failing test"
  git diff | rota run -a reviewer=claude --rounds 1 "Review"
  rota run -a coder=claude -a reviewer=codex --until "go test ./..." --max-cost 5 "Add refunds"
  rota run --resume --rounds 1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := onlyForPeople("open the console"); r.web && err != nil {
				return err
			}
			if r.crew.Attended = r.crew.Attended || r.web; r.resume {
				return r.carryOn(cmd.Context(), args)
			}
			return r.start(cmd.Context(), args)
		},
	}
	addThreadFlags(cmd, &r.flags)
	c.addCrewFlags(cmd, &r.crew)
	r.format = addFormatFlags(cmd)
	cmd.Flags().BoolVar(&r.resume, "resume", false, "continue THREAD (default: the latest that is not resolved)")
	cmd.Flags().BoolVar(&r.web, "web", false, "show the run in the browser, and take approvals there")
	return cmd
}

func (r *runCommand) start(ctx context.Context, args []string) error {
	a, err := r.open()
	if err != nil {
		return err
	}
	as, err := r.runner()
	if err != nil {
		return err
	}
	if err := refuseStrayAgent(a, args); err != nil {
		return err
	}
	task, err := r.readTask(ctx, args)
	if err != nil {
		return err
	}
	if strings.TrimSpace(task.words) == "" {
		return app.Usagef(`the task is missing: say what the agents should do, as in rota run "Fix the failing test"`)
	}
	if err := r.hear(ctx, &task, as); err != nil {
		return err
	}
	if task.forKeeper() {
		return r.obeyAndPrint(ctx, task.heard, r.byDefault(a.LatestConversation), r.format() != formatText)
	}
	team, spec, err := r.plan(ctx, a)
	if err != nil {
		return err
	}
	crew, err := r.newCrew(ctx, team, r.crew)
	if err != nil {
		return err
	}
	defer crew.Close()

	spec.Subject, spec.Text, spec.Context, spec.Worker = a.Subject(task.words), task.text(), task.heard.Context, crew.ID()
	r.warnOfKeys(spec.Text)
	if err := r.keep(ctx, task); err != nil {
		return err
	}
	// Once asked for, the thread may exist, so an interrupt waits to learn its id and pause it.
	createCtx, cancel := grace.After(ctx)
	defer cancel()
	head, err := a.StartThread(createCtx, as, spec)
	if err != nil {
		return err
	}
	return r.serve(ctx, crew, head, as, r.postLate(task.late, head.State.ID, as))
}

// refuseStrayAgent keeps a run from starting without the member whose -a was forgotten.
func refuseStrayAgent(a *app.App, args []string) error {
	for _, arg := range args {
		if !strings.Contains(arg, "=") || hasSpace(arg) {
			continue
		}
		if _, err := a.Config.Agent(arg); err == nil {
			return app.Usagef("%q would be part of the task: repeat -a for each agent, or put the whole task in quotes", arg)
		}
	}
	return nil
}

func (r *runCommand) plan(ctx context.Context, a *app.App) (_ app.Team, _ threads.Spec, err error) {
	named := &r.flags.TeamFlags.Agents
	if len(*named) == 0 && r.flags.Team == "" {
		if *named = a.ConfiguredAgents(); len(*named) == 0 {
			if *named, err = a.PickAgents("coder", "reviewer"); err != nil {
				return nil, threads.Spec{}, err
			}
			r.screen.Notef("No agents were named, so rota picked -a %s", strings.Join(*named, " -a "))
		}
	}
	r.flags.MaxTurns = r.crew.MaxTurns
	r.flags.MaxToolCalls = r.crew.MaxToolCalls
	team, spec, err := a.PlanThread(ctx, r.flags)
	if err == nil && spec.Until == "" {
		r.noteMissingCheck(a, spec)
	}
	return team, spec, err
}

// noteMissingCheck says, before any model is paid, that no test will judge the work.
func (r *runCommand) noteMissingCheck(a *app.App, spec threads.Spec) {
	if len(spec.Protect) > 0 && !spec.Verdict {
		r.screen.Warn("--protect has no effect without a check or a verdict: add --until CMD")
	}
	writes := slices.ContainsFunc(spec.Agents, func(m threads.Agent) bool { return m.Approval != approval.ReadOnly })
	if !writes || r.flags.NoCheck || a.Config.Check != "" || a.Grant != "" {
		return
	}
	if proposal := checks.Propose(a.Root); proposal != "" {
		r.screen.Notef("No check is set, so no test will judge the work. Add %s, or run `rota init`.", quoted("--until", proposal))
	}
}

// postLate adds piped input that comes after the start to the thread, so that it is not lost.
func (r *runCommand) postLate(late *reading, thread, as string) app.Part {
	return func(ctx context.Context) error {
		if late == nil {
			return nil
		}
		text, err := late.wait(ctx)
		unended := err != nil && ctx.Err() != nil
		if err == nil && strings.TrimSpace(text) != "" {
			_, _, err = r.app.Threads.Post(ctx, thread, as, threads.Post{Text: quotePiped(text)})
		}
		if unended {
			r.screen.Warn("stdin never ended, so the agents saw nothing of it")
		} else if err != nil {
			r.screen.Warn("piped input came too late to be used: " + err.Error())
		}
		return nil
	}
}

func (r *runCommand) carryOn(ctx context.Context, args []string) error {
	allowed := app.ThreadFlags{Spec: threads.Spec{Limits: r.flags.Limits, AllowTestChanges: r.flags.AllowTestChanges}}
	if !reflect.DeepEqual(r.flags, allowed) || len(args) > 2 {
		return app.Usagef("a resumed thread keeps its members, policy and goals (`rota thread fork` can change them): write rota run --resume [THREAD [TEXT]], with any limits to add")
	}
	as, err := r.runner()
	if err != nil {
		return err
	}
	a, err := r.connect(ctx)
	if err != nil {
		return err
	}
	more, err := r.textTask(ctx, strings.Join(args[min(1, len(args)):], ""), as)
	if err != nil {
		return err
	}
	head, err := findResumable(ctx, a, args)
	if err != nil {
		return err
	}
	if more.forKeeper() {
		return r.obeyAndPrint(ctx, more.heard, r.byDefault(known(head)), r.format() != formatText)
	}
	return r.resumeWith(ctx, head, as, more)
}

func (r *runCommand) resumeWith(ctx context.Context, head threads.Record, as string, more task) error {
	a := r.app
	team, err := a.TeamOf(&head.State)
	if err == nil {
		err = a.CheckGuests(ctx, &head.State)
	}
	if err != nil {
		return err
	}
	crew, err := r.newCrew(ctx, team, r.crew)
	if err != nil {
		return err
	}
	defer crew.Close()

	resumeCtx, cancel := grace.After(ctx)
	defer cancel()
	resumed, err := a.Threads.Resume(resumeCtx, head.State.ID, as, threads.Resumption{
		Add: r.flags.Limits, Text: more.words, Context: more.heard.Context, Worker: crew.ID(), Priced: team.Priced(),
		AllowTestChanges: r.flags.AllowTestChanges,
	})
	if errors.Is(err, threads.ErrLimit) && head.State.Reason == threads.ReasonRounds && r.flags.Limits == (threads.Limits{}) && more.words == "" {
		// The run that was interrupted had in fact finished.
		r.screen.Notef("Nothing is left to do.")
		return r.conclude(ctx, &view.Person{Screen: r.screen, Began: time.Now()}, head, as)
	}
	if err != nil {
		return err
	}
	return r.serve(ctx, crew, resumed, as, func(ctx context.Context) error { return r.keep(context.WithoutCancel(ctx), more) })
}

func findResumable(ctx context.Context, a *app.App, args []string) (threads.Record, error) {
	if len(args) > 0 && hasSpace(args[0]) {
		return threads.Record{}, app.Usagef("the thread comes before the text: write rota run --resume THREAD TEXT, with an id from `rota thread list`")
	}
	if len(args) > 0 {
		head, err := a.Threads.Find(ctx, args[0])
		if err == nil && len(head.State.Members) == 0 {
			err = app.Usagef("thread %s has no agents to run: `rota post` adds to it", head.State.ID)
		}
		return head, err
	}
	heads, err := a.Threads.List(ctx)
	if err != nil {
		return threads.Record{}, err
	}
	i := slices.IndexFunc(heads, func(h threads.Record) bool {
		return h.State.Status != threads.Resolved && len(h.State.Members) > 0 && h.State.Parent == ""
	})
	if i < 0 {
		return threads.Record{}, app.Usagef("%s has no thread to resume: start one with `rota run TASK`, or see `rota thread list`", a.Config.Name)
	}
	return heads[i], nil
}

// serve holds the thread to its end, and shows it.
func (r *runCommand) serve(ctx context.Context, crew *attendedCrew, head threads.Record, as string, parts ...app.Part) error {
	id := head.State.ID
	r.runFailure.ID = id
	person := &view.Person{Screen: r.screen, Live: r.screen.IsTerminal(), Began: time.Now()}
	var audience view.Audience = person
	switch format := r.format(); {
	case format == formatStream:
		audience = view.Stream{Out: r.stdout}
	case format == formatText && (!terminal.Is(r.stdout) || !r.screen.IsTerminal()):
		person.Turns = r.stdout
	}
	r.screen.Notef("Thread %s: %s", id, head.State.Subject)
	hold := func(from threads.Record) (threads.Record, error) {
		defer func() { parts = nil }()
		return r.hold(ctx, crew, from, audience, append(parts, r.app.Mirroring(), r.app.MindGuests(&from.State, as))...)
	}
	if r.web {
		hold = r.inConsole(ctx, crew, hold)
	}
	last, err := hold(head)
	if err == nil {
		return r.conclude(ctx, person, last, as)
	}
	if !errors.Is(err, threads.ErrHeld) {
		r.screen.Notef("Every turn so far is stored. To continue: %s", r.resumeLine(id))
	}
	return err
}
