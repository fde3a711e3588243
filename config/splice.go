package config

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strings"
	"unicode/utf16"
)

// A splice replaces a range of a file's text. Offsets count each line end as one byte.
type splice struct {
	from, to int
	text     string
}

var lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

// on makes the splice in text that has its own line ends. New lines end like the first.
func (s splice) on(raw string) string {
	offset := func(n int) (i int) {
		for ; n > 0 && i < len(raw); n, i = n-1, i+1 {
			if strings.HasPrefix(raw[i:], "\r\n") {
				i++
			}
		}
		return i
	}
	if end := lineEnd.FindString(raw); end != "" {
		s.text = strings.ReplaceAll(s.text, "\n", end)
	}
	return raw[:offset(s.from)] + s.text + raw[offset(s.to):]
}

// endOfLine returns the offset of the first line end from offset on, or else of the text's end.
func endOfLine(text string, offset int) int {
	line, _, _ := strings.Cut(text[offset:], "\n")
	return offset + len(line)
}

// linesAfter inserts lines below the one that holds offset.
func linesAfter(text string, offset int, lines string) splice {
	end := endOfLine(text, offset)
	switch {
	case end < len(text):
		end++
	case text != "" && !strings.HasSuffix(text, "\n"):
		lines = "\n" + lines
	}
	return splice{end, end, lines + "\n"}
}

// encodeLike gives text the encoding and the byte-order mark of old.
func encodeLike(old []byte, text string) []byte {
	for mark, order := range map[string]binary.AppendByteOrder{"\xff\xfe": binary.LittleEndian, "\xfe\xff": binary.BigEndian} {
		if data := []byte(mark); bytes.HasPrefix(old, data) {
			for _, unit := range utf16.Encode([]rune(text)) {
				data = order.AppendUint16(data, unit)
			}
			return data
		}
	}
	if bytes.HasPrefix(old, []byte("\ufeff")) {
		text = "\ufeff" + text
	}
	return []byte(text)
}
