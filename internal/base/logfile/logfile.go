// Package logfile keeps a log from growing without end.
package logfile

import (
	"io"
	"os"
	"syscall"
)

// Limit is the size at which a log is rotated. One earlier part is kept.
const Limit = 10 << 20

// Earlier is the path of a log's earlier part.
func Earlier(path string) string { return path + ".1" }

// A Writer appends to a log, and rotates it when it is full.
type Writer struct {
	// File must be open for appending.
	File *os.File
	Path string
}

func (w Writer) Write(line []byte) (int, error) {
	Rotate(w.Path)
	return w.File.Write(line)
}

// Rotate empties a full log into its earlier part. It copies, since other processes may have the log
// open, even as their standard error. A line of theirs can be lost meanwhile, and a failure is not worth a word.
func Rotate(path string) {
	if info, err := os.Stat(path); err != nil || info.Size() < Limit {
		return
	}
	log, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer log.Close()
	if syscall.Flock(int(log.Fd()), syscall.LOCK_EX) != nil {
		return
	}
	info, err := log.Stat()
	if err != nil || info.Size() < Limit {
		return
	}
	if earlier, err := os.OpenFile(Earlier(path), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		_, _ = io.Copy(earlier, log)
		_ = earlier.Close()
	}
	_ = log.Truncate(0)
}
