// Package lineedit reads the inputs of a REPL.
//
// It has an editor of its own, because that of golang.org/x/term stops at 4,096 characters, takes
// each for one column, and cannot be cancelled.
package lineedit

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/rota-agents/rota/internal/base/textfile"
)

// ErrInterrupt means that Ctrl-C dropped the input.
var ErrInterrupt = errors.New("interrupted")

// Options configure an [Editor].
type Options struct {
	In, Out *os.File
	// HistoryFile keeps what is typed at a terminal. If it is empty, the history is not saved.
	HistoryFile string
	// Redact, if set, is applied to an entry before it is saved.
	Redact func(string) string
	// Complete holds the words that Tab completes at the start of an input.
	Complete []string
}

// An Editor reads one input at a time. It is not safe for concurrent use, and needs no closing.
type Editor struct {
	opts    Options
	in      input
	history history
	killed  string
	started bool
}

// New returns an editor. It touches neither the terminal nor the history.
func New(opts Options) *Editor {
	return &Editor{opts: opts, in: input{file: opts.In}, history: history{path: opts.HistoryFile, redact: opts.Redact}}
}

// Read returns the next input, whose lines are joined by "\n". The prompt is one line, may have
// colours, and is shown only if In is a terminal. The error is [ErrInterrupt] after Ctrl-C, io.EOF
// after Ctrl-D or when In has ended, and the cause of ctx once that is done. In is read only during
// the call.
func (e *Editor) Read(ctx context.Context, prompt string) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	switch {
	case !isTerminal(e.opts.In):
		return e.readPlain(ctx)
	case !isTerminal(e.opts.Out):
		_, _ = io.WriteString(e.opts.Out, colours.ReplaceAllString(prompt, ""))
		return e.readPlain(ctx)
	}
	return e.edit(ctx, prompt)
}

func (e *Editor) readPlain(ctx context.Context) (string, error) {
	var lines []string
	for {
		line, err := e.plainLine(ctx)
		if errors.Is(err, io.EOF) && len(lines) > 0 {
			return strings.Join(lines, "\n"), nil
		}
		if err != nil {
			return "", err
		}
		line, continued := strings.CutSuffix(line, `\`)
		lines = append(lines, line)
		if !continued {
			return strings.Join(lines, "\n"), nil
		}
	}
}

func (e *Editor) plainLine(ctx context.Context) (string, error) {
	for searched := 0; ; {
		if i := bytes.IndexByte(e.in.pending[searched:], '\n'); i >= 0 {
			return e.decode(e.in.take(searched + i + 1))
		}
		searched = len(e.in.pending)
		if err := e.in.fill(ctx); errors.Is(err, io.EOF) && searched > 0 {
			return e.decode(e.in.take(searched))
		} else if err != nil {
			return "", err
		}
	}
}

func (e *Editor) decode(line string) (string, error) {
	if !e.started {
		if textfile.IsUTF16(line) {
			return "", errors.New("the input is UTF-16: save it as UTF-8")
		}
		line = strings.TrimPrefix(line, "\ufeff")
		e.started = true
	}
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), nil
}

func isTerminal(file *os.File) (is bool) {
	_ = control(file, func(fd int) error { is = term.IsTerminal(fd); return nil })
	return is
}
