package planfile

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/textfile"
)

// Read reads the plan in a file, or the one plan that a folder holds.
func Read(path string) (*Plan, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if !paths.IsDir(path) {
		return readFile(path, bounded.ReadArgument)
	}
	path, err = planIn(path)
	if err != nil {
		return nil, err
	}
	if paths.IsDir(path) {
		return readBacklog(path)
	}
	return readFile(path, bounded.ReadFile)
}

// ReadMarkdown reads a plan that is not in a file. Errors and Task.File call it name.
func ReadMarkdown(name string, content []byte) (*Plan, error) {
	text, err := decode(name, content)
	if err != nil {
		return nil, err
	}
	if isBacklogTask(text) {
		return readLoneTask(name, text)
	}
	return readChecklist(name, text)
}

type reader func(path string, limit int64) ([]byte, error)

func readFile(path string, read reader) (*Plan, error) {
	text, err := readText(path, read)
	if err != nil {
		return nil, err
	}
	switch ending := fold(filepath.Ext(path)); {
	case ending == ".jsonl":
		return readBeads(path, text)
	case ending == ".json":
		return readTaskMaster(path, text)
	case !isBacklogTask(text):
		return readChecklist(path, text)
	case filepath.Base(filepath.Dir(path)) == "tasks":
		return readBacklogTask(path, text)
	}
	return readLoneTask(path, text)
}

func readText(path string, read reader) (string, error) {
	content, err := read(path, MaxSize)
	if bounded.IsTooLarge(err) {
		return "", tooLarge(path)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, paths.Cause(err))
	}
	return decode(path, content)
}

// decode keeps the line ends, so that Tick can write the text back.
func decode(file string, content []byte) (string, error) {
	if len(content) > MaxSize {
		return "", tooLarge(file)
	}
	text, err := textfile.Decode(content)
	if err != nil {
		return "", errorAt(file, lineAt(text, strings.IndexAny(text, "\ufffd\x00")), "%w", err)
	}
	if at := strings.IndexByte(text, 0); at >= 0 {
		return "", errorAt(file, lineAt(text, at), "this is not plain text: save the plan as UTF-8")
	}
	if strings.Contains(text, "\x1b") {
		if at := colouredLine().FindStringIndex(text); at != nil {
			return "", errorAt(file, lineAt(text, at[1]), "this line starts with a terminal's colour code, which could hide a task: remove the codes")
		}
	}
	return text, nil
}

var colouredLine = lazyPattern(`(?:^|[\r\n])[ \t]*\x1b`)

func tooLarge(file string) error {
	return errorAt(file, 0, "the plan is over the limit of %d MiB: split it, or remove the tasks that are done", MaxSize>>20)
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(textfile.WithLF(text[:min(max(offset, 0), len(text))]), "\n")
}
