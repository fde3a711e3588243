package scan

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/scan/facts"
)

func FuzzTypeScript(f *testing.F) { fuzz(f, "a.ts", ".ts", ".js", ".mjs") }
func FuzzJSX(f *testing.F)        { fuzz(f, "a.tsx", ".tsx", ".js") }
func FuzzPython(f *testing.F)     { fuzz(f, "a.py", ".py") }
func FuzzGo(f *testing.F)         { fuzz(f, "a.go", ".go") }
func FuzzPrisma(f *testing.F)     { fuzz(f, "a.prisma", ".prisma") }
func FuzzYAML(f *testing.F)       { fuzz(f, "a.yaml", ".yaml") }
func FuzzJSON(f *testing.F)       { fuzz(f, "a.json", ".json") }
func FuzzPackage(f *testing.F)    { fuzz(f, "package.json", ".json") }
func FuzzTSConfig(f *testing.F)   { fuzz(f, "tsconfig.json", ".json") }

// fuzz parses and links one file. Its seeds are the files in testdata that have those extensions.
func fuzz(f *testing.F, name string, extensions ...string) {
	for _, archive := range archives(f) {
		for _, file := range archive.Files {
			if slices.Contains(extensions, path.Ext(file.Name)) {
				f.Add(string(file.Data))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) { checkOdd(t, name, text) })
}

// checkOdd returns the warnings about a file, which must not spoil a sound one beside it.
func checkOdd(t *testing.T, name, text string) []string {
	t.Helper()
	sound := parse("sound/main.py", []byte("import flask\nflask.Flask('a').get('/sound')"))
	result, err := join(t.Context(), []facts.File{parse(name, []byte(text)), sound})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(result.Routes, func(r Route) bool { return r.File == sound.Path }) {
		t.Errorf("the other file's route is lost: %q", result.Warnings)
	}
	lines := strings.Count(text, "\n") + strings.Count(text, "\r") + 1
	for _, r := range result.Routes {
		if r.File == name && (!strings.HasPrefix(r.Path, "/") || r.Line < 1 || r.Line > lines || !facts.IsMethod(r.Method) && r.Method != facts.AnyMethod) {
			t.Errorf("malformed route %+v", r)
		}
	}
	return result.Warnings
}

func TestEveryPrefixOfAFileIsSafe(t *testing.T) {
	for _, archive := range archives(t) {
		for _, file := range archive.Files {
			for end := 0; end < len(file.Data); end += 3 {
				checkOdd(t, file.Name, string(file.Data[:end]))
			}
		}
	}
}

// A parser that recurses without a bound, or reads the same text again and again, does not get through these.
func TestEndlessRepetitionIsSafe(t *testing.T) {
	for name, pieces := range map[string][]string{
		"a.tsx": {"(", "`${", "<a>", "<a b={", "{<a>", "(<a>x);", "a=>", "a+", "a.", "a?b:", "if(a)", "class extends ", "a<", "<", "(a):", "x=/[", "/*", "@", "new ", "({a:", "type a="},
		"a.py":  {"(", "f'{", "lambda:", "a.", "a=", "if a:", "if a:b\nel", "a if b else ", "match ", "not ", "@a\n", "class a:", "yield "},
		"a.go":  {"(", "a+", "a.", "{", "func(){"},
		"a.yml": {"[", "- ", "&a [*a,"},
	} {
		start := map[string]string{"a.go": "package a\nvar a = ", "a.yml": "openapi: 3\npaths: "}[name]
		for _, piece := range pieces {
			t.Run(name+" "+piece, func(t *testing.T) {
				// The blank lines keep it from counting as minified.
				checkOdd(t, name, start+strings.Repeat(piece, 100_000/len(piece))+strings.Repeat("\n", 200))
			})
		}
	}
}

func TestWorkThatDoublesIsCutShortWithAWarning(t *testing.T) {
	calls, mounts := "function f0() { app.get('/a', h) }\n", "const r0 = require('express').Router().get('/a', h)\n"
	for i := range 60 {
		calls += fmt.Sprintf("function f%d() { f%d(); f%[2]d() }\n", i+1, i)
		mounts += fmt.Sprintf("const r%d = require('express').Router().use('/a', r%d).use('/b', r%[2]d)\n", i+1, i)
	}
	for _, text := range []string{calls + "f60()", mounts + "app.use(r60)"} {
		warnings := checkOdd(t, "a.js", "const app = require('express')()\n"+text)
		if len(warnings) == 0 || !strings.Contains(warnings[0], "too intricate") {
			t.Errorf("got warnings %q", warnings)
		}
	}
}

func TestCallsThatTouchNoRouterAreNotFollowedForEver(t *testing.T) {
	text := "function f0() { f0() }\n"
	for i := range 60 {
		text += fmt.Sprintf("function f%d() { f%d(); f%[2]d() }\n", i+1, i)
	}
	if warnings := checkOdd(t, "a.js", text+"f60()"); len(warnings) > 0 {
		t.Errorf("got warnings %q", warnings)
	}
}

// Trees are cut off at a depth of 2000, which must not leave half a function or half a class.
func TestDeepChainsAreSafe(t *testing.T) {
	for links := 1985; links < 2005; links++ {
		checkOdd(t, "a.js", "(class { m(a) { f() } })"+strings.Repeat("\n.a", links))
		checkOdd(t, "a.py", "(lambda a: f())"+strings.Repeat(".a", links))
	}
}

func TestLoneCarriageReturnsEndLines(t *testing.T) {
	file := parse("a.prisma", []byte("// A comment.\rmodel A {\r  id Int\r}\r"))
	if len(file.Schemas) != 1 || file.Schemas[0].Line != 2 {
		t.Errorf("got %+v", file)
	}
}
