package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// A place is a project folder and a user, in a scrubbed environment.
type place struct {
	*testing.T
	userHome, home, root string
}

func newPlace(t *testing.T) place {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "ROTA_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	p := place{T: t}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	p.must(err)
	p.userHome, p.home, p.root = dir, filepath.Join(dir, "state"), filepath.Join(dir, "shop")
	p.must(os.Mkdir(p.root, 0o755))
	t.Setenv("HOME", p.userHome)
	return p
}

func (p place) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// write takes a path relative to the user's home folder.
func (p place) write(path, text string) string {
	p.Helper()
	path = filepath.Join(p.userHome, path)
	p.must(os.MkdirAll(filepath.Dir(path), 0o755))
	p.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (p place) user(text string) { p.write(".config/rota/config.yaml", text) }

// workspace writes the workspace's file and trusts it.
func (p place) workspace(text string) {
	p.write("shop/.rota/config.yaml", text)
	p.must(Trust(p.home, p.root))
}

func (p place) try(file string) (*Config, error) {
	return Load(Options{Root: p.root, Home: p.home, File: file})
}

func (p place) load() *Config { p.Helper(); return p.loadFile("") }

func (p place) loadFile(file string) *Config {
	p.Helper()
	c, err := p.try(file)
	p.must(err)
	return c
}

func (p place) agent(spec string) Agent {
	p.Helper()
	a, err := p.load().Agent(spec)
	p.must(err)
	return a
}

func (p place) equal(got, want any) {
	p.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Config{}), cmpopts.EquateEmpty()); diff != "" {
		p.Errorf("-want +got:\n%s", diff)
	}
}

func (p place) invalid(err error, want string) {
	p.Helper()
	if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
		p.Errorf("got %v, want ErrInvalid with %q", err, want)
	}
}
