package checks

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/rota-agents/rota/internal/base/paths"
)

// proposalWalkLimit is how many files and folders are looked at, so that a huge tree does not hold up the answer.
const proposalWalkLimit = 20_000

var (
	// proposalForeignFolders hold tests that are not the project's own.
	proposalForeignFolders = []string{
		"node_modules", "vendor", "third_party", "site-packages", "venv", "build", "dist", "testdata", "fixtures", "examples", "__pycache__",
	}
	// proposalPytestWord matches a mention of pytest outside a comment.
	proposalPytestWord = regexp.MustCompile(`(?m)^[^#\n]*\bpytest\b`)
	// proposalPytestImport matches a test file that needs pytest.
	proposalPytestImport = regexp.MustCompile(`(?m)^(import|from) pytest\b`)
	// proposalPlainTest matches a test function or class that unittest does not find.
	proposalPlainTest = regexp.MustCompile(`(?m)^((async )?def test_|class Test\w*(\((object)?\))?:)`)
	// proposalUnittest matches a test file for unittest, whose base class may come from another file.
	proposalUnittest = regexp.MustCompile(`\bunittest\b|TestCase\b|(?m)^\s+(async )?def test\w*\(self`)
)

func proposePython(r proposalRoot) string {
	tests := proposalPythonTests(r)
	python := proposalInterpreter(r)
	usesPytest := proposalNamesPytest(r) || slices.ContainsFunc(tests, func(name string) bool { return proposalNeedsPytest(r, name) })
	switch {
	case usesPytest && python == proposalUV:
		return "uv run " + proposalUVFlag(r) + "python -m pytest"
	case usesPytest:
		return python + " -m pytest"
	case len(tests) > 0 && strings.Contains(r.text("manage.py"), "django"):
		// Django's tests need the settings and the database that its own runner sets up.
		return python + " manage.py test"
	}
	var commands []string
	for _, name := range tests {
		command := python + " -m unittest" + proposalDiscovery(r, name)
		if !slices.Contains(commands, command) && proposalUnittest.MatchString(r.text(name)) {
			commands = append(commands, command)
		}
	}
	return strings.Join(commands, " && ")
}

// proposalPythonTests returns the files that are named like Python tests, and each conftest.py.
func proposalPythonTests(r proposalRoot) []string {
	var tests []string
	visited := 0
	_ = fs.WalkDir(os.DirFS(r.path(".")), ".", func(name string, entry fs.DirEntry, err error) error {
		visited++
		base := path.Base(name)
		switch {
		case visited > proposalWalkLimit:
			return fs.SkipAll
		case err != nil:
			return fs.SkipDir
		case entry.IsDir() && name != "." && proposalIsForeign(r, name):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(base) != ".py":
			return nil
		case strings.HasPrefix(base, "test") || strings.HasSuffix(base, "_test.py") || base == "conftest.py":
			tests = append(tests, name)
		}
		return nil
	})
	return tests
}

func proposalIsForeign(r proposalRoot, folder string) bool {
	base := path.Base(folder)
	isEnvironment := paths.IsFile(r.path(path.Join(folder, "pyvenv.cfg")))
	return isEnvironment || strings.HasPrefix(base, ".") || slices.Contains(proposalForeignFolders, base)
}

// proposalNamesPytest reports whether the project configures pytest, or depends on it.
func proposalNamesPytest(r proposalRoot) bool {
	if r.has("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml") {
		return true
	}
	names := r.files("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile", "*requirements*.txt", "requirements/*.txt")
	return slices.ContainsFunc(names, func(name string) bool { return proposalPytestWord.MatchString(r.text(name)) })
}

func proposalNeedsPytest(r proposalRoot, name string) bool {
	base := path.Base(name)
	if base == "conftest.py" {
		return true
	}
	collected := strings.HasPrefix(base, "test_") || strings.HasSuffix(base, "_test.py")
	if !collected {
		return false
	}
	text := r.text(name)
	// Beside a TestCase, a plain class or function is more likely a helper than a test.
	hasPlainTests := proposalPlainTest.MatchString(text) && !strings.Contains(text, "TestCase")
	return hasPlainTests || proposalPytestImport.MatchString(text)
}

const proposalUV = "uv run python"

// proposalInterpreter returns the command that starts Python where it can import the project.
func proposalInterpreter(r proposalRoot) string {
	settings := r.text("pyproject.toml")
	switch {
	case r.has("uv.lock"):
		return proposalUV
	case r.has("poetry.lock") || strings.Contains(settings, "[tool.poetry"):
		return "poetry run python"
	case strings.Contains(settings, "[tool.uv"):
		return proposalUV
	case r.has(".venv/bin/python"):
		return ".venv/bin/python"
	case r.has("venv/bin/python"):
		return "venv/bin/python"
	case r.has("src/*.py", "src/*/*.py") && !r.has("src/__init__.py"):
		// No environment has the project installed, and Python does not look in src by itself.
		return "PYTHONPATH=src python3"
	}
	return "python3"
}

// proposalUVFlag returns the flag, with a space after it, that makes uv install pytest.
// It is empty if uv does so by default.
func proposalUVFlag(r proposalRoot) string {
	var settings struct {
		Project struct {
			Dependencies []string         `toml:"dependencies"`
			Extras       map[string][]any `toml:"optional-dependencies"`
		} `toml:"project"`
		// Groups hold requirements, and tables that include other groups.
		Groups map[string][]any `toml:"dependency-groups"`
	}
	// A file that cannot be decoded lists nothing, and --with serves then.
	_ = toml.Unmarshal([]byte(r.text("pyproject.toml")), &settings)
	if slices.ContainsFunc(settings.Project.Dependencies, proposalPytestWord.MatchString) {
		return ""
	}
	groups := proposalListsWithPytest(settings.Groups)
	extras := proposalListsWithPytest(settings.Project.Extras)
	switch {
	case slices.Contains(groups, "dev"):
		return ""
	case len(groups) > 0:
		return "--group " + proposalWord(groups[0]) + " "
	case len(extras) > 0:
		return "--extra " + proposalWord(extras[0]) + " "
	}
	return "--with pytest "
}

// proposalListsWithPytest returns the sorted names of the lists of requirements that have pytest.
func proposalListsWithPytest(lists map[string][]any) []string {
	isPytest := func(item any) bool {
		requirement, _ := item.(string)
		return proposalPytestWord.MatchString(requirement)
	}
	names := slices.Sorted(maps.Keys(lists))
	return slices.DeleteFunc(names, func(name string) bool { return !slices.ContainsFunc(lists[name], isPytest) })
}

// proposalDiscovery returns the arguments with which unittest finds a test file, after a space.
// Discovery descends only into packages, so it has to start at the nearest folder that is not one.
func proposalDiscovery(r proposalRoot, name string) string {
	start := path.Dir(name)
	for start != "." && paths.IsFile(r.path(path.Join(start, "__init__.py"))) {
		start = path.Dir(start)
	}
	args := ""
	if start != "." {
		args += " -s " + proposalWord(start)
	}
	if !strings.HasPrefix(path.Base(name), "test") {
		args += " -p '*_test.py'"
	}
	if args == "" {
		return ""
	}
	return " discover" + args
}
