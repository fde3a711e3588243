package threads

import (
	"context"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// Guest returns what the processes of this turn may do with threads: send the commands of a client, in the
// member's name and under its grant. changed is told of each thread that they change.
// It is exported for rota's own packages only.
func (f *Floor) Guest(changed func(ctx context.Context, thread string)) bus.Guest {
	g := guest{floor: f, changed: changed}
	ownPlace := func(_ context.Context, entry bus.Entry) error { return entry.Decode(new(readPosition)) }
	return bus.Guest{
		Routes: []bus.Route{
			guestRoute[createCommand](g, verbCreate), guestRoute[postCommand](g, verbPost), guestRoute[seenCommand](g, verbSeen),
			guestRoute[resolveCommand](g, verbResolve), guestRoute[pauseCommand](g, verbPause), guestRoute[stopCommand](g, verbStop),
			guestRoute[resumeCommand](g, verbResume), guestRoute[shownCommand](g, verbShown),
		},
		Writes: []bus.Write{{Topic: bus.CursorsOf(f.client.positionName(f.Member.Name)), Check: ownPlace}},
	}
}

type guest struct {
	floor   *Floor
	changed func(ctx context.Context, thread string)
}

func (e *envelope) sender() *envelope { return e }

// guestRoute decodes the command and encodes it again, so that the coordinator reads just what was checked.
func guestRoute[C command, P interface {
	*C
	sender() *envelope
}](g guest, verb string) bus.Route {
	return bus.Handle(bus.Command(verb), func(ctx context.Context, cmd C) (outcome, error) {
		sender := P(&cmd).sender()
		if err := g.permit(sender.By, cmd); err != nil {
			return outcome{}, err
		}
		sender.Under = g.floor.Grant.ID
		out, err := g.floor.client.ask(ctx, verb, cmd)
		if err == nil {
			g.changed(ctx, cmd.thread())
		}
		return out, err
	})
}

func (g guest) permit(by Speaker, cmd command) error {
	member := g.floor.Member.Speaker
	switch {
	case by.IsUser():
		return ErrInTurn.Advising(bus.Advice{Kind: nextstep.SpeakAsSelf}, "an agent cannot speak as the user")
	case by != member:
		return ErrInTurn.Advising(bus.Advice{Kind: nextstep.SpeakAsSelf}, "%s can speak only in its own name", member.Name)
	case claimsMore(cmd):
		return ErrInTurn.With("an agent's commands can neither hold a thread nor speak for a file")
	}
	return nil
}

// claimsMore reports whether a command has fields that only a worker or the mirror may set.
func claimsMore(cmd command) bool {
	switch cmd := cmd.(type) {
	case createCommand:
		return cmd.Worker != "" || cmd.Solo || cmd.Plan || cmd.Task != nil || cmd.Filed != nil || cmd.File != ""
	case postCommand:
		return cmd.Filed != nil || cmd.Continues != 0
	case resumeCommand:
		return cmd.Worker != "" || len(cmd.Priced) > 0
	}
	return false
}
