package headless

import (
	"context"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/runners"
)

// A Dialogue is the [Parser] of a CLI that takes turn after turn on its standard input. It lives
// as long as the process does. [Report.Reply] or [Report.Fail] ends a turn, and End is called only
// if the turn has failed.
type Dialogue interface {
	Parser
	// Begin is the first call of each turn. It starts the work with [Report.Send].
	Begin(r *Report, turn runners.Turn)
}

// A BackgroundDetector is a [Dialogue] whose CLI may begin work between turns. A CLI that does so is ended.
type BackgroundDetector interface {
	// ShowsBackgroundWork reports whether a line that belongs to no turn shows such work.
	ShowsBackgroundWork(line []byte) bool
}

// An Interrupter is a [Dialogue] whose CLI can be asked to end a turn. The CLI then has a moment
// in which to report its usage and store its session, before it is stopped.
type Interrupter interface {
	// Interrupt sends the request, and reports false if there is no work to end. The parser
	// calls [Report.Fail] or [Report.Reply] when the CLI has ended the turn.
	Interrupt(r *Report) bool
}

// Converse takes a turn with the process that the pool holds for the session. If there is none
// that is alive, it starts the one that launch describes, which has to resume turn.Session and
// whose Parser is a [Dialogue]. After a reply the process goes to the pool, unless a tool has left
// something running. Otherwise it is ended.
func (p *Program) Converse(ctx context.Context, turn runners.Turn, launch func() (Launch, error)) (string, error) {
	bill, err := admit(ctx, turn)
	if err != nil {
		return "", err
	}
	if warm := p.takeWarm(turn); warm != nil {
		o := p.begin(ctx, turn, bill, warm)
		exit := await(warm, o, o.report.ended)
		if diedResting := warm.isGone() && !o.spoke && o.report.interrupted == nil && !o.report.hasEnded(); !diedResting {
			return p.conclude(ctx, warm, o, exit)
		}
		warm.detach()
	}
	l, err := launch()
	if err != nil {
		_ = bill(ctx, runners.Usage{}) // The first error is the one to report.
		return "", err
	}
	fresh := newProcess(l)
	env := turn.Env
	if p.keeps(turn) {
		env = turn.LastingEnv
	}
	o := p.begin(ctx, turn, bill, fresh)
	fresh.start(ctx, p, env)
	return p.conclude(ctx, fresh, o, await(fresh, o, o.report.ended))
}

func (p *Program) conclude(ctx context.Context, cli *process, o *output, exit error) (string, error) {
	cli.mu.Lock()
	r := o.report
	succeeded := r.replied && r.hostErr == nil && p.verdict(ctx, r, exit, "") == nil
	cli.mu.Unlock()
	if !succeeded {
		cli.Close()
	}
	cli.detach()
	if !succeeded {
		o.parser.End(r, o.stderr.String())
	}
	reply, err := p.outcome(ctx, o, exit)
	cli.setup = p.setup(r.turn, r.session)
	if err == nil && p.keeps(r.turn) && cli.isReusable() && !r.leftRunning() {
		p.Pool.Put(r.turn.Key, cli)
	} else {
		cli.Close()
	}
	return reply, err
}

func (p *Program) keeps(turn runners.Turn) bool { return p.Pool != nil && turn.Key != "" }

func (p *Program) takeWarm(turn runners.Turn) *process {
	warm := p.Pool.Take(turn.Key)
	if cli, ok := warm.(*process); ok && cli.setup == p.setup(turn, turn.Session) && cli.isReusable() {
		return cli
	}
	if warm != nil {
		warm.Close()
	}
	return nil
}

// setup is what a process is started with and cannot be told later. It includes the session's
// total, which has grown if another worker has taken a turn that this process does not know of.
func (p *Program) setup(turn runners.Turn, s runners.Session) string {
	return fmt.Sprintf("%q %q %q %d %d", p.Command, slices.Concat(p.Env, turn.LastingEnv),
		[]string{p.Dir, p.Model, p.Effort, string(p.Approval), s.ID}, p.MaxTurns, s.Total.Tokens())
}
