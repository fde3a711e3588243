package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/base/textfile"
)

const (
	maxFileSize = 1 << 20

	smartQuotes      = "“”„‘’‚«»"
	smartQuoteAdvice = `smart quotes do not quote: replace them with straight ones (")`
)

func parseFile(path string) (*node, error) {
	data, err := readData(path)
	if err != nil {
		return nil, err
	}
	return parseData(path, data)
}

func readData(path string) ([]byte, error) {
	data, err := readLimited(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, invalid("%s: %w: the configuration must be a file that you can read", path, pathErr.Err)
	}
	if err != nil {
		return nil, invalid("%s: %w", path, err)
	}
	return data, nil
}

func isTOML(path string) bool { return strings.EqualFold(filepath.Ext(path), ".toml") }

// parseData reads TOML if the name says so, and otherwise YAML.
func parseData(path string, data []byte) (*node, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, invalid("%s: %w", path, err)
	}
	if strings.Contains(text, "\x00") {
		return nil, invalid("%s: the file has NUL bytes, as UTF-16 without a byte-order mark does: save it as UTF-8", path)
	}
	text = textfile.WithLF(text)
	if isTOML(path) {
		return parseTOML(path, text)
	}
	return parseYAML(path, text)
}

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errors.New("the file is over the limit of 1 MiB: check that it is rota's configuration")
	}
	return data, err
}

// lineOf returns line n, counting from 1, or "".
func lineOf(lines []string, n int) string {
	if n >= 1 && n <= len(lines) {
		return lines[n-1]
	}
	return ""
}

// pasteAdvice recognises what word processors and web pages leave in a line that does not parse.
func pasteAdvice(line string) string {
	if strings.HasPrefix(line, "```") {
		return "this is a Markdown code fence: remove both ``` lines"
	}
	if i := strings.IndexFunc(line, func(r rune) bool { return r != '\t' && unprintable(r) }); i >= 0 {
		return invisibleAdvice(line[i:])
	}
	if strings.ContainsAny(line, "“”‘„") {
		return smartQuoteAdvice
	}
	return ""
}

// invisibleAdvice is about the first character of text.
func invisibleAdvice(text string) string {
	r, _ := utf8.DecodeRuneInString(text)
	if r == '\u00a0' {
		return "found a non-breaking space (U+00A0): replace it with an ordinary one"
	}
	return fmt.Sprintf("found the invisible character %U: remove it", r)
}
