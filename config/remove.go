package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// RemoveExternal takes an agent out of the project's file if all that it has there is
// "runner: external", as [Set] writes that. It returns the file's path if it did.
func RemoveExternal(root, name string) (string, error) {
	if inTurn() {
		return "", ErrInTurn
	}
	path := filepath.Join(root, projects.Dir, fileName)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", nil //nolint:nilerr // Then there is no such entry to remove.
	}
	f, err := readFile(path)
	if err != nil || !slices.ContainsFunc(f.agents, func(d declaration) bool { return d.name == name && len(d.own) == 1 }) {
		return "", err
	}
	data, err := os.ReadFile(path)
	entry := regexp.MustCompile(`(?m)^ +"?` + regexp.QuoteMeta(name) + `"?:\r?\n +runner: external\r?\n`)
	if err != nil || len(entry.FindAll(data, 2)) != 1 {
		return "", err
	}
	return path, atomicfile.Write(path, entry.ReplaceAll(data, nil), info.Mode().Perm())
}
