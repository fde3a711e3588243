// Package notify runs the user's command when a run ends, or needs a person.
//
// [New] makes a [Notifier] for a command, and the methods of [Run] make the events to send.
package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/workspace/planted"
)

const (
	shell       = "/bin/sh"
	longestText = 600
)

// Options describe a command.
type Options struct {
	// Line is for the shell, and runs in Dir. Root is the project's folder.
	Line, Dir, Root string
	Redact          func(string) string
	// Trusted is what the command's scripts in the project held when the run began. If it is nil, [New] reads them.
	Trusted planted.Files
	// Warn is told of each try that fails, and GaveUp of each event that is not delivered.
	Warn, GaveUp func(string)
}

// A Notifier delivers events. It is safe for concurrent use.
type Notifier struct {
	Options
	// scripts are the project's files that the command runs.
	scripts []string

	// tryTime bounds one try. The pause after a try is firstPause, and then doubles.
	tryTime, firstPause time.Duration
	sending             sync.WaitGroup
}

// New returns a notifier. The caller waits for it.
func New(opts Options) *Notifier {
	if !paths.IsDir(opts.Dir) {
		opts.Dir = opts.Root
	}
	n := &Notifier{Options: opts, tryTime: 10 * time.Second, firstPause: time.Second}
	n.scripts = scriptsIn(opts.Root, opts.Dir, opts.Line)
	if n.Trusted == nil {
		n.Trusted = planted.Read(opts.Root, n.scripts)
	}
	return n
}

// Send delivers an event in the background. It tries again for about as long as patience, unless ctx ends.
func (n *Notifier) Send(ctx context.Context, e Event, patience time.Duration) {
	// Redacting comes first, since a key that is cut in two would not be found.
	e.Summary = terminal.Line(n.Redact(e.Summary), longestText)
	e.Next = n.Redact(e.Next)
	n.sending.Go(func() { n.deliver(ctx, e, patience) })
}

// Wait returns once each event has been delivered or given up.
func (n *Notifier) Wait() { n.sending.Wait() }

func (n *Notifier) deliver(ctx context.Context, e Event, patience time.Duration) {
	clock := awake.Start(time.Now)
	defer clock.Stop()
	for wait := n.firstPause; ; wait *= 2 {
		err := n.try(e)
		if err == nil {
			return
		}
		if isHopeless(err) || clock.Elapsed()+wait > patience {
			n.GaveUp(fmt.Sprintf("the event %s was not delivered: %v", e.Event, err))
			return
		}
		n.Warn(fmt.Sprintf("the notify command is tried again in %s: %v", wait, err))
		if pause.For(ctx, wait) != nil {
			return
		}
	}
}

var errChanged = errors.New("has changed since the run began, and would run with your rights: look at it, and then give the notify command again")

func (n *Notifier) checkScripts() error {
	if changed := planted.Differing(n.Trusted, planted.Read(n.Root, n.scripts)); len(changed) > 0 {
		return fmt.Errorf("%q %w", changed[0], errChanged)
	}
	return nil
}

// isHopeless reports whether another try would fail in the same way.
func isHopeless(err error) bool {
	const notExecutable, notFound = 126, 127
	exit, exited := errors.AsType[*proc.ExitError](err)
	return errors.Is(err, errChanged) || (exited && (exit.Code == notExecutable || exit.Code == notFound))
}

// try takes no context, since a command that was cut off may or may not have had its effect.
// Nothing of the event is in the command line, so no text can become a command.
func (n *Notifier) try(e Event) error {
	if err := n.checkScripts(); err != nil {
		return err
	}
	var input bytes.Buffer
	if err := terminal.WriteJSON(&input, e); err != nil {
		return err
	}
	ctx, cancel := awake.WithTimeout(context.Background(), n.tryTime, fmt.Errorf("it took more than %s", n.tryTime))
	defer cancel()
	output := clip.NewBuffer(16 << 10)
	err := proc.Run(ctx, proc.Command{
		Argv: []string{shell, "-c", n.Line}, Dir: n.Dir, Stdin: &input, Stdout: output, Stderr: output,
		Env: append(os.Environ(), "PWD="+n.Dir, "ROTA_NOTIFY_EVENT="+e.Event, "ROTA_NOTIFY_ID="+e.ID, "ROTA_NOTIFY_STATUS="+e.Status,
			"ROTA_NOTIFY_REASON="+e.Reason, "ROTA_NOTIFY_SUMMARY="+e.Summary, "ROTA_NOTIFY_NEXT="+e.Next),
	})
	if said := strings.TrimSpace(output.String()); err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, terminal.Line(n.Redact(said), longestText))
	}
	return err
}
