package app

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/rota-agents/rota/internal/base/logfile"
)

// logFile is the path of a session's diagnostic log.
func (a *App) logFile(session string) string {
	return filepath.Join(string(a.Home), "logs", filepath.Base(session)+".jsonl")
}

func (a *App) removeLog(session string) error {
	return errors.Join(os.RemoveAll(a.logFile(session)), os.RemoveAll(logfile.Earlier(a.logFile(session))))
}

// openLog returns a session's logger, which also writes to verbose if that is set.
// A log that cannot be written does not stop the turn.
func (a *App) openLog(session string, verbose io.Writer) (_ *slog.Logger, closeLog func()) {
	var handlers []slog.Handler
	if verbose != nil {
		handlers = append(handlers, slog.NewTextHandler(a.Redactor().Writer(verbose), nil))
	}
	closeLog = func() {}
	if !a.Private {
		path := a.logFile(session)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			a.Warn("this turn has no log: " + err.Error())
		} else {
			handlers = append(handlers, slog.NewJSONHandler(a.Redactor().Writer(logfile.Writer{File: file, Path: path}), nil))
			closeLog = func() { _ = file.Close() }
		}
	}
	return slog.New(slog.NewMultiHandler(handlers...)), closeLog
}
