package advice

import (
	"go/ast"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	flagWords = regexp.MustCompile("(^|[ `(])--[a-z]|(^| )-[a-zA-Z]( |,|$)")
	// otherPrograms matches what speaks of another program's flags.
	otherPrograms = regexp.MustCompile("`(git|grok|npm|ulimit|diff) [^`]*`|npm install -g")
	// makesError matches the functions whose arguments become an error's text.
	makesError = regexp.MustCompile(`(^|\.)(With|Advising|Errorf|Failf?|invalid|errOption|errOfTask)$|^errors\.New$`)
)

// sourcesIn returns the Go files under folders of the module, without the tests.
func sourcesIn(t *testing.T, folders ...string) (paths []string) {
	t.Helper()
	for _, folder := range folders {
		err := filepath.WalkDir(filepath.Join("../../..", folder), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "testdata" {
				return fs.SkipDir
			}
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

// A service's words reach every front, also where they are put together before they become an error.
func TestServicesNameNoFlagOrCommand(t *testing.T) {
	// These make what only the command line prints: the next command in a status or a report, a session note, and a prune's reasons.
	forTerminal := []string{"needs_commands.go", "report_plans.go", "report_threads.go", "handoff.go", "prune_plans.go", "prune_trees.go"}
	files := token.NewFileSet()
	for _, path := range sourcesIn(t, "internal/tools/asks", "internal/hub", "internal/team", "internal/linking", "internal/ops") {
		if slices.Contains(forTerminal, filepath.Base(path)) {
			continue
		}
		ast.Inspect(parse(t, files, path), func(node ast.Node) bool {
			if function, isFunction := node.(*ast.FuncDecl); isFunction && function.Name.Name == "CommandToUnblock" {
				return false
			}
			// A warning goes to the terminal of the process that has it.
			if call, isCall := node.(*ast.CallExpr); isCall && strings.Contains(types.ExprString(call.Fun), ".Warn") {
				return false
			}
			text := otherPrograms.ReplaceAllString(stringIn(node), "")
			if strings.Contains(text, " ") && commandLineWords.MatchString(text) {
				t.Errorf("%s names a flag or a command: attach a bus.Advice instead", files.Position(node.Pos()))
			}
			return true
		})
	}
}

func TestNoErrorBelowTheFrontsNamesAFlag(t *testing.T) {
	// These fail only while a command starts, before any other front is there.
	atStart := []string{"internal/web/address.go", "internal/workspace/projects/root.go", "internal/tools/mcpclient/parse.go"}
	// Only a run on the command line has a command to notify.
	fronts := []string{"internal/cli/", "internal/notify/", "internal/doctor/", "internal/testutil/"}
	files := token.NewFileSet()
	for _, path := range sourcesIn(t, "config", "runners", "internal") {
		if slices.ContainsFunc(slices.Concat(atStart, fronts), func(part string) bool { return strings.Contains(path, part) }) {
			continue
		}
		ast.Inspect(parse(t, files, path), func(node ast.Node) bool {
			call, isCall := node.(*ast.CallExpr)
			if !isCall || !makesError.MatchString(types.ExprString(call.Fun)) {
				return true
			}
			for part := range ast.Preorder(call) {
				if flagWords.MatchString(otherPrograms.ReplaceAllString(stringIn(part), "")) {
					t.Errorf("the error at %s names a flag: name the setting, or attach a bus.Advice", files.Position(part.Pos()))
				}
			}
			return false
		})
	}
}
