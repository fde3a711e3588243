package runners

import (
	"errors"
	"fmt"
	"time"
)

// FailureKind says why a turn failed, which decides what happens next.
type FailureKind string

const (
	// FailAuth means missing or rejected credentials. The thread stops.
	FailAuth FailureKind = "auth"
	// FailQuota means that credit or a usage allowance has run out. The thread pauses.
	FailQuota FailureKind = "quota"
	// FailRateLimit means that the provider is throttling. The turn is retried for [Turn.RetryFor].
	FailRateLimit FailureKind = "rate_limit"
	// FailOutage means that the provider is overloaded, has failed, or cannot be reached, or that its
	// stream broke off. The turn is retried for [Turn.RetryFor].
	FailOutage FailureKind = "outage"
	// FailRefusal means that the model or a filter has declined the request. The thread stops.
	FailRefusal FailureKind = "refusal"
	// FailUnknownSession means that the vendor has lost [Turn.Session]. It is rebuilt from the thread.
	FailUnknownSession FailureKind = "unknown_session"
	// FailPermission means that the agent cannot run with the rights that it was given. The thread stops.
	FailPermission FailureKind = "permission"
	// FailInvalid means that trying again cannot help, as with an unknown model. The thread stops.
	FailInvalid FailureKind = "invalid"
	// FailLimit means that the turn used up its model calls or tool calls. The thread stops, as at a budget.
	FailLimit FailureKind = "limit"
	// FailCrash is any other failure. The turn gets two more attempts.
	FailCrash FailureKind = "crash"
)

// A Failure is a turn that ended without a reply.
type Failure struct {
	Kind FailureKind
	// Message names the cause and, where there is one, the fix.
	Message string
	// RetryAt is when a quota resets or a rate limit's wait ends, if the provider said.
	RetryAt time.Time
	// Retried is how long the runner, or its CLI, has been trying the failed call already.
	Retried time.Duration
}

func (f *Failure) Error() string { return f.Message }

// Failf returns a [*Failure].
func Failf(kind FailureKind, format string, args ...any) error {
	return &Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// KindOf returns the kind of the [*Failure] in err, and FailCrash for any other error.
func KindOf(err error) FailureKind {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Kind
	}
	return FailCrash
}
