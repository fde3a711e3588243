package headless

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
)

const maxLine = 128 << 20

// output is a CLI's standard output. It hands whole lines to the parser, and stops a CLI that has
// gone quiet.
type output struct {
	parser Parser
	report *Report

	line []byte
	// overlong is true while the rest of a line is being skipped.
	overlong bool
	spoke    bool
	// stray keeps lines that are not JSON, which may be all that explains a failure.
	stray child.Tail

	watchdog *child.Watchdog
}

func newOutput(parser Parser, report *Report, patience time.Duration) *output {
	return &output{parser: parser, report: report, watchdog: child.Watch(patience, report.stop)}
}

// Write never fails, because a CLI that is being stopped may yet report what it has used.
func (o *output) Write(p []byte) (int, error) {
	o.spoke = true
	for piece := range bytes.Lines(p) {
		piece, whole := bytes.CutSuffix(piece, []byte("\n"))
		if len(o.line)+len(piece) > maxLine {
			o.line, o.overlong = nil, true
			o.report.billable = true
			o.report.Abort(runners.FailInvalid, fmt.Sprintf("a line of its output is longer than the limit of %d MiB", maxLine>>20))
		}
		if !o.overlong {
			o.line = append(o.line, piece...)
		}
		if whole {
			o.endLine()
		}
	}
	return len(p), nil
}

func (o *output) endLine() {
	line := bytes.TrimSpace(o.line)
	o.line, o.overlong = o.line[:0], false

	// Time spent on the journal is not the CLI's silence.
	o.watchdog.Pause()
	retries := o.report.retries
	if bytes.HasPrefix(line, []byte("{")) {
		o.parser.Line(o.report, line)
	} else if len(line) > 0 {
		_, _ = o.stray.Write(append(line, '\n'))
	}
	// News of a retry is not progress: Codex waits for a lost network for ever.
	if o.report.retries == retries {
		o.watchdog.Feed()
	}
	if len(o.report.open) == 0 {
		o.watchdog.Resume()
	}
}

// close takes a last line that has no line break.
func (o *output) close() {
	o.endLine()
	o.watchdog.Pause()
}

// Decode reports whether line is JSON, and fills in as much of event as fits. Events of a kind
// that the caller does not know may use its field names for values of other types.
func Decode(line []byte, event any) bool {
	err := json.Unmarshal(line, event)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}
