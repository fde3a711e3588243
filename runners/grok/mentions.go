package grok

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

const (
	wordJoiner = "\u2060"
	maxPath    = 4096
	// maxMentions bounds the work on one prompt. Past it, every @ is masked.
	maxMentions = 20_000
)

// maskMentions puts an invisible character after each @ whose next word names a file. A space is
// not enough, because Grok skips any number of them and inlines the file all the same.
func maskMentions(prompt, dir string) string {
	var b strings.Builder
	for n := 0; ; n++ {
		before, after, found := strings.Cut(prompt, "@")
		b.WriteString(before)
		if !found {
			return b.String()
		}
		b.WriteByte('@')
		if n > maxMentions || namesFile(strings.TrimLeftFunc(after, unicode.IsSpace), dir) {
			b.WriteString(wordJoiner)
		}
		prompt = after
	}
}

func namesFile(text, dir string) bool {
	word := text[:min(len(text), maxPath)]
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word = word[:end]
	}
	if len(word) == maxPath || strings.Contains(word, "../") {
		return true
	}
	beforeNext, _, _ := strings.Cut(word, "@")
	for _, name := range []string{word, beforeNext} {
		lineless := name[:max(0, strings.LastIndex(name, ":"))]
		if isFile(name, dir) || isFile(lineless, dir) {
			return true
		}
	}
	return false
}

func isFile(name, dir string) bool {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}
