package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/daemon"
	"github.com/rota-agents/rota/internal/base/logfile"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// A detachment is the state of the process that --detach has started.
type detachment struct {
	// wantsJSON is for the id. All later output is text.
	wantsJSON    bool
	isHandedOver bool
}

// launch runs this command again in a process of its own, and returns once that has its run under way, or has failed.
func (r *runCommand) launch(ctx context.Context, args []string) error {
	stdin, err := r.inputToLend(ctx, args)
	if err != nil {
		return err
	}
	code, err := daemon.Launch(ctx, r.args, daemon.Streams{In: stdin, Out: r.stdout, Err: r.stderr})
	if err != nil {
		return fmt.Errorf("the run cannot be detached: %w", err)
	}
	return exitOrNil(exit(code))
}

// inputToLend reads what is piped in beside a task. Only this process can tell whether a silent
// stdin is worth waiting for, since the other is no part of the shell's command.
func (r *runCommand) inputToLend(ctx context.Context, args []string) (io.Reader, error) {
	if r.ofPlans || r.resume || len(args) == 0 || args[len(args)-1] == "-" || terminal.Is(r.stdin) {
		return r.stdin, nil
	}
	input := r.readStdin()
	if !r.worthWaiting(ctx, input, false) {
		return strings.NewReader(""), nil
	}
	text, err := input.wait(ctx)
	return strings.NewReader(text), err
}

// adoptIfDetached makes this the detached process, if it was started as that.
func (c *cli) adoptIfDetached() (err error) {
	c.handover, err = daemon.Launched(c.args)
	if c.handover == nil {
		return err
	}
	c.args = c.handover.Args
	c.output = &detachedOutput{stderr: c.stderr, redact: c.redact}
	c.screen = terminal.NewScreen(c.output)
	c.interrupts.outlivesTerminal = true
	return nil
}

func (r *runCommand) prepareHandover() {
	if r.detach && !r.isHandedOver {
		r.wantsJSON = r.format() != formatText
		r.format = func() string { return formatText }
	}
}

// A detachedRun is the JSON form of a run that has just been detached.
type detachedRun struct {
	ID string `json:"id"`
	// Kind is thread or plan.
	Kind string `json:"kind"`
	PID  int    `json:"pid"`
	Log  string `json:"log"`
}

// handOver lets the command that has started a detached run return. If it cannot, the run is paused.
func (r *runCommand) handOver(ctx context.Context) {
	if !r.detach || r.isHandedOver || ctx.Err() != nil {
		return
	}
	log, err := r.conn.Runs.OpenLog(r.served.ID)
	if err == nil {
		defer log.Close()
		err = r.handover.Complete(log, func() error { return r.announce(log.Name()) })
	}
	if errors.Is(err, daemon.ErrAbandoned) {
		err = coded{error: err, code: exitInterrupted}
	}
	if err != nil {
		r.abort(fmt.Errorf("the run cannot be detached: %w", err))
		return
	}
	r.isHandedOver = true
	r.output.log.Store(new(log.Name()))
	r.screen.Notef("Detached at %s, as process %d.", time.Now().Format(time.DateTime), os.Getpid())
}

func (r *runCommand) announce(log string) (err error) {
	id := r.served.ID
	kind := r.served.Kind()
	if r.wantsJSON {
		err = r.printJSON(detachedRun{ID: id, Kind: kind, PID: os.Getpid(), Log: log})
	} else {
		err = r.println(id)
	}
	if err != nil {
		return err
	}
	r.screen.Notef("The %s %s goes on in the background.", kind, id)
	r.screen.Notef("To watch it: %s", r.commandLine("attach", id))
	r.screen.Notef("To pause it: %s", r.commandLine(kind, "pause", id))
	r.screen.Notef("To see what came of it: %s", r.commandLine("report"))
	return nil
}

// A detachedOutput is the stderr of a detached run: the caller's at first, and then its log.
type detachedOutput struct {
	stderr *os.File
	redact func(string) string
	// log is the path, once stderr is the log.
	log atomic.Pointer[string]
}

func (o *detachedOutput) Write(text []byte) (int, error) {
	path := o.log.Load()
	if path == nil {
		return o.stderr.Write(text)
	}
	_, err := io.WriteString(logfile.Writer{File: o.stderr, Path: *path}, o.redact(string(text)))
	return len(text), err
}

const (
	// longestOutage is how long a detached run waits for its bus, and longestOutagePause how long between two looks.
	longestOutage      = 12 * time.Hour
	longestOutagePause = 30 * time.Second
	// mostOutages keeps a turn that always loses the bus from being paid for without end.
	mostOutages = 20
)

// outlastOutages resumes a detached run that has lost its bus, once that is back. It returns how the run has ended at last.
func (r *runCommand) outlastOutages(ctx context.Context, err error) error {
	for range mostOutages {
		if !errors.Is(err, bus.ErrUnavailable) || ctx.Err() != nil {
			break
		}
		r.screen.Warn(advice.CommandLine(err))
		r.screen.Notef("Since %s, the run waits for the bus.", time.Now().Format(time.DateTime))
		lost := r.worker
		err = r.resumeAfterOutage(ctx)
		if r.worker == lost {
			break
		}
	}
	return err
}

func (r *runCommand) resumeAfterOutage(ctx context.Context) error {
	// The limits have been added and the options are stored, so the flags must not count again.
	r.resume = true
	r.flags = team.ThreadFlags{}
	r.branch = ""
	r.forget = nil
	r.isGiven = func(string) bool { return false }

	lost := r.worker
	clock := awake.Start(time.Now)
	defer clock.Stop()
	for wait := time.Second; ; wait = min(2*wait, longestOutagePause) {
		if err := pause.For(ctx, wait); err != nil {
			return err
		}
		r.app.Close()
		err := r.resumeIfStillOurs(ctx)
		if !errors.Is(err, bus.ErrUnavailable) || r.worker != lost || clock.Elapsed() > longestOutage {
			return err
		}
	}
}

// resumeIfStillOurs leaves alone what somebody has paused, stopped or taken over meanwhile.
func (r *runCommand) resumeIfStillOurs(ctx context.Context) error {
	conn, err := r.connect(ctx)
	if err != nil {
		return err
	}
	id := r.served.ID
	head, err := conn.Runs.Head(ctx, id)
	if err != nil {
		return err
	}
	s := &head.State
	if !r.tenure.Load().IsLatest() || (s.Status == threads.Open && s.Holder.Worker != r.worker) {
		return threads.ErrHeld.With("another run has taken over %s %s", r.served.Kind(), id)
	}
	if s.Status != threads.Open && s.Reason != threads.ReasonInterrupted {
		r.screen.Notef("The bus is back, and the %s is %s.", r.served.Kind(), s.Standing())
		return outcomeOf(s)
	}
	// A resumption counts the time for quotas afresh, and only the user may prolong that.
	if end := head.Budget.WaitsUntil; !end.IsZero() {
		r.flags.Limits.WaitForQuota = time.Until(end).Truncate(time.Second)
		if r.flags.Limits.WaitForQuota <= 0 {
			return errors.New("the bus was away until the time of --wait-for-quota was over")
		}
	}
	r.screen.Notef("The bus is back at %s.", time.Now().Format(time.DateTime))
	if r.served.IsPlan {
		return r.attempt(ctx, []string{id}, r.workOnPlan)
	}
	return r.attempt(ctx, []string{id}, r.carryOn)
}
