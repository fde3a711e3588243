package mcpclient

import (
	"strings"
	"sync"
)

// A tail keeps the end of what a server logs.
type tail struct {
	mu   sync.Mutex
	data []byte
}

// Far more is kept than shown, so that a secret which the cut runs through is not in view.
const tailKept, tailShown = 64 << 10, 1500

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-tailKept):]...)
	t.data = t.data[max(0, len(t.data)-tailKept):]
	return len(p), nil
}

// show returns the last of the log as an ending for a message, or "" if the log is empty.
func (t *tail) show(s Server) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(s.scrub(string(t.data)))
	if text == "" {
		return ""
	}
	text = strings.ToValidUTF8(text[max(0, len(text)-tailShown):], "")
	return "\nIts last output:\n  " + strings.ReplaceAll(text, "\n", "\n  ")
}
