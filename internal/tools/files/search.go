package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const (
	maxSearchedLine = 16 << 20
	maxShownLine    = 400
)

var errBinary = errors.New("it is " + binaryFile)

// A searcher finds the lines that match an expression. It is safe for concurrent use.
type searcher struct {
	re *regexp.Regexp
	// needle is lower-case text that every match holds in some case. Looking for it in a block is
	// many times faster than running the expression on each line.
	needle []byte
}

func newSearcher(pattern string, ignoreCase bool) (*searcher, error) {
	if pattern == "" {
		return nil, errors.New("pattern is empty: to list files, use glob")
	}
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf(`%w: put \ before a character such as ( or [ to match it literally`, err)
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	needle := strings.ToLower(requiredText(parsed))
	if strings.Contains(needle, "\n") {
		return nil, errors.New("pattern holds a line end, but each line is searched on its own: search for one of the lines")
	}
	return &searcher{re: re, needle: []byte(needle)}, nil
}

// requiredText returns ASCII text that is part of every match, or "".
func requiredText(re *syntax.Regexp) string {
	longest := ""
	switch re.Op {
	case syntax.OpLiteral:
		if text := string(re.Rune); len(text) == len(re.Rune) {
			return text
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if text := requiredText(sub); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

func (s *searcher) mayMatch(text []byte) bool {
	// The long s matches s when case is ignored, yet is its own lower case.
	return len(s.needle) == 0 || bytes.Contains(bytes.ToLower(text), s.needle) || bytes.Contains(text, []byte("ſ"))
}

// search calls found for each matching line until that returns false. The buffer may be nil.
func (s *searcher) search(r io.Reader, buffer []byte, found func(number int, text string) bool) error {
	blocks := bufio.NewScanner(r)
	blocks.Buffer(buffer, maxSearchedLine)
	blocks.Split(textBlocks())
	number := 0
	for blocks.Scan() {
		block := blocks.Bytes()
		if number == 0 {
			block = bytes.TrimPrefix(block, []byte(byteOrderMark))
		}
		if !s.mayMatch(block) {
			number += bytes.Count(block, []byte("\n"))
			continue
		}
		for line := range bytes.Lines(block) {
			number++
			line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
			if s.mayMatch(line) && s.re.Match(line) && !found(number, s.excerpt(line)) {
				return nil
			}
		}
	}
	if errors.Is(blocks.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB, so the search ended there", number+1, maxSearchedLine>>20)
	}
	return blocks.Err()
}

// textBlocks splits a file into runs of whole lines, and fails if it is not text.
func textBlocks() bufio.SplitFunc {
	sniffed := false
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !sniffed && (atEOF || len(data) >= sniffSize) {
			switch kind := notText(string(data[:min(len(data), sniffSize)])); kind {
			case "":
				sniffed = true
			case binaryFile:
				return 0, nil, errBinary
			default:
				return 0, nil, errors.New("it is " + kind)
			}
		}
		end := len(data)
		if !atEOF {
			end = bytes.LastIndexByte(data, '\n') + 1
		}
		if !sniffed || end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	}
}

// excerpt cuts a long line down to the surroundings of its first match.
func (s *searcher) excerpt(line []byte) string {
	if len(line) <= maxShownLine {
		return strings.ToValidUTF8(string(line), string(utf8.RuneError))
	}
	start := max(0, s.re.FindIndex(line)[0]-maxShownLine/4)
	end := min(len(line), start+maxShownLine)
	return fmt.Sprintf("%s [bytes %d-%d of a line of %d]", bytes.ToValidUTF8(line[start:end], nil), start, end, len(line))
}
