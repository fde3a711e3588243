package ignore

import (
	"os"
	"path/filepath"
	"strings"
)

// findTop returns the top of the git work tree that holds root, and the names that lead from there
// to root. Outside git the top is root.
func findTop(root string) (top string, names []string) {
	for dir := root; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, names
		}
		if dir == filepath.Dir(dir) {
			return root, nil
		}
		names = append([]string{filepath.Base(dir)}, names...)
	}
}

// excludeFile returns where info/exclude is, which for a linked work tree is in the main one.
func excludeFile(top string) string {
	gitDir := filepath.Join(top, ".git")
	gitDir = redirect(gitDir, "gitdir: ", gitDir)
	return filepath.Join(redirect(filepath.Join(gitDir, "commondir"), "", gitDir), "info", "exclude")
}

// redirect returns the path that a file holds after prefix, or fallback if there is no such file.
func redirect(file, prefix, fallback string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return fallback
	}
	data, _ := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
	switch {
	case !ok || target == "":
		return fallback
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}
