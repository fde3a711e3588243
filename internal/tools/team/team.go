// Package team holds the tools with which an agent reaches the project's threads, notes and links.
package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/threads"
)

// A Speaker is the agent whose tools they are.
type Speaker struct {
	// Client must be under the agent's grant, if it has one.
	Client *threads.Client
	Name   string
	// Thread is the one that it is taking a turn in, if any.
	Thread string
	// Plan adds members and projects to a new thread, from names as -a and --to take them.
	Plan func(ctx context.Context, spec threads.Spec, agents, to []string) (threads.Spec, error)
	// Waiting, if set, is called while it waits for another thread, and what it returns after.
	Waiting func() (done func())
	// Changed is called with the id of each thread that it has changed.
	Changed func(ctx context.Context, thread string)
	// Await, if set, waits for news in any thread, and hands write at most room bytes of it.
	Await func(ctx context.Context, room int, write func(string) error) error
	// Diff returns what a thread has changed in the files.
	Diff func(ctx context.Context, thread *threads.State) (string, error)
	// Render makes turns safe for an agent to read.
	Render func(*threads.State, threads.Speaker, []threads.Turn) string
}

// Tools returns the speaker's tools.
func (s Speaker) Tools() []tool.Tool {
	wait := define("thread_wait", "Wait for news or your turn in one thread, or in any.", tool.Reads, s.wait)
	posting := "Post to a thread."
	if s.Await == nil {
		posting = "Post to another thread. In the one where it is your turn, just reply."
		// Read-only calls run side by side, and what follows this usually depends on what it brings.
		wait.Spec.ReadOnly, wait.Spec.Description = false, "Wait for news or your turn in another thread."
	}
	return []tool.Tool{
		define("thread_list", "List the project's threads.", tool.Reads, s.list),
		define("thread_read", "Read a thread's turns.", tool.Reads, s.read),
		define("thread_diff", "Read what a thread has changed in the files.", tool.Reads, s.diff),
		define("thread_post", posting, tool.Talks, s.post),
		define("thread_new", "Start a thread.", tool.Talks, s.create),
		wait,
		define("thread_resolve", "Close a thread as done.", tool.Talks, s.resolve),
	}
}

func define[Args any](name, description string, effect tool.Effect, run func(context.Context, Args) (string, error)) tool.Tool {
	return tool.Define(name, description, effect, func(_ context.Context, _ tool.Caller, args Args) (tool.Action, error) {
		return tool.Action{Run: func(ctx context.Context) (string, error) { return run(ctx, args) }}, nil
	})
}

func (s Speaker) find(ctx context.Context, prefix string) (threads.Record, error) {
	if prefix = cmp.Or(prefix, s.Thread); prefix == "" {
		return threads.Record{}, errors.New("name a thread: thread_list shows them")
	}
	return s.Client.Find(ctx, prefix)
}

const mostListed = 50

func (s Speaker) list(ctx context.Context, _ struct{}) (string, error) {
	heads, err := s.Client.List(ctx)
	if err != nil || len(heads) == 0 {
		return "There are no threads.", err
	}
	var b strings.Builder
	for _, head := range heads[:min(len(heads), mostListed)] {
		fmt.Fprintf(&b, "%s, %d turns: %q\n", standing(&head.State), head.State.Turns, head.State.Subject)
	}
	if len(heads) > mostListed {
		fmt.Fprintf(&b, "%d older threads are left out.\n", len(heads)-mostListed)
	}
	return b.String(), nil
}

func standing(s *threads.State) string {
	text := fmt.Sprintf("Thread %s is %s", s.ID, s.Status)
	if len(s.Grants) > 0 {
		text += ", and " + strings.Join(s.Floor(), ", ") + " holds the floor"
	}
	return text
}

type readArgs struct {
	Thread string `json:"thread,omitempty"`
	After  int    `json:"after,omitempty" jsonschema:"Skip turns up to this number."`
}

func (s Speaker) read(ctx context.Context, args readArgs) (string, error) {
	head, err := s.find(ctx, args.Thread)
	if err != nil {
		return "", err
	}
	turns, err := s.Client.Read(ctx, head, max(args.After, 0))
	if head.State.ID == s.Thread {
		turns = slices.DeleteFunc(turns, head.State.Hidden)
	}
	return s.page(&head.State, turns), err
}

