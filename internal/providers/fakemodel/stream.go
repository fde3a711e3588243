package fakemodel

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"time"
	"unicode/utf8"
)

// A stream writes server-sent events. Once the client has gone, it drops them.
type stream struct {
	w    http.ResponseWriter
	pace time.Duration
	done <-chan struct{}
}

// send writes data as JSON. The Chat protocol's events have no name.
func (s *stream) send(name string, data any) {
	encoded, err := json.Marshal(data)
	if err != nil {
		panic(fmt.Sprintf("fakemodel: the script's reply cannot be sent: %v", err))
	}
	s.sendRaw(name, encoded)
}

func (s *stream) sendRaw(name string, data []byte) {
	if name != "" {
		fmt.Fprintf(s.w, "event: %s\n", name)
	}
	fmt.Fprintf(s.w, "data: %s\n\n", data)
	_ = http.NewResponseController(s.w).Flush()
}

// keepAlive sends nothing but empty lines for a time. Google's SDK cannot read a comment.
func (s *stream) keepAlive(duration time.Duration) {
	const interval = 100 * time.Millisecond
	for range duration / interval {
		fmt.Fprintln(s.w)
		_ = http.NewResponseController(s.w).Flush()
		select {
		case <-time.After(interval):
		case <-s.done:
			return
		}
	}
}

// pieces yields text in parts of whole characters, and keeps the pace after each.
func (s *stream) pieces(text string) iter.Seq[string] {
	const smallest, most = 6, 200
	size := max(smallest, len(text)/most)
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			n := min(size, len(rest))
			for n < len(rest) && !utf8.RuneStart(rest[n]) {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
			select {
			case <-time.After(s.pace):
			case <-s.done:
			}
		}
	}
}

func newID(prefix string) string { return prefix + "_" + rand.Text() }

// sign stands in for a provider's signature over reasoning, so that an altered copy is noticed.
func sign(reasoning string) string {
	sum := sha256.Sum256([]byte(reasoning))
	return hex.EncodeToString(sum[:])
}
