package bus

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// An Error keeps its identity across the bus: errors.Is compares codes, not text.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is an [*Error] with the same code.
func (e *Error) Is(target error) bool {
	t, ok := target.(*Error)
	return ok && t.Code == e.Code
}

// With returns an error of the same code with a message of its own.
func (e *Error) With(format string, args ...any) error {
	return &Error{Code: e.Code, Message: fmt.Sprintf(format, args...)}
}

var (
	// ErrInvalid is a request that is malformed or breaks a rule.
	ErrInvalid = &Error{"invalid", "invalid request"}
	// ErrNotFound is a record or a name that does not exist.
	ErrNotFound = &Error{"not_found", "not found"}
	// ErrConflict is an append whose fence did not hold. Nothing was stored.
	ErrConflict = &Error{"conflict", "another writer got there first"}
	// ErrUnavailable means that the bus or a service did not answer in time.
	// The request may or may not have taken effect.
	ErrUnavailable = &Error{"unavailable", "the bus does not answer"}
	// ErrNewerFormat is stored data that a later release wrote.
	ErrNewerFormat = &Error{"newer_format", "the store was written by a newer rota"}
	// ErrStoreLocked means that another server has the store open.
	ErrStoreLocked = &Error{"store_locked", "the store is in use"}
	// ErrDamaged is a store that has lost or garbled something which it had acknowledged.
	ErrDamaged = &Error{"damaged", "the store is damaged"}
	// ErrFull is a write for which the store has no room. What was acknowledged before it stands.
	ErrFull = &Error{"full", "the store is full"}
	// ErrNotEmpty is a restore to a bus that holds records.
	ErrNotEmpty = &Error{"not_empty", "the bus is not empty"}

	errInternal = &Error{"internal", "internal error"}
)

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
