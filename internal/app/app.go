// Package app wires a project's settings, bus, workers and tools together for the front ends.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/asks"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/projects"
	"github.com/rota-agents/rota/threads"
)

// ErrUsage is matched by errors that a change of arguments, settings or environment would cure.
var ErrUsage = errors.New("wrong usage")

type usageError struct{ error }

func (e usageError) Unwrap() []error { return []error{ErrUsage, e.error} }

// Usagef returns an error that matches [ErrUsage].
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Options says which project to open.
type Options struct {
	// Root is the project's folder, as found by [FindRoot].
	Root string
	// ConfigFile, if set, replaces the workspace's.
	ConfigFile string
	Warn       func(string)
}

// An App is one project. Conn and Threads are nil until Connect has succeeded.
type App struct {
	Root   string
	Home   hub.Home
	Config *config.Config
	// Grant is the turn that this process runs in, if any.
	Grant string
	Warn  func(string)

	Conn    *bus.Conn
	Threads *threads.Client

	configFile string
	secrets    secrets
	// stopPrivate is set while the bus is this process's own.
	stopPrivate func()
}

// FindRoot returns the folder of the project that a command means. override is --root.
func FindRoot(override string) (string, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return "", Usagef("the current folder is gone (%w): change to one that exists", err)
	}
	root, err := projects.FindRoot(cwd, override)
	if err != nil {
		return "", usageError{err}
	}
	return root, nil
}

// Open reads a project's settings. It starts and writes nothing.
func Open(opts Options) (*App, error) {
	home, err := config.Home()
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(config.Options{Root: opts.Root, File: opts.ConfigFile, Home: home})
	if err != nil {
		return nil, err
	}
	for _, warning := range settings.Warnings {
		opts.Warn(warning)
	}
	a := &App{Root: opts.Root, Home: hub.Home(home), Config: settings, Grant: os.Getenv("ROTA_GRANT")}
	if opts.ConfigFile != "" {
		if a.configFile, err = filepath.Abs(opts.ConfigFile); err != nil {
			return nil, err
		}
	}
	a.secrets.add(a.configuredSecrets()...)
	a.Warn = func(message string) { opts.Warn(a.Redact(message)) }
	return a, nil
}

// Dial connects to the project's bus, and starts the hub if that is needed and allowed.
func (a *App) Dial(ctx context.Context) (*bus.Conn, error) {
	if url := a.Config.Bus.URL; url != "" {
		return bus.Connect(ctx, bus.Options{URL: url})
	}
	return a.Home.Connect(ctx, a.Grant == "")
}

// Connect makes Conn and Threads usable, unless they are already. Close undoes it.
func (a *App) Connect(ctx context.Context) error {
	if a.Conn != nil {
		return nil
	}
	id, err := projects.ID(a.Root)
	if err == nil {
		a.Conn, err = a.Dial(ctx)
	}
	a.useProject(id)
	return err
}

// ConnectPrivately is Connect to a bus in memory, which no other process can reach.
func (a *App) ConnectPrivately(ctx context.Context) (err error) {
	a.Conn, a.stopPrivate, err = hub.Private(ctx)
	a.useProject("private")
	return err
}

func (a *App) useProject(id string) {
	a.Threads = threads.NewClient(a.Conn, threads.Project{ID: id, Name: a.Config.Name}).Under(a.Grant).Redacting(a.Redact)
}

// Close ends the connection, if there is one.
func (a *App) Close() {
	if a.stopPrivate != nil {
		a.stopPrivate()
	} else if a.Conn != nil {
		a.Conn.Close()
	}
}

// Desk is where the project's agents ask for a person.
func (a *App) Desk() asks.Desk { return asks.Desk{Conn: a.Conn, Project: a.Threads.Project().ID} }

// environment is that of an agent's processes: the user's, the way to this bus, and the agent's own.
func (a *App) environment(own map[string]string) []string {
	env := append(append(os.Environ(), "PWD="+a.Root), a.busVariables()...)
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

func (a *App) busVariables() []string {
	variables := []string{"ROTA_HOME=" + string(a.Home)}
	if url := a.Config.Bus.URL; url != "" {
		variables = append(variables, "ROTA_BUS_URL="+url)
	}
	return variables
}
