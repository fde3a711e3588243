package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native/internal/memory"
)

const maxOverflows = 6

// step returns the model's next message, having made the context fit.
func (l *loop) step(ctx context.Context) (runners.Message, error) {
	for overflows := 0; ; overflows++ {
		l.learnWindow(ctx)
		if err := l.gather(ctx); err != nil {
			return runners.Message{}, err
		}
		call := l.call(l.Driver, Request{
			Model: l.Model, Effort: l.Effort, OutputLimit: l.MaxOutputTokens, System: l.turn.System,
			Messages: l.memory.Context(), Tools: l.tools, MaxOutput: l.memory.MaxOutput(),
		})
		call.expected = l.memory.Expected()
		response, err := call.ask(ctx)
		err = l.checkWindow(response.Usage, err)
		overflow, ok := errors.AsType[*Overflow](err)
		if !ok {
			response.Message.Measure = l.memory.Measure(response.Usage.InputTokens)
			return response.Message, err
		}
		if !l.windowSettled {
			// The server was away when it was asked, and its own word is better than a guess.
			l.learnWindow(ctx)
			if l.windowSettled {
				continue
			}
		}
		lesson, helps := l.memory.Learn(overflow.Window, overflows > 0)
		if !helps || overflows >= maxOverflows {
			return runners.Message{}, runners.Failf(runners.FailInvalid,
				"model %s refused a request of about %d tokens as too long, and compacting did not help: "+
					"shorten the prompt, offer fewer tools, or %s (%v)",
				l.Model, l.memory.Tokens(), cmp.Or(l.memory.ServerFix(), "give its true window as `context_tokens`"), err)
		}
		l.notice("model %s refused about %d tokens as too long: trying again with less", l.Model, l.memory.Tokens())
		if err := l.record(ctx, lesson); err != nil {
			return runners.Message{}, err
		}
	}
}

// gather adds the user's messages to the context, and makes it fit. A summary can take minutes, so it looks for
// messages again after one.
func (l *loop) gather(ctx context.Context) error {
	for {
		if err := l.takeSteering(ctx); err != nil {
			return err
		}
		if err := l.makeRoom(ctx); err != nil || len(l.turn.Steering) == 0 {
			return err
		}
	}
}

// checkWindow returns a call's error, or the fault with the window that the server's counts reveal.
// A local server does not always say that a request was too long.
func (l *loop) checkWindow(used runners.Usage, err error) error {
	switch {
	case err == nil && l.memory.WasCut(used.InputTokens):
		l.notice("the server left out a part of the request, so the answer of model %s is dropped", l.Model)
		return &Overflow{Err: errors.New("the server left out a part of it")}
	case err == nil || isMeterError(err) || runners.KindOf(err) != runners.FailInvalid || !l.memory.Filled(used):
		return err
	case l.memory.Crowded(used.InputTokens):
		return &Overflow{Err: fmt.Errorf("the server counted %d tokens, which left no room for the answer", used.InputTokens)}
	}
	return l.memory.FilledError()
}

func (l *loop) call(driver Driver, request Request) modelCall {
	return modelCall{
		driver: driver, request: request, ratio: l.memory.Ratio(), idleTimeout: l.IdleTimeout, retryFor: l.turn.RetryFor,
		meter: l.turn.Meter, show: l.turn.Emit, notify: l.turn.Emit,
	}
}

// makeRoom compacts the context if it is past a mark. Every call must have its result.
func (l *loop) makeRoom(ctx context.Context) error {
	if err := l.memory.Check(); err != nil {
		return err
	}
	full := l.memory.Full()
	if l.pending != nil {
		if !full && len(l.pending.done) == 0 {
			return nil
		}
		if err := l.collect(ctx); err != nil {
			return err
		}
		full = l.memory.Full() || (full && l.memory.Clipped())
	}
	if !full && (l.Compress == CompressNone || !l.memory.NeedsCompaction()) {
		return nil
	}
	rounds := 0
	if l.Compress == CompressLLM {
		rounds = l.SummaryWindow
	}
	plan := l.memory.Plan(rounds)
	if plan.Empty() && !l.memory.Full() {
		return nil
	}
	write := l.writer(plan)
	if l.Compress == CompressLanes && !full {
		l.pending = inBackground(ctx, write)
		return nil
	}
	return l.commit(ctx, write(ctx))
}

