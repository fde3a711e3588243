package headless

import (
	"bytes"
	"io"
	"sync"
)

// A writer never fails, because a CLI that is being stopped may yet report what it has used.
type writer func([]byte)

func (w writer) Write(p []byte) (int, error) {
	w(p)
	return len(p), nil
}

// lines cuts a stream into lines, trimmed and not empty.
type lines struct {
	partial []byte
	// overlong is true while the rest of a line is being skipped.
	overlong bool
}

// add reports whether every line so far was within the limit. One that is not is skipped.
func (l *lines) add(data []byte, limit int, take func([]byte)) (fits bool) {
	fits = true
	for piece := range bytes.Lines(data) {
		piece, whole := bytes.CutSuffix(piece, []byte("\n"))
		if len(l.partial)+len(piece) > limit {
			l.partial = nil
			l.overlong = true
			fits = false
		}
		if !l.overlong {
			l.grow(len(piece), limit)
			l.partial = append(l.partial, piece...)
		}
		if whole {
			l.flush(take)
		}
	}
	return fits
}

// grow takes large steps, since append's small ones leave five times a long line behind as garbage.
func (l *lines) grow(by, limit int) {
	if need := len(l.partial) + by; need > cap(l.partial) {
		l.partial = append(make([]byte, 0, min(max(need, 4*cap(l.partial)), limit)), l.partial...)
	}
}

func (l *lines) flush(take func([]byte)) {
	line := bytes.TrimSpace(l.partial)
	l.partial = l.partial[:0]
	l.overlong = false
	if len(line) > maxSaid {
		l.partial = nil // A warm process would hold on to the space.
	}
	if len(line) > 0 {
		take(line)
	}
}

// input queues what is sent to a CLI, which may not read on until its own output has been read.
type input struct {
	mu      sync.Mutex
	changed sync.Cond
	queued  []byte
	closed  bool
}

func newInput() *input {
	in := new(input)
	in.changed.L = &in.mu
	return in
}

func (in *input) send(data []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.closed {
		in.queued = append(in.queued, data...)
		in.changed.Signal()
	}
}

// close ends the input after what is queued.
func (in *input) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.changed.Signal()
}

func (in *input) feed(pipe io.WriteCloser) {
	defer pipe.Close()
	for data := in.next(); len(data) > 0; data = in.next() {
		if _, err := pipe.Write(data); err != nil {
			return // The CLI is gone, and its exit says why.
		}
	}
}

func (in *input) next() (data []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queued) == 0 && !in.closed {
		in.changed.Wait()
	}
	data = in.queued
	in.queued = nil
	return data
}
