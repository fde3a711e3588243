package threads

import (
	"cmp"
	"context"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/domain/usage"
)

// A Bill takes the report of what admitted work consumed. It is the same type as runners.Bill.
type Bill = usage.Bill

// Admit must succeed before a model call starts. The estimate is charged until the bill replaces
// it, which still works when the grant or the bill's context has ended.
//
// An estimate of zero only asks whether work that has just been billed may go on.
func (f *Floor) Admit(ctx context.Context, estimate int64) (Bill, error) {
	f.metering.Lock()
	defer f.metering.Unlock()
	t := &admission{Floor: f, estimate: estimate}
	if estimate == 0 && f.room {
		return t.bill, nil
	}
	t.estimated = *cmp.Or(f.charge(Usage{InputTokens: estimate}), new(0.0))
	f.step++
	if _, err := f.sendWithinLimits(ctx, verbAdmit, admitCommand{
		ticket: f.ticket, Step: f.step, Estimate: estimate, Dollars: t.estimated,
	}); err != nil {
		return nil, err
	}
	return t.bill, nil
}

func (f *Floor) price(used Usage) *float64 {
	if f.Price == nil {
		return nil
	}
	return f.Price(used)
}

// charge is what usage without a cost of its own counts against a limit, or nil.
func (f *Floor) charge(used Usage) *float64 {
	if listed := f.price(used); listed != nil || f.GuessPrice == nil {
		return listed
	}
	return f.GuessPrice(used)
}

// An admission tracks the charge for one admitted model call, from its estimate to its final cost.
type admission struct {
	*Floor
	// estimate is the tokens, and estimated the dollars, that the first bill replaces.
	estimate  int64
	estimated float64
	// advanced is what has been charged for tokens whose cost is to follow, and listed is the part of that
	// which was no guess.
	advanced float64
	listed   float64
}

func (t *admission) bill(ctx context.Context, used Usage) error {
	ctx, cancel := grace.After(ctx)
	defer cancel()
	t.metering.Lock()
	defer t.metering.Unlock()
	t.step++
	cmd := spendCommand{ticket: t.ticket, Step: t.step, Replaces: t.estimate, Dollars: -t.estimated}
	t.estimate = 0
	t.estimated = 0
	t.fillIn(&cmd, used)
	r, err := t.client.send(ctx, verbSpend, cmd)
	t.room = err == nil && r.State.Grant(t.Grant.ID) != nil && r.Budget.forbidsWork(&r.State) == nil
	return err
}

// fillIn adds usage to a command, with its cost and its charge.
func (t *admission) fillIn(cmd *spendCommand, used Usage) {
	listed := t.price(used)
	charge := t.charge(used)
	switch {
	case used.AwaitingCost > 0 && charge != nil:
		cmd.Dollars += *charge
		t.advanced += *charge
		used.AtLeastUSD = *cmp.Or(listed, new(0.0))
		t.listed += used.AtLeastUSD
	case used.CostUSD != nil:
		cmd.Dollars += *used.CostUSD - t.advanced
		t.settleAdvance(&used)
	case listed != nil && t.listed == t.advanced:
		cmd.Dollars += *listed
		used.CostUSD = new(*listed + t.advanced)
		t.settleAdvance(&used)
	case charge != nil:
		cmd.Dollars += *charge
		used.AtLeastUSD = *cmp.Or(listed, new(0.0))
	default:
		cmd.Unpriced = used.Tokens() > 0 || used.AwaitingCost < 0
	}
	cmd.Used = used
}

// settleAdvance takes back the earlier lower bounds, which the cost in used includes.
func (t *admission) settleAdvance(used *Usage) {
	used.AtLeastUSD = 0 - t.listed
	t.advanced = 0
	t.listed = 0
}
