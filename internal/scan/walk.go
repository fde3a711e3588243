package scan

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/workspace/ignore"
)

// A walk lists the files worth reading, in the order of names. It follows no links.
type walk struct {
	root  *os.Root
	rules *ignore.Matcher

	files []stamp
	// top has the names of the root's files.
	top      []string
	warnings []string
}

func (w *walk) folder(ctx context.Context, dir string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	entries, err := os.ReadDir(filepath.Join(w.root.Name(), dir))
	if err != nil && dir == "." {
		return err
	}
	if err != nil {
		w.warnings = append(w.warnings, dir+": "+unreadable(err))
	}
	if dir != "." && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return marksInstalled(dir, e.Name()) }) {
		return nil
	}
	for _, entry := range entries {
		if dir == "." && !entry.IsDir() {
			w.top = append(w.top, entry.Name())
		}
		if err := w.visit(ctx, path.Join(dir, entry.Name()), entry); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) visit(ctx context.Context, name string, entry fs.DirEntry) error {
	wanted := (entry.IsDir() && !isForeign(name)) || (entry.Type().IsRegular() && kindOf(name) != other && !isTest(name))
	if !wanted {
		return nil
	}
	if rule, err := w.rules.Match(name, entry.IsDir()); rule != nil || err != nil {
		return err
	}
	if entry.IsDir() {
		return w.folder(ctx, name)
	}
	switch info, err := entry.Info(); {
	case err == nil:
		w.files = append(w.files, stamp{Path: name, Size: info.Size(), Modified: info.ModTime().UnixNano()})
	case !errors.Is(err, fs.ErrNotExist):
		w.warnings = append(w.warnings, name+": "+unreadable(err))
	}
	return nil
}

// isForeign reports whether a folder holds the state of tools or the code of other projects.
func isForeign(dir string) bool {
	name := path.Base(dir)
	return (name[0] == '.' && name != ".well-known") || name == "site-packages" || name == "bower_components"
}

func isTest(file string) bool {
	dir, name := path.Split("/" + file)
	stem := strings.TrimSuffix(name, path.Ext(name))
	for _, suffix := range []string{"_test", ".test", ".spec", ".e2e", "-spec", ".cy", ".stories"} {
		if strings.HasSuffix(stem, suffix) && kindOf(file) != document {
			return true
		}
	}
	if kindOf(file) == pythonSource && (strings.HasPrefix(stem, "test_") || stem == "conftest" || stem == "tests") {
		return true
	}
	// In Next.js, folders below these are parts of a URL.
	if before, _, found := strings.Cut(dir, "/pages/api/"); found {
		dir = before
	} else if i := strings.LastIndex(dir, "/app/"); i >= 0 && stem == "route" {
		dir = dir[:i]
	}
	for folder := range strings.SplitSeq(dir, "/") {
		switch strings.ToLower(folder) {
		case "test", "tests", "__tests__", "__mocks__", "__fixtures__", "testdata", "e2e", "cypress":
			return true
		}
	}
	return false
}

func unreadable(err error) string {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return "cannot be read: " + err.Error()
}

// languages names the languages that the root's files are markers of.
func languages(top []string) []string {
	var found []string
	for _, name := range top {
		switch name {
		case "tsconfig.json":
			found = append(found, "typescript")
		case "package.json":
			if !slices.Contains(top, "tsconfig.json") {
				found = append(found, "javascript")
			}
		case "go.mod":
			found = append(found, "go")
		case "Cargo.toml":
			found = append(found, "rust")
		case "pyproject.toml", "requirements.txt", "setup.py", "Pipfile":
			found = append(found, "python")
		case "Gemfile":
			found = append(found, "ruby")
		case "composer.json":
			found = append(found, "php")
		case "pom.xml", "build.gradle":
			found = append(found, "java")
		case "build.gradle.kts":
			found = append(found, "kotlin")
		case "mix.exs":
			found = append(found, "elixir")
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// marksInstalled reports whether a file shows its folder to be a virtual environment or Go's vendor folder.
func marksInstalled(dir, file string) bool {
	return file == "pyvenv.cfg" || (file == "modules.txt" && path.Base(dir) == "vendor")
}
