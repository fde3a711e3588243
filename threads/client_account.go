package threads

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Account returns the attempts of a thread, up to the record head, that have to do with its turns after the one
// numbered after: those that led to such a turn, and those that came to no turn since. With zero it is the
// whole account. The cost follows the records of those turns, not the length of the thread.
func (c *Client) Account(ctx context.Context, head Record, after int) (*Account, error) {
	whole, err := c.readAccountAfter(ctx, head, after)
	if err != nil {
		return nil, err
	}
	return whole.afterTurn(after), nil
}

func (c *Client) readAccountAfter(ctx context.Context, head Record, after int) (*Account, error) {
	return c.readAccount(ctx, head, head.Seq, func(r *Record) bool { return r.Turn.N <= after }, after == 0)
}

// AccountOfPage is [Client.Account] for the turns of a page. Events, and attempts that came to no turn, are on the
// page that has the next turn, or else on the last.
func (c *Client) AccountOfPage(ctx context.Context, head Record, page Page) (*Account, error) {
	if len(page.Turns) == 0 {
		return c.Account(ctx, head, head.State.Turns)
	}
	through := head.Seq
	last := len(page.Turns) - 1
	isLatest := page.Turns[last].N == head.State.Turns
	if !isLatest {
		through = cmp.Or(page.Seqs[last], through)
	}
	after := page.Turns[0].N - 1
	head.Turn = nil
	head.PrevTurn = page.Earlier
	head.State.Turns = after
	whole, err := c.readAccount(ctx, head, through, func(*Record) bool { return true }, after == 0)
	if err != nil {
		return nil, err
	}
	if isLatest {
		return whole.afterTurn(after), nil
	}
	return whole.afterTurn(after).throughTurn(page.Turns[last].N), nil
}

// AccountSince returns the attempts of a thread, up to the record head, that had not ended before a time. The
// cost follows the records since then.
func (c *Client) AccountSince(ctx context.Context, head Record, since time.Time) (*Account, error) {
	whole, err := c.readAccount(ctx, head, head.Seq, func(r *Record) bool { return r.Time.Before(since) }, !head.State.Created.Before(since))
	if err != nil {
		return nil, err
	}
	return whole.Since(since), nil
}

// OpenAccount returns an account to which the records after head can be added. It has the earlier attempts
// at the turns that are still to come.
func (c *Client) OpenAccount(ctx context.Context, head Record) (*Account, error) {
	return c.readAccount(ctx, head, head.Seq, func(*Record) bool { return true }, false)
}

func (a *Account) afterTurn(n int) *Account {
	part := a.only(func(t Attempt) bool {
		return t.Turn > n || t.Outcome == UnderWay || (t.Turn == 0 && t.After >= n)
	})
	part.Events = slices.DeleteFunc(slices.Clone(a.Events), func(e Event) bool { return e.After < n })
	part.Posts = slices.DeleteFunc(slices.Clone(a.Posts), func(t Turn) bool { return t.N <= n })
	return part
}

// throughTurn keeps what [Account.afterTurn] leaves out.
func (a *Account) throughTurn(n int) *Account {
	part := a.only(func(t Attempt) bool {
		return t.Turn <= n && t.Outcome != UnderWay && (t.Turn > 0 || t.After < n)
	})
	part.Events = slices.DeleteFunc(slices.Clone(a.Events), func(e Event) bool { return e.After >= n })
	part.Posts = slices.DeleteFunc(slices.Clone(a.Posts), func(t Turn) bool { return t.N > n })
	return part
}

// readAccount adds up a thread's records through a sequence. Unless it is to read them all, it begins at the
// latest turn that is early enough, and that no attempt spans.
func (c *Client) readAccount(ctx context.Context, head Record, through uint64, earlyEnough func(*Record) bool, all bool) (*Account, error) {
	account := &Account{}
	if !all {
		if err := c.beginAccount(ctx, account, head, earlyEnough); err != nil {
			return nil, err
		}
	}
	if err := c.extendAccount(ctx, account, head, through); err != nil {
		return nil, err
	}
	return account, nil
}

// extendAccount adds the thread's records that an account lacks, through a sequence.
func (c *Client) extendAccount(ctx context.Context, account *Account, head Record, through uint64) error {
	if account.last.Seq >= through {
		return nil
	}
	for entry, err := range c.conn.Scan(ctx, head.topic(), account.last.Seq) {
		if err == nil && entry.Seq > through {
			break
		}
		r, err := decode(entry, err)
		if err != nil {
			return err
		}
		account.Add(r)
		if r.Seq == through {
			break
		}
	}
	return nil
}

func (c *Client) beginAccount(ctx context.Context, account *Account, head Record, earlyEnough func(*Record) bool) error {
	inherited := cmp.Or(head.State.Fork, &Fork{}).Turn
	for r, err := range c.turnRecords(ctx, head, inherited) {
		if err != nil {
			return err
		}
		isLost := r.Seq == 0
		if !isLost && earlyEnough(&r) && r.isBetweenAttempts() {
			account.Add(r)
			break
		}
	}
	return nil
}

// isBetweenAttempts reports whether an account can begin at a record: no attempt is under way, and none that has
// ended still waits for the turn that it belongs to.
func (r *Record) isBetweenAttempts() bool {
	s := &r.State
	if slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.Worker != "" && !g.Began.Equal(r.Time) }) {
		return false
	}
	lastAnswered := 0
	for _, m := range s.Members {
		if serialOf(m.Meter.Grant) > serialOf(m.Answered) {
			return false
		}
		lastAnswered = max(lastAnswered, serialOf(m.Answered))
	}
	return lastAnswered == s.Granted-len(s.Grants)
}

// serialOf is the place of a grant among those of its thread, and zero for none.
func serialOf(grant string) int {
	_, serial, _ := strings.Cut(grant, ".")
	n, _ := strconv.Atoi(serial)
	return n
}