// page renders as many whole turns as fit a tool's result, so that no cut falls across a delimiter.
func (s Speaker) page(state *threads.State, turns []threads.Turn) string {
	const perTurn, room = 300, clip.ToolOutput - 1000
	if len(turns) == 0 {
		return standing(state) + ". There are no further turns."
	}
	turns = slices.Clone(turns)
	for i, turn := range turns {
		turns[i].Text, turns[i].Context = turn.Whole(), ""
	}
	turns[0].Text = clip.Middle(turns[0].Text, room-perTurn)
	fit, size := 1, len(turns[0].Text)+perTurn
	for ; fit < len(turns) && size+len(turns[fit].Text)+perTurn <= room; fit++ {
		size += len(turns[fit].Text) + perTurn
	}
	text := standing(state) + ".\n" + s.Render(state, threads.Speaker{Project: s.Client.Project().ID, Name: s.Name}, turns[:fit])
	if fit < len(turns) {
		text += fmt.Sprintf("\nThere is more: call thread_read with after=%d.", turns[fit-1].N)
	}
	return text
}

type postArgs struct {
	Thread string `json:"thread"`
	Text   string `json:"text"`
}

func (s Speaker) post(ctx context.Context, args postArgs) (string, error) {
	head, err := s.find(ctx, args.Thread)
	if err != nil {
		return "", err
	}
	posted, _, err := s.Client.Post(ctx, head.State.ID, s.Name, threads.Post{Text: args.Text})
	if err != nil {
		return "", err
	}
	s.Changed(ctx, head.State.ID)
	return "Posted. " + standing(&posted.State) + ".", nil
}

type createArgs struct {
	Subject string   `json:"subject"`
	Text    string   `json:"text"`
	Agents  []string `json:"agents,omitempty" jsonschema:"Who takes turns. Default: anyone."`
	To      []string `json:"to,omitempty" jsonschema:"Linked projects, or all."`
	Rounds  int      `json:"rounds,omitempty"`
}

func (s Speaker) create(ctx context.Context, args createArgs) (string, error) {
	spec, err := s.Plan(ctx, threads.Spec{Subject: args.Subject, Text: args.Text, Limits: threads.Limits{Rounds: args.Rounds}}, args.Agents, args.To)
	if err != nil {
		return "", err
	}
	head, err := s.Client.Create(ctx, s.Name, spec)
	if err != nil {
		return "", err
	}
	s.Changed(ctx, head.State.ID)
	if len(spec.Agents) > 0 {
		return standing(&head.State) + ". Agents that rota runs answer only while the user runs `rota up`.", nil
	}
	return standing(&head.State) + ".", nil
}

type waitArgs struct {
	Thread  string  `json:"thread,omitempty"`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"Seconds, at most 50."`
}

var errWaitedEnough = errors.New("waited enough")

func (s Speaker) wait(ctx context.Context, args waitArgs) (shown string, err error) {
	timeout := tool.LongestWait
	if args.Timeout > 0 && args.Timeout < timeout.Seconds() {
		timeout = time.Duration(args.Timeout * float64(time.Second))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errWaitedEnough)
	defer cancel()
	if s.Waiting != nil {
		defer s.Waiting()()
	}
	if args.Thread == "" && s.Await != nil {
		err = s.Await(ctx, clip.ToolOutput-1000, func(news string) error { shown = news; return nil })
	} else {
		shown, err = s.waitIn(ctx, args.Thread)
	}
	switch {
	case shown == "" && errors.Is(context.Cause(ctx), errWaitedEnough):
		return "Nothing new yet. Wait again, or carry on.", nil
	case errors.Is(err, threads.ErrNotOpen):
		return shown, nil
	}
	return shown, err
}

func (s Speaker) waitIn(ctx context.Context, thread string) (shown string, err error) {
	head, err := s.find(ctx, thread)
	if err == nil {
		err = s.Client.Wait(ctx, head, s.Name, func(r threads.Record, turns []threads.Turn) error {
			shown = s.page(&r.State, turns)
			return nil
		})
	}
	return shown, err
}

type resolveArgs struct {
	Thread     string `json:"thread,omitempty"`
	Resolution string `json:"resolution,omitempty"`
}

func (s Speaker) resolve(ctx context.Context, args resolveArgs) (string, error) {
	head, err := s.find(ctx, args.Thread)
	if err == nil {
		head, err = s.Client.Resolve(ctx, head.State.ID, s.Name, args.Resolution)
	}
	if err != nil {
		return "", err
	}
	s.Changed(ctx, head.State.ID)
	if head.State.Status == threads.Open && head.State.Gated() {
		return "When you have replied, the thread is resolved only if its check passes and its verdicts approve.", nil
	}
	if head.State.Status == threads.Open {
		return "The thread will be resolved when you reply.", nil
	}
	return standing(&head.State) + ".", nil
}
