// Package identity authorises requests with the login that a user has with a cloud.
//
// [AWS], [Google] and [Azure] each return an [Authorizer]. None of them looks for a credential before the first request.
// AWS's and Azure's logins are read through their own programs, because their libraries would slow every start of rota.
package identity

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/base/awake"
)

const (
	// fetchTimeout bounds one search for a credential.
	fetchTimeout = 30 * time.Second
	// longestKept lets a new login take effect in a process that is already running.
	longestKept = 15 * time.Minute
	// expiryMargin allows for a request's way to the server, and for clocks that differ.
	expiryMargin = time.Minute
)

// An Authorizer adds credentials to a request that is otherwise complete. Its error says how to log in.
// Calls may overlap.
type Authorizer = func(*http.Request) error

// A credential has the zero time in expires if its source gave none.
type credential[T any] struct {
	secret  T
	expires time.Time
}

// A login fetches a credential when it is needed, and keeps it for a while.
type login[T any] struct {
	// fix says how to log in.
	fix   string
	fetch func(context.Context) (credential[T], error)

	mu      sync.Mutex
	kept    credential[T]
	renewAt time.Time
}

func (l *login[T]) secret(ctx context.Context) (T, error) {
	type result struct {
		secret T
		err    error
	}
	found := make(chan result, 1)
	// Some of Google's sources cannot be cancelled, so one that is slow is left to end by its own timeout.
	go func() {
		secret, err := l.current(ctx)
		found <- result{secret: secret, err: err}
	}()
	select {
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	case r := <-found:
		return r.secret, r.err
	}
}

func (l *login[T]) current(ctx context.Context) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Now().Before(l.renewAt) {
		return l.kept.secret, nil
	}
	ctx, cancel := awake.WithTimeout(ctx, fetchTimeout, context.DeadlineExceeded)
	defer cancel()
	fresh, err := l.fetch(ctx)
	switch {
	case err == nil:
		l.keep(fresh)
	case time.Until(l.kept.expires) < expiryMargin:
		var none T
		// The fix comes first, because the clouds' errors are long and get cut.
		return none, fmt.Errorf("%s (%w)", l.fix, err)
	}
	return l.kept.secret, nil
}

func (l *login[T]) keep(fresh credential[T]) {
	lasts := longestKept
	if !fresh.expires.IsZero() {
		lasts = min(lasts, time.Until(fresh.expires)-expiryMargin)
	}
	l.kept = fresh
	// Round leaves only the wall clock, which alone goes on while the machine sleeps.
	l.renewAt = time.Now().Round(0).Add(lasts)
}

// bearer sends the token of a login.
func bearer(l *login[string]) Authorizer {
	return func(request *http.Request) error {
		token, err := l.secret(request.Context())
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+token)
		return nil
	}
}
