package checkpoint

import (
	"context"
	"os"
	"strings"

	"github.com/gofrs/flock"

	"github.com/rota-agents/rota/internal/base/paths"
)

// enter locks the store, ends the steps whose process is gone, and returns those still running.
func (s *Store) enter(ctx context.Context) (*flock.Flock, []header, error) {
	lock, err := s.lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	running, abandoned, err := s.openSteps()
	for _, step := range abandoned {
		if err == nil {
			err = step.finish(ctx)
		}
	}
	if err != nil {
		lock.Close()
		return nil, nil, err
	}
	return lock, running, nil
}

func (s *Store) openSteps() (running []header, abandoned []*Step, err error) {
	entries, err := os.ReadDir(s.path("open"))
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name(), ".")
		step := &Step{store: s, header: header{ID: id}}
		if !paths.Exists(step.file(stepSuffix)) {
			os.Remove(s.path("open", entry.Name()))
			continue
		}
		if entry.Name() != id+stepSuffix {
			continue
		}
		switch alive, err := step.reopen(); {
		case err != nil:
			return nil, nil, err
		case alive:
			running = append(running, step.header)
		case s.recorded(id):
			step.remove()
		default:
			abandoned = append(abandoned, step)
		}
	}
	return running, abandoned, nil
}

// reopen reads a step that some other call began.
func (t *Step) reopen() (alive bool, err error) {
	path := t.file(stepSuffix)
	probe := flock.New(path)
	defer probe.Close()
	free, err := probe.TryLock()
	if err != nil {
		return false, err
	}
	var named []snapshot
	if t.header, named, err = readStep(path, 1); err != nil || !free {
		return true, err
	}
	t.header.Interrupted = true
	t.before = named[0]
	if t.header.Whole {
		if t.before, err = readTree(t.file(treeSuffix)); err != nil {
			return false, damaged(path)
		}
	}
	return false, nil
}
