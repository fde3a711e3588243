package headless

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

const (
	maxMention = 4096
	// maxLookups bounds the work on one prompt. Past it, every mention is escaped.
	maxLookups = 20_000
)

// EscapeMentions returns a prompt that no CLI takes for a command, and from which none inlines a file.
// It puts a heading before a leading slash, and a space after each @ that may name a file.
// Everything else, such as an e-mail address or a decorator, stays as it is.
func (p *Program) EscapeMentions(prompt string) string {
	var b strings.Builder
	start := strings.TrimLeftFunc(prompt, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	if strings.IndexAny(start, "/!$") == 0 {
		b.WriteString("Message:\n\n")
	}
	files := finder{dir: p.Dir, home: p.Getenv("HOME")}
	for {
		before, after, found := strings.Cut(prompt, "@")
		b.WriteString(before)
		if !found {
			return b.String()
		}
		b.WriteByte('@')
		if files.lookups > maxLookups || files.mentioned(after[:min(len(after), maxMention)]) {
			b.WriteByte(' ')
		}
		prompt = after
	}
}

type finder struct {
	dir, home string
	lookups   int
}

// mentioned reports whether text begins with the name of a file, in any CLI's way of ending one.
func (f *finder) mentioned(text string) bool {
	word := firstWord(text)
	if word == "" {
		return false
	}
	if quote := text[:1]; quote == `"` || quote == "'" {
		name, _, _ := strings.Cut(text[1:], quote)
		lineless, _, _ := strings.Cut(name, "#")
		if f.exists(name) || f.exists(lineless) {
			return true
		}
	}
	for i, r := range word {
		// Punctuation ends a name, but a dot, a dash or a slash only if no letter follows.
		inner := strings.ContainsRune("./-_", r) && i+1 < len(word) && isPlain(rune(word[i+1]))
		if !isPlain(r) && !inner && f.exists(word[:i]) {
			return true
		}
	}
	return f.exists(word)
}

func isPlain(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// firstWord ends at a space that has no backslash before it.
func firstWord(text string) string {
	for i, r := range text {
		if unicode.IsSpace(r) && !strings.HasSuffix(text[:i], `\`) {
			return text[:i]
		}
	}
	return text
}

func (f *finder) exists(name string) bool {
	f.lookups++
	// A CLI's shell may have changed its folder, and then a path with ../ can lead anywhere.
	if strings.Contains(name, "../") {
		return true
	}
	if strings.Trim(name, `\`) == "" {
		return false
	}
	for _, path := range []string{name, strings.ReplaceAll(name, `\`, "")} {
		if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || rest[0] == '/') {
			path = f.home + rest
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(f.dir, path)
		}
		if _, err := os.Lstat(path); err == nil {
			return true
		}
	}
	return false
}
