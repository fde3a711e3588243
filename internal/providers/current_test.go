package providers

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/prices"
)

// sdkModels says of each model that the SDKs in go.mod name whether they mark it as deprecated.
type sdkModels map[string]bool

// readSDKs reads the SDKs' source, since the marks are only comments.
func readSDKs(t *testing.T) sdkModels {
	models := sdkModels{}
	for module, file := range map[string]string{
		"github.com/anthropics/anthropic-sdk-go/v2": "message.go",
		"github.com/openai/openai-go/v3":            "shared/shared.go",
	} {
		dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
		if err != nil {
			t.Fatalf("finding %s: %v", module, err)
		}
		found := readModelConstants(t, filepath.Join(strings.TrimSpace(string(dir)), file))
		if len(found) < 5 {
			t.Fatalf("%s no longer lists its models in %s", module, file)
		}
		maps.Copy(models, found)
	}
	return models
}

func readModelConstants(t *testing.T, file string) sdkModels {
	source, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	models := sdkModels{}
	for node := range ast.Preorder(source) {
		constant, isValue := node.(*ast.ValueSpec)
		if !isValue || len(constant.Values) != 1 || !strings.Contains(fmt.Sprint(constant.Type), "Model") {
			continue
		}
		if literal, isLiteral := constant.Values[0].(*ast.BasicLit); isLiteral {
			name, _ := strconv.Unquote(literal.Value)
			models[name] = models[name] || strings.Contains(constant.Doc.Text(), "Deprecated:")
		}
	}
	return models
}

var (
	modelName = regexp.MustCompile(`\b(gpt-|chatgpt-|codex-|claude-|o\d\b)[\w-]*(\.\d[\w-]*)*`)
	// claudeName has a tier and a version, in either order.
	claudeName = regexp.MustCompile(`^claude-(?:([a-z]+)-(\d(?:-\d)?)|(\d(?:-\d)?)-([a-z]+))$`)
)

func claudeVersion(model string) (tier, version string) {
	parts := claudeName.FindStringSubmatch(prices.Family(model))
	if parts == nil {
		return "", ""
	}
	return parts[1] + parts[4], parts[2] + parts[3]
}

// isOutdated also reports a Claude model that is missing from the SDK while a later one of its tier is there,
// because Anthropic's SDK drops a model once it is retired.
func (m sdkModels) isOutdated(model string) bool {
	for _, name := range []string{model, prices.Family(model)} {
		if deprecated, listed := m[name]; listed {
			return deprecated
		}
	}
	tier, version := claudeVersion(model)
	for other := range m {
		if otherTier, otherVersion := claudeVersion(other); tier != "" && otherTier == tier && otherVersion > version {
			return true
		}
	}
	return false
}

// outdatedIn passes over regular expressions, which have to go on recognising old models.
func (m sdkModels) outdatedIn(line string) []string {
	if strings.Contains(line, "`^") || strings.Contains(line, "regexp.") {
		return nil
	}
	return slices.DeleteFunc(modelName.FindAllString(line, -1), func(name string) bool { return !m.isOutdated(name) })
}

// isForUsers reports whether a file or folder may hold a default, a help text, a message or an example.
func isForUsers(name string, isDir bool) bool {
	if isDir {
		return !slices.Contains([]string{".git", ".rota", "node_modules", "dist", "testdata", "fakemodel", "prices"}, name)
	}
	kinds := []string{".go", ".md", ".yml", ".yaml", ".toml", ".conf", ".html", ".js"}
	isText := slices.Contains(kinds, path.Ext(name)) || name == "Dockerfile"
	return isText && !strings.HasSuffix(name, "_test.go") && name != "CHANGELOG.md"
}

func TestNoDefaultOrExampleNamesAnOutdatedModel(t *testing.T) {
	models := readSDKs(t)
	repository := os.DirFS("../..")
	var read []string
	err := fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && !isForUsers(entry.Name(), true):
			return fs.SkipDir
		case entry.IsDir() || !isForUsers(entry.Name(), false):
			return nil
		}
		read = append(read, file)
		text, err := fs.ReadFile(repository, file)
		for i, line := range strings.Split(string(text), "\n") {
			if outdated := models.outdatedIn(line); len(outdated) > 0 {
				t.Errorf("%s:%d names %s, which its maker's SDK has deprecated or dropped", file, i+1, strings.Join(outdated, " and "))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"internal/providers/presets.go", "internal/cli/run.go", "docs/providers.md"} {
		if !slices.Contains(read, file) {
			t.Errorf("%s was not read", file)
		}
	}
}

func TestOutdatedModelsAreRecognised(t *testing.T) {
	models := readSDKs(t)
	models["gpt-99"] = false
	for line, want := range map[string]string{
		"rota -a judge=native:gpt-4o.":          "gpt-4o",
		"models.gpt-4.1.input, or o3-mini":      "gpt-4.1 o3-mini",
		"openrouter/anthropic/claude-opus-4.5":  "claude-opus-4.5",
		"us.anthropic.claude-sonnet-4-5-v1:0":   "claude-sonnet-4-5-v1",
		"claude-3-5-haiku-20241022":             "claude-3-5-haiku-20241022",
		"gpt-99, claude-opus-9 and claude-code": "",
		"matcher(`^gpt-5\\.[45]`)":              "",
	} {
		if got := strings.Join(models.outdatedIn(line), " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestEachAliasIsTheNewestOfItsTier(t *testing.T) {
	known := slices.Collect(maps.Keys(readSDKs(t)))
	table, err := os.ReadFile("prices/table.txt")
	if err != nil {
		t.Fatal(err)
	}
	known = append(known, modelName.FindAllString(string(table), -1)...)
	for alias, model := range claudeAliases {
		_, version := claudeVersion(model)
		if !prices.Find(anthropicName, model).Priced() {
			t.Errorf("%s stands for %s, which has no price", alias, model)
		}
		for _, other := range known {
			if tier, otherVersion := claudeVersion(other); tier == alias && otherVersion > version {
				t.Errorf("%s stands for %s, but there is %s", alias, model, other)
			}
		}
	}
}
