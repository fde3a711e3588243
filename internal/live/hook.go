package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/threads"
)

// hookRoom is under the 10,000 characters past which Claude Code shows only a preview.
const hookRoom = 9500

// A Hook answers one harness's events for one agent.
type Hook struct {
	Agent
	Dialect Dialect
	Claims  claims.Board
	// Standing returns what else a session is to know from its start.
	Standing func(ctx context.Context, session string) (string, error)
	// Passive leaves the turns to another session of the same name.
	Passive bool
}

// Answer writes nothing if there is nothing to say.
func (h Hook) Answer(ctx context.Context, e Event, out io.Writer) error {
	say := func(text string) error { return h.Dialect.say(out, e, text) }
	switch moment := h.Dialect.Moment(e); {
	case moment == BeforeEdit:
		return h.guard(ctx, e, say)
	case h.Passive:
	case moment == Start:
		return h.startSession(ctx, e, say)
	case moment == Prompt:
		h.note(true, 0)
		_, err := h.Deliver(ctx, hookRoom, false, say)
		return err
	case moment == TurnEnd:
		return h.continueTurn(ctx, e, say)
	}
	return nil
}

func (h Hook) continueTurn(ctx context.Context, e Event, say func(string) error) (err error) {
	continued := 0
	delivered := false
	if e.Reentry {
		continued = h.activity().Continued
	}
	// Past its limit the harness would drop the text, so the turn ends and a wake starts the next.
	if h.Dialect.mostContinued == 0 || continued < h.Dialect.mostContinued {
		delivered, err = h.Deliver(ctx, hookRoom, true, say)
	}
	h.note(delivered, continued+1)
	return err
}

func (h Hook) guard(ctx context.Context, e Event, say func(string) error) error {
	list, err := h.Claims.List(ctx)
	for _, path := range e.Files() {
		// What is outside the project cannot be claimed.
		if file, outside := claims.Pattern(h.Claims.Root, h.Claims.Root, path); outside == nil && err == nil {
			err = list.Permit(h.Name, file)
		}
	}
	if errors.Is(err, claims.ErrClaimed) {
		return say("rota: " + advice.CommandLine(err))
	}
	return err
}

const mostListed = 15

// startSession answers the start of a session. It delivers no turn of a thread: the model does not
// run at a start, and a turn that counted as seen would cause no wake.
func (h Hook) startSession(ctx context.Context, e Event, say func(string) error) error {
	// A compaction starts a session anew in the midst of a turn.
	if e.Source != "compact" {
		h.note(false, 0)
	}
	heads, err := h.Threads.List(ctx)
	if err != nil {
		return err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "In rota, which coordinates the agents of the project %s, this session is the agent %s. "+
		"New turns of its threads are shown here as they come, and rota's thread_post tool answers them.\n", h.Threads.Project().Name, h.Name)
	open := slices.DeleteFunc(heads, func(r threads.Record) bool { return r.State.Closed() })
	for _, head := range open[:min(len(open), mostListed)] {
		s := &head.State
		fmt.Fprintf(&b, "- Thread %s, %.100q, is %s, with %d turns", s.ID, s.Subject, s.Standing(), s.Turns)
		if len(s.Grants) > 0 {
			fmt.Fprintf(&b, "; %.100s holds the floor", strings.Join(s.Floor(), ", "))
		}
		b.WriteString(".\n")
	}
	if len(open) > mostListed {
		fmt.Fprintf(&b, "thread_list has %d more.\n", len(open)-mostListed)
	}
	standing, err := h.Standing(ctx, e.Session)
	if err != nil {
		return err
	}
	return say(strings.TrimSpace(b.String() + "\n" + clip.Middle(terminal.Clean(standing), hookRoom-b.Len()-100)))
}
