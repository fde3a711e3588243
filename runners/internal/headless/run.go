package headless

import (
	"context"
	"time"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
)

// A Parser understands one run of one CLI, and tells the [Report] what it learns.
// Its calls do not overlap.
type Parser interface {
	// Line takes a line of standard output that begins like a JSON object. It must not keep it.
	Line(r *Report, line []byte)
	// End takes the end of standard error, once the program is gone.
	End(r *Report, stderr string)
}

// A StderrParser is a [Parser] that also takes each line of standard error as it arrives, as plain
// text. Those lines are no sign of life.
type StderrParser interface {
	Stderr(r *Report, line string)
}

// A Launch is how to start the CLI.
type Launch struct {
	// Args and Env are added to the program's own.
	Args, Env []string
	// Stdin carries the prompt for [Program.Run].
	Stdin  string
	Parser Parser
	// Linger is how long the CLI of a [Dialogue] has to exit after the end of its input, before it is stopped.
	Linger time.Duration
	// Cleanup, if set, is called once the process is gone.
	Cleanup func()
}

// Run takes a turn with a process of its own, as [runners.Runner] describes.
func (p *Program) Run(ctx context.Context, turn runners.Turn, launch Launch) (string, error) {
	bill, err := admit(ctx, turn)
	if err != nil {
		if launch.Cleanup != nil {
			launch.Cleanup()
		}
		return "", err
	}
	cli := newProcess(launch)
	cli.stdin.send([]byte(launch.Stdin))
	cli.stdin.close()
	o := p.begin(ctx, turn, bill, cli)
	cli.start(ctx, p, turn.Env)
	exit := await(cli, o, nil)
	cli.detach()
	launch.Parser.End(o.report, o.stderr.String())
	return p.outcome(ctx, o, exit)
}

func admit(ctx context.Context, turn runners.Turn) (runners.Bill, error) {
	if ctx.Err() != nil {
		return nil, child.Stopped(ctx, "the turn")
	}
	return turn.Meter.Admit(ctx, usage.EstimateTokens(len(turn.System)+len(turn.Prompt)))
}

func (p *Program) begin(ctx context.Context, turn runners.Turn, bill runners.Bill, cli *process) *output {
	o := &output{parser: cli.launch.Parser, report: newReport(ctx, turn, bill, p.IdleTimeout)}
	o.report.onVersion = p.OnVersion
	turn.Emit(runners.Event{Kind: runners.EventAlive})
	cli.attach(o)
	return o
}

// await waits until the process is gone or ended is closed, and stops the process if the turn is
// interrupted first. It returns the error of a process that is gone.
func await(cli *process, o *output, ended <-chan struct{}) error {
	r := o.report
	select {
	case <-ended:
		return nil
	case <-cli.gone:
	case <-r.running.Done():
		r.interrupted = context.Cause(r.running)
		cli.interrupt(o)
		cli.stop(r.interrupted)
		<-cli.gone
	}
	if ended != nil && r.interrupted == nil && r.hasEnded() {
		return nil // The turn was over before the process was.
	}
	return cli.exit
}
