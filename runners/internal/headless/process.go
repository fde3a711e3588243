package headless

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/proc"
)

var errClosed = errors.New("it is no longer needed")

// A process is a running CLI. It serves one turn at a time, and what it prints between turns is dropped.
type process struct {
	launch Launch
	stdin  *input
	stop   context.CancelCauseFunc
	// gone is closed once exit is set and nothing of the process is left.
	gone chan struct{}
	exit error

	tracker proc.Tracker

	// setup says which turns a process that is kept warm can serve.
	setup string

	// mu makes the calls to a parser and to its report take turns.
	mu             sync.Mutex
	turn           *output
	stdout, stderr lines
	// stirred is set once the CLI has begun work between turns.
	stirred bool
}

func newProcess(launch Launch) *process {
	return &process{launch: launch, stdin: newInput(), gone: make(chan struct{})}
}

// start runs the CLI until it ends or is stopped, which may be long after this turn.
func (p *process) start(ctx context.Context, program *Program, env []string) {
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	p.stop = stop
	c := program.command(p.launch.Args, slices.Concat(p.launch.Env, env))
	c.Stdout = writer(p.takeStdout)
	c.Stderr = writer(p.takeStderr)
	c.Tracker = &p.tracker
	go func() {
		defer close(p.gone)
		defer stop(nil)
		p.exit = p.run(running, c)
		p.flush()
	}()
}

// flush handles the last lines of output, which have no line break.
func (p *process) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stdout.flush(p.stdoutLine)
	p.stderr.flush(p.stderrLine)
}

func (p *process) run(ctx context.Context, c proc.Command) error {
	if p.launch.Cleanup != nil {
		defer p.launch.Cleanup()
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return &proc.StartError{Program: c.Argv[0], Err: err}
	}
	var feeding sync.WaitGroup
	defer feeding.Wait()
	defer p.stdin.close()
	defer ours.Close()
	defer theirs.Close()
	feeding.Go(func() { p.stdin.feed(ours) })
	c.Stdin = theirs
	return proc.Run(ctx, c)
}

// Close ends the process and all that it started.
func (p *process) Close() {
	p.stdin.close()
	select {
	case <-p.gone:
	case <-time.After(p.launch.Linger):
		p.stop(errClosed)
		<-p.gone
	}
}

// interruptGrace is how long an [Interrupter] has to end its turn.
const interruptGrace = 2 * time.Second

// interrupt asks the CLI to end its turn, if it can be asked, and waits for that.
func (p *process) interrupt(o *output) {
	interrupter, ok := o.parser.(Interrupter)
	p.mu.Lock()
	asked := ok && !o.report.hasEnded() && interrupter.Interrupt(o.report)
	p.mu.Unlock()
	if !asked {
		return
	}
	select {
	case <-o.report.ended:
	case <-p.gone:
	case <-time.After(interruptGrace):
	}
}

func (p *process) isGone() bool { return pause.IsOver(p.gone) }

func (p *process) isReusable() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.stirred && !p.isGone()
}

// attach directs what the process prints to a turn.
func (p *process) attach(o *output) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turn = o
	o.report.stdin = p.stdin
	o.report.mu = &p.mu
	o.report.tracker = &p.tracker
	if dialogue, ok := o.parser.(Dialogue); ok {
		dialogue.Begin(o.report, o.report.turn)
	}
}

// detach ends the turn's part in the process. Nothing calls its parser or its report afterwards.
func (p *process) detach() {
	p.mu.Lock()
	o := p.turn
	p.turn = nil
	o.close()
	p.mu.Unlock()
	o.report.asking.Wait()
}

func (p *process) takeStdout(data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fits := p.stdout.add(data, maxLine, p.stdoutLine)
	if p.turn != nil {
		p.turn.tookStdout(p.stdout.partial, fits)
	}
}

func (p *process) takeStderr(data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turn != nil {
		p.turn.tookStderr(data)
	}
	p.stderr.add(data, maxSaid, p.stderrLine)
}

func (p *process) stdoutLine(line []byte) {
	if p.inTurn() {
		p.turn.stdoutLine(line)
	} else if parser, ok := p.launch.Parser.(BackgroundDetector); ok && parser.ShowsBackgroundWork(line) {
		p.stirred = true
		p.stop(errClosed)
	}
}

// inTurn is false from the moment that a [Dialogue] has replied.
func (p *process) inTurn() bool {
	_, talks := p.launch.Parser.(Dialogue)
	return p.turn != nil && (!talks || !p.turn.report.replied)
}

func (p *process) stderrLine(line []byte) {
	if p.inTurn() {
		p.turn.stderrLine(line)
	}
}
