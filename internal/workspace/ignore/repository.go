package ignore

import (
	"cmp"
	"path/filepath"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// findTop returns the top of the git work tree that holds root, and the names that lead from there
// to root. Outside git the top is root.
func findTop(root string) (top string, names []string) {
	for dir := root; ; dir = filepath.Dir(dir) {
		if paths.Exists(filepath.Join(dir, ".git")) {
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
	return filepath.Join(cmp.Or(projects.CommonDir(top), filepath.Join(top, ".git")), "info", "exclude")
}
