package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/inputline"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/view/advice"
)

type repl struct {
	*promptCommand
	chat  *chat
	input *replInput
	// leavesUntil is the time up to which a Ctrl-C is the second one.
	leavesUntil time.Time
	// failure is the last one, which decides the exit code when no person saw it.
	failure error
	// undone is news for the agent, which goes with the next prompt.
	undone []string
}

var replCommands = []struct{ name, usage, help string }{
	{name: "help", help: "list these commands"},
	{name: "sessions", help: "list the ten latest sessions"},
	{name: "undo", usage: "[--yes]", help: "take back the agent's latest change to files"},
	{name: "cost", help: "show this session's tokens and cost"},
	{name: "resume", usage: "SESSION", help: "switch to another session"},
	{name: "q", help: "leave, as do exit, Ctrl-D and Ctrl-C twice"},
}

func (p *promptCommand) repl(ctx context.Context, c *chat, first task) error {
	r := &repl{promptCommand: p, chat: c, input: p.openInput()}
	defer func() { r.chat.worker.Close() }()
	r.greet(ctx)
	if first.words != "" {
		r.turn(ctx, first)
	}
	err := r.loop(ctx)
	if r.chat.ID() != "" {
		p.screen.Println(p.screen.Paint(terminal.Faint, p.account(r.chat)))
	}
	if errors.Is(err, io.EOF) {
		err = nil
		if !terminal.Is(p.stdin) {
			return exitOrNil(exitOf(ctx, r.failure))
		}
	}
	return err
}

func (r *repl) loop(ctx context.Context) error {
	for {
		line, err := r.input.read(ctx)
		switch {
		case ctx.Err() != nil, errors.Is(err, inputline.ErrInterrupt) && time.Now().Before(r.leavesUntil):
			return exitInterrupted
		case errors.Is(err, inputline.ErrInterrupt):
			r.screen.Notef("Press Ctrl-C again to leave.")
			r.leavesUntil = time.Now().Add(time.Minute)
			continue
		case err != nil:
			return err
		}
		r.leavesUntil = time.Time{}
		if err := r.handle(ctx, strings.TrimSpace(line)); err != nil {
			return err
		}
		if err := r.conn.Bus.Err(); err != nil {
			return exitFailed
		}
	}
}

func (r *repl) handle(ctx context.Context, line string) error {
	name, args, isCommand := parseREPLCommand(line)
	switch {
	case line == "":
	case name == "q" || name == "quit" || name == "exit":
		return io.EOF
	case isCommand:
		// Piped lines were written on the understanding that each command would work.
		err := r.command(ctx, name, args)
		if err != nil && !terminal.Is(r.stdin) {
			return err
		}
		r.complain(err)
	default:
		r.turn(ctx, task{words: line})
	}
	return nil
}

// parseREPLCommand leaves a path such as /etc/hosts, and any text of several lines, to the agent.
func parseREPLCommand(line string) (name string, args []string, ok bool) {
	words := strings.Fields(line)
	if lower := strings.ToLower(line); lower == "exit" || lower == "quit" {
		return lower, nil, true
	}
	if len(words) == 0 || strings.Contains(line, "\n") || (line[0] != ':' && line[0] != '/') {
		return "", nil, false
	}
	name = strings.ToLower(words[0][1:])
	isWord := name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == ""
	usual := append(replCommandNames(), "model", "compact", "clear", "config", "init", "review", "mcp")
	if !isWord || (line[0] == '/' && len(words) > 1 && len(names.Near(name, usual)) == 0) {
		return "", nil, false
	}
	return name, words[1:], true
}

func replCommandNames() (all []string) {
	for _, c := range replCommands {
		all = append(all, c.name)
	}
	return all
}

func (r *repl) command(ctx context.Context, name string, args []string) error {
	switch {
	case name == "help":
		var lines []string
		for _, c := range replCommands {
			lines = append(lines, fmt.Sprintf("  %-18s%s", ":"+c.name+" "+c.usage, c.help))
		}
		return r.show(strings.Join(lines, "\n") + "\nA command may start with / too. Ctrl-C cancels a turn, and \\ continues a line.\n[instruct] lists the commands for notes.")
	case name == "sessions":
		var list strings.Builder
		return errors.Join(r.writeSessions(ctx, &list, 10), r.show(list.String()))
	case name == "cost":
		return r.show(view.Cost(r.chat.Head.State.Usage()))
	case name == "undo" && (len(args) == 0 || slices.Equal(args, []string{"--yes"})):
		return r.undoStep(ctx, len(args) > 0)
	case name == "resume" && len(args) == 1:
		return r.switchTo(ctx, args[0])
	case slices.Contains(replCommandNames(), name):
		return bus.ErrInvalid.With("write :undo, :undo --yes or :resume SESSION")
	}
	return bus.ErrInvalid.With("%q is not a command; %s", name, names.Hint(name, replCommandNames()))
}

