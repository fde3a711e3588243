package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/worker"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/threads"
)

type runCommand struct {
	*cli
	flags   team.ThreadFlags
	options worker.Options
	resume  bool
	web     bool
	// reopen lets resume take a thread that is resolved.
	reopen bool
	// branch, if set, is where the work lands as a commit.
	branch string
	// parallel is for a plan.
	parallel int
	format   func() string

	runLife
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
and adds any limits given. It keeps the run's other options.`,
		Example: `  rota run -a coder=claude -a reviewer=codex -a judge=native:gpt-6.2-sol --rounds 2 "Fix the failing test"
  git diff | rota run -a reviewer=claude --rounds 1 "Review"
  rota run -a coder=claude -a reviewer=codex --until "go test ./..." --max-cost 5 "Add refunds"
  rota run --branch refunds "Add refunds"
  rota run --detach --notify ./tell-me.sh "Add refunds"
  rota run --resume --rounds 1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := onlyForPeople("open the console"); r.web && err != nil {
				return err
			}
			if r.resume {
				return r.live(cmd.Context(), args, r.carryOn)
			}
			return r.live(cmd.Context(), args, r.start)
		},
	}
	addThreadFlags(cmd, &r.flags)
	c.addWorkerFlags(cmd, &r.options)
	r.addLifeFlags(cmd)
	r.format = addFormatFlags(cmd)
	cmd.Flags().BoolVar(&r.resume, "resume", false, "continue THREAD (default: the latest that is not resolved)")
	addBranchFlag(cmd, &r.branch, "branch", "work in a tree of its own, and end with one commit on this branch")
	cmd.Flags().BoolVar(&r.web, "web", false, "show the run in the browser, and take approvals there")
	return cmd
}

func (r *runCommand) start(ctx context.Context, args []string) error {
	a, err := r.open()
	if err != nil {
		return err
	}
	as, err := r.runAuthor()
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
		return bus.ErrInvalid.With(`the task is missing: say what the agents should do, as in rota run "Fix the failing test"`)
	}
	if err := r.parseMessage(ctx, &task, as); err != nil {
		return err
	}
	if task.message.ForKeeper() {
		return r.runAndPrint(ctx, task.message, r.threadSource(""), r.format() != formatText)
	}
	if r.branch != "" {
		return r.startOnBranch(ctx, task, as)
	}
	members, spec, err := r.plan(ctx, a)
	if err != nil {
		return err
	}
	w, err := r.newWorker(ctx, members, r.options)
	if err != nil {
		return err
	}
	defer w.Close()

	// What was piped in is no part of the subject.
	spec.Subject = r.conn.Threads.SubjectAs(as, task.words)
	spec.Worker = w.ID()
	// Once asked for, the thread may exist, so an interrupt waits to learn its id and pause it.
	createCtx, cancel := grace.After(ctx)
	defer cancel()
	spec.ID = names.NewID(8)
	var result ops.Result
	err = r.create(spec.ID, func() (bool, error) {
		result, err = r.conn.Threads.Start(createCtx, ops.StartRequest{As: as, Message: task.outgoing(), Spec: spec})
		return result.Head.State.ID != "", err
	})
	return r.serveOpened(ctx, w, result, err, as, r.postLate(task.late, result.Head.State.ID, as))
}

// refuseStrayAgent keeps a run from starting without the member whose -a was forgotten.
func refuseStrayAgent(a *app.App, args []string) error {
	for _, arg := range args {
		if !strings.Contains(arg, "=") || hasSpace(arg) {
			continue
		}
		if _, err := a.Config.Agent(arg); err == nil {
			return bus.ErrInvalid.With("%q would be part of the task: repeat -a for each agent, or put the whole task in quotes", arg)
		}
	}
	return nil
}

func (r *runCommand) plan(ctx context.Context, a *app.App) (_ team.Team, _ threads.Spec, err error) {
	named := &r.flags.MemberFlags.Agents
	if len(*named) == 0 && r.flags.Team == "" {
		*named = a.Planner.ConfiguredAgents()
		if len(*named) == 0 {
			if *named, err = a.Planner.PickAgents("coder", "reviewer"); err != nil {
				return nil, threads.Spec{}, err
			}
			r.screen.Notef("No agents were named, so rota picked -a %s", strings.Join(*named, " -a "))
		}
	}
	r.flags.MaxTurns = r.options.MaxTurns
	r.flags.MaxToolCalls = r.options.MaxToolCalls
	members, spec, err := a.Planner.PlanThread(ctx, r.flags)
	if err == nil && spec.Until == "" {
		r.noteMissingCheck(a, spec)
	}
	return members, spec, err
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
func (r *runCommand) postLate(late *reading, thread, as string) group.Task {
	return func(ctx context.Context) error {
		if late == nil {
			return nil
		}
		text, err := late.wait(ctx)
		unended := err != nil && ctx.Err() != nil
		if err == nil && strings.TrimSpace(text) != "" {
			_, err = r.conn.Threads.Post(ctx, ops.PostRequest{Thread: thread, As: as, Message: ops.Message{Text: quotePiped(r.redactPiped(text))}})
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
	if !r.onlyAddsLimits() || len(args) > 2 {
		return bus.ErrInvalid.With("a resumed thread keeps its members, policy and goals (`rota thread fork` can change them): write rota run --resume [THREAD [TEXT]], with any limits to add")
	}
	return r.carryOnWith(ctx, args, func(as string) (task, error) {
		return r.textTask(ctx, strings.Join(args[min(1, len(args)):], ""), as)
	})
}

// carryOnWith resumes the thread that the first argument names, if there is one. message returns the user's turn, which may be empty.
func (r *runCommand) carryOnWith(ctx context.Context, args []string, message func(as string) (task, error)) error {
	as, err := r.runAuthor()
	if err != nil {
		return err
	}
	conn, err := r.connect(ctx)
	if err != nil {
		return err
	}
	more, err := message(as)
	if err != nil {
		return err
	}
	name := append(args, "")[0]
	if hasSpace(name) && !paths.IsFile(name) {
		return bus.ErrInvalid.With("the thread comes before the text: write rota run --resume THREAD TEXT, with an id from `rota thread list`")
	}
	if len(args) > 0 && name == "" {
		return bus.ErrInvalid.With("the thread's id is empty: `rota thread list` shows them")
	}
	head, err := conn.Threads.FindResumable(ctx, name)
	if err != nil {
		return err
	}
	if more.message.ForKeeper() {
		return r.runAndPrint(ctx, more.message, r.threadSource(head.State.ID), r.format() != formatText)
	}
	if head.State.Task != nil {
		return r.resumeTask(ctx, head, as, more)
	}
	return r.resumeWith(ctx, head, as, more)
}

func (r *runCommand) resumeWith(ctx context.Context, head threads.Record, as string, more task) error {
	members, err := r.app.Planner.TeamOf(&head.State, r.conn.Threads.Project().ID)
	if err == nil {
		err = r.conn.Links.CheckGuests(ctx, &head.State)
	}
	if err != nil {
		return err
	}
	w, err := r.newWorker(ctx, members, r.options)
	if err != nil {
		return err
	}
	defer w.Close()

	resumeCtx, cancel := grace.After(ctx)
	defer cancel()
	result, err := r.conn.Threads.Resume(resumeCtx, ops.ResumeRequest{
		Thread: head.State.ID, As: as, Message: more.outgoing(), Add: r.flags.Limits,
		Worker: w.ID(), Reopen: r.reopen, AllowTestChanges: r.flags.AllowTestChanges,
	})
	if errors.Is(err, threads.ErrLimit) && head.State.Reason == threads.ReasonRounds && r.flags.Limits == (threads.Limits{}) && more.words == "" {
		// The run that was interrupted had in fact finished.
		r.screen.Notef("Nothing is left to do.")
		return r.conclude(ctx, &render.Person{Screen: r.screen, Began: time.Now()}, head, as)
	}
	return r.serveOpened(ctx, w, result, err, as)
}

// serveOpened serves a thread that an operation has opened. If only the message's note has failed, the
// thread is open all the same, so it is served, and the run then fails.
func (r *runCommand) serveOpened(ctx context.Context, w *attendedWorker, result ops.Result, openErr error, as string, tasks ...group.Task) error {
	if result.Head.State.ID == "" {
		return openErr
	}
	r.reportChange(result)
	if openErr != nil {
		r.printError(openErr)
	}
	r.opened(ctx, w, &result.Head.State)
	r.handOver(ctx)
	if err := r.serve(ctx, w, result.Head, as, tasks...); err != nil {
		return err
	}
	return exitOrNil(exitOf(ctx, openErr))
}

// serve holds the thread to its end, and shows it.
func (r *runCommand) serve(ctx context.Context, w *attendedWorker, head threads.Record, as string, tasks ...group.Task) error {
	id := head.State.ID
	person, audience := r.audience()
	if account, err := r.conn.Threads.OpenAccount(ctx, head); err == nil {
		person.Account = *account
	} else if ctx.Err() == nil {
		r.screen.Warn("the figures of the next turns may lack their earlier attempts: " + err.Error())
	}
	steering := r.steer(audience, as)
	defer steering.showUnsent(ctx)
	r.screen.Notef("Thread %s: %s", id, head.State.Subject)
	hold := func(from threads.Record) (threads.Record, error) {
		defer func() { tasks = nil }()
		mirrorFiles := func(ctx context.Context) error { return r.conn.Mirror.Run(ctx, mirror.RunOptions{}) }
		watchGuests := func(ctx context.Context) error { return r.conn.Links.PauseIfGuestGone(ctx, &from.State, as) }
		return r.hold(ctx, w, from, steering, append(tasks, mirrorFiles, watchGuests, steering.task(ctx))...)
	}
	if r.web {
		hold = r.inConsole(ctx, w, hold)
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

// audience returns who is told of a run as it goes, and the person who gets its summary.
func (r *runCommand) audience() (*render.Person, view.Audience) {
	person := &render.Person{Screen: r.screen, Live: r.screen.IsTerminal(), Began: time.Now()}
	switch format := r.format(); {
	case format == formatStream:
		return person, view.Stream{Out: r.screen.Beside(r.stdout)}
	case format == formatText && (!terminal.Is(r.stdout) || !r.screen.IsTerminal()):
		person.Turns = r.stdout
	}
	return person, person
}
