package acp

import (
	"cmp"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/runners"
)

// largestContext bounds an estimate, whatever an agent says of its context. It is about the largest window of a model.
const largestContext = 2_000_000

// An account keeps the two views of a turn's usage, the probe's and the CLI's own, from being charged twice.
type account struct {
	// charged is what the meter has been told. Of that, earlier is for calls that an earlier turn began.
	charged, earlier runners.Usage
	// stated is what the CLI says that the turn has used so far.
	stated runners.Usage
	// awaitingCost counts the tokens that have been charged without their cost, and cost is what the others have had.
	awaitingCost int64
	cost         float64
	// model is the one that was last charged for.
	model string
}

// charge tells the meter of usage. Model is the provider's name for it, or empty.
func (c *client) charge(model string, used runners.Usage) {
	if used.IsZero() {
		return
	}
	if c.dialect.qualifiesModel {
		model = c.model
	}
	if c.dialect.statesCost {
		used = used.Instalment()
		c.account.awaitingCost += used.AwaitingCost
	}
	c.account.model = cmp.Or(model, c.account.model, c.model)
	c.account.charged = c.account.charged.Add(used)
	c.report.SpendOn(c.account.model, used)
}

// state takes the CLI's own total for the turn.
func (c *client) state(total runners.Usage) {
	c.account.stated = total
	c.compareAccounts()
}

// compareAccounts waits while a call is open, because a CLI may state a call's usage before the response has ended.
func (c *client) compareAccounts() {
	if !c.probe.hasOpenCalls() {
		c.catchUp()
	}
}

// estimateNextCall holds a turn to the limits if no probe shows its model calls. One follows once all tools have answered.
func (c *client) estimateNextCall() {
	if !c.watched.any && !c.probe.hasOpenCalls() && !c.hasOpenCalls() {
		c.estimateCall()
	}
}

// estimateCall counts a model call as reading the whole conversation.
func (c *client) estimateCall() {
	c.noticeUnwatched()
	c.report.Estimate(min(max(c.context, usage.EstimateTokens(c.conversed)), largestContext))
}

// catchUp charges the tokens that the CLI has stated and the probe has not seen.
func (c *client) catchUp() {
	paid := c.account.charged.Balance(c.account.earlier)
	if c.account.stated.Tokens() <= paid.Tokens() {
		return
	}
	rest := c.account.stated.Balance(paid)
	rest.AwaitingCost = 0
	rest.CostUSD = nil
	c.charge("", rest)
	c.probe.markPaid()
}

// closeAccount charges what is left at the end of a turn, and the cost that the CLI has stated.
func (c *client) closeAccount() {
	c.catchUp()
	c.chargeCost()
}

// chargeCost gives the tokens that await their cost the one that the CLI has stated, if it has.
func (c *client) chargeCost() {
	a := &c.account
	if a.awaitingCost == 0 {
		return
	}
	due := runners.Usage{AwaitingCost: -a.awaitingCost}
	a.awaitingCost = 0
	if a.stated.CostUSD != nil {
		cost := *a.stated.CostUSD
		// The CLI's figure lacks a call that failed or whose tools were cut off, which counts at the rate of the others.
		if stated := a.stated.Tokens(); stated > 0 && stated < a.charged.Tokens() {
			cost *= float64(a.charged.Tokens()) / float64(stated)
		}
		due.CostUSD = new(max(0, cost-a.cost))
		a.cost += *due.CostUSD
	}
	c.report.Spend(due)
}

// stateUnknown takes the usage in an unknown agent's answer. The protocol calls its fields totals "across all turns",
// but some agents count from the start of their process, and some state one turn's.
func (c *client) stateUnknown(a answer) {
	stated := tokens(a.Usage)
	if stated.IsZero() {
		return
	}
	used := stated
	for _, before := range []runners.Usage{c.session.Total, c.processTotal} {
		if c.continues(a, stated, before) {
			used = stated.Balance(before)
			break
		}
	}
	c.state(used)
	c.session.Total = c.session.Total.Add(used)
	c.processTotal = c.processTotal.Add(used)
	c.keepSession()
}

// continues reports whether stated can be a running total that includes before. Such a total never falls. In a finished
// turn it grows by no less than the context, which the turn's last call has read or written.
func (c *client) continues(a answer, stated, before runners.Usage) bool {
	if stated.InputTokens < before.InputTokens || stated.OutputTokens < before.OutputTokens {
		return false
	}
	added := stated.Balance(before)
	return a.StopReason != sdk.StopReasonEndTurn || (added.OutputTokens > 0 && added.Tokens() >= c.context)
}

// tokens reads a usage. Agents differ in whether cached and thought tokens are part of input and
// output, which only the total tells.
func tokens(u *sdk.Usage) runners.Usage {
	if u == nil {
		return runners.Usage{}
	}
	used := runners.Usage{
		InputTokens: max(0, u.InputTokens), OutputTokens: max(0, u.OutputTokens),
		CachedTokens: count(u.CachedReadTokens), CacheWriteTokens: count(u.CachedWriteTokens),
	}
	if cached := used.CachedTokens + used.CacheWriteTokens; cached > used.InputTokens || used.Tokens()+cached+count(u.ThoughtTokens) == u.TotalTokens {
		used.InputTokens += cached
	}
	used.OutputTokens = max(used.OutputTokens, u.TotalTokens-used.InputTokens)
	return used
}

func count(n *int64) int64 {
	if n == nil {
		return 0
	}
	return max(0, *n)
}
