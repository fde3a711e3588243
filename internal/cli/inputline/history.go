package inputline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/textfile"
	"github.com/rota-agents/rota/internal/cli/textbox"
)

const (
	maxEntries = 1000
	// maxSavedEntry keeps one large paste from pushing everything else out of the file.
	maxSavedEntry  = 64 << 10
	maxHistoryFile = 1 << 20
	lockTimeout    = 10 * time.Second
)

// A history is what was entered before, in this process and in earlier ones.
type history struct {
	historyFile
	entries []string
	loaded  bool
	// warning reports only the first failure to save.
	warning sync.Once
}

// A historyFile holds one JSON string a line, so that entries may have several lines. Without a path it saves nothing.
type historyFile struct {
	path   string
	redact func(string) string
}

// recall returns the entries, oldest first.
func (h *history) recall() []string {
	if !h.loaded && h.path != "" {
		h.entries, _ = readHistory(h.path) // saving will report the cause
	}
	h.loaded = true
	return h.entries
}

func (h *history) add(text string) {
	if strings.TrimSpace(text) != "" {
		h.entries = appendEntry(h.recall(), text, 2*textbox.MaxSize)
	}
}

func (h historyFile) save(ctx context.Context, text string) error {
	if h.path == "" || len(text) > maxSavedEntry || strings.TrimSpace(text) == "" {
		return nil
	}
	if h.redact != nil {
		text = h.redact(text)
	}
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(h.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	entries, err := readHistory(h.path)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	for _, entry := range appendEntry(entries, text, maxHistoryFile) {
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	return atomicfile.Write(h.path, data.Bytes(), 0o600)
}

// appendEntry adds text unless it repeats the last entry, and drops the oldest that do not fit.
func appendEntry(entries []string, text string, maxBytes int) []string {
	if len(entries) == 0 || entries[len(entries)-1] != text {
		entries = append(entries, text)
	}
	for i, entry := range slices.Backward(entries) {
		maxBytes -= len(entry)
		if maxBytes < 0 || len(entries)-i > maxEntries {
			return slices.Delete(entries, 0, i+1)
		}
	}
	return entries
}

// readHistory skips damaged lines.
func readHistory(path string) (entries []string, err error) {
	data, err := bounded.ReadFile(path, bounded.Large)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range bytes.Lines(textfile.Transcode(data)) {
		var entry string
		if json.Unmarshal(line, &entry) == nil && entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries, err
}
