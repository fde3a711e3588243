package threads

import (
	"context"
	"slices"
	"sync"
)

// mostCachedAccounts is enough for the threads that one person has open at once.
const mostCachedAccounts = 8

// An AccountCache serves a reader who asks for the same threads again and again, and reads only the records that are new.
// It is safe for concurrent use. It is exported for rota's own packages only.
type AccountCache struct {
	client *Client

	mu sync.Mutex
	// cached has the latest to be used last.
	cached []*cachedAccount
}

type cachedAccount struct {
	thread string

	mu sync.Mutex
	// account is nil until it has been read. It has all that has to do with the turns after the one numbered after.
	account *Account
	after   int
}

// NewAccountCache returns an empty cache.
func NewAccountCache(client *Client) *AccountCache { return &AccountCache{client: client} }

// Between is [Client.Account] that also leaves out what came after the turn numbered through, unless that is the latest.
func (c *AccountCache) Between(ctx context.Context, head Record, after, through int) (*Account, error) {
	entry := c.entryOf(head.State.ID)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	// Another reader may have had a later head. That account would not add up to this one's usage.
	if entry.account == nil || after < entry.after || entry.account.last.Seq > head.Seq {
		account, err := c.client.readAccountAfter(ctx, head, after)
		if err != nil {
			return nil, err
		}
		entry.account = account
		entry.after = after
	} else if err := c.client.extendAccount(ctx, entry.account, head, head.Seq); err != nil {
		return nil, err
	}
	part := entry.account.afterTurn(after)
	if through < head.State.Turns {
		part = part.throughTurn(through)
	}
	return part, nil
}

func (c *AccountCache) entryOf(thread string) *cachedAccount {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := &cachedAccount{thread: thread}
	if i := slices.IndexFunc(c.cached, func(e *cachedAccount) bool { return e.thread == thread }); i >= 0 {
		entry = c.cached[i]
		c.cached = slices.Delete(c.cached, i, i+1)
	}
	c.cached = append(c.cached, entry)
	c.cached = slices.Delete(c.cached, 0, max(0, len(c.cached)-mostCachedAccounts))
	return entry
}
