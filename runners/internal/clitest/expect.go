package clitest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
)

// Transcript puts each message on one line.
func Transcript(messages []runners.Message) (lines []string) {
	for _, m := range messages {
		switch {
		case m.Result != nil && m.Result.IsError:
			lines = append(lines, "error: "+m.Result.Output)
		case m.Result != nil:
			lines = append(lines, "result: "+m.Result.Output)
		case len(m.Calls) > 0:
			lines = append(lines, "call: "+m.Calls[0].Name+" "+m.Calls[0].Arguments)
		default:
			lines = append(lines, string(m.Role)+": "+m.Text)
		}
	}
	return lines
}

// Shown joins the text of the events of one kind.
func Shown(events []runners.Event, kind runners.EventKind) string {
	var text strings.Builder
	for _, e := range events {
		if e.Kind == kind {
			text.WriteString(e.Text)
		}
	}
	return text.String()
}

// ExpectFailure checks that a turn ended with no reply, and with a failure of kind that says something.
func ExpectFailure(t *testing.T, reply string, err error, kind runners.FailureKind, says string) {
	t.Helper()
	if f, ok := errors.AsType[*runners.Failure](err); !ok || f.Kind != kind || !strings.Contains(f.Message, says) || reply != "" {
		t.Errorf("got %.100q and %s %q, want %s %q", reply, runners.KindOf(err), fmt.Sprint(err), kind, says)
	}
}

// Exists reports whether there is a file at the joined path.
func Exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return !errors.Is(err, fs.ErrNotExist)
}

// Tree lists every file under dir with its content.
func Tree(t *testing.T, dir string) (list string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		list += path + " " + strconv.Quote(string(text)) + "\n"
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return list
}
