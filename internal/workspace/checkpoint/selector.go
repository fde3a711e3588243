package checkpoint

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	// ErrNothingToUndo means that the selected steps are undone already, or changed nothing.
	ErrNothingToUndo = errors.New("nothing to undo")
	// ErrUnknown means that no step of that session or thread changed a file in this folder.
	ErrUnknown = errors.New("no changes are recorded here")
	// ErrAmbiguous means that a selector fits several sessions or threads.
	ErrAmbiguous = errors.New("ambiguous")
	// ErrRunning means that a selected step has not ended yet.
	ErrRunning = errors.New("a step is still running")
)

// A Selector chooses the latest step that is not yet undone, among those that match. Session and
// Thread may be unique prefixes. Nth needs Session, and chooses all such steps of that turn.
type Selector struct {
	Session string
	Thread  string
	Nth     *int
}

func (sel Selector) matches(h header) bool {
	return (sel.Session == "" || sel.Session == h.Session) &&
		(sel.Thread == "" || sel.Thread == h.Thread) &&
		(sel.Nth == nil || *sel.Nth == h.Nth)
}

// choose returns the steps to undo, latest first.
func (s *Store) choose(sel Selector, running []header) ([]header, error) {
	if sel.Nth != nil && sel.Session == "" {
		return nil, fmt.Errorf("turn %d is %w without a session", *sel.Nth, ErrAmbiguous)
	}
	steps, err := s.candidates(sel)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(steps, running)
	if sel.Session, err = complete("session", sel.Session, all, func(h header) string { return h.Session }); err != nil {
		return nil, err
	}
	if sel.Thread, err = complete("thread", sel.Thread, all, func(h header) string { return h.Thread }); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(running, sel.matches); i >= 0 {
		return nil, fmt.Errorf("%w in session %s (%q): wait for it, or stop it", ErrRunning, running[i].Session, running[i].What)
	}
	steps = slices.DeleteFunc(steps, func(h header) bool { return h.undone || !sel.matches(h) })
	if len(steps) == 0 {
		return nil, ErrNothingToUndo
	}
	latest := steps[0]
	if sel.Nth == nil {
		steps = slices.DeleteFunc(steps, func(h header) bool {
			return h.number != latest.number && (h.Session != latest.Session || !latest.encloses(h))
		})
	}
	return steps, nil
}

// candidates reads every header only when a prefix must be shown to be unique.
func (s *Store) candidates(sel Selector) ([]header, error) {
	listed, err := s.ended()
	if err != nil {
		return nil, err
	}
	latestOnly := sel == Selector{}
	var steps []header
	for _, h := range listed {
		if latestOnly && (h.undone || (len(steps) > 0 && h.number <= steps[0].Since)) {
			continue
		}
		if h, err = s.load(h); err != nil {
			return nil, err
		}
		steps = append(steps, h)
	}
	return steps, nil
}

func complete(noun, prefix string, steps []header, id func(header) string) (string, error) {
	if prefix == "" {
		return "", nil
	}
	fitting := map[string]bool{}
	for _, h := range steps {
		if strings.HasPrefix(id(h), prefix) {
			fitting[id(h)] = true
		}
	}
	switch ids := sorted(fitting); {
	case len(ids) == 0:
		return "", fmt.Errorf("%w for %s %q", ErrUnknown, noun, prefix)
	case len(ids) == 1 || fitting[prefix]:
		return ids[0], nil
	default:
		return "", fmt.Errorf("%s %q is %w: it could be %s or %s", noun, prefix, ErrAmbiguous, ids[0], ids[1])
	}
}
