package threads

import (
	"context"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
)

const (
	verbDenied  = "denied"
	mostDenials = 20
)

// A Denial is a tool call that was refused.
type Denial struct {
	By   Speaker `json:"by"`
	Call string  `json:"call"`
}

// A DeniedCall is a tool call that was refused, with the grant of the attempt that made it.
type DeniedCall struct {
	Grant string `json:"grant"`
	Call  string `json:"call"`
	Refusal
}

// A Refusal says why a call was denied.
type Refusal struct {
	// ByUser is set if the user was asked. Reason is then their own, and may be empty.
	ByUser bool   `json:"by_user,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// deniedCommand may come after its grant has ended, since a pause can overtake it. A repeated one makes a
// second record, which readers take for the same call.
type deniedCommand struct {
	ticket
	Member Speaker `json:"member"`
	Call   string  `json:"call"`
	Refusal
}

func (cmd deniedCommand) apply(c *change) error {
	s := &c.State
	switch {
	case s.Member(cmd.Member) == nil || cmd.Call == "" || len(cmd.Grant) > maxLabelSize:
		return bus.ErrInvalid.With("a denial needs a member of the thread, and the call that was refused")
	case s.Erased:
		return errUnchanged
	}
	denial := Denial{By: cmd.Member, Call: clip.Ellipsis(cmd.Call, maxLabelSize)}
	cmd.Reason = clip.Ellipsis(cmd.Reason, maxDetailSize)
	c.Denied = &DeniedCall{Grant: cmd.Grant, Call: denial.Call, Refusal: cmd.Refusal}
	if slices.Contains(s.Denials, denial) {
		return nil
	}
	all := append(slices.Clone(s.Denials), denial)
	dropped := max(0, len(all)-mostDenials)
	s.Denials = all[dropped:]
	s.EarlierDenials += dropped
	return nil
}

func (s *State) forgetDenials() {
	s.Denials = nil
	s.EarlierDenials = 0
}

// Denied records a tool call that was refused. It is stored at once, so that it is kept however the attempt
// ends. It also works once the grant has ended.
func (f *Floor) Denied(ctx context.Context, call string, why Refusal) error {
	why.Reason = f.client.redact(why.Reason)
	return f.client.tell(ctx, verbDenied, deniedCommand{ticket: f.ticket, Member: f.Member.Speaker, Call: f.client.redact(call), Refusal: why})
}
