// Package paths tells where a path leads, also one that does not exist yet.
package paths

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/proc"
)

// Real returns path, which is relative to the absolute dir unless it is absolute itself, with the
// symbolic links resolved as the system would. Parts that do not exist are kept as they are.
func Real(dir, path string) string {
	const mostLinks = 40
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	done, links := "/", 0
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		next := filepath.Join(done, name)
		target, err := os.Readlink(next)
		if err != nil || links == mostLinks {
			done = next
			continue
		}
		if filepath.IsAbs(target) {
			done = "/"
		}
		path = target + "/" + path
		links++
	}
	return done
}

// Within reports whether path is dir or lies under it. Both must be absolute and clean.
func Within(path, dir string) bool {
	return dir != "" && (path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/"))
}

// Temp returns the temporary folders of a program that has the environment env.
func Temp(env []string) []string {
	dirs := []string{Real("/", "tmp"), Real("/", "var/tmp"), Real("/", "dev/shm")}
	if dir, _ := proc.LookupEnv(env, "TMPDIR"); filepath.IsAbs(dir) {
		dirs = append(dirs, Real("/", dir))
	}
	return dirs
}
