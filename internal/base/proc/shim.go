package proc

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	shimName = "rota-shim"
	grace    = 2 * time.Second
)

// The files that a shim is started with.
const (
	// fdLifeline brings an order, then perhaps a request to stop, and takes the outcome back.
	// It closes when the parent dies.
	fdLifeline = 3 + iota
	fdStdin
	fdStdout
	fdStderr
)

// A shimRequest is what a shim has to run.
type shimRequest struct {
	Path, Dir  string
	Argv, Env  []string
	StopSignal syscall.Signal
	Overlay    Overlay
	// MayLinger lets descendants outlive the program, until the shim is asked to stop.
	MayLinger bool
}

// An outcome is how an order ended.
type outcome struct {
	OverlayError string
	StartErrno   syscall.Errno
	Status       syscall.WaitStatus
	// Stopped is true if the program was told to stop before it had ended.
	Stopped bool
	// Survivors is true if some descendant could not be killed.
	Survivors bool
	// Lingering is true if only the program has ended. Another outcome follows when its descendants have.
	Lingering bool
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == shimName {
		// os.Exit sleeps for a second in a build with the race detector.
		syscall.Exit(shimMain())
	}
}

// shimMain runs on the main thread, which the child's parent-death signal is tied to.
// Its goroutine ends with the process.
func shimMain() int {
	for fd := fdLifeline; fd <= fdStderr; fd++ {
		syscall.CloseOnExec(fd)
	}
	lifeline := os.NewFile(fdLifeline, "lifeline")
	receive := gob.NewDecoder(lifeline)
	s := shim{
		tree:     newProcessTree(os.Getpid()),
		send:     gob.NewEncoder(lifeline),
		stop:     make(chan os.Signal, 1),
		deaths:   make(chan os.Signal, 1),
		orphaned: make(chan struct{}),
	}
	if receive.Decode(&s.request) != nil {
		return 2
	}
	signal.Notify(s.deaths, syscall.SIGCHLD)
	signal.Notify(s.stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		defer close(s.orphaned)
		for receive.Decode(new(bool)) == nil {
			select {
			case s.stop <- syscall.SIGTERM:
			default:
			}
		}
	}()

	if err := s.applyOverlay(); err != nil {
		s.outcome.OverlayError = err.Error()
	} else if err := s.start(); err == nil {
		s.supervise()
	} else if !errors.As(err, &s.outcome.StartErrno) {
		return 1
	}
	if s.send.Encode(s.outcome) != nil {
		return 1
	}
	return 0
}

type shim struct {
	request shimRequest
	outcome outcome
	tree    *processTree
	child   int
	exited  bool
	send    *gob.Encoder
	// lingering is set once the parent has been told that descendants have outlived the program.
	lingering bool

	stop, deaths chan os.Signal
	orphaned     chan struct{}
}

func (s *shim) applyOverlay() error {
	if s.request.Overlay.Hidden == "" {
		return nil
	}
	return s.request.Overlay.apply()
}

func (s *shim) start() (err error) {
	adoptOrphans()
	s.child, err = syscall.ForkExec(s.request.Path, s.request.Argv, &syscall.ProcAttr{
		Dir: s.request.Dir, Env: s.request.Env,
		Files: []uintptr{fdStdin, fdStdout, fdStderr},
		Sys:   childAttr(),
	})
	return err
}

func (s *shim) supervise() {
	if !s.terminate() {
		s.kill()
	}
}

// terminate waits for the child to end or be stopped, then asks what is left to go.
// It reports whether everything went in time.
func (s *shim) terminate() bool {
	var deadline <-chan time.Time
	var sent syscall.Signal
	freezing := freezer{tree: s.tree}
	follow := time.Tick(followInterval)
	ask := func(sig syscall.Signal) {
		if sig != sent {
			sent = sig
			s.tree.signal(sig)
		}
		if deadline == nil {
			// A stopped process cannot act on the signal.
			freezing.thaw()
			deadline = time.After(grace)
			follow = nil
		}
	}
	watch := time.Tick(watchInterval)
	watching := watcher{tree: s.tree, forks: openForkEvents()}
	for !s.reap() {
		if s.exited && s.request.MayLinger && deadline == nil {
			s.linger()
		} else if s.exited {
			ask(syscall.SIGTERM)
		}
		select {
		case <-s.deaths:
		case <-watch:
			watching.look()
		case <-follow:
			if isStopped(os.Getppid()) {
				freezing.freeze(s.child)
			} else {
				freezing.thaw()
			}
		case <-s.stop:
			if !s.exited {
				s.outcome.Stopped = true
				ask(s.request.StopSignal)
			} else {
				ask(syscall.SIGTERM)
			}
		case <-deadline:
			return false
		case <-s.orphaned:
			return false
		}
	}
	return true
}

// linger tells the parent, once, that the program has ended and has left descendants.
func (s *shim) linger() {
	if s.lingering {
		return
	}
	s.lingering = true
	early := s.outcome
	early.Lingering = true
	_ = s.send.Encode(early) // The lifeline reports a dead parent.
}

// kill goes on until nothing is left, or for a long while nothing has been within its power.
func (s *shim) kill() {
	const patience = 500
	s.tree.signalGroup(s.child, syscall.SIGKILL)
	for powerless := 0; !s.reap(); {
		if s.tree.signal(syscall.SIGKILL) == 0 {
			powerless++
		}
		if powerless == patience {
			s.outcome.Survivors = true
			return
		}
		time.Sleep(killInterval)
	}
}

// reap collects the children that have exited, and reports whether the whole process tree is gone.
func (s *shim) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return adoptsOrphans || s.tree.isGone()
		case pid == 0:
			return false
		case pid == s.child && !s.exited:
			s.exited = true
			s.outcome.Status = status
		}
	}
}
