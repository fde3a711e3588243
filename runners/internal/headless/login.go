package headless

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/domain/login"
)

// loginPatience bounds the wait for a CLI's word on its login, as when a locked keychain holds it up.
const loginPatience = 5 * time.Second

// HasAny reports whether the CLI sees a value for one of the variables.
func (p *Program) HasAny(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return p.Getenv(name) != "" })
}

// hasUsersCommand reports whether the user has said how to start the CLI. Such a command may bring a login of its own.
func (p *Program) hasUsersCommand() bool { return !slices.Equal(p.Command, []string{p.product.Name}) }

// AskLogin runs the CLI's own command for the state of its login, and returns what that printed on each stream.
// A command of the user's is not run, since it might take the arguments for a prompt.
func (p *Program) AskLogin(env []string, args ...string) (stdout, stderr string) {
	if p.hasUsersCommand() {
		return "", ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), loginPatience)
	defer cancel()
	const most = 16 << 10
	out := clip.NewBuffer(most)
	errs := clip.NewBuffer(most)
	c := p.command(args, env)
	c.Stdout = out
	c.Stderr = errs
	_ = proc.Run(ctx, c) // A CLI exits with 1 both if it has no login and if it breaks, so only its words count.
	return out.String(), errs.String()
}

// LoggedOut is the status of a CLI that has said so itself.
func (p *Program) LoggedOut() login.Status {
	return login.Status{State: login.Missing, Problem: p.product.Name + " is not logged in", Fix: p.product.Login}
}

// FoundNoLogin is the status of a CLI whose files and variables show no login.
func (p *Program) FoundNoLogin() login.Status { return p.Inferred(p.LoggedOut()) }

// Inferred weakens a bad status that rests on files and variables, where the CLI may be given others than rota sees.
func (p *Program) Inferred(status login.Status) login.Status {
	switch {
	case p.hasUsersCommand():
		return login.Status{}
	case status.State == login.Missing && (p.isWrapped() || p.hasManagedPreferences()):
		status.State = login.Doubtful
		status.Problem += ", as far as rota can see"
	}
	return status
}

// isWrapped reports whether the program on the PATH may be a script or a version manager's shim, which can add keys and flags.
func (p *Program) isWrapped() bool {
	found, err := proc.Look(p.product.Name, p.Dir, p.Env)
	if err != nil {
		return true
	}
	path := paths.Real(p.Dir, found)
	if strings.Contains(path, "/node_modules/") {
		return false
	}
	return !strings.HasPrefix(filepath.Base(path), p.product.Name) || mayBeScript(path)
}

func mayBeScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	start := make([]byte, len("#!"))
	_, err = io.ReadFull(file, start)
	return err != nil || string(start) == "#!"
}

// hasManagedPreferences reports whether the administrator of a Mac has set up the CLI, for all users or for one.
func (p *Program) hasManagedPreferences() bool {
	const dir = "/Library/Managed Preferences/"
	name := "*" + p.product.Name + "*"
	forAll, _ := filepath.Glob(dir + name)
	forOne, _ := filepath.Glob(dir + "*/" + name)
	return len(forAll)+len(forOne) > 0
}
