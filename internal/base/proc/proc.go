// Package proc runs a program so that nothing it starts outlives it, or outlives the caller.
//
// The program runs under a shim: the current executable, started again and recognised by this
// package's init function. On Linux the shim adopts orphans, so no descendant escapes it. On macOS
// it can only watch the process table, and misses one that detaches between two looks.
package proc

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// A Command is a program to run.
type Command struct {
	// Argv is the program and its arguments. [Look] says how the program is found.
	Argv []string
	// Dir is the working directory, and the caller's when empty.
	Dir string
	// Env is the whole environment, so nil is an empty one. Of two values for a name, the later wins.
	// It may carry an [Overlay].
	Env []string
	// Stdin is empty when nil. The program need not read it. A Read that stays blocked after the
	// program has ended is abandoned, which never happens to an [*os.File].
	Stdin io.Reader
	// Stdout and Stderr are discarded when nil. If they are the same writer, its calls do not
	// overlap. An error from either stops the program and is returned by Run.
	Stdout, Stderr io.Writer
	// StopSignal is sent when the context ends, two seconds before SIGKILL. The default is SIGTERM.
	StopSignal syscall.Signal
	// Tracker, if set, follows this run.
	Tracker *Tracker
	// Background, if set, takes over the descendants that outlive the program.
	Background *Background
}

// Run runs c, and returns when the program and all its descendants are gone and their output is
// written. Descendants that outlive the program get SIGTERM, and SIGKILL two seconds later.
// With a [Background], Run returns when the program has ended by itself, and they go on.
// If the calling process dies, they are all killed at once. While it is stopped, as by Ctrl-Z,
// so are they.
//
// The error is a [*StartError], an [*ExitError], or wraps the cause of ctx or a stream's error.
func Run(ctx context.Context, c Command) error {
	request, err := c.shimRequest()
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%s was not started: %w", c.Argv[0], context.Cause(ctx))
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	streams, err := openStreams(c, stop)
	if err != nil {
		return &StartError{Program: c.Argv[0], Err: err}
	}
	shim, err := startShim(request, streams.child)
	if err != nil {
		_ = streams.finish() // Nothing has been copied.
		return &StartError{Program: c.Argv[0], Err: fmt.Errorf("starting its supervisor: %w", err)}
	}
	c.Tracker.follow(newProcessTree(shim.Process.Pid))
	out, err := shim.await(running)
	c.Tracker.follow(nil)
	var streamErr error
	if out.Lingering {
		streamErr = streams.discardRest()
		c.Background.adopt(shim, streams)
	} else {
		streamErr = streams.finish()
	}

	switch {
	case err != nil:
		return fmt.Errorf("%s was ended because its supervisor died: %w", c.Argv[0], err)
	case out.OverlayError != "":
		return &StartError{Program: c.Argv[0], Err: fmt.Errorf("cannot hide %s from it: %s", request.Overlay.Hidden, out.OverlayError)}
	case out.StartErrno != 0:
		return &StartError{Program: c.Argv[0], Err: explainExec(out.StartErrno)}
	case streamErr != nil:
		return streamErr
	case out.Stopped && ctx.Err() != nil:
		return fmt.Errorf("%s was stopped: %w", c.Argv[0], context.Cause(ctx))
	}
	return out.err(c.Argv[0])
}

func (c Command) shimRequest() (shimRequest, error) {
	if len(c.Argv) == 0 {
		return shimRequest{}, &StartError{Err: errNoName}
	}
	path, err := Look(c.Argv[0], c.Dir, c.Env)
	if err != nil {
		return shimRequest{}, err
	}
	if err := refuseNUL(c.Argv, c.Env); err != nil {
		return shimRequest{}, &StartError{Program: c.Argv[0], Err: err}
	}
	overlay, env := takeOverlay(c.Env)
	return shimRequest{
		Path: path, Argv: c.Argv, Dir: c.Dir, Env: lastValues(env), Overlay: overlay,
		StopSignal: cmp.Or(c.StopSignal, syscall.SIGTERM), MayLinger: c.Background != nil,
	}, nil
}

// A shimProcess is a shim as its parent sees it.
type shimProcess struct {
	*exec.Cmd
	lifeline *os.File
	send     *gob.Encoder
	receive  *gob.Decoder
}

// await returns the shim's next outcome, and asks it to stop if ctx ends first. The shim is then
// gone, unless the outcome is a lingering one.
func (s *shimProcess) await(ctx context.Context) (outcome, error) {
	asked := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		defer close(asked)
		_ = s.send.Encode(true)
	})
	var out outcome
	lost := s.receive.Decode(&out)
	if !disarm() {
		<-asked
	}
	if lost == nil && out.Lingering {
		return out, nil
	}
	defer s.lifeline.Close()
	if lost == nil {
		_ = s.Wait() // The outcome says all there is to say.
		return out, nil
	}
	// Until the shim is waited for, its id names its session and no other.
	newProcessTree(s.Process.Pid).killAll()
	return outcome{}, cmp.Or(s.Wait(), lost)
}

// startShim has a new shim carry out request.
func startShim(request shimRequest, stdio [3]*os.File) (*shimProcess, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	// The program's streams are not the shim's own, so that nothing which other packages print
	// while they initialise gets into them.
	shim := &exec.Cmd{
		Path: self, Args: []string{shimName},
		ExtraFiles:  []*os.File{theirs, stdio[0], stdio[1], stdio[2]},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if request.Overlay.Hidden != "" {
		AddNamespaces(shim.SysProcAttr)
	}
	if err := shim.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	started := &shimProcess{Cmd: shim, lifeline: ours, send: gob.NewEncoder(ours), receive: gob.NewDecoder(ours)}
	// A write fails only when the shim is dead, which reading its outcome reports.
	_ = started.send.Encode(request)
	return started, nil
}

// socketPair returns two ends that no child inherits unless it is given one.
func socketPair() (ours, theirs *os.File, err error) {
	fds, err := closeOnExecSockets()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	// Waiting on our end then costs no thread.
	_ = syscall.SetNonblock(fds[0], true)
	return os.NewFile(uintptr(fds[0]), "lifeline"), os.NewFile(uintptr(fds[1]), "lifeline"), nil
}
