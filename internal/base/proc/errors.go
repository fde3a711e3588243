package proc

import (
	"errors"
	"fmt"
	"syscall"
)

var errNoName = errors.New("the command is empty")

// A StartError means that the program never ran.
// Err wraps [os/exec.ErrNotFound] or an error of package io/fs where one applies.
type StartError struct {
	Program string
	Err     error
}

func (e *StartError) Error() string { return fmt.Sprintf("cannot run %q: %v", e.Program, e.Err) }

func (e *StartError) Unwrap() error { return e.Err }

// An ExitError means that the program ran and did not succeed.
type ExitError struct {
	// Code is the exit status. After a signal it is 128 plus the signal's number, as in a shell.
	Code int
	// Signal is what ended the program, or zero.
	Signal syscall.Signal
}

func (e *ExitError) Error() string {
	if e.Signal != 0 {
		return fmt.Sprintf("ended by signal %d (%v)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

func (o outcome) err(program string) error {
	switch {
	case o.Survivors:
		return fmt.Errorf("%s left processes that cannot be ended, perhaps because they run as another user", program)
	case o.Status.Signaled():
		return &ExitError{Code: 128 + int(o.Status.Signal()), Signal: o.Status.Signal()}
	case o.Status.ExitStatus() != 0:
		return &ExitError{Code: o.Status.ExitStatus()}
	case o.Stopped:
		// A program that exits politely when told to stop has still not finished its work.
		return fmt.Errorf("%s was stopped by a signal to its supervisor", program)
	}
	return nil
}

// explainExec says why the system refused a file that [Look] had accepted.
func explainExec(errno syscall.Errno) error {
	switch errno {
	case syscall.ENOENT:
		return fmt.Errorf("its interpreter is missing; check its #! line, which must not end in CRLF: %w", errno)
	case syscall.ENOEXEC:
		return fmt.Errorf("a script must begin with a line such as #!/bin/sh, with no byte order mark: %w", errno)
	case syscall.E2BIG:
		return fmt.Errorf("an argument or an environment variable is larger than the system allows: %w", errno)
	}
	return errno
}
