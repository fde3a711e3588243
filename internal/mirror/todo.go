package mirror

import (
	"slices"
	"sync"
)

// An area is a set of the things that a pass can look at.
type area uint32

const (
	onBus area = 1 << iota
	inThreads
	// inNamed is the threads' files that the system has named, which spares a look at all the others.
	inNamed
	inNotes
	inSessions
	everywhere = onBus | inThreads | inNotes | inSessions
)

// A todo collects the areas in which something has changed.
type todo struct {
	wake chan struct{}

	mu    sync.Mutex
	areas area
	names []string
}

// mostNamed is where looking at the whole folder becomes cheaper.
const mostNamed = 32

func (t *todo) take() (areas area, names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	areas = t.areas
	names = t.names
	t.areas = 0
	t.names = nil
	return areas, names
}

func (t *todo) addFile(name string) {
	t.mu.Lock()
	a := inNamed
	if len(t.names) == mostNamed {
		a = inThreads
	} else if !slices.Contains(t.names, name) {
		t.names = append(t.names, name)
	}
	t.mu.Unlock()
	t.add(a)
}

func (t *todo) add(a area) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.areas |= a
	select {
	case t.wake <- struct{}{}:
	default:
	}
}
