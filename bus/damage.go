package bus

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrDamaged is a store that has lost or garbled something which it had acknowledged.
	ErrDamaged = &Error{"damaged", "the store is damaged"}
	// ErrFull is a write for which the store has no room. What was acknowledged before it stands.
	ErrFull = &Error{"full", "the store is full"}
	// ErrNotEmpty is a restore to a bus that holds records.
	ErrNotEmpty = &Error{"not_empty", "the bus is not empty"}
)

var formatText = strconv.Itoa(format)

func damagef(format string, args ...any) error {
	return ErrDamaged.With("the store is damaged: %s\nGo back to a backup with `rota restore --replace FILE`, or keep what is left with `rota verify --accept-loss`.",
		fmt.Sprintf(format, args...))
}

// The codes for the limits of an account, of a server's memory and of its files.
var limitCodes = []jetstream.ErrorCode{10002, 10023, 10028, 10047}

const codeStoreFailed jetstream.ErrorCode = 10077

func explainFull(err error) error {
	if code := apiCode(err); slices.Contains(limitCodes, code) || code == codeStoreFailed && strings.Contains(err.Error(), "maximum") {
		return ErrFull.With("the bus has reached a storage limit (%v), and all that it acknowledged is kept: raise the limit on the NATS server, or make room with `rota prune`", err)
	}
	return err
}

// Loss is the user's acceptance of one finding of damage. Only its latest record is kept.
func Loss(finding string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.loss." + tokens(finding)}
}

const purgedPrefix = "rota.state.purged."

// purged holds the sequence below which records behind a fence were deleted on purpose.
func purged(fence string) Topic {
	return Topic{stream: stateStream, subject: purgedPrefix + tokens(fence)}
}

// describe says whose records a subject holds.
func describe(subject string) string {
	parts := strings.Split(subject, ".")
	switch last := parts[len(parts)-1]; {
	case strings.HasPrefix(subject, threadPrefix), strings.HasPrefix(subject, tickPrefix):
		return "thread " + last
	case strings.HasPrefix(subject, notePrefix) && len(parts) > 4:
		return "note #" + strings.Join(parts[4:], "/")
	case strings.HasPrefix(subject, "rota.session."):
		return "session " + last
	case strings.HasPrefix(subject, "rota.call.") && len(parts) > 2:
		return "a tool call of session " + parts[2]
	}
	return subject
}
