package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

func TestUntrustedFileIsNotParsed(t *testing.T) {
	p := newPlace(t)
	path := p.write("shop/.rota/config.yaml", "name: [")
	for _, trust := range []string{"", "0"} {
		t.Setenv("ROTA_TRUST", trust)
		if w := p.load().Warnings; len(w) != 1 || !strings.Contains(w[0], "rota trust") || !strings.Contains(w[0], path) {
			t.Errorf("the warnings are %q", w)
		}
	}
	t.Setenv("ROTA_TRUST", "1")
	_, err := p.try("")
	p.invalid(err, "not valid YAML")
	p.equal(wasTrusted(p.home, p.root), false)
}

func TestTrustCoversOneResolvedPath(t *testing.T) {
	p := newPlace(t)
	link, clone := filepath.Join(p.userHome, "link"), filepath.Join(p.root, "clone")
	p.must(errors.Join(os.Symlink(p.root, link), os.Mkdir(clone, 0o755), Trust(p.home, link)))
	for dir, want := range map[string]bool{p.root: true, link: true, clone + "/..": true, clone: false, p.userHome: false} {
		if wasTrusted(p.home, dir) != want {
			t.Errorf("wasTrusted(%s) is %v", dir, !want)
		}
	}
	p.must(errors.Join(os.Remove(link), os.Symlink(clone, link)))
	p.equal(wasTrusted(p.home, link), false)
	p.equal(wasTrusted(t.TempDir(), p.root), false)
	if err := Trust(p.home, clone+"/missing"); err == nil {
		t.Error("trusted a folder that does not exist")
	}
}

func TestRacingCallsLoseNothing(t *testing.T) {
	p := newPlace(t)
	dirs, created := make([]string, 16), make([]bool, 16)
	var racers sync.WaitGroup
	for i := range dirs {
		dirs[i] = t.TempDir()
		racers.Go(func() {
			var err error
			created[i], err = Init(p.home, p.root)
			if err := errors.Join(err, Trust(p.home, dirs[i])); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	p.equal(strings.Count(fmt.Sprint(created), "true"), 1)
	for _, dir := range dirs {
		p.equal(wasTrusted(p.home, dir), true)
	}
}

func TestInitWritesAFileThatChangesNothing(t *testing.T) {
	p := newPlace(t)
	before := p.load()
	created, err := Init(p.home, p.root)
	p.must(err)
	p.equal([]bool{created, wasTrusted(p.home, p.root)}, []bool{true, true})
	before.Trusted = true
	p.equal(p.load(), before)

	written, err := os.ReadFile(p.root + "/.rota/config.yaml")
	p.must(err)
	p.workspace(regexp.MustCompile(`(?m)^#([a-z]|  )`).ReplaceAllString(string(written), "$1"))
	c := p.load()
	p.equal([]any{c.agentNames(), c.Threads.Rounds, len(c.Warnings)}, []any{[]string{"coder", "reviewer", "judge"}, 3, 0})
}

func TestInitSetsTheProposedCheck(t *testing.T) {
	p := newPlace(t)
	p.write(`shop/a: "b" #c.sln`, "")
	_, err := Init(p.home, p.root)
	p.must(err)
	p.equal(p.load().Check, `dotnet test './a: "b" #c.sln'`)
}

func TestInitKeepsAnExistingFile(t *testing.T) {
	for _, name := range []string{"config.yaml", "config.yml"} {
		p := newPlace(t)
		p.write("shop/.rota/"+name, "name: mine")
		created, err := Init(p.home, p.root)
		p.must(err)
		p.equal([]any{created, p.load().Name}, []any{false, "mine"})
	}
}

func TestAgentsCannotTrust(t *testing.T) {
	p := newPlace(t)
	t.Setenv("ROTA_GRANT", "g1")
	_, initErr := Init(p.home, p.root)
	for _, err := range []error{initErr, Trust(p.home, p.root)} {
		if !errors.Is(err, ErrInTurn) {
			t.Errorf("got %v", err)
		}
	}
	if written, _ := os.ReadDir(p.root); len(written) > 0 || wasTrusted(p.home, p.root) {
		t.Errorf("a refusal trusted the folder or wrote %v", written)
	}
}
