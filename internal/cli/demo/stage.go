// Package demo sets the stage for `rota demo`: a small repository, a home of its own,
// and a scripted model.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

// A Play is one demo: a repository, the model's lines, and what the user would type.
type Play struct {
	// Args are those of the rota that is shown.
	Args []string
	// Afterwards has the shell commands that show the result. The last is the repository's test.
	Afterwards []string
	// Invitation is what to try next with real agents.
	Invitation string

	folder string
	script func(pace time.Duration) fakemodel.Script
}

// The plays.
var (
	FailingTest = Play{
		Args: []string{"run", "Fix the failing test"}, Afterwards: []string{"git diff", "sh test.sh"},
		Invitation: `rota init && rota run "Fix the failing test"`, folder: "shop", script: script,
	}
	Backlog = Play{
		Args:       []string{"plan", "run", "BACKLOG.md", "--into", "night"},
		Afterwards: []string{"git merge -q night && git log --oneline", "cat BACKLOG.md CHANGELOG.md", "sh test.sh"},
		Invitation: "rota init && rota plan run BACKLOG.md", folder: "backlog", script: planScript,
	}
)

//go:embed all:shop all:backlog
var files embed.FS

// A Stage is all that the demo makes. Strike removes it.
type Stage struct {
	Repository string
	// Env is the whole environment for a rota that is to run on the stage.
	Env []string

	dir   string
	model *fakemodel.Server
}

// Set builds the stage. pace is the pause between the pieces of the model's text.
func Set(ctx context.Context, play Play, pace time.Duration) (_ *Stage, err error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("the demo needs git: install it, and try again")
	}
	s := &Stage{}
	if s.dir, err = os.MkdirTemp("", "rota-demo-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Strike(ctx))
		}
	}()
	if s.model, err = fakemodel.Start(play.script(pace)); err != nil {
		return nil, err
	}
	s.Repository = filepath.Join(s.dir, "shop")
	s.Env = []string{
		"HOME=" + s.dir, "ROTA_HOME=" + string(s.home()), "ROTA_TRUST=1", "ROTA_BASE_URL=" + s.model.URL(),
		"ROTA_DEMO_KEY=not-a-real-key", "GIT_CONFIG_NOSYSTEM=1",
	}
	for _, name := range []string{"PATH", "TERM", "NO_COLOR", "TZ", "TMPDIR"} {
		if value, set := os.LookupEnv(name); set {
			s.Env = append(s.Env, name+"="+value)
		}
	}
	return s, errors.Join(s.commitFiles(ctx, play.folder), s.addBrowser())
}

func (s *Stage) home() hub.Home { return hub.Home(filepath.Join(s.dir, "state")) }

func (s *Stage) commitFiles(ctx context.Context, folder string) error {
	shop, err := fs.Sub(files, folder)
	if err != nil {
		return err
	}
	if err := os.CopyFS(s.Repository, shop); err != nil {
		return err
	}
	output, err := s.Shell(ctx, "git init -q && git config user.name demo && git config user.email demo@example.invalid && git add . && git commit -qm 'Add the cart'")
	if err != nil {
		return fmt.Errorf("make the demo's repository: %w: %s", err, output)
	}
	return nil
}

// Shell runs a command in the repository, and returns its output.
func (s *Stage) Shell(ctx context.Context, command string) (string, error) {
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir = s.Repository
	cmd.Env = s.Env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// Strike stops the stage's hub and model, and removes its files.
func (s *Stage) Strike(ctx context.Context) error {
	ctx, cancel := grace.After(ctx)
	defer cancel()
	if s.model != nil {
		s.model.Close()
	}
	_, err := s.home().Stop(ctx)
	return errors.Join(err, os.RemoveAll(s.dir))
}
