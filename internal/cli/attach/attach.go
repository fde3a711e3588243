// Package attach is the full-screen view of a project's runs.
//
// [Run] shows it. The model in model.go holds all state, and only Bubble Tea's goroutine touches that.
// Whatever waits for the bus runs in a goroutine of its own, and hands the model a [change]. The facts come
// from package ops and the words from package render, so this package only lays them out and reads keys.
package attach

import (
	"context"
	"errors"
	"os"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/threads"
)

// Options say what the view shows, and where.
type Options struct {
	Ops ops.Set
	// Project is the project's name.
	Project string
	// As is the name under which the user speaks.
	As string
	// Select is the head of the thread, or of the plan's root, to begin with. If it is zero, the view chooses.
	Select threads.Record
	// Continue starts a detached run that carries on with a thread or a plan.
	Continue func(context.Context, ops.Continuation) error
	// Commands spell the commands that a page suggests for the thread or the plan with an id.
	Commands func(id string, isPlan bool) render.PlanCommands
	// Warnings are shown in the view, since stderr is behind it.
	Warnings <-chan string
	// TellLate gets the outcome of an action that has finished after the view was closed.
	TellLate func(string)

	In, Out *os.File
}

// Run shows the view until the user leaves it, or ctx ends. It gives the terminal back as it found it.
func Run(ctx context.Context, options Options) error {
	viewing, leave := context.WithCancel(ctx)
	var work sync.WaitGroup
	m := newModel(viewing, options, &work)
	profile := colorprofile.ANSI
	if os.Getenv("NO_COLOR") != "" {
		// This profile keeps bold, faint and reverse.
		profile = colorprofile.ASCII
	}
	_, err := tea.NewProgram(m,
		tea.WithContext(ctx), tea.WithInput(options.In), tea.WithOutput(options.Out), tea.WithColorProfile(profile), tea.WithoutSignalHandler(),
	).Run()
	leave()
	work.Wait()
	m.actions.tellUnshown(options.TellLate)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(m.failure, err)
}
