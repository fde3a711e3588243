package settings

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/rota-agents/rota/internal/base/logfile"
)

// logFile is the path of a session's diagnostic log.
func (p *Project) logFile(session string) string {
	return filepath.Join(string(p.Home), "logs", filepath.Base(session)+".jsonl")
}

// RemoveLog deletes a session's diagnostic log.
func (p *Project) RemoveLog(session string) error {
	return errors.Join(os.RemoveAll(p.logFile(session)), os.RemoveAll(logfile.Earlier(p.logFile(session))))
}

// OpenLog returns a session's logger, which also writes to verbose if that is set.
// A log that cannot be written does not stop the turn.
func (p *Project) OpenLog(session string, verbose io.Writer) (_ *slog.Logger, closeLog func()) {
	var handlers []slog.Handler
	if verbose != nil {
		handlers = append(handlers, slog.NewTextHandler(p.Redactor().Writer(verbose), nil))
	}
	closeLog = func() {}
	if !p.Private {
		path := p.logFile(session)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			p.Warnf("this turn has no log: %v", err)
		} else {
			handlers = append(handlers, slog.NewJSONHandler(p.Redactor().Writer(logfile.Writer{File: file, Path: path}), nil))
			closeLog = func() { _ = file.Close() }
		}
	}
	return slog.New(slog.NewMultiHandler(handlers...)), closeLog
}
