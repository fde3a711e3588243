package config

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/textfile"
)

const maxFileSize = 1 << 20

func parseFile(path string) (*node, error) {
	data, err := readData(path)
	if err != nil {
		return nil, err
	}
	return parseData(path, data)
}

func readData(path string) ([]byte, error) {
	data, err := readLimited(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, invalid("%s: %w: the configuration must be a file that you can read", path, pathErr.Err)
	}
	if err != nil {
		return nil, invalid("%s: %w", path, err)
	}
	return data, nil
}

func isTOML(path string) bool { return strings.EqualFold(filepath.Ext(path), ".toml") }

// parseData reads TOML if the name says so, and otherwise YAML.
func parseData(path string, data []byte) (*node, error) {
	text, err := decodeText(path, data)
	if err != nil {
		return nil, err
	}
	if isTOML(path) {
		return parseTOML(path, text)
	}
	return parseYAML(path, text)
}

func decodeText(path string, data []byte) (string, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return "", invalid("%s: %w", path, err)
	}
	return textfile.WithLF(text), nil
}

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errors.New("the file is over the limit of 1 MiB: check that it is rota's configuration")
	}
	return data, err
}
