package codex

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/textfile"
)

// A rulesFile is one of Codex's files of command rules in which some rule allows.
type rulesFile struct {
	path string
	// patterns has those rules as rota's patterns, as far as they are plain lists of plain words.
	patterns []string
}

// plainWord is a quoted word that means the same in a rule and in a pattern.
const plainWord = `(?:"[\w@%+=:,./-]+"|'[\w@%+=:,./-]+')`

var (
	ruleStart = regexp.MustCompile(`(?m)^\s*prefix_rule\s*\(`)
	// A rule without a decision allows.
	ruleRefusal = regexp.MustCompile(`(?m)^[^#\n]*decision\s*=\s*["'](forbidden|prompt)`)
	// plainRule is the form in which Codex saves a rule. The files are programs, and any other form is left alone.
	plainRule = regexp.MustCompile(`(?m)^prefix_rule\(\s*pattern\s*=\s*\[((?:\s*` + plainWord + `\s*,?)+)\s*\]` +
		`\s*(?:,\s*decision\s*=\s*["']allow["']\s*)?(?:,\s*justification\s*=\s*"[^"\\]*"\s*)?,?\s*\)`)
	ruleWord = regexp.MustCompile(plainWord)
)

func filesThatAllow(dirs []string) (files []rulesFile) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if filepath.Ext(path) != ".rules" {
				continue
			}
			data, _ := bounded.ReadFile(path, bounded.Small) // Codex reports a file that cannot be read.
			text := textfile.Transcode(data)
			if len(ruleStart.FindAll(text, -1)) > len(ruleRefusal.FindAll(text, -1)) {
				files = append(files, rulesFile{path: path, patterns: patternsOf(string(text))})
			}
		}
	}
	return files
}

func patternsOf(rules string) (patterns []string) {
	// A rule may have been put out of use by making it part of a long string.
	if strings.Contains(rules, `"""`) || strings.Contains(rules, `'''`) {
		return nil
	}
	for _, rule := range plainRule.FindAllStringSubmatch(rules, -1) {
		pattern := "run_shell"
		for _, word := range ruleWord.FindAllString(rule[1], -1) {
			pattern += " " + word[1:len(word)-1]
		}
		patterns = append(patterns, pattern+" *")
	}
	return patterns
}
