package scan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// Each archive in testdata is a project. A comment "want: A && B" names all the entries of its line.
// The archive's own comment lists the others, each on a line that starts with "want: ".
func TestProjects(t *testing.T) {
	for name, archive := range archives(t) {
		t.Run(name, func(t *testing.T) {
			clean, windows := map[string]string{}, map[string]string{}
			for _, file := range archive.Files {
				clean[file.Name] = string(file.Data)
				windows[file.Name] = "\ufeff" + strings.ReplaceAll(string(file.Data), "\n", "\r\n")
			}
			got := mustScan(t, Options{Root: project(t, clean)})
			if diff := cmp.Diff(wanted(archive), describe(got)); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
			if diff := cmp.Diff(got, mustScan(t, Options{Root: project(t, windows)})); diff != "" {
				t.Errorf("with a BOM and CRLF (-clean +got)\n%s", diff)
			}
		})
	}
}

func archives(t testing.TB) map[string]*txtar.Archive {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no archives in testdata")
	}
	all := map[string]*txtar.Archive{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[strings.TrimSuffix(filepath.Base(path), ".txtar")] = archive
	}
	return all
}

func wanted(archive *txtar.Archive) (entries []string) {
	for line := range strings.SplitSeq(string(archive.Comment), "\n") {
		if entry, ok := strings.CutPrefix(line, "want: "); ok {
			entries = append(entries, entry)
		}
	}
	for _, file := range archive.Files {
		for i, line := range strings.Split(string(file.Data), "\n") {
			if _, all, ok := strings.Cut(line, " want: "); ok {
				for entry := range strings.SplitSeq(all, " && ") {
					entries = append(entries, fmt.Sprintf("%s:%d: %s", file.Name, i+1, entry))
				}
			}
		}
	}
	slices.Sort(entries)
	return entries
}

func describe(result Result) []string {
	entries := slices.Clone(result.Warnings)
	for _, r := range result.Routes {
		entry := fmt.Sprintf("%s:%d: %s %s", r.File, r.Line, r.Method, r.Path)
		if r.UnresolvedPrefix {
			entry += " unresolved"
		}
		entries = append(entries, entry)
	}
	for _, t := range result.Types {
		entries = append(entries, fmt.Sprintf("%s:%d: type %s = %s", t.File, t.Line, t.Name, t.Definition))
	}
	for _, s := range result.Schemas {
		entries = append(entries, fmt.Sprintf("%s:%d: %s %s %v", s.File, s.Line, s.Type, s.Name, s.Shape))
	}
	if len(result.Frameworks) > 0 {
		entries = append(entries, "frameworks "+strings.Join(result.Frameworks, " "))
	}
	slices.Sort(entries)
	return entries
}

func project(t testing.TB, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		write(t, root, name, text)
	}
	return root
}

func write(t testing.TB, root, name, text string) {
	t.Helper()
	path := filepath.Join(root, name)
	testenv.WriteFile(t, path, text)
}

func mustScan(t testing.TB, opts Options) Result {
	t.Helper()
	result, err := Project(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
