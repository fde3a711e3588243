package grok

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// withoutAbandoned takes off the front of a reply what was streamed by model calls that Grok then
// made again. Its output does not mark them, but the history that it keeps for the model lacks them.
func withoutAbandoned(reply, home, session string) string {
	for _, path := range sessionFiles(home, session, "chat_history.jsonl") {
		history, _ := bounded.ReadFile(path, bounded.Large)
		if kept := lastAnswer(history); strings.TrimSpace(kept) != "" && strings.HasSuffix(reply, kept) {
			return kept
		}
	}
	return reply
}

// sessionFiles returns where a session's file lies. Its folder is under one that is named after
// the workspace's path, in a spelling that is Grok's own.
func sessionFiles(home, session, name string) (found []string) {
	folders, _ := fs.Glob(os.DirFS(home), "sessions/*")
	for _, folder := range folders {
		if path := filepath.Join(home, folder, filepath.Base(session), name); paths.IsFile(path) {
			found = append(found, path)
		}
	}
	return found
}

// lastAnswer returns what the model has said since its last input, or else what it said before the last tool call.
func lastAnswer(history []byte) string {
	var text, beforeCall string
	for line := range bytes.Lines(history) {
		var entry struct{ Type, Content string }
		headless.Decode(line, &entry)
		switch entry.Type {
		case "assistant":
			text += entry.Content
		case "tool_result":
			beforeCall = cmp.Or(text, beforeCall)
			text = ""
		case "user":
			text = ""
			beforeCall = ""
		}
	}
	return cmp.Or(text, beforeCall)
}
