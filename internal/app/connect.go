package app

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/live/install"
)

// program is how a harness is to start rota: by name if that finds this one, since a path ties the settings to one machine.
func program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	found, _ := exec.LookPath("rota")
	own, ownErr := os.Stat(self)
	if other, err := os.Stat(found); err == nil && ownErr == nil && os.SameFile(own, other) {
		return "rota", nil
	}
	return self, nil
}

// PlanConnection works out what connects a harness under a name, or with no name disconnects it.
func (a *App) PlanConnection(cli, name string) (s install.Setup, changes []install.Change, err error) {
	if cli = strings.ToLower(cli); !slices.Contains(install.Harnesses(), cli) {
		return s, nil, Usagef("%.40q is not a harness; %s", cli, names.Hint(cli, install.Harnesses()))
	}
	agent, configured := a.Config.Configured(name)
	switch {
	case name == names.User || name == names.Script:
		return s, nil, Usagef("an agent cannot be called %s: choose another name", name)
	case configured && agent.Runner != config.RunnerExternal:
		return s, nil, Usagef("%s is an agent that rota runs itself, with %s: choose another name", name, agent.Runner)
	}
	s = install.Setup{Harness: cli, Root: a.Root, Name: name}
	if s.Program, err = program(); err == nil {
		changes, err = s.Plan()
	}
	if errors.Is(err, install.ErrUnusable) {
		err = usageError{err}
	}
	return s, changes, err
}

// Enrol makes a name an external agent in the project's settings. It returns their path if it changed them.
func (a *App) Enrol(name string) (string, error) {
	if _, configured := a.Config.Configured(name); configured {
		return "", nil
	}
	return config.Set(config.SetOptions{Root: a.Root, Home: string(a.Home), Workspace: true}, "agents."+name+".runner", config.RunnerExternal)
}

// Dismiss undoes [App.Enrol], unless a harness still has the name or the user has added to its
// settings. It returns their path if it changed them.
func (a *App) Dismiss(name string) string {
	if a.isConnected(name) {
		return ""
	}
	path, err := config.RemoveExternal(a.Root, name)
	if err != nil {
		a.Warn(name + " is still an agent in the settings: " + err.Error())
		return ""
	}
	return path
}

func (a *App) isConnected(name string) bool {
	return slices.ContainsFunc(a.Connections(), func(s install.Setup) bool { return s.Name == name })
}

// Connections lists the harnesses that are connected here.
func (a *App) Connections() (found []install.Setup) {
	for _, cli := range install.Harnesses() {
		if s := install.Find(cli, a.Root); s.Name != "" {
			found = append(found, s)
		}
	}
	return found
}

func (a *App) connectionFindings() (findings []Finding) {
	const section = "Live harnesses"
	for _, s := range a.Connections() {
		f := Finding{section, s.Harness, Broken, "", fmt.Sprintf("rota connect %s --as %s", s.Harness, s.Name)}
		changes, err := s.Plan()
		_, lookErr := proc.Look(s.Program, a.Root, os.Environ())
		switch agent, _ := a.Config.Configured(s.Name); {
		case cmp.Or(err, lookErr) != nil:
			f.Detail = cmp.Or(err, lookErr).Error()
		case len(changes) > 0:
			f.Detail = changes[0].Path + " lacks some of what rota puts there"
		case !a.Config.Trusted && agent.Runner == "":
			f.Health, f.Detail, f.Fix = Weak, s.Name+" is in settings that are not trusted, so -a does not know it", "rota trust"
		case agent.Runner != config.RunnerExternal:
			f.Detail = s.Name + " is not an external agent in the settings"
		default:
			f.Health, f.Detail, f.Fix = Fine, "connected as "+s.Name+". "+s.Waking(), ""
		}
		findings = append(findings, f)
	}
	if findings == nil {
		return []Finding{{section, "none", Absent, "no interactive CLI is connected", "rota connect HARNESS --as NAME"}}
	}
	return findings
}
