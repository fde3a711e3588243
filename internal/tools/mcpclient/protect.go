package mcpclient

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
)

// protection says why a call needs a person, if a string anywhere in its arguments is evidently a
// protected path. It is a guard rail: only the server knows what its arguments mean.
func (o Options) protection(arguments json.RawMessage) string {
	if o.Protected == nil {
		return ""
	}
	root := paths.Real("/", o.Dir)
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		for _, path := range asPaths(root, as[string](token)) {
			if paths.Within(path, root) {
				path = strings.TrimPrefix(path, root)
			}
			if why := o.Protected(strings.TrimPrefix(path, "/")); why != "" {
				return "the call may change a protected path: " + why
			}
		}
	}
	return ""
}

// asPaths returns the absolute path that text spells and the one it leads to, or none if it is other text.
func asPaths(root, text string) []string {
	const longest = 4096
	if address, err := url.Parse(text); err == nil && address.Scheme == "file" {
		text = address.Path
	}
	if text == "" || len(text) > longest || strings.Contains(text, "\n") || strings.Contains(text, "://") {
		return nil
	}
	spelled := paths.From(root, text)
	// Text with a space is taken for a sentence, unless it is an absolute path or its folder exists.
	if strings.Contains(text, " ") && !filepath.IsAbs(text) {
		if _, err := os.Stat(filepath.Dir(spelled)); err != nil {
			return nil
		}
	}
	return []string{spelled, paths.Real(root, text)}
}
