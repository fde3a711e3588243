package grok

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

const (
	// logInterval is well below the two seconds that Grok waits before a retry.
	logInterval = 250 * time.Millisecond
	// mostLogRead bounds what is read of a log at one look.
	mostLogRead = 4 << 20
)

// Begin follows what Grok's output leaves out: a tool call that is still being streamed, and retries.
// The prompt has gone by file.
func (p *parser) Begin(r *headless.Report, _ runners.Turn) {
	if p.resumes != "" {
		p.findUpdates()
		p.updates.skip()
	}
	r.Every(logInterval, func() {
		if p.log.streamed.Swap(false) {
			r.Alive()
		}
		for _, failed := range p.readFailedCalls() {
			// An empty answer may be a turn's proper end, so it must not run out the time for retries.
			if failed.Type == "retrying" && !strings.Contains(failed.Reason, emptyAnswerWords) {
				r.Retrying(failed.kind(), failed.Reason)
			}
		}
	})
}

func (p *parser) findUpdates() {
	session := cmp.Or(p.session, p.resumes)
	if logged := p.log.session.Load(); logged != nil {
		session = cmp.Or(session, *logged)
	}
	if session == "" {
		return
	}
	for _, path := range sessionFiles(p.home, session, "updates.jsonl") {
		p.updates.path = path
	}
}

// readFailedCalls returns those that Grok has added to the session's updates.jsonl.
func (p *parser) readFailedCalls() (added []failedCall) {
	if p.updates.path == "" {
		p.findUpdates()
	}
	for line := range bytes.Lines(p.updates.news()) {
		var entry struct{ Params struct{ Update failedCall } }
		if headless.Decode(line, &entry) && entry.Params.Update.SessionUpdate == "retry_state" {
			p.lastFailed = entry.Params.Update
			added = append(added, p.lastFailed)
		}
	}
	return added
}

// A growingFile is a log that another process appends to. One that cannot be read has no news.
type growingFile struct {
	path   string
	offset int64
}

// skip passes over what the file holds already.
func (f *growingFile) skip() {
	if info, err := os.Stat(f.path); err == nil {
		f.offset = info.Size()
	}
}

// news returns the whole lines that have been added. A line longer than mostLogRead comes in parts.
func (f *growingFile) news() []byte {
	info, err := os.Stat(f.path)
	if err != nil || !info.Mode().IsRegular() || info.Size() <= f.offset {
		return nil
	}
	file, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer file.Close()
	added, _ := io.ReadAll(io.NewSectionReader(file, f.offset, mostLogRead))
	if end := bytes.LastIndexByte(added, '\n'); end >= 0 || len(added) < mostLogRead {
		added = added[:end+1]
	}
	f.offset += int64(len(added))
	return added
}
