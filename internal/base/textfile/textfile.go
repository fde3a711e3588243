// Package textfile reads text in the encodings that people's editors and shells save it in.
package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Decode returns data as UTF-8 without a byte-order mark. UTF-16 is recognised by its mark, and
// line ends are left alone. What cannot be decoded becomes U+FFFD: the whole text is then returned
// together with an error that names the first damaged line.
func Decode(data []byte) (string, error) {
	const utf32Mark = "\xff\xfe\x00\x00" // starts like the little-endian mark of UTF-16
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")) && !bytes.HasPrefix(data, []byte(utf32Mark)):
		return fromUTF16(data[2:], binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return fromUTF16(data[2:], binary.BigEndian)
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if utf8.ValidString(text) {
		return text, nil
	}
	valid := 0
	for {
		r, size := utf8.DecodeRuneInString(text[valid:])
		if r == utf8.RuneError && size == 1 {
			return strings.ToValidUTF8(text, "\ufffd"), damaged("UTF-8", text[:valid])
		}
		valid += size
	}
}

// IsUTF16 reports whether text that has not been decoded starts with a byte-order mark of UTF-16.
func IsUTF16(raw string) bool {
	return strings.HasPrefix(raw, "\xff\xfe") || strings.HasPrefix(raw, "\xfe\xff")
}

// WithLF returns text with a line feed for each CRLF and each lone CR.
func WithLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func fromUTF16(data []byte, order binary.ByteOrder) (string, error) {
	var text strings.Builder
	var err error
	for len(data) > 0 {
		r, size, ok := nextUTF16(data, order)
		if !ok && err == nil {
			err = damaged("UTF-16", text.String())
		}
		text.WriteRune(r)
		data = data[size:]
	}
	return text.String(), err
}

func nextUTF16(data []byte, order binary.ByteOrder) (r rune, size int, ok bool) {
	if len(data) < 2 {
		return utf8.RuneError, 1, false
	}
	first := rune(order.Uint16(data))
	if !utf16.IsSurrogate(first) {
		return first, 2, true
	}
	if len(data) >= 4 {
		if r := utf16.DecodeRune(first, rune(order.Uint16(data[2:]))); r != utf8.RuneError {
			return r, 4, true
		}
	}
	return utf8.RuneError, 2, false
}

func damaged(encoding, before string) error {
	line := 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
	return fmt.Errorf("line %d is not valid %s: save the text as UTF-8", line, encoding)
}
