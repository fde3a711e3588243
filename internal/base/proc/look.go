package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Look returns the absolute path of the program that [Run] would start, or a [*StartError].
//
// A name with a slash is relative to dir. Any other is sought on the PATH of env, or in /usr/bin
// and /bin if env has none. Relative entries of PATH are skipped, so that a checkout cannot stand
// in for an installed program.
func Look(argv0, dir string, env []string) (string, error) {
	path, err := look(argv0, dir, env)
	if err != nil {
		return "", &StartError{Program: argv0, Err: err}
	}
	return path, nil
}

func look(name, dir string, env []string) (string, error) {
	if name == "" {
		return "", errNoName
	}
	if err := checkDir(dir); err != nil {
		return "", err
	}
	if !strings.Contains(name, "/") {
		return searchPath(name, env)
	}
	if !filepath.IsAbs(name) {
		base, err := filepath.Abs(dir)
		if err != nil {
			return "", err
		}
		// Join would resolve ".." by spelling, which is wrong when dir is a symbolic link.
		name = base + "/" + strings.TrimPrefix(name, "./")
	}
	return name, checkExecutable(name)
}

func searchPath(name string, env []string) (string, error) {
	list, ok := LookupEnv(env, "PATH")
	if !ok {
		list = "/usr/bin:/bin"
	}
	problem := exec.ErrNotFound
	for _, dir := range filepath.SplitList(list) {
		if !filepath.IsAbs(dir) {
			continue
		}
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		if problem = checkExecutable(path); problem == nil {
			return path, nil
		}
	}
	return "", problem
}

func checkDir(dir string) error {
	if dir == "" {
		return nil
	}
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s: %w", dir, syscall.ENOTDIR)
	}
	if err != nil {
		return fmt.Errorf("working directory: %w", err)
	}
	return nil
}

func checkExecutable(path string) error {
	const mayExecute = 1
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s: %w", path, syscall.EISDIR)
	case syscall.Access(path, mayExecute) != nil:
		return fmt.Errorf("%s is not executable (try chmod +x): %w", path, fs.ErrPermission)
	}
	return nil
}

// LookupEnv returns the value that a program started with env would see.
func LookupEnv(env []string, name string) (string, bool) {
	for _, pair := range slices.Backward(env) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Getenv is [LookupEnv] where an empty value is as good as none.
func Getenv(env []string, name string) string {
	value, _ := LookupEnv(env, name)
	return value
}

// lastValues drops overridden pairs, because programs disagree on which of two they read.
func lastValues(env []string) []string {
	seen := make(map[string]bool, len(env))
	kept := make([]string, 0, len(env))
	for _, pair := range slices.Backward(env) {
		if name, _, _ := strings.Cut(pair, "="); !seen[name] {
			seen[name] = true
			kept = append(kept, pair)
		}
	}
	slices.Reverse(kept)
	return kept
}

func refuseNUL(argv, env []string) error {
	if strings.Contains(strings.Join(argv, ""), "\x00") {
		return errors.New("an argument contains a NUL byte")
	}
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		if strings.Contains(pair, "\x00") {
			return fmt.Errorf("the variable %q contains a NUL byte", name)
		}
	}
	return nil
}
