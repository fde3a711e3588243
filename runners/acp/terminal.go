package acp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

const maxTerminalOutput = 4 << 20

// A terminal is a command that rota runs for the agent, in the sandbox. It lasts until the end of the turn.
type terminal struct {
	killed context.Context
	kill   context.CancelFunc
	// exit is nil while the command runs, and waiting holds the requests to be answered after that.
	exit    *terminalExit
	waiting []message

	mu sync.Mutex
	// output keeps the start of a long output, because Kimi Code goes by the length to find what is new.
	output    []byte
	truncated bool
}

type terminalExit struct {
	Code int `json:"exitCode"`
}

type terminalRequest struct {
	ID      string            `json:"terminalId"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Dir     string            `json:"cwd"`
	Env     []sdk.EnvVariable `json:"env"`
}

type terminalOutput struct {
	Output    string        `json:"output"`
	Truncated bool          `json:"truncated"`
	Exit      *terminalExit `json:"exitStatus,omitempty"`
}

// changeOfFolder is what Kimi Code puts before the model's command.
var changeOfFolder = regexp.MustCompile(`^cd '(?:[^']|'\\'')*' && `)

func (c *client) serveTerminal(m message) {
	var request terminalRequest
	headless.Decode(m.Params, &request)
	t := c.terminals[request.ID]
	switch {
	case m.Method == sdk.ClientMethodTerminalCreate:
		c.createTerminal(m, request)
	case t == nil:
		c.refuse(m, fileError(errors.New("the command ended with its turn")))
	case m.Method == sdk.ClientMethodTerminalOutput:
		c.respond(m, t.read())
	case m.Method == sdk.ClientMethodTerminalWaitForExit && t.exit == nil:
		t.waiting = append(t.waiting, m)
	case m.Method == sdk.ClientMethodTerminalWaitForExit:
		c.respond(m, t.exit)
	case m.Method == sdk.ClientMethodTerminalKill || m.Method == sdk.ClientMethodTerminalRelease:
		t.kill()
		c.respond(m, struct{}{})
	default:
		c.refuse(m, sdk.NewMethodNotFound(m.Method))
	}
}

// createTerminal asks the gate about a command that the agent has not asked about.
func (c *client) createTerminal(m message, request terminalRequest) {
	if !c.prompting || len(request.Args) != 2 || request.Args[0] != "-c" {
		c.refuse(m, fileError(errors.New("only a shell line can be run, and only during a turn")))
		return
	}
	p := runners.Permission{Tool: "Bash", Access: runners.AccessShell, Command: request.Args[1]}
	decide := func(d runners.Decision) {
		if !d.Allow {
			c.refused(p, d)
			c.refuse(m, fileError(errors.New("The command was refused. "+d.Reason)))
			return
		}
		c.respond(m, sdk.CreateTerminalResponse{TerminalId: sdk.TerminalId(c.startTerminal(request))})
	}
	line := changeOfFolder.ReplaceAllString(p.Command, "")
	if c.grantedLines[line] == 0 {
		c.report.Permit(p, decide)
		return
	}
	c.grantedLines[line]--
	decide(runners.Decision{Allow: true})
}

func (c *client) startTerminal(request terminalRequest) (id string) {
	t := new(terminal)
	t.killed, t.kill = context.WithCancel(context.Background())
	command := proc.Command{
		Argv: c.program.Sandbox.Wrap(append([]string{request.Command}, request.Args...)),
		Dir:  paths.From(c.program.Dir, request.Dir), Env: slices.Concat(c.program.Env, c.turn.Env), Stdout: t, Stderr: t,
	}
	for _, variable := range request.Env {
		if !isProbeVariable(variable.Name) {
			command.Env = append(command.Env, variable.Name+"="+variable.Value)
		}
	}
	var exit terminalExit
	c.inBackground(func(ctx context.Context) { exit = t.run(ctx, command) }, func() {
		t.exit = &exit
		for _, m := range t.waiting {
			c.respond(m, exit)
		}
	})
	id = rand.Text()
	c.terminals[id] = t
	return id
}

func (t *terminal) run(ctx context.Context, command proc.Command) terminalExit {
	defer t.kill()
	defer context.AfterFunc(ctx, t.kill)()
	err := proc.Run(t.killed, command)
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		return terminalExit{Code: exit.Code}
	}
	if err != nil {
		fmt.Fprintln(t, err)
		return terminalExit{Code: 1}
	}
	return terminalExit{}
}

func (t *terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	room := min(len(data), maxTerminalOutput-len(t.output))
	t.output = append(t.output, data[:room]...)
	t.truncated = t.truncated || room < len(data)
	return len(data), nil
}

// read holds back a character of which only a part has arrived.
func (t *terminal) read() terminalOutput {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := len(t.output)
	for start := max(0, end-utf8.UTFMax+1); t.exit == nil && start < end; start++ {
		if !utf8.FullRune(t.output[start:]) {
			end = start
		}
	}
	return terminalOutput{Output: string(t.output[:end]), Truncated: t.truncated, Exit: t.exit}
}

// terminalText is the output of the command that a call's result points to.
func (c *client) terminalText(call toolCall) string {
	for _, content := range call.Content {
		if t := c.terminals[content.Terminal]; t != nil {
			return t.read().Output
		}
	}
	return ""
}
