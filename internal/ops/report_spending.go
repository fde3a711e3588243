package ops

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// readersAtOnce is how many threads a report reads at a time. Each record is a round trip.
const readersAtOnce = 8

// A reading is what a report has read of one thread's account.
type reading struct {
	// period has the attempts of the period. takers has those and, if a fallback may have stood in, the earlier ones.
	period, takers *threads.Account
	err            error
}

// readAccounts reads the attempts of the threads under the tops.
func (rep *reporter) readAccounts(ctx context.Context, tops []threads.Record) {
	var heads []threads.Record
	for _, top := range tops {
		heads = append(heads, slices.DeleteFunc(rep.survey.under(top.State.ID), func(h threads.Record) bool { return !rep.isActive(h) })...)
	}
	readings := make([]reading, len(heads))
	var readers errgroup.Group
	readers.SetLimit(readersAtOnce)
	for i, head := range heads {
		readers.Go(func() error {
			readings[i] = rep.readAccount(ctx, head)
			return nil
		})
	}
	_ = readers.Wait()
	rep.accounts = map[string]reading{}
	for i, head := range heads {
		rep.accounts[head.State.ID] = readings[i]
	}
}

func (rep *reporter) readAccount(ctx context.Context, head threads.Record) reading {
	from := rep.Since
	if hasFallback(&head.State) {
		from = head.State.Created
	}
	account, err := rep.threads.client.AccountSince(ctx, head, from)
	if err != nil {
		return reading{err: err}
	}
	return reading{period: account.Since(rep.Since), takers: account}
}

func hasFallback(thread *threads.State) bool {
	return !thread.Solo && slices.ContainsFunc(thread.Members, func(m threads.Member) bool { return m.Fallback != nil })
}

// A bill is what some threads have spent, and what was refused in them.
type bill struct {
	view.Spending
	denied   []view.Denial
	problems []string
}

// book adds threads to the report's totals, and returns their part. Each thread must be booked once.
func (rep *reporter) book(heads []threads.Record) bill {
	var b bill
	for _, head := range heads {
		thread := &head.State
		b.Usage = b.Usage.Add(thread.Usage())
		read, isActive := rep.accounts[thread.ID]
		switch {
		case !isActive:
			b.BeforePeriod = b.BeforePeriod.Add(thread.Usage())
		case read.err != nil:
			rep.note(&b.problems, "the attempts of thread "+thread.ID+" cannot be read", read.err)
			rep.Totals.AddUnattributed(thread.Usage())
			b.denied = append(b.denied, view.Denials(thread)...)
		default:
			rep.bookAttempts(&b, thread, read.period)
		}
	}
	rep.Totals.Usage = rep.Totals.Usage.Add(b.Usage)
	rep.Totals.BeforePeriod = rep.Totals.BeforePeriod.Add(b.BeforePeriod)
	return b
}

func (rep *reporter) bookAttempts(b *bill, thread *threads.State, account *threads.Account) {
	seen := map[view.Denial]bool{}
	for _, attempt := range account.Attempts {
		rep.Totals.AddAttempt(attempt)
		for _, call := range attempt.Denied {
			denial := view.Denial{Agent: view.Taker(thread, attempt), Call: call}
			if !seen[denial] {
				b.denied = append(b.denied, denial)
			}
			seen[denial] = true
		}
	}
	rest := thread.Usage().Minus(account.Usage())
	if thread.Created.Before(rep.Since) {
		b.BeforePeriod = b.BeforePeriod.Add(rest)
	} else {
		rep.Totals.AddUnattributed(rest)
	}
}

// bookUnreadable returns the tokens that a family's budget has, and that none of its heads does. They are those
// of its threads that cannot be read, and it adds them to the totals.
func (rep *reporter) bookUnreadable(family []threads.Record) threads.Usage {
	if top := &family[0].State; top.ID != top.Root {
		return threads.Usage{}
	}
	missing := budgetOf(family).Tokens
	for _, head := range family {
		missing -= head.State.Usage().Tokens()
	}
	lost := threads.Usage{InputTokens: max(0, missing)}
	rep.Totals.AddUnattributed(lost)
	rep.Totals.Usage = rep.Totals.Usage.Add(lost)
	return lost
}

// attemptsIn returns the attempts that show who took the turns of these threads.
func (rep *reporter) attemptsIn(ctx context.Context, heads []threads.Record) []threads.Attempt {
	var attempts []threads.Attempt
	for _, head := range heads {
		read, wasRead := rep.accounts[head.State.ID]
		if !wasRead && hasFallback(&head.State) {
			read = rep.readAccount(ctx, head)
		}
		if read.takers != nil {
			attempts = append(attempts, read.takers.Attempts...)
		}
	}
	return attempts
}
