package native

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/internal/base/awake"
)

// A WindowReporter is a [Driver] whose server chooses the context window, and can be asked for it.
// The [Runner] asks once in each turn, before its first model call.
type WindowReporter interface {
	// Window may take as long as the server needs to load the model. An error means that the server
	// cannot run the model now. The runner then leaves it to the model call to explain that.
	Window(ctx context.Context, model string) (Window, error)
}

// A Window is the context window with which a server runs a model.
type Window struct {
	// Tokens is zero if the server does not tell.
	Tokens int
	// Fix tells the user how to make the window larger, as in "start the server with a larger --ctx-size".
	Fix string
}

var errNoWindow = errors.New("the server did not report its window in time")

// askWindow returns the zero Window for a driver that cannot be asked.
func (o Options) askWindow(ctx context.Context, driver Driver, model string) (Window, error) {
	reporter, ok := driver.(WindowReporter)
	if !ok {
		return Window{}, nil
	}
	ctx, cancel := awake.WithTimeout(ctx, o.IdleTimeout, errNoWindow)
	defer cancel()
	return reporter.Window(ctx, model)
}

// learnWindow gives the memory the window that holds for this turn, unless it has that already.
func (l *loop) learnWindow(ctx context.Context) {
	if l.windowSettled {
		return
	}
	served, err := l.askWindow(ctx, l.Driver, l.Model)
	l.windowSettled = err == nil
	switch {
	case err != nil && l.ContextAssumed:
		// A guess must not refuse a prompt or compact a session only because the server is down.
		l.memory.SetWindow(0)
	case err != nil || served.Tokens <= 0:
		l.memory.SetWindow(l.ContextTokens)
	case l.ContextAssumed || l.ContextTokens == 0:
		l.memory.SetServed(served.Tokens, served.Tokens, served.Fix)
	default:
		l.memory.SetServed(min(l.ContextTokens, served.Tokens), served.Tokens, served.Fix)
		if isFirstPrompt := len(l.memory.History()) == 1; isFirstPrompt && served.Tokens < l.ContextTokens {
			l.notice("the server runs model %s with a window of %d tokens, not the %d that are set, so rota keeps to that: for more, %s",
				l.Model, served.Tokens, l.ContextTokens, served.Fix)
		}
	}
}
