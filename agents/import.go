package agents

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// An Import is a session that another program kept.
type Import struct {
	// ID and Subject are those of the solo thread that the session becomes.
	ID, Subject string
	// From names the program. It is the author of the thread's prompts, which are never the user's turns.
	From string
	// Agent is the session's member. Its runner must keep its memory in the journal.
	Agent            threads.Agent
	Created, Updated time.Time
	// System is stored as messages that no runner is given.
	System []string
	// Messages start with a prompt, and each call in them has its result.
	Messages []runners.Message
}

// An exchange is a prompt and all that led to its reply. Only the last may have no reply.
type exchange struct {
	prompt, reply string
	messages      []runners.Message
}

func exchangesOf(messages []runners.Message) (all []exchange) {
	for _, m := range messages {
		if len(all) == 0 || (m.Role == runners.RoleUser && all[len(all)-1].reply != "") {
			all = append(all, exchange{})
		}
		e := &all[len(all)-1]
		e.messages = append(e.messages, m)
		e.reply = ""
		if m.Role == runners.RoleUser {
			e.prompt = markdown.Paragraphs(e.prompt, m.Text)
		} else if m.Role == runners.RoleAssistant && len(m.Calls) == 0 {
			e.reply = strings.TrimSpace(m.Text)
		}
	}
	return all
}

const roleSystem runners.Role = "system"

// Import stores as much of a session as is not there yet, and returns how many messages that was. Calling it
// again completes an import that was cut off. A session that was deleted in rota is not brought back.
func (ss Sessions) Import(ctx context.Context, in Import) (added int, err error) {
	if len(in.Messages) == 0 || in.Messages[0].Role != runners.RoleUser {
		return 0, bus.ErrInvalid.With("a session starts with a prompt")
	}
	head, found, err := ss.Client.Solo(ctx, in.ID)
	if err != nil || head.State.Erased {
		return 0, err
	}
	w := &importer{Sessions: ss, in: in}
	same, err := w.compare(ctx)
	switch {
	case err != nil || same == len(in.Messages):
		return 0, err
	case same < w.stored || (found && head.State.SinceUser < head.State.Turns):
		return 0, bus.ErrInvalid.With("session %s has gone another way since it was imported, and is left as it is: "+
			"to import this version too, copy its folder under another name", in.ID)
	}
	presence, err := ss.Client.Attend(ctx)
	if err != nil {
		return 0, err
	}
	defer presence.Close()
	// The thread comes first: a transcript that was ahead of it would hide the next prompts from the agent.
	exchanges := exchangesOf(in.Messages)
	if err := w.replay(ctx, presence, found, exchanges); err != nil {
		return 0, err
	}
	return len(in.Messages) - same, w.transcribe(ctx, exchanges)
}

type importer struct {
	Sessions
	in Import
	// stored counts the messages of the transcript, and seq is its last entry.
	stored int
	seq    uint64
}

// compare returns how many messages the transcript and the import start with alike.
func (w *importer) compare(ctx context.Context) (same int, err error) {
	if last, err := w.Conn.Last(ctx, w.topic(w.in.ID)); err == nil {
		w.seq = last.Seq
	} else if !errors.Is(err, bus.ErrNotFound) {
		return 0, err
	}
	for step, err := range w.Steps(ctx, w.in.ID) {
		if err != nil {
			return 0, err
		}
		if m := step.Message; m != nil && m.Role != roleSystem {
			if same == w.stored && same < len(w.in.Messages) && saysTheSame(*m, w.in.Messages[same]) {
				same++
			}
			w.stored++
		}
	}
	return same, nil
}

func saysTheSame(a, b runners.Message) bool {
	none := &runners.ToolResult{}
	return a.Role == b.Role && a.Text == b.Text && slices.Equal(a.Calls, b.Calls) && *cmp.Or(a.Result, none) == *cmp.Or(b.Result, none)
}

// replay gives the thread the prompts and replies that it lacks.
func (w *importer) replay(ctx context.Context, presence *threads.Presence, exists bool, exchanges []exchange) (err error) {
	in := w.in
	worker := presence.ID
	var head threads.Record
	if exists {
		head, err = w.Client.Prompt(ctx, in.ID, in.From, threads.Prompt{Worker: worker})
	} else {
		head, err = w.Client.Create(ctx, in.From, threads.Spec{
			ID: in.ID, Subject: in.Subject, Text: exchanges[0].prompt, Filed: &threads.Filed{Time: in.Created},
			Agents: []threads.Agent{in.Agent}, Solo: true, Worker: worker,
		})
	}
	if err != nil {
		return err
	}
	for i, turns := head.State.Members[0].Taken, head.State.Turns; i < len(exchanges); i++ {
		if promptTurn(i) > turns {
			head, err = w.Client.Prompt(ctx, in.ID, in.From, threads.Prompt{Worker: worker, Text: exchanges[i].prompt})
		} else if len(head.State.Grants) == 0 {
			head, err = w.Client.Prompt(ctx, in.ID, in.From, threads.Prompt{Worker: worker, Finish: true})
		}
		if err != nil {
			return err
		}
		if exchanges[i].reply == "" {
			_, err = presence.Leave(ctx, in.ID)
			return err
		}
		floor, err := presence.Take(ctx, head, head.State.Grants[0].ID)
		if err == nil {
			err = floor.Reply(ctx, threads.Reply{Text: exchanges[i].reply, Saw: promptTurn(i), Session: in.ID})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func promptTurn(exchange int) int { return 2*exchange + 1 }

func (w *importer) transcribe(ctx context.Context, exchanges []exchange) error {
	var entries []sessionEntry
	head := sessionHead{Thread: w.in.ID, Agent: w.in.Agent.Name, Runner: w.in.From}
	first := w.seq == 0
	for i := 0; first && i < len(w.in.System); i++ {
		entries = append(entries, sessionEntry{Message: &runners.Message{Role: roleSystem, Text: w.in.System[i]}, Head: head})
	}
	if err := w.append(ctx, entries); err != nil {
		return err
	}
	var last sessionEntry
	if _, err := w.Conn.Load(ctx, w.topic(w.in.ID), &last); err != nil {
		return err
	}
	head.Runner = w.in.Agent.Runner
	head.Since = last.Head.Since
	if last.Head.Runner != head.Runner {
		head.Since = w.seq
	}
	entries = nil
	skip := w.stored
	for i, e := range exchanges {
		head.Nth = i
		head.Delivered = promptTurn(i)
		for _, m := range e.messages[min(skip, len(e.messages)):] {
			entries = append(entries, sessionEntry{Message: &m, Head: head})
		}
		if e.reply != "" && skip < len(e.messages) {
			entries = append(entries, sessionEntry{Reply: &threads.Reply{Text: e.reply, Saw: promptTurn(i), Session: w.in.ID}, Head: head})
		}
		skip = max(0, skip-len(e.messages))
	}
	return w.append(ctx, entries)
}

func (w *importer) append(ctx context.Context, entries []sessionEntry) (err error) {
	for i := 0; i < len(entries) && err == nil; i++ {
		entries[i].Time = cmp.Or(w.in.Updated, time.Now()).UTC()
		w.seq, err = w.Conn.Append(ctx, w.topic(w.in.ID), w.seq, entries[i])
	}
	return err
}
