package headless

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
)

const maxLine = 128 << 20

// output is what a CLI prints during one turn. It hands lines to the parser, and stops a CLI that
// has gone quiet.
type output struct {
	parser Parser
	report *Report

	spoke bool
	// stray keeps lines that are not JSON, which may be all that explains a failure.
	stray, stderr child.Tail
	startup       startup
}

func (o *output) tookStdout(partial []byte, fits bool) {
	o.spoke = true
	if !fits {
		o.report.billable = true
		o.report.Abort(runners.FailInvalid, fmt.Sprintf("a line of its output is longer than the limit of %d MiB", maxLine>>20))
	}
	if !isEvent(partial) {
		o.startup.see(o.report, partial) // A question has no line break after it.
	}
}

func (o *output) tookStderr(data []byte) {
	_, _ = o.stderr.Write(data)
	o.startup.see(o.report, data)
}

func (o *output) stdoutLine(line []byte) {
	r := o.report
	retries := r.retries
	// Time spent on the journal is not the CLI's silence.
	r.watchdog.Pause()
	if isEvent(line) {
		o.startup.end()
		o.parser.Line(r, line)
	} else {
		o.startup.see(r, line)
		_, _ = o.stray.Write(append(line, '\n'))
	}
	// News of a retry is not progress.
	if r.retries == retries {
		r.watchdog.Feed()
	}
	r.watch()
}

func (o *output) stderrLine(line []byte) {
	if parser, ok := o.parser.(StderrParser); ok {
		parser.Stderr(o.report, child.Plain(string(line)))
		o.report.watch()
	}
}

func (o *output) close() {
	o.startup.end()
	o.report.close()
}

// outputTail returns the end of the CLI's output, which may explain a failure.
func (o *output) outputTail() string { return cmp.Or(o.stderr.String(), o.stray.String()) }

func isEvent(line []byte) bool { return bytes.HasPrefix(line, []byte("{")) }

// Decode reports whether line is JSON, and fills in as much of event as fits. Events of a kind
// that the caller does not know may use its field names for values of other types.
func Decode(line []byte, event any) bool {
	err := json.Unmarshal(line, event)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}