// show keeps stdout for JSON when that is the format.
func (r *repl) show(text string) error {
	text = strings.TrimRight(text, "\n")
	if r.format() == formatText {
		return r.println(text)
	}
	r.screen.Println(terminal.Clean(text))
	return nil
}

func (r *repl) undoStep(ctx context.Context, yes bool) error {
	if r.chat.ID() == "" {
		return errors.New("nothing to undo: this session has not begun")
	}
	result, err := r.undo(ctx, ops.UndoRequest{Session: r.chat.ID(), Overwrite: yes}, true)
	if result == nil {
		return err
	}
	for _, path := range result.Touched() {
		r.undone = append(r.undone, strconv.Quote(path))
	}
	return errors.Join(err, r.show(result.String()))
}

func (r *repl) switchTo(ctx context.Context, prefix string) error {
	plan, err := r.plan(ctx, prefix)
	if err != nil || plan.Session.ID == r.chat.ID() {
		return err
	}
	next, err := r.openChat(ctx, plan)
	if err != nil {
		return err
	}
	r.chat.worker.Close()
	r.chat = next
	r.undone = nil
	r.greet(ctx)
	return nil
}

func (r *repl) greet(ctx context.Context) {
	if !terminal.Is(r.stdin) {
		return
	}
	agent := r.chat.Agent
	head := r.chat.Head
	r.screen.Notef("rota · %s · %s · %s · :help lists the commands", r.app.Config.Name, strings.TrimSuffix(agent.Runner+":"+agent.Model, ":"), agent.Approval)
	if r.chat.ID() == "" {
		return
	}
	r.screen.Notef("Session %s: %s", r.chat.ID(), head.State.Subject)
	turns, err := r.conn.Threads.Turns(ctx, head, max(0, head.State.Turns-2))
	r.complain(err)
	for _, turn := range turns {
		r.screen.Println(r.screen.Paint(terminal.Faint, terminal.Indent(turn.Author.Name+": "+clip.Middle(turn.Text, 600), "  ")))
	}
}

// doubleTap is how soon after cancelling a turn a Ctrl-C leaves.
const doubleTap = 2 * time.Second

func (r *repl) turn(ctx context.Context, t task) {
	turnCtx, done := r.interrupts.within(ctx)
	defer done()
	answerCtx, moveOn := context.WithCancelCause(turnCtx)
	defer moveOn(nil)
	err := r.answer(answerCtx, t, r.input.typeAhead(func() { moveOn(errInterrupted) }))
	if err != nil && r.format() != formatText {
		err = errors.Join(err, r.printResult(r.app.Redact(advice.CommandLine(err)), true))
	}
	if turnCtx.Err() != nil {
		r.input.holdBack()
	}
	if answerCtx.Err() != nil && errors.Is(err, errInterrupted) {
		r.screen.Notef("Cancelled.")
		r.leavesUntil = time.Now().Add(doubleTap)
		return
	}
	r.complain(err)
}

func (r *repl) answer(ctx context.Context, t task, typeAhead group.Task) error {
	if err := r.parsePrompt(ctx, &t); err != nil {
		return err
	}
	if t.message.ForKeeper() {
		return r.runAndPrint(ctx, t.message, func(context.Context) (ops.WriteUpPlan, error) {
			writer, err := r.app.Planner.WriterLike(r.chat.Agent.Agent)
			return ops.WriteUpPlan{Head: r.chat.Head, Writer: writer}, err
		}, r.format() != formatText)
	}
	if len(r.undone) > 0 {
		t.words = fmt.Sprintf("[I have undone your latest changes to %s.]\n\n%s", clip.Middle(strings.Join(r.undone, ", "), 2000), t.words)
		r.undone = nil
	}
	return r.say(ctx, r.chat, t, typeAhead)
}

func (r *repl) complain(err error) {
	if err != nil {
		r.failure = err
		r.printError(err)
	}
}
