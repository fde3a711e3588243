// Package agentsmd gathers the AGENTS.md files that apply to a folder, for a system prompt.
package agentsmd

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
)

const (
	fileName = "AGENTS.md"

	bytesPerToken = 4
	fileTokens    = 8_000
	totalTokens   = 12_000
	fileLimit     = fileTokens * bytesPerToken
	totalLimit    = totalTokens * bytesPerToken

	preamble = "These AGENTS.md files hold standing instructions. Where they disagree, the later one applies.\n"
)

// Options say where to look. A tier whose folder is empty is skipped.
type Options struct {
	// UserDir is the user's configuration folder.
	UserDir string
	// Root is the project's root.
	Root string
	// Cwd adds each folder from Root down to it, if it is inside Root.
	Cwd string
}

type tier string

const (
	user    tier = "user"
	project tier = "project"
	folder  tier = "folder"
)

type file struct {
	tier       tier
	name, text string
	// note says what was cut.
	note string
}

// Load returns the user's file, the project's and those of the folders, or "" if there are none.
// A file that cannot be read, or is cut to fit, gets a warning.
func Load(options Options) (text string, warnings []string) {
	var f finder
	if options.UserDir != "" {
		f.add(user, options.UserDir, "")
	}
	if options.Root != "" {
		root := resolve(options.Root)
		f.add(project, root, root)
		for _, dir := range below(root, resolve(cmp.Or(options.Cwd, root))) {
			f.add(folder, dir, root)
		}
	}
	if len(f.files) == 0 {
		return "", f.warnings
	}
	fit(f.files)
	text = preamble
	for _, file := range f.files {
		text += file.String()
		if file.note != "" {
			f.warnings = append(f.warnings, fmt.Sprintf("%q: %s: shorten it", file.name, file.note))
		}
	}
	return text, f.warnings
}

func resolve(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

// below lists the folders under root that lead to dir, outermost first.
func below(root, dir string) (dirs []string) {
	if relative, err := filepath.Rel(root, dir); err != nil || !filepath.IsLocal(relative) {
		return nil
	}
	for ; dir != root; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}

// fit drops the folders' files, the furthest from the work first, and then cuts the user's.
func fit(files []*file) {
	excess := -totalLimit
	for _, f := range files {
		f.cut(fileLimit, fmt.Sprintf("the end is left out, since a file may have about %d tokens", fileTokens))
		excess += len(f.text)
	}
	reason := fmt.Sprintf("since all %s files together may have about %d tokens", fileName, totalTokens)
	for _, f := range files {
		if f.tier == folder && excess > 0 {
			excess -= len(f.text)
			f.cut(0, "all of it is left out, "+reason)
		}
	}
	if first := files[0]; first.tier == user && excess > 0 {
		first.cut(len(first.text)-excess, "the end is left out, "+reason)
	}
}

func (f *file) cut(limit int, note string) {
	if len(f.text) > limit {
		f.text = clip.Head(f.text, limit)
		f.note = note
	}
}

// ownTag finds text that could end a file's wrapper, or pose as a file of another tier.
var ownTag = regexp.MustCompile(`(?i)<(\s*/?\s*agents_md)`)

func (f *file) String() string {
	body := f.text
	if f.note != "" {
		body = strings.TrimSpace(body + "\n[Of this file, " + f.note + ".]")
	}
	escape := func(text string) string { return ownTag.ReplaceAllString(text, "&lt;$1") }
	return fmt.Sprintf("\n<agents_md tier=%q file=%q>\n%s\n</agents_md>\n", f.tier, escape(f.name), escape(body))
}
