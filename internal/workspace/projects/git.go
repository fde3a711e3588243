package projects

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
)

// These functions read git's files directly, because starting git would slow down every command.

func isWorkTree(dir string) bool {
	dotGit := filepath.Join(dir, ".git")
	return paths.IsFile(dotGit) || isGitDir(dotGit)
}

func isGitDir(dir string) bool { return paths.Exists(filepath.Join(dir, "HEAD")) }

// gitDir returns git's directory for the work tree whose top is root, or "" if there is none.
func gitDir(root string) string {
	dir := filepath.Join(root, ".git")
	if target, ok := pointer(dir, "gitdir: "); ok {
		dir = target
	}
	if !isGitDir(dir) {
		return ""
	}
	return dir
}

// CommonDir returns the directory that all work trees of root's repository share, or "".
func CommonDir(root string) string {
	dir := gitDir(root)
	if dir == "" {
		return ""
	}
	if common, ok := pointer(filepath.Join(dir, "commondir"), ""); ok {
		return common
	}
	if isOfAgentsTree(dir) {
		return filepath.Join(dir, "../../../..")
	}
	return dir
}

// GitDirs returns the folders that git itself reads for an absolute folder: that of its work tree, and the one
// with the repository's settings. Both are "" outside a repository.
func GitDirs(dir string) (own, common string) {
	own = filepath.Join(workTreeOf(dir), ".git")
	if target, ok := readPointer(own, "gitdir: "); ok {
		own = paths.Real("/", target)
	}
	if !isGitDir(own) {
		return "", ""
	}
	if target, ok := readPointer(filepath.Join(own, "commondir"), ""); ok {
		return own, paths.Real("/", target)
	}
	return own, own
}

// TreesInGit is the folder in git's that has what rota keeps of its work trees, each in THREAD/AGENT.
const TreesInGit = "rota-trees"

// IsAgentsTree reports whether root is the top of a work tree that rota made. It is a repository of its own
// to git, and a further work tree of the user's to rota.
func IsAgentsTree(root string) bool { return isOfAgentsTree(gitDir(root)) }

func isOfAgentsTree(gitDir string) bool {
	return filepath.Base(filepath.Join(gitDir, "../../..")) == TreesInGit
}

// IsLinkedWorkTree reports whether root is, or lies in, a work tree that "git worktree add" or rota made.
func IsLinkedWorkTree(root string) bool {
	top := workTreeOf(root)
	return gitDir(top) != CommonDir(top)
}

// workTreeOf returns the top of the work tree that an absolute folder is in, or else that of the disk.
func workTreeOf(dir string) string {
	for !isWorkTree(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// DefaultName is what a project is called unless its settings say otherwise: after its folder, and
// in a further work tree after the repository's.
func DefaultName(root string) string {
	if common := CommonDir(root); common != gitDir(root) {
		// A bare repository is shop.git, or a hidden folder in shop.
		root = strings.TrimSuffix(common, ".git")
		if strings.HasPrefix(filepath.Base(common), ".") {
			root = filepath.Dir(common)
		}
	}
	return cmp.Or(strings.Trim(filepath.Base(root), "/"), "root")
}

// pointer follows a file that holds a prefix and then the path of an existing folder.
func pointer(file, prefix string) (string, bool) {
	target, ok := readPointer(file, prefix)
	if !ok {
		return "", false
	}
	target, err := Resolve(target)
	return target, err == nil
}

// readPointer returns the path in such a file, as it is written.
func readPointer(file, prefix string) (string, bool) {
	data, err := bounded.ReadFile(file, bounded.Small)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if err != nil || !ok {
		return "", false
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(file) + string(filepath.Separator) + target
	}
	return target, true
}

// tracked reports whether git's index for root lists path. In the index that a clone writes by
// default, a path stands between its length and a NUL.
func tracked(root, path string) bool {
	dir := gitDir(root)
	if dir == "" {
		return false
	}
	index, err := bounded.ReadFile(filepath.Join(dir, "index"), bounded.Index)
	entry := append([]byte{0, byte(len(path))}, path+"\x00"...)
	return err == nil && bytes.Contains(index, entry)
}
