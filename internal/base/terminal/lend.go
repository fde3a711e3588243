package terminal

import "context"

type lenderKey struct{}

// WithLender returns a context in which [Lend] calls lend. It is for whoever reads the terminal's keys.
func WithLender(ctx context.Context, lend func(use func())) context.Context {
	return context.WithValue(ctx, lenderKey{}, lend)
}

// Lend calls use, which runs a program that may need the terminal, such as an editor or one that asks
// for a passphrase. Meanwhile the terminal is in its usual mode, and this process reads no key.
func Lend(ctx context.Context, use func()) {
	if lend, ok := ctx.Value(lenderKey{}).(func(func())); ok {
		lend(use)
		return
	}
	use()
}
