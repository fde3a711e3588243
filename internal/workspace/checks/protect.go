// Package checks runs a project's check, and knows which files the check rests on.
package checks

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"
)

// The patterns below match a file's name in any folder.
var (
	testFolders = strings.Fields(`test tests Test Tests __tests__ __snapshots__ __mocks__ spec specs testdata test_data test-data
		fixtures golden e2e cypress t androidTest integrationTest testFixtures *.Tests *.Test *.UnitTests`)
	testFiles = strings.Fields(`*_test.* *_tests.* *_unittest.* *-test.* test_* test-* test.* tests.* *.test.* *.spec.* *_spec.* *.cy.* *.tftest.*
		*{Test,Tests,TestCase,Spec,IT}.{java,kt,scala,groovy,cs,fs,php,swift,m,hs} Test[A-Z]*.java *.bats *.feature *.snap *.golden`)
	// hookFiles are loaded by a test runner just because they exist.
	hookFiles = strings.Fields(`conftest.py pytest.{ini,toml} .pytest.{ini,toml} tox.ini {site,user}customize.py {pytest,unittest}.py
		{jest,vitest,playwright,cypress,ava}.{config,setup,workspace}.* karma.conf.* .mocharc* setupTests.* .rspec`)
	configFiles = strings.Fields(`setup.cfg pyproject.toml noxfile.py .coveragerc package.json deno.json deno.jsonc bunfig.toml vite.config.*
		.nycrc* .c8rc* Cargo.toml nextest.toml go.work pom.xml {build,settings}.gradle{,.kts} gradlew mvnw build.sbt junit-platform.properties
		testng.xml *.runsettings *{Test,Tests}.csproj Directory.Build.{props,targets} Rakefile {spec,rails,test}_helper.* phpunit*.xml{,.dist}
		composer.json mix.exs Package.swift CMakeLists.txt meson.build BUILD.bazel .bazelrc {M,m,GNUm}akefile {J,j}ustfile Taskfile.y{,a}ml
		run{,_,-}tests{,.*} {test,tests,check}.sh`)
	// configPaths match the end of a path.
	configPaths = []string{".cargo/config", ".cargo/config.toml", ".mvn/maven.config", ".npmrc"}
)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// IsTest reports whether a path is a test, or a test's data, by the habits of the common ecosystems.
func IsTest(file string) bool {
	folders := strings.Split(path.Dir(file), "/")
	inTests := slices.ContainsFunc(folders, func(folder string) bool { return matchesAny(testFolders, folder) })
	return inTests || matchesAny(testFiles, path.Base(file))
}

// IsHook reports whether a test runner would load a file unasked. Such a file counts even if git ignores it.
func IsHook(file string) bool { return matchesAny(hookFiles, path.Base(file)) }

func isConfig(file string) bool {
	endsWith := func(end string) bool { return strings.HasSuffix("/"+file, "/"+end) }
	return IsHook(file) || matchesAny(configFiles, path.Base(file)) || slices.ContainsFunc(configPaths, endsWith)
}

// A Protection says which files a check rests on. An author must not change those unseen.
type Protection struct {
	// chosen has the user's globs, and named those of the files in the check's command.
	chosen, named []string
	command       string
}

// Protect returns the protection of a command that runs in root, with the user's globs added.
func Protect(root, command string, globs []string) Protection {
	p := Protection{named: namedFiles(root, command), command: command}
	for _, glob := range globs {
		glob = path.Clean(glob)
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		p.chosen = append(p.chosen, glob, glob+"/**")
	}
	return p
}

// A taskRunner is a program that finds its commands in a file.
type taskRunner struct{ programs, files []string }

var taskRunners = []taskRunner{
	{programs: []string{"make", "gmake"}, files: []string{"Makefile", "makefile", "GNUmakefile"}},
	{programs: []string{"just"}, files: []string{"justfile", "Justfile"}},
	{programs: []string{"npm", "pnpm", "yarn", "bun"}, files: []string{"package.json"}},
}

var scriptPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\w./-]+\.(ba)?sh\b|\.?\b(scripts?|ci|tools|hack)/[\w./-]+`)
})

// WithScripts adds the scripts that the command's task runner may start, such as those in a Makefile.
// read returns a file as it was before the work.
func (p Protection) WithScripts(read func(file string) []byte) Protection {
	p.named = slices.Clone(p.named)
	words := strings.Fields(p.command)
	for _, runner := range taskRunners {
		if !slices.ContainsFunc(runner.programs, func(program string) bool { return slices.Contains(words, program) }) {
			continue
		}
		for _, file := range runner.files {
			for _, script := range scriptPath().FindAllString(string(read(file)), -1) {
				p.named = append(p.named, strings.TrimPrefix(path.Clean(script), "/"))
			}
		}
	}
	return p
}

// ValidateGlob returns an error unless a glob can name files in a project.
func ValidateGlob(glob string) error {
	if !filepath.IsLocal(glob) || !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%.80q is not a glob within the project: write it like tests/** or '*.golden'", glob)
	}
	return nil
}

// Covers reports whether changing or deleting a file that existed could change what the check means.
func (p Protection) Covers(file string) bool {
	return IsTest(file) || isConfig(file) || matchesAny(p.chosen, file) || p.Names(file)
}

// Names reports whether the check's command names a file.
func (p Protection) Names(file string) bool { return matchesAny(p.named, file) }

// CoversChange is [Protection.CoversNew] for a file that did not exist, and else [Protection.CoversEdit].
func (p Protection) CoversChange(file string, existed bool, before, after func() []byte) bool {
	if !existed {
		return p.CoversNew(file, after)
	}
	return p.CoversEdit(file, before, after)
}

var goIgnore = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*ignore\s*(\([^)]*\)|.*)`) })

// CoversEdit is [Protection.Covers] for a file that has been edited. before and after return its contents.
func (p Protection) CoversEdit(file string, before, after func() []byte) bool {
	if path.Base(file) != "go.mod" || p.Covers(file) {
		return p.Covers(file)
	}
	// A new dependency is ordinary work, but an ignore directive takes packages out of ./...
	return !slices.Equal(goIgnore().FindAllString(string(before()), -1), goIgnore().FindAllString(string(after()), -1))
}

var goTestHook = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*func\s+(TestMain|init)\s*\(`) })

// CoversNew reports whether adding a file could change what the check means. A new test cannot,
// unless it takes over the run of the others. read returns the file's content.
func (p Protection) CoversNew(file string, read func() []byte) bool {
	switch {
	case isConfig(file), matchesAny(p.chosen, file) && !IsTest(file):
		return true
	case path.Base(file) == "go.mod":
		// A new module takes its folder out of ./... in the module around it.
		return file != "go.mod"
	}
	return strings.HasSuffix(file, "_test.go") && goTestHook().Match(read())
}

// inspectors only look at the files that they are given, so those are the work and not its test.
var inspectors = strings.Fields(`test [ grep egrep fgrep rg cat head tail wc ls stat jq echo printf touch rm mkdir`)

// namedFiles returns a glob for each word of a command that could be a file.
func namedFiles(root, command string) []string {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	var words []string
	changesFolder := false
	for node := range syntax.Preorder(script) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 || slices.Contains(inspectors, call.Args[0].Lit()) {
			continue
		}
		for _, arg := range call.Args {
			changesFolder = changesFolder || slices.Contains([]string{"cd", "pushd", "-C"}, arg.Lit())
			words = append(words, literalsIn(arg)...)
		}
	}
	var globs []string
	for _, word := range words {
		// A variable before the slash, as in $PWD/check.sh, leaves a path that looks absolute.
		glob := strings.TrimPrefix(path.Clean(strings.TrimPrefix(word, root+"/")), "/")
		if changesFolder {
			glob = "**/" + strings.ReplaceAll(glob, "../", "")
		}
		if doublestar.ValidatePattern(glob) {
			globs = append(globs, glob)
		}
	}
	return globs
}

// literalsIn returns the fixed text of a word, and its parts, as in --config=a.ini or sh -c 'sh a.sh'.
func literalsIn(word *syntax.Word) []string {
	var text strings.Builder
	var variable *syntax.Lit
	for node := range syntax.Preorder(word) {
		switch part := node.(type) {
		case *syntax.ParamExp:
			// The variable's name follows as a literal, and is no part of a path.
			text.WriteString(" ")
			variable = part.Param
		case *syntax.Lit:
			if part != variable {
				text.WriteString(part.Value)
			}
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		}
	}
	whole := strings.ReplaceAll(text.String(), `\ `, " ")
	parts := strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune(" \t\n=:;&|'\"", r) })
	return append(parts, whole)
}
