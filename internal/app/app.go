// Package app wires a project's settings, bus, workers and tools together for the front ends.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/asks"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/proc"
	"github.com/rota-agents/rota/internal/projects"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/internal/redact"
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
	Root     string
	Home     hub.Home
	Config   *config.Config
	Redactor *redact.Redactor
	// Grant is the turn that this process runs in, if any.
	Grant string
	Warn  func(string)

	Conn    *bus.Conn
	Threads *threads.Client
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
	a.Redactor = redact.New(a.secrets()...)
	a.Warn = func(message string) { opts.Warn(a.Redactor.String(message)) }
	return a, nil
}

func (a *App) keyVariables() []string {
	variables := providers.KeyVariables()
	if unnamed, err := a.Config.Resolve("default", "", ""); err == nil {
		variables = append(variables, unnamed.APIKeyEnv)
	}
	for _, agent := range a.Config.Agents {
		variables = append(variables, agent.APIKeyEnv)
	}
	return variables
}

func (a *App) secrets() (values []string) {
	for _, variable := range a.keyVariables() {
		values = append(values, strings.TrimSpace(os.Getenv(variable)))
		for _, agent := range a.Config.Agents {
			values = append(values, agent.Env[variable])
		}
	}
	for _, server := range a.Config.MCPServers {
		for _, pairs := range []map[string]string{server.Env, server.Headers} {
			for name, value := range pairs {
				if namesASecret(name) && !strings.Contains(value, "${") {
					values = append(values, strings.TrimPrefix(value, "Bearer "))
				}
			}
		}
	}
	return values
}

func namesASecret(name string) bool {
	return slices.ContainsFunc([]string{"key", "token", "secret", "password", "authorization"}, func(word string) bool {
		return strings.HasSuffix(strings.ToLower(name), word)
	})
}

// Dial connects to the project's bus, and starts the hub if that is needed and allowed.
func (a *App) Dial(ctx context.Context) (*bus.Conn, error) {
	if url := a.Config.Bus.URL; url != "" {
		return bus.Connect(ctx, bus.Options{URL: url})
	}
	return a.Home.Connect(ctx, a.Grant == "")
}

// Connect makes Conn and Threads usable. Close undoes it.
func (a *App) Connect(ctx context.Context) error {
	id, err := projects.ID(a.Root)
	if err != nil {
		return err
	}
	if a.Conn, err = a.Dial(ctx); err != nil {
		return err
	}
	a.Threads = threads.NewClient(a.Conn, threads.Project{ID: id, Name: a.Config.Name}).Under(a.Grant).Redacting(a.Redactor.String)
	return nil
}

// Close ends the connection, if there is one.
func (a *App) Close() {
	if a.Conn != nil {
		a.Conn.Close()
	}
}

// Desk is where the project's agents ask for a person.
func (a *App) Desk() asks.Desk { return asks.Desk{Conn: a.Conn, Project: a.Threads.Project().ID} }

// environment is that of an agent's processes: the user's, the way to this bus, and the agent's own.
func (a *App) environment(own map[string]string) []string {
	env := append(os.Environ(), "ROTA_HOME="+string(a.Home), "PWD="+a.Root)
	if url := a.Config.Bus.URL; url != "" {
		env = append(env, "ROTA_BUS_URL="+url)
	}
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

// withoutKeys is env as a model's commands get it.
func (a *App) withoutKeys(env []string) []string {
	variables := a.keyVariables()
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return slices.Contains(variables, name) || name == "ROTA_BUS_URL" && strings.Contains(value, "@")
	})
}

func getenvIn(env []string) func(string) string {
	return func(name string) string {
		value, _ := proc.LookupEnv(env, name)
		return value
	}
}
