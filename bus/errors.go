package bus

import "fmt"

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

	errInternal = &Error{"internal", "internal error"}
)
