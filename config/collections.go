package config

import (
	"regexp"
	"strings"

	"github.com/rota-agents/rota/internal/base/expand"
	"github.com/rota-agents/rota/internal/domain/tags"
)

const maxTags = 20

// asList parses each item of a list. A single value counts as a list of one item.
func asList(n *node, parse func(*node) (string, error)) ([]string, error) {
	items := n.children
	switch {
	case n.kind == mapping:
		return nil, n.expected(`a list, such as ["a", "b"]`)
	case n.kind == scalar && n.text != "":
		items = []*node{n}
	}
	var texts []string
	for _, item := range items {
		if item.kind == null && item.text == "" {
			return nil, item.errorf("an item of the list is empty: remove it")
		}
		text, err := parse(item)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func asLines(n *node) ([]string, error) {
	return asList(n, func(item *node) (string, error) {
		text, err := asLine(item)
		if text == "" && err == nil {
			err = item.errorf("an item of the list is empty: remove it")
		}
		return text, err
	})
}

func asArguments(n *node) ([]string, error) {
	if n.kind == scalar {
		if text, err := asLine(n); err != nil {
			return nil, err
		} else if strings.Contains(text, " ") {
			return nil, n.errorf(`this is one string with spaces, and no shell will split it: write a list, such as ["python3", "agent.py"]`)
		}
		return asList(n, asLine)
	}
	return asList(n, asText)
}

func asCommand(n *node) ([]string, error) {
	command, err := asArguments(n)
	if len(command) > 0 && strings.TrimSpace(command[0]) == "" {
		return nil, n.errorf("the first item is empty: it must name the program")
	}
	return command, err
}

func asTags(n *node) ([]string, error) {
	all, err := asLines(n)
	if len(all) > maxTags {
		return nil, n.errorf("there are %d tags: keep at most %d", len(all), maxTags)
	}
	for i := 0; i < len(all) && err == nil; i++ {
		if all[i], err = tags.Parse(all[i]); err != nil {
			return nil, n.errorf("%v", err)
		}
	}
	return all, err
}

var (
	envName    = regexp.MustCompile(`^[^= ]+$`)
	headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

func asEnv(n *node) (map[string]string, error) { return asMap(n, envName, exact, asText) }

func asHeaders(n *node) (map[string]string, error) {
	return asMap(n, headerName, strings.ToLower, asLine)
}

var credentialHeader = regexp.MustCompile(`(?i)(key|token|secret|password|authorization|cookie)$`)

// asProviderHeaders keeps credentials out of the file, which gets committed, and which models' commands can read.
func asProviderHeaders(n *node) (map[string]string, error) {
	return asMap(n, headerName, strings.ToLower, func(header *node) (string, error) {
		value, err := asLine(header)
		if value != "" && credentialHeader.MatchString(header.name) && len(expand.Variables(value)) == 0 {
			return "", header.errorf("keys do not belong in this file: put the key in an environment variable, and write ${NAME} here")
		}
		return value, err
	})
}

// asMap keeps the names exactly as written.
func asMap(n *node, valid *regexp.Regexp, canonical func(string) string, parse func(*node) (string, error)) (map[string]string, error) {
	entries, err := n.entries(`names and values, such as "NAME: value"`, canonical)
	if len(entries) == 0 {
		return nil, err
	}
	texts := map[string]string{}
	for _, entry := range entries {
		if !valid.MatchString(entry.name) {
			return nil, entry.errorf("not a valid name: use letters, digits, _ and -")
		}
		if texts[entry.name], err = parse(entry); err != nil {
			return nil, err
		}
	}
	return texts, nil
}
