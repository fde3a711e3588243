// Package prisma reads the models of a Prisma schema.
package prisma

import (
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
)

// Parse adds the schema's models, views and composite types to the file.
func Parse(file *facts.File, text string) error {
	var model *facts.Schema
	for _, statement := range statements(text) {
		words := statement.words
		switch last := words[len(words)-1]; {
		case last == "{" && len(words) == 3 && (words[0] == "model" || words[0] == "view" || words[0] == "type"):
			model = &facts.Schema{Name: words[1], Type: "prisma", File: file.Path, Line: statement.line, Confidence: 0.95}
		case model == nil:
		case last == "}":
			file.Schemas = append(file.Schemas, *model)
			model = nil
		case len(words) > 1 && words[0][0] != '@':
			model.Shape = append(model.Shape, facts.Field{Name: words[0], Text: strings.Join(words[1:], " ")})
		}
	}
	if model != nil {
		return fmt.Errorf("line %d: the model is never closed", model.Line)
	}
	return nil
}

type statement struct {
	line  int
	words []string
}

// statements splits the text at braces, and at line ends outside parentheses. It drops comments.
func statements(text string) []statement {
	var all []statement
	line := 1
	depth := 0
	fresh := true
	for text != "" {
		length, isWord := piece(text)
		word := text[:length]
		text = text[length:]
		if !isWord {
			line += strings.Count(word, "\n")
			fresh = fresh || (word == "\n" && depth <= 0)
			continue
		}
		if fresh || word == "}" {
			all = append(all, statement{line: line})
			depth = 0
		}
		all[len(all)-1].words = append(all[len(all)-1].words, word)
		fresh = word == "{" || word == "}"
		for i, part := range strings.Split(strings.ReplaceAll(word, `\"`, ""), `"`) {
			if i%2 == 0 {
				depth += strings.Count(part, "(") - strings.Count(part, ")")
			}
		}
	}
	return all
}

// piece returns the length of the word, space or comment that starts the text.
func piece(text string) (length int, isWord bool) {
	switch {
	case strings.HasPrefix(text, "//"):
		comment, _, _ := strings.Cut(text, "\n")
		return len(comment), false
	case strings.HasPrefix(text, "/*"):
		_, rest, _ := strings.Cut(text[2:], "*/")
		return len(text) - len(rest), false
	case text[0] <= ' ':
		return 1, false
	case text[0] == '{' || text[0] == '}':
		return 1, true
	}
	for quoted := false; length < len(text) && text[length] != '\n'; length++ {
		switch c := text[length]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			length++
		case !quoted && (c <= ' ' || c == '{' || c == '}' || strings.HasPrefix(text[length:], "//")):
			return length, true
		}
	}
	return min(length, len(text)), true
}
