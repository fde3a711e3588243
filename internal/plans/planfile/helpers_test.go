package planfile

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

// files are the contents of a folder, by their paths.
type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func mustRead(t testing.TB, path string) *Plan {
	t.Helper()
	plan, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func mustParse(t testing.TB, text string) *Plan {
	t.Helper()
	plan, err := ReadMarkdown("plan.md", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// summary writes each task as "ID TITLE <NEEDS (done)", with bars between the tasks.
func summary(plan *Plan) string {
	var tasks []string
	for _, task := range plan.Tasks {
		words := task.ID + " " + task.Title
		if len(task.Needs) > 0 {
			words += " <" + strings.Join(task.Needs, ",")
		}
		if task.Done {
			words += " (done)"
		}
		if task.Skip != "" {
			words += " (skip)"
		}
		tasks = append(tasks, words)
	}
	return strings.Join(tasks, " | ")
}

// check compares a plan with its summary. The notices must hold notice, or be none if that is empty.
func check(t *testing.T, plan *Plan, want, notice string) {
	t.Helper()
	if got := summary(plan); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	notices := strings.Join(plan.Notices, " ")
	if !strings.Contains(notices, notice) || (notice == "" && notices != "") {
		t.Errorf("the notices are %q, want %q", notices, notice)
	}
}

// savings are the ways in which editors and Windows save a text.
var savings = map[string]func(string) string{
	"clean":            func(text string) string { return text },
	"BOM":              func(text string) string { return "\ufeff" + text },
	"CRLF":             withCRLF,
	"CR":               func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"mixed line ends":  func(text string) string { return strings.Replace(text, "\n", "\r\n", 3) },
	"UTF-16LE":         func(text string) string { return asUTF16(withCRLF(text), binary.LittleEndian) },
	"UTF-16BE":         func(text string) string { return asUTF16(text, binary.BigEndian) },
	"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
	"trailing spaces":  func(text string) string { return strings.ReplaceAll(text, "\n", "  \n") },
	"tabs":             func(text string) string { return strings.ReplaceAll(text, "\n  ", "\n\t") },
}

func withCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func asUTF16(text string, order binary.AppendByteOrder) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}
