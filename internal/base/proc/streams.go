package proc

import (
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"syscall"
	"time"
)

// streams copies between a Command's reader and writers and the program's files.
// Unlike os/exec it never waits for the end of a pipe, which a process outside the process tree may hold.
type streams struct {
	child [3]*os.File

	opened  []*os.File
	outputs []*os.File
	copying sync.WaitGroup
	fed     chan struct{} // nil unless standard input is being copied

	stop    func()
	mu      sync.Mutex
	failure error
}

// openStreams starts the copying, and calls stop if it fails.
func openStreams(c Command, stop func()) (*streams, error) {
	s := &streams{stop: stop}
	var errs [3]error
	s.child[0], errs[0] = s.input(c.Stdin)
	s.child[1], errs[1] = s.output(c.Stdout)
	if c.Stdout != nil && reflect.ValueOf(c.Stdout).Comparable() && c.Stdout == c.Stderr {
		s.child[2] = s.child[1]
	} else {
		s.child[2], errs[2] = s.output(c.Stderr)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return nil, errors.Join(err, s.finish())
	}
	return s, nil
}

func (s *streams) input(from io.Reader) (*os.File, error) {
	if from == nil {
		return s.null()
	}
	if file, ok := from.(*os.File); ok {
		return file, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, r, w)
	s.fed = make(chan struct{})
	go func() {
		defer close(s.fed)
		_, err := io.Copy(w, from)
		if err != nil && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, os.ErrClosed) {
			// The pipe stays open, so that the program does not take a part for the whole.
			s.fail(err)
			return
		}
		_ = w.Close()
	}()
	return r, nil
}

func (s *streams) output(to io.Writer) (*os.File, error) {
	if to == nil {
		return s.null()
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, r, w)
	s.outputs = append(s.outputs, r)
	s.copying.Go(func() {
		from := &draining{pipe: r}
		if _, err := io.Copy(to, from); err != nil {
			s.fail(err)
			_, _ = io.Copy(io.Discard, from) // A full pipe would keep the program from stopping.
		}
	})
	return w, nil
}

func (s *streams) null() (*os.File, error) {
	file, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err == nil {
		s.opened = append(s.opened, file)
	}
	return file, err
}

func (s *streams) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.failure = err
	}
	s.stop()
}

// finish delivers what the program left in its pipes, and returns the first failure to copy.
func (s *streams) finish() error {
	s.deliver()
	for _, file := range s.opened {
		_ = file.Close()
	}
	if s.fed != nil {
		select {
		case <-s.fed:
		case <-time.After(time.Second):
		}
	}
	return s.firstFailure()
}

// discardRest is finish for pipes that are still in use. It keeps them open and empty until finish is called.
func (s *streams) discardRest() error {
	s.deliver()
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Time{})
		s.copying.Go(func() { _, _ = io.Copy(io.Discard, pipe) })
	}
	return s.firstFailure()
}

// deliver ends the copying of output, after what is in the pipes now.
func (s *streams) deliver() {
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Now())
	}
	s.copying.Wait()
}

func (s *streams) firstFailure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// maxPipeSize is the most that a pipe holds unless the system is tuned.
const maxPipeSize = 1 << 20

// draining reads a pipe. Once its deadline has passed, it reads only what is already there.
type draining struct {
	pipe *os.File
	late int
}

func (d *draining) Read(p []byte) (int, error) {
	n, err := d.pipe.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	raw, err := d.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	if err := raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) }); err != nil {
		return 0, err
	}
	d.late += n
	if n <= 0 || d.late > maxPipeSize {
		return 0, io.EOF
	}
	return n, nil
}
