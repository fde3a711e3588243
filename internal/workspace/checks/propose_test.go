package checks

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

const (
	proposalUnittestFile = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): print('was found')\n"
	proposalPytestFile   = "def test_a():\n    assert 1 + 1 == 2\n"
)

// proposalFiles holds the texts of a project's files by name.
type proposalFiles map[string]string

func (f proposalFiles) write(t *testing.T) (root string) {
	t.Helper()
	// The brackets would break a rule that took the root for part of a pattern.
	root = filepath.Join(t.TempDir(), "[shop]")
	for name, text := range f {
		testenv.WriteFile(t, filepath.Join(root, name), text)
	}
	return root
}

func (f proposalFiles) withBOMAndCRLF() proposalFiles {
	saved := proposalFiles{}
	for name, text := range f {
		saved[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	return saved
}

var proposalCases = []struct {
	name  string
	files proposalFiles
	want  string
}{
	{name: "nothing", files: proposalFiles{"README.md": ""}, want: ""},
	{name: "go", files: proposalFiles{"go.mod": ""}, want: "go test ./..."},
	{name: "go workspace", files: proposalFiles{"go.work": "go 1.26\n// use ./old\nuse .\nuse (\n\t./api // the server\n\t\"./my lib\"\n\t../other\n)\n"}, want: "go test ./... ./api/... './my lib/...'"},
	{name: "cargo", files: proposalFiles{"Cargo.toml": "[package]\n"}, want: "cargo test"},
	{name: "cargo workspace", files: proposalFiles{"Cargo.toml": "[workspace]\n"}, want: "cargo test --workspace"},
	{name: "make beats go", files: proposalFiles{"go.mod": "", "Makefile": "check:\nlint test: build\n"}, want: "make test"},
	{name: "make check", files: proposalFiles{"Makefile": "check::\n"}, want: "make check"},
	{name: "make without the target", files: proposalFiles{"go.mod": "", "Makefile": ".PHONY: test\ntest := 1\ntest ::= 2\n# test:\nunit-test:\n\techo test: ok\n"}, want: "go test ./..."},
	{name: "make beside a folder test", files: proposalFiles{"Makefile": "test:\n", "test/a": ""}, want: "make -B test"},
	{name: "make with a phony target", files: proposalFiles{"Makefile": ".PHONY: all \\\n\ttest\ntest:\n", "test/a": ""}, want: "make test"},
	{name: "just", files: proposalFiles{"justfile": "@test filter=\"a:b\" *args: build\n", "Makefile": "check:\n"}, want: "just test"},
	{name: "just needs an argument", files: proposalFiles{"justfile": "test name:\ncheck := \"x\"\n"}, want: ""},
	{name: "test.sh", files: proposalFiles{"test.sh": "#!/usr/bin/env bash\n", "go.mod": ""}, want: "bash test.sh"},
	{name: "npm", files: proposalFiles{"package.json": `{"scripts": {"//": ["a note"], "test": "jest -w 2"}}`}, want: "npm test"},
	{name: "npm placeholder", files: proposalFiles{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, want: ""},
	{name: "npm echo before tests", files: proposalFiles{"package.json": `{"scripts": {"test": "echo start && mocha"}}`}, want: "npm test"},
	{name: "npm without scripts", files: proposalFiles{"package.json": "{}"}, want: ""},
	{name: "npm broken", files: proposalFiles{"package.json": `{"scripts":`}, want: ""},
	{name: "declared manager", files: proposalFiles{"package.json": `{"packageManager": "pnpm@9.0.0", "scripts": {"test": "jest"}}`, "yarn.lock": ""}, want: "pnpm test"},
	{name: "unknown manager", files: proposalFiles{"package.json": `{"packageManager": "other@1", "scripts": {"test": "jest"}}`, "yarn.lock": ""}, want: "yarn test"},
	{name: "bun", files: proposalFiles{"package.json": `{"scripts": {"test": "jest"}}`, "bun.lock": ""}, want: "bun run test"},
	{name: "vitest", files: proposalFiles{"package.json": `{"scripts": {"test": "vitest"}}`, "pnpm-lock.yaml": ""}, want: "CI=true pnpm test"},
	{name: "react", files: proposalFiles{"package.json": `{"scripts": {"test": "react-scripts test"}}`}, want: "CI=true npm test"},
	{name: "angular", files: proposalFiles{"package.json": `{"scripts": {"test": "ng test"}}`}, want: "npm test -- --watch=false"},
	{name: "watch is off", files: proposalFiles{"package.json": `{"scripts": {"test": "ng test --watch false"}}`}, want: "npm test"},
	{name: "watch", files: proposalFiles{"package.json": `{"scripts": {"test": "jest --watchAll"}}`}, want: ""},
	{name: "watch in a called script", files: proposalFiles{"package.json": `{"scripts": {"test": "npm run unit", "unit": "mocha -w"}}`}, want: ""},
	{name: "watch with a twin", files: proposalFiles{"package.json": `{"scripts": {"test": "jest --watch", "test:ci": "jest"}}`}, want: "npm run test:ci"},
	{name: "deno", files: proposalFiles{"deno.json": "{}"}, want: "deno test"},
	{name: "deno task", files: proposalFiles{"deno.jsonc": "// tasks\n{\"tasks\": {\"test\": \"deno test -A\"}}"}, want: "deno task test"},
	{name: "deno task that watches", files: proposalFiles{"deno.json": `{"tasks": {"test": {"command": "deno test --watch"}}}`}, want: "deno test"},
	{name: "pytest configured", files: proposalFiles{"pyproject.toml": "[tool.pytest.ini_options]\n"}, want: "python3 -m pytest"},
	{name: "pytest required", files: proposalFiles{"requirements-dev.txt": "pytest>=8\n", ".venv/bin/python": ""}, want: ".venv/bin/python -m pytest"},
	{name: "pytest in a comment", files: proposalFiles{"requirements.txt": "# pytest\n", "test_a.py": proposalUnittestFile}, want: "python3 -m unittest"},
	{name: "conftest", files: proposalFiles{"tests/conftest.py": "", "poetry.lock": ""}, want: "poetry run python -m pytest"},
	{name: "pytest style", files: proposalFiles{"tests/test_a.py": proposalPytestFile}, want: "python3 -m pytest"},
	{name: "uv", files: proposalFiles{"uv.lock": "", "pyproject.toml": "[dependency-groups]\ndev = [{include-group = 'x'}, 'pytest']\n"}, want: "uv run python -m pytest"},
	{name: "uv group", files: proposalFiles{"uv.lock": "", "pyproject.toml": "[dependency-groups]\nqa = ['pytest']\n"}, want: "uv run --group qa python -m pytest"},
	{name: "uv extra", files: proposalFiles{"uv.lock": "", "pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']\n"}, want: "uv run --extra test python -m pytest"},
	{name: "uv without pytest", files: proposalFiles{"uv.lock": "", "test_a.py": proposalPytestFile}, want: "uv run --with pytest python -m pytest"},
	{name: "django", files: proposalFiles{"manage.py": "import django\n", "app/tests.py": proposalUnittestFile}, want: "python3 manage.py test"},
	{name: "python without tests", files: proposalFiles{"pyproject.toml": "", "testing.py": "x = 1\n"}, want: ""},
	{name: "tests of others", files: proposalFiles{"env/pyvenv.cfg": "", "env/test_a.py": proposalPytestFile, "node_modules/a/test_a.py": proposalPytestFile}, want: ""},
	{name: "maven", files: proposalFiles{"pom.xml": ""}, want: "mvn -B test"},
	{name: "maven wrapper", files: proposalFiles{"pom.xml": "", "mvnw": "#!/bin/sh\n"}, want: "sh mvnw -B test"},
	{name: "gradle", files: proposalFiles{"build.gradle.kts": ""}, want: "gradle test"},
	{name: "gradle wrapper", files: proposalFiles{"build.gradle": "", "gradlew": "#!/bin/sh\n"}, want: "sh gradlew test"},
	{name: "dotnet", files: proposalFiles{"App.csproj": "", "My Shop.sln": ""}, want: "dotnet test './My Shop.sln'"},
	{name: "rspec", files: proposalFiles{"Gemfile": "", ".rspec": ""}, want: "bundle exec rspec"},
	{name: "rails", files: proposalFiles{"Gemfile": "", "bin/rails": "", "test/test_helper.rb": ""}, want: "bundle exec rails test"},
	{name: "rake", files: proposalFiles{"Rakefile": "Rake::TestTask.new\n"}, want: "rake test"},
	{name: "rake without tests", files: proposalFiles{"Rakefile": "task :docs\n"}, want: ""},
	{name: "composer", files: proposalFiles{"composer.json": `{"scripts": {"test": ["phpunit"]}}`}, want: "composer test"},
	{name: "phpunit", files: proposalFiles{"composer.json": "{}", "phpunit.xml.dist": ""}, want: "vendor/bin/phpunit"},
	{name: "elixir", files: proposalFiles{"mix.exs": ""}, want: "mix test"},
	{name: "swift", files: proposalFiles{"Package.swift": ""}, want: "swift test"},
}

func TestPropose(t *testing.T) {
	for _, test := range proposalCases {
		t.Run(test.name, func(t *testing.T) {
			got := Propose(test.files.write(t))
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			got = Propose(test.files.withBOMAndCRLF().write(t))
			if got != test.want {
				t.Errorf("with a BOM and CRLF: got %q, want %q", got, test.want)
			}
		})
	}
}

func TestProposeRunsAnExecutableScriptDirectly(t *testing.T) {
	root := proposalFiles{"gradlew": "#!/bin/sh\n"}.write(t)
	err := os.Chmod(filepath.Join(root, "gradlew"), 0o755)
	if err != nil {
		t.Fatal(err)
	}
	got := Propose(root)
	if got != "./gradlew test" {
		t.Errorf("got %q", got)
	}
}

func TestProposedUnittestCommandRunsEachTestOnce(t *testing.T) {
	_, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("python3 is not installed")
	}
	const test = "import shop\n" + proposalUnittestFile
	for name, files := range map[string]proposalFiles{
		"in the root":       {"shop.py": "", "test_a.py": test},
		"in a package":      {"shop.py": "", "tests/__init__.py": "", "tests/test_a.py": test},
		"in a plain folder": {"shop.py": "", "my tests/test_a.py": test},
		"in several":        {"shop.py": "", "tests/test_a.py": test, "tests/unit/test_b.py": test, "tests/api/__init__.py": "", "tests/api/test_c.py": test},
		"with a suffix":     {"shop.py": "", "tests/a_test.py": test, "tests/test_b.py": test},
		"beside src":        {"src/shop/__init__.py": "", "tests/test_a.py": test},
		"inside src":        {"src/shop/__init__.py": "", "src/shop/tests/__init__.py": "", "src/shop/tests/test_a.py": test},
	} {
		t.Run(name, func(t *testing.T) {
			want := 0
			for _, text := range files {
				want += strings.Count(text, "was found")
			}
			root := files.write(t)
			command := Propose(root)
			shell := exec.CommandContext(t.Context(), "sh", "-c", command)
			shell.Dir = root
			output, err := shell.CombinedOutput()
			got := strings.Count(string(output), "was found")
			if err != nil || got != want {
				t.Errorf("%q ran %d tests, want %d: %v\n%s", command, got, want, err, output)
			}
		})
	}
}
