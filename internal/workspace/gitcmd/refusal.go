package gitcmd

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

// A ForeignError is git's refusal of a repository that another user owns, as in a container with a mounted checkout.
type ForeignError struct {
	// Command is the one with which git says that the user can accept the repository.
	Command string
}

func (e *ForeignError) Error() string { return e.Problem() + ": " + e.Fix() }

// Problem says what is wrong.
func (*ForeignError) Problem() string {
	return "git refuses the repository, because another user owns it"
}

// Fix says what the user can do.
func (e *ForeignError) Fix() string { return "if you trust that user, run `" + e.Command + "`" }

// acceptCommand is the same in every language that git speaks.
var acceptCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`git config --global --add safe\.directory .+`) })

// Refusal returns a [*ForeignError] if that is what git has said on stderr, and otherwise nil.
func Refusal(said string) error {
	if command := acceptCommand().FindString(said); command != "" {
		return &ForeignError{Command: strings.TrimSpace(command)}
	}
	return nil
}

// IsForeign reports whether err is a [*ForeignError].
func IsForeign(err error) bool {
	_, is := errors.AsType[*ForeignError](err)
	return is
}

// FoundNoRepository reports whether a command that ran with LC_ALL=C has failed for lack of a work tree.
// It is false for a repository that git refuses or cannot read, where `git init` is no help.
func FoundNoRepository(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "not a git repository (or any") || strings.Contains(err.Error(), "must be run in a work tree"))
}
