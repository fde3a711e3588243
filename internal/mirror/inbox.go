package mirror

import (
	"bytes"
	"encoding/json"
	"os"

	"github.com/rota-agents/rota/internal/events"
	"github.com/rota-agents/rota/internal/terminal"
)

const (
	inboxFile = "inbox.jsonl"
	// inboxTail is well over the longest line.
	inboxTail = 64 << 10
)

// fillInbox appends the events that come after its last line, so a crash doubles none.
func (t *threadsPass) fillInbox(news []events.Event) error {
	file, info, err := t.runtime.open(inboxFile, os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	tail := make([]byte, min(info.Size(), inboxTail))
	if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return err
	}
	whole := tail[:bytes.LastIndexByte(tail, '\n')+1]
	if torn := len(tail) - len(whole); torn > 0 {
		if err := file.Truncate(info.Size() - int64(torn)); err != nil {
			return err
		}
	}
	var last events.Notice
	for line := range bytes.Lines(whole) {
		tail = line
	}
	// If somebody has spoilt that line, the cursor is all there is to go by.
	_ = json.Unmarshal(tail[:min(len(tail), len(whole))], &last)

	var lines bytes.Buffer
	for _, e := range news {
		if t.locate(t.state, &e); e.Seq > last.Seq {
			if err := terminal.WriteJSON(&lines, e.Notice); err != nil {
				return err
			}
		}
	}
	_, err = file.Write(lines.Bytes())
	return err
}
