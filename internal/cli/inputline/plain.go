package inputline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/textfile"
)

// A Plain reads a REPL's prompts from a file or a pipe. It has no goroutine, which could not be stopped while it blocks.
type Plain struct {
	File *os.File

	pending []byte
	started bool
}

// Read returns the next line, joined by "\n" with those that a backslash continues. The error is io.EOF
// at the end, and the cause of ctx once that is done.
func (p *Plain) Read(ctx context.Context) (string, error) {
	var lines []string
	for {
		line, err := p.line(ctx)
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

// plainPoll is the longest wait before a look at the context.
const plainPoll = 50 * time.Millisecond

func (p *Plain) line(ctx context.Context) (string, error) {
	fd := int(p.File.Fd())
	for searched := 0; ctx.Err() == nil; {
		if i := bytes.IndexByte(p.pending[searched:], '\n'); i >= 0 {
			return p.take(searched + i + 1)
		}
		searched = len(p.pending)
		if searched > bounded.Large {
			return "", fmt.Errorf("a line of the input is over the limit of %d MiB", bounded.Large>>20)
		}
		awaitInput(plainPoll, fd)
		var err error
		p.pending, err = readWaiting(fd, p.pending)
		if errors.Is(err, io.EOF) && searched > 0 {
			return p.take(searched)
		}
		if err != nil {
			return "", err
		}
	}
	return "", context.Cause(ctx)
}

func (p *Plain) take(length int) (string, error) {
	line := string(p.pending[:length])
	p.pending = p.pending[length:]
	if !p.started {
		if textfile.IsUTF16(line) {
			return "", errors.New("the input is UTF-16: save it as UTF-8")
		}
		line = strings.TrimPrefix(line, "\ufeff")
		p.started = true
	}
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), nil
}
