package deploy_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

type victim interface {
	strike(syscall.Signal) (heal func())
}

// signalled is a victim that others start again.
type signalled struct{ *os.Process }

func (s signalled) strike(signal syscall.Signal) func() {
	_ = s.Signal(signal)
	return func() { _ = s.Signal(syscall.SIGCONT) }
}

// frozen is also true where /proc does not tell.
func frozen(pid int) bool {
	stat := readFile(fmt.Sprintf("/proc/%d/stat", pid))
	return stat == "" || strings.Contains(stat, ") T ")
}

// A daemon is started again whenever it ends, as a service manager would do.
type daemon struct {
	mu      sync.Mutex
	all     []*process
	struck  bool
	changed time.Time
}

func supervise(t *testing.T, first *process, again func() *process) *daemon {
	d := &daemon{all: []*process{first}}
	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			d.mu.Lock()
			if !d.struck && !d.all[len(d.all)-1].running() {
				d.all = append(d.all, again())
			}
			d.mu.Unlock()
		}
	})
	t.Cleanup(supervisor.Wait)
	return d
}

func (d *daemon) lives() []*process {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.all)
}

func (d *daemon) current() *process {
	all := d.lives()
	return all[len(all)-1]
}

func (d *daemon) setStruck(struck bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.struck, d.changed = struck, time.Now()
}

func (d *daemon) healedAfter(t time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.changed.After(t)
}

func (d *daemon) strike(signal syscall.Signal) func() {
	d.setStruck(true)
	wake := signalled{d.current().cmd.Process}.strike(signal)
	return func() {
		wake()
		d.setStruck(false)
	}
}

// well returns the daemons if all are running and none is frozen, and otherwise nil.
func well(daemons ...*daemon) (victims []victim) {
	for _, d := range daemons {
		d.mu.Lock()
		struck := d.struck
		d.mu.Unlock()
		if struck || !d.current().running() {
			return nil
		}
		victims = append(victims, d)
	}
	return victims
}
