package scan

import (
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/rota-agents/rota/internal/base/textfile"
	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/golang"
	"github.com/rota-agents/rota/internal/scan/openapi"
	"github.com/rota-agents/rota/internal/scan/prisma"
	"github.com/rota-agents/rota/internal/scan/python"
	"github.com/rota-agents/rota/internal/scan/script"
)

type kind int

const (
	other kind = iota
	goSource
	goModule
	scriptSource
	npmPackage
	tsConfig
	pythonSource
	prismaSchema
	// A document is JSON or YAML, which may be OpenAPI.
	document
)

const (
	largestSource   = 1 << 20
	largestDocument = 16 << 20
)

func kindOf(file string) kind {
	name := strings.ToLower(path.Base(file))
	switch name {
	case "go.mod":
		return goModule
	case "package.json":
		return npmPackage
	case "package-lock.json", "pnpm-lock.yaml":
		return other
	}
	switch path.Ext(name) {
	case ".go":
		return goSource
	case ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs":
		return scriptSource
	case ".py":
		return pythonSource
	case ".prisma":
		return prismaSchema
	case ".json", ".yaml", ".yml":
		if strings.HasPrefix(name, "tsconfig") || name == "jsconfig.json" {
			return tsConfig
		}
		return document
	}
	return other
}

// read returns a file's bytes, up to one more than its limit.
func read(root *os.Root, file stamp) ([]byte, error) {
	// Opening must not block if the file has become a pipe since it was listed.
	f, err := root.OpenFile(file.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, int64(limit(file.Path))+1))
}

func limit(name string) int {
	if kindOf(name) == document {
		return largestDocument
	}
	return largestSource
}

func parse(name string, data []byte) facts.File {
	kind := kindOf(name)
	// A byte of a legacy encoding, most likely in a comment, does not spoil the rest.
	text, _ := textfile.Decode(data)
	text = textfile.WithLF(text)
	if kind == document && !openapi.Resembles(text) {
		return facts.File{Path: name}
	}
	if len(data) > limit(name) {
		return facts.File{Path: name, Warning: fmt.Sprintf("skipped, since it is over %d MiB: list it in .rotaignore", limit(name)>>20)}
	}
	if kind == scriptSource && isMinified(name, text) {
		return facts.File{Path: name, Warning: "skipped, since it is minified: list it in .rotaignore"}
	}
	file := facts.File{Path: name}
	if err := kind.parse(&file, text); err != nil {
		file.Warning = "cannot be parsed in full: " + err.Error()
	}
	return file
}

func (k kind) parse(file *facts.File, text string) error {
	switch k {
	case goSource:
		return golang.Parse(file, text)
	case goModule:
		file.Name = golang.ModulePath(text)
	case scriptSource:
		return script.Parse(file, text)
	case npmPackage:
		return script.ParsePackage(file, text)
	case tsConfig:
		return script.ParseConfig(file, text)
	case pythonSource:
		return python.Parse(file, text)
	case prismaSchema:
		return prisma.Parse(file, text)
	case document:
		return openapi.Parse(file, text)
	}
	return nil
}

// isMinified does not count an icon's outline or another long string as a sign.
func isMinified(name, text string) bool {
	const longLine, manyStatements = 1000, 20
	lines := strings.Count(text, "\n") + 1
	return strings.Contains(path.Base(name), ".min.") ||
		(len(text)/lines > longLine && strings.Count(text, ";")+strings.Count(text, "{") > lines*manyStatements)
}