// A draft is a compaction that is not yet in the journal.
type draft struct {
	from  int
	notes runners.Notes
	err   error
}

// writer returns a function that carries out plan, and may run beside the loop.
func (l *loop) writer(plan memory.Plan) func(context.Context) draft {
	summarizer := l.summarizer()
	return func(ctx context.Context) draft {
		d := draft{from: plan.From}
		switch l.Compress {
		case CompressLanes:
			d.notes, d.err = summarizer(ctx).Lanes(ctx, plan)
		case CompressLLM:
			d.notes, d.err = summarizer(ctx).Whole(ctx, plan)
		case CompressAlgorithmic:
			d.notes = plan.Log()
		default:
			d.notes = plan.Drop()
		}
		if d.err != nil && !isMeterError(d.err) && ctx.Err() == nil {
			l.notice("model %s wrote no summary, so the earlier steps are only listed: %v", l.SummarizerModel, d.err)
			d.notes = plan.Log()
			d.err = nil
		}
		return d
	}
}

// summarizer returns a function that may run beside the loop, since a server may have to load the summariser's model.
func (l *loop) summarizer() func(context.Context) memory.Summarizer {
	template := l.call(l.Summarizer, Request{})
	template.show = func(runners.Event) {}
	summarizer := l.memory.Summarizer(l.SummarizerContextTokens, func(ctx context.Context, q memory.Question) (string, error) {
		call := template
		call.request = Request{
			Model: l.SummarizerModel, System: q.System, MaxOutput: q.MaxOutput,
			Messages: []runners.Message{{Role: runners.RoleUser, Text: q.Text}},
		}
		response, err := call.ask(ctx)
		return response.Message.Text, err
	})
	options := l.Options
	return func(ctx context.Context) memory.Summarizer {
		served, _ := options.askWindow(ctx, options.Summarizer, options.SummarizerModel) // the call will say what is wrong
		return summarizer.Within(served.Tokens)
	}
}

func (l *loop) commit(ctx context.Context, d draft) error {
	if d.err != nil {
		return d.err
	}
	before := l.memory.Tokens()
	if err := l.record(ctx, l.memory.Compact(d.from, d.notes)); err != nil {
		return err
	}
	l.notice("compacted the context from about %d to %d tokens (%s)", before, l.memory.Tokens(), l.Compress)
	return nil
}

type background struct {
	done   chan draft
	cancel context.CancelFunc
}

func inBackground(ctx context.Context, write func(context.Context) draft) *background {
	ctx, cancel := context.WithCancel(ctx)
	b := &background{done: make(chan draft, 1), cancel: cancel}
	go func() { b.done <- write(ctx) }()
	return b
}

func (l *loop) await() draft {
	defer l.pending.cancel()
	d := <-l.pending.done
	l.pending = nil
	return d
}

func (l *loop) collect(ctx context.Context) error { return l.commit(ctx, l.await()) }

// endSummary returns how the turn ends, once nothing runs in the background. A summary that is
// being paid for is awaited and kept for the next turn, unless this one broke down.
func (l *loop) endSummary(ctx context.Context, turnErr error) error {
	if l.pending == nil {
		return turnErr
	}
	if turnErr == nil || runners.KindOf(turnErr) == runners.FailLimit {
		return cmp.Or(l.collect(ctx), turnErr)
	}
	l.pending.cancel()
	if d := l.await(); d.err == nil || isMeterError(d.err) {
		if err := l.commit(ctx, d); err != nil && !errors.Is(turnErr, err) {
			return errors.Join(turnErr, err)
		}
	}
	return turnErr
}

func isMeterError(err error) bool { return errors.As(err, new(meterError)) }

func (l *loop) notice(format string, args ...any) {
	l.turn.Emit(runners.Event{Kind: runners.EventNotice, Text: fmt.Sprintf(format, args...)})
}
