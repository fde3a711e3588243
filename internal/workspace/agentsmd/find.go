package agentsmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rota-agents/rota/internal/base/textfile"
	"github.com/rota-agents/rota/internal/workspace/ignore"
)

// readLimit is more than fileLimit takes in any encoding and with any line ends.
const readLimit = 8 * fileLimit

type finder struct {
	files    []*file
	seen     []string
	warnings []string
}

// add reads the file in dir, if it has one. The user's has no root, and may link to anywhere but a secret.
func (f *finder) add(tier tier, dir, root string) {
	path := locate(dir)
	if path == "" {
		return
	}
	name := path
	if relative, err := filepath.Rel(root, path); root != "" && err == nil {
		name = filepath.ToSlash(relative)
	}
	var text string
	target, err := follow(path, root)
	if err == nil && !slices.Contains(f.seen, target) {
		f.seen = append(f.seen, target)
		text, err = read(target)
	}
	if err != nil {
		f.warnings = append(f.warnings, fmt.Sprintf("%q: %v", name, err))
	}
	if text != "" {
		f.files = append(f.files, &file{tier: tier, name: name, text: text})
	}
}

// locate prefers the usual spelling to any other letter case.
func locate(dir string) string {
	path := filepath.Join(dir, fileName)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return path
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed has no other spelling to offer
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), fileName) {
			return filepath.Join(dir, entry.Name())
		}
	}
	return ""
}

// follow returns where path leads, if that may be sent to a model.
func follow(path, root string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", fmt.Errorf("not read: %w", err)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink == 0 {
		return target, nil
	}
	if root == "" {
		root = string(filepath.Separator)
		target = resolve(target)
	}
	relative, err := filepath.Rel(root, target)
	if err != nil || !filepath.IsLocal(relative) {
		return "", errors.New("not read, since it links to a file outside the project: put a copy in its place")
	}
	matcher, err := ignore.New(ignore.Options{Root: root})
	if err != nil {
		return "", fmt.Errorf("not read: %w", err)
	}
	rule, err := matcher.Match(filepath.ToSlash(relative), false, ignore.Noise, ignore.Git)
	switch {
	case err != nil:
		return "", fmt.Errorf("not read: %w", err)
	case rule != nil:
		return "", fmt.Errorf("not read, since it links to a file that is hidden from agents by %s: remove the link", rule)
	}
	return target, nil
}

// read returns the text, and with it an error if some of it is damaged.
func read(path string) (string, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return "", fmt.Errorf("not read: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("not read, since it is not a regular file: replace it with one")
	}
	data, err := io.ReadAll(io.LimitReader(file, readLimit))
	if err != nil {
		return "", fmt.Errorf("not read: %w", err)
	}
	text, damage := textfile.Decode(data)
	if strings.ContainsRune(text, 0) {
		return "", errors.New("not read, since it is not text: save it as UTF-8")
	}
	if len(data) == readLimit {
		damage = nil // the read may have ended inside a character
	}
	return strings.TrimSpace(textfile.WithLF(text)), damage
}
