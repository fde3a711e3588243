package mirror

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/mirror/events"
)

const (
	inboxFile = "inbox.jsonl"
	// inboxTail is well over the longest line.
	inboxTail = 64 << 10
)

// fillInbox appends the events that come after its last one, so a crash doubles none.
func (t *threadsPass) fillInbox(news []events.Event) error {
	file, info, err := t.runtime.open(inboxFile, os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	last, torn, err := lastNotice(file, info.Size())
	if err == nil && torn > 0 {
		err = file.Truncate(info.Size() - torn)
	}
	if err != nil {
		return err
	}
	var lines bytes.Buffer
	for _, e := range news {
		t.locate(t.state, &e)
		if e.Seq > last.Seq {
			if err := terminal.WriteJSON(&lines, e.Notice); err != nil {
				return err
			}
		}
	}
	_, err = file.Write(lines.Bytes())
	return err
}

// inboxPredates reports whether the inbox has events, and none since a time.
func (t *threadsPass) inboxPredates(when time.Time) bool {
	file, info, err := t.runtime.open(inboxFile, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	last, _, _ := lastNotice(file, info.Size())
	return last.Seq > 0 && last.Time.Before(when.Truncate(time.Millisecond))
}

// lastNotice also returns the length of a line at the end that was cut short.
func lastNotice(inbox *os.File, size int64) (last events.Notice, torn int64, err error) {
	tail := make([]byte, min(size, inboxTail))
	if _, err := inbox.ReadAt(tail, size-int64(len(tail))); err != nil {
		return last, 0, err
	}
	whole := tail[:bytes.LastIndexByte(tail, '\n')+1]
	for _, line := range slices.Backward(bytes.Split(whole, []byte("\n"))) {
		if json.Unmarshal(line, &last) == nil && last.Seq > 0 {
			break
		}
	}
	return last, int64(len(tail) - len(whole)), nil
}
