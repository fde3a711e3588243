// Package app wires a project's settings, bus, workers and tools together for the front ends.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/mirror/events"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/keeper"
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

// An App is one project. What is on the bus is nil until Connect has succeeded.
type App struct {
	Root   string
	Home   hub.Home
	Config *config.Config
	// Grant is the turn that this process runs in, if any.
	Grant string
	Warn  func(string)
	// Private makes Connect use a bus in memory, which no other process can reach.
	Private bool

	Conn    *bus.Conn
	Threads *threads.Client
	Notes   *keeper.Store
	Mirror  *mirror.Mirror

	configFile string
	secrets    *secrets
	disconnect func()
	warned     sync.Map
	// twin is the project on its real bus, once a private App has needed that.
	twin     *App
	twinLock sync.Mutex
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
func Open(opts Options) (*App, error) { return open(opts, false) }

func open(opts Options, linked bool) (*App, error) {
	home, err := config.Home()
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(config.Options{Root: opts.Root, File: opts.ConfigFile, Home: home, Linked: linked})
	if err != nil {
		return nil, err
	}
	for _, warning := range settings.Warnings {
		opts.Warn(warning)
	}
	a := &App{Root: opts.Root, Home: hub.Home(home), Config: settings, Grant: os.Getenv("ROTA_GRANT"), secrets: &secrets{}}
	if opts.ConfigFile != "" {
		if a.configFile, err = filepath.Abs(opts.ConfigFile); err != nil {
			return nil, err
		}
	}
	a.secrets.add(a.configuredSecrets()...)
	a.Warn = func(message string) { opts.Warn(a.Redact(message)) }
	return a, nil
}

// Connect makes what is on the bus usable, unless it is already. Close undoes it.
func (a *App) Connect(ctx context.Context) error {
	if a.Conn != nil {
		return nil
	}
	if a.Private {
		conn, stop, err := hub.Private(ctx)
		if err == nil {
			a.disconnect = stop
			a.use(conn, "private")
		}
		return err
	}
	id, err := projects.ID(a.Root)
	if err != nil {
		return err
	}
	conn, err := a.Dial(ctx)
	if err == nil {
		a.disconnect = conn.Close
		a.use(conn, id)
	}
	return err
}

func (a *App) use(conn *bus.Conn, id string) {
	client := threads.NewClient(conn, threads.Project{ID: id, Name: a.Config.Name}).Redacting(a.Redact)
	a.Conn, a.Threads, a.Notes = conn, client.Under(a.Grant), keeper.NewStore(conn, id).Redacting(a.Redact)
	a.Mirror = mirror.New(mirror.Options{
		Source: events.Source{Conn: conn, Threads: client, Notes: a.Notes},
		Root:   a.Root, ThreadsDir: a.Config.Threads.Dir, Peers: a.Peers, Warn: a.Warn,
	})
}

// Lasting returns the project connected to its real bus, where its notes are. Unless the App is
// private, that is itself.
func (a *App) Lasting(ctx context.Context) (*App, error) {
	if !a.Private {
		return a, a.Connect(ctx)
	}
	a.twinLock.Lock()
	defer a.twinLock.Unlock()
	if a.twin == nil {
		a.twin = &App{Root: a.Root, Home: a.Home, Config: a.Config, Grant: a.Grant, Warn: a.Warn, secrets: a.secrets}
	}
	return a.twin, a.twin.Connect(ctx)
}

// Close ends the connection, if there is one.
func (a *App) Close() {
	if a.twin != nil {
		a.twin.Close()
	}
	if a.disconnect != nil {
		a.disconnect()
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
