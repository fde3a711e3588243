package runs

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// A Process is the latest that has served a run on this machine.
type Process struct {
	// Worker is its name on the bus.
	Worker   string `json:"worker"`
	PID      int    `json:"pid"`
	Detached bool   `json:"detached,omitempty"`
	// Ended is set once it has left the run in good order, and Error if that was for a failure of its own.
	Ended bool   `json:"ended,omitempty"`
	Error string `json:"error,omitempty"`
	// NotifyError says why the latest notification that was given up failed.
	NotifyError string `json:"notify_error,omitempty"`
	// Serving is set for as long as it lives and has not ended, even if it cannot reach the bus.
	Serving bool `json:"-"`
}

// Died reports whether the process is gone without a last word.
func (p Process) Died() bool { return p.Worker != "" && !p.Serving && !p.Ended }

// Process returns a run's latest process, which is zero if none is known.
func (s Store) Process(id string) Process {
	path := filepath.Join(s.folder(id), processFile)
	for {
		file, err := os.Open(path)
		if err != nil {
			return Process{}
		}
		process, isCurrent := readProcess(file)
		_ = file.Close()
		if isCurrent {
			return process
		}
	}
}

// readProcess also reports whether the file is still the run's. The lock of one that has been replaced means nothing.
func readProcess(file *os.File) (process Process, isCurrent bool) {
	if decode(file, &process) != nil {
		return Process{}, true
	}
	// A lock is used, and not the process id, since that may be another's by now.
	process.Serving = errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(file.Name())
	return process, openedErr != nil || namedErr != nil || os.SameFile(opened, named)
}

// A Tenure is this process's record of serving a run. It is safe for concurrent use.
type Tenure struct {
	store Store
	id    string

	mu      sync.Mutex
	process Process
	// locked is the record's file, until the tenure ends.
	locked *os.File
}

// Begin records that a worker of this process serves a run.
func (s Store) Begin(id, worker string, detached bool) (*Tenure, error) {
	t := &Tenure{store: s, id: id, process: Process{Worker: worker, PID: os.Getpid(), Detached: detached}}
	return t, t.write()
}

// IsLatest reports whether no other process has taken the run over on this machine.
func (t *Tenure) IsLatest() bool { return t.store.Process(t.id).Worker == t.process.Worker }

// End records that the process has left the run. failure is empty unless that was for a failure of its own.
func (t *Tenure) End(failure string) error {
	return t.update(func(p *Process) {
		p.Ended = true
		p.Error = failure
	})
}

// NotifyFailed records that a notification was given up.
func (t *Tenure) NotifyFailed(why string) error {
	return t.update(func(p *Process) { p.NotifyError = why })
}

func (t *Tenure) update(change func(*Process)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.process)
	if t.process.Ended && t.locked != nil {
		// Until the new record is in place, the lock keeps the process from being taken for dead.
		defer t.locked.Close()
		t.locked = nil
	}
	if !t.IsLatest() {
		return nil
	}
	return t.write()
}

// write makes a new file each time, so a frozen process's lock does not hinder the one that replaces it.
func (t *Tenure) write() error {
	if err := t.store.write(t.id, processFile, t.process); err != nil || t.process.Ended {
		return err
	}
	file, err := os.Open(filepath.Join(t.store.folder(t.id), processFile))
	if err != nil {
		return err
	}
	if t.locked != nil {
		_ = t.locked.Close()
	}
	t.locked = file
	// A process that takes over at this very moment may have replaced the file, and must not be waited for.
	for range lockTries {
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

// lockTries outlasts a reader's look at the lock.
const lockTries = 100
