package grok

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/rota-agents/rota/runners/internal/headless"
)

const (
	debugLogVariable = "GROK_DEBUG_LOG"
	// streamedPiece is in the log's line for each piece of a tool call's arguments.
	streamedPiece = "xai_buffered_notification_sent"
)

// A debugLog reads Grok's debug log, which shows work that its output leaves out.
// The log holds the user's key, so it goes through a named pipe and never reaches the disk.
type debugLog struct {
	pipe    *os.File
	reading sync.WaitGroup
	closing atomic.Bool

	// streamed is set at each piece of a tool call.
	streamed atomic.Bool
	// session is the first that the log names. Grok's output names it only with the model's first words.
	session atomic.Pointer[string]
}

func openDebugLog(private *headless.Private) (*debugLog, error) {
	path := filepath.Join(private.Dir, "debug.log")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, fmt.Errorf("grok needs a named pipe in %s: %w", private.Dir, err)
	}
	// Opening it for writing too does not wait for Grok.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("grok needs a named pipe: %w", err)
	}
	log := &debugLog{pipe: pipe}
	log.reading.Go(log.read)
	return log, nil
}

func (l *debugLog) read() {
	namesSession := regexp.MustCompile(` session\{session_id=([\w-]+)`)
	lines := bufio.NewReader(l.pipe)
	for !l.closing.Load() {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
		if bytes.Contains(line, []byte(streamedPiece)) {
			l.streamed.Store(true)
		}
		if l.session.Load() != nil {
			continue
		}
		if found := namesSession.FindSubmatch(line); found != nil {
			l.session.Store(new(string(found[1])))
		}
	}
}

// close is for when Grok is gone.
func (l *debugLog) close() {
	l.closing.Store(true)
	// On macOS, closing a named pipe does not end a read. This write has a goroutine, since the pipe may be full.
	go func() { _, _ = l.pipe.WriteString("\n") }()
	l.reading.Wait()
	_ = l.pipe.Close()
}
