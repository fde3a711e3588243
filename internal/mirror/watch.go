package mirror

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"

	"github.com/rota-agents/rota/internal/workspace/projects"
)

// A fileWatch learns from the system which areas have changed. Without a watcher it polls.
type fileWatch struct {
	watcher *fsnotify.Watcher
	// dirs has each area's folder.
	dirs map[area]string
}

func (m *Mirror) watchFiles(ctx context.Context, helpers *sync.WaitGroup, changed *todo, poll bool) *fileWatch {
	home := filepath.Join(m.Root, projects.Dir)
	w := &fileWatch{dirs: map[area]string{
		inThreads: m.threadsPath(), inNotes: filepath.Join(home, notesDir), inSessions: filepath.Join(home, sessionsDir),
	}}
	if poll {
		return w
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		m.Warn("the system reports no changes to files, so rota polls: " + err.Error())
		return w
	}
	w.watcher = watcher
	helpers.Go(func() {
		defer watcher.Close()
		for {
			select {
			case event := <-watcher.Events:
				w.report(event.Name, changed)
			case err := <-watcher.Errors:
				if !errors.Is(err, fsnotify.ErrEventOverflow) {
					m.reportError(ctx, err)
				}
				changed.add(everywhere)
			case <-ctx.Done():
				return
			}
		}
	})
	return w
}

func (w *fileWatch) report(name string, changed *todo) {
	dir := filepath.Dir(name)
	base := filepath.Base(name)
	for a, top := range w.dirs {
		switch {
		case name == top:
			changed.add(a)
		// rota's own drafts and indexes would wake the mirror for nothing.
		case !strings.HasPrefix(name, top+"/") || base[0] == '.' || base == noteIndexFile:
		case a != inThreads:
			changed.add(a)
		case dir == top && isThreadName(base):
			changed.addFile(base)
		}
	}
}

func (w *fileWatch) polled() area {
	if w.watcher == nil {
		return everywhere
	}
	return 0
}

// watchAreas watches the areas' folders, which may have been removed or added to since the last time.
func (w *fileWatch) watchAreas(p *pass, areas area) {
	for a, top := range w.dirs {
		if w.watcher == nil || areas&a == 0 {
			continue
		}
		var dir folder
		var err error
		if a == inThreads {
			dir, err = p.openThreadsDir()
		} else {
			dir, err = p.home.sub(filepath.Base(top))
		}
		if err != nil {
			// The next pass reports a folder that cannot be opened.
			continue
		}
		if err = w.watcher.Add(top); err == nil && a == inNotes {
			err = fs.WalkDir(dir.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.IsDir() {
					return nil //nolint:nilerr // A folder that has gone needs no watch.
				}
				return w.watcher.Add(filepath.Join(top, name))
			})
		}
		_ = dir.Close()
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fsnotify.ErrClosed) {
			p.warnf("%s cannot be watched, so rota polls: %v", dir.shown, err)
			w.watcher = nil
		}
	}
}
