package memory

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/runners"
)

const (
	mostPaths      = 50
	longestLogText = 200
)

// Drop returns notes that say nothing new but the paths.
func (p Plan) Drop() runners.Notes { return bound(p.notes, p.limit) }

// Log returns notes that list the prompts, replies and calls, without results.
func (p Plan) Log() runners.Notes {
	notes := p.notes
	messages := slices.Concat(p.batches...)
	failed := failures(messages)
	lines := []string{notes.Log}
	for _, m := range messages {
		switch {
		case m.Role == runners.RoleUser:
			lines = append(lines, "prompt "+strconv.Quote(head(m.Text, 2*longestLogText)))
		case m.Text != "":
			lines = append(lines, "I said "+strconv.Quote(head(m.Text, longestLogText)))
		}
		for _, call := range m.Calls {
			line := fmt.Sprintf("I called %s %s", call.Name, shortenArguments(call.Arguments, longestLogText/2))
			if failed[call.ID] {
				line += " (failed)"
			}
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	notes.Log = strings.TrimSpace(strings.Join(lines, "\n"))
	return bound(notes, p.limit)
}

// bound cuts the summaries down to limit. The log keeps its latest lines, in the room that is left.
func bound(notes runners.Notes, limit int) runners.Notes {
	total := len(notes.User) + len(notes.Assistant) + len(notes.System)
	if total > limit {
		for _, lane := range []*string{&notes.User, &notes.Assistant, &notes.System} {
			*lane = middle(*lane, len(*lane)*limit/total)
		}
	}
	for len(notes.Log) > max(limit-total, limit/4) {
		_, notes.Log, _ = strings.Cut(notes.Log, "\n")
	}
	return notes
}

func failures(messages []runners.Message) map[string]bool {
	failed := map[string]bool{}
	for _, m := range messages {
		if m.Result != nil && m.Result.IsError {
			failed[m.Result.ID] = true
		}
	}
	return failed
}

// pin adds the files that messages read or changed, and returns the latest that fit in limit.
func pin(paths []string, messages []runners.Message, limit int) []string {
	paths = slices.Clone(paths)
	failed := failures(messages)
	for _, m := range messages {
		for _, call := range m.Calls {
			if !failed[call.ID] {
				paths = append(paths, filesOf(call)...)
			}
		}
	}
	var pinned []string
	for _, path := range slices.Backward(paths) {
		if size := len(strconv.Quote(path)) + 1; path != "" && size <= limit && len(pinned) < mostPaths && !slices.Contains(pinned, path) {
			pinned = append(pinned, path)
			limit -= size
		}
	}
	slices.Reverse(pinned)
	return pinned
}

// searches are the tools whose path says where to look, not which file was read.
var searches = []string{"list_dir", "glob", "grep", "git_diff"}

func filesOf(call runners.ToolCall) []string {
	var arguments struct{ Path, Patch string }
	if slices.Contains(searches, call.Name) || json.Unmarshal([]byte(call.Arguments), &arguments) != nil {
		return nil
	}
	files := []string{arguments.Path}
	previous := ""
	for line := range strings.Lines(arguments.Patch) {
		if name, ok := strings.CutPrefix(line, "+++ "); ok && strings.HasPrefix(previous, "--- ") {
			name, _, _ = strings.Cut(strings.TrimSpace(name), "\t")
			if name != "/dev/null" {
				files = append(files, strings.TrimPrefix(name, "b/"))
			}
		}
		previous = line
	}
	return files
}
