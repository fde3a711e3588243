package ops

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// WriteUps have an agent write up a conversation. Each is a session of its own, so what it spends is
// counted wherever a session's is.
type WriteUps struct {
	threads  *Threads
	sessions *Sessions
}

// A WriteUpSource names a conversation: a thread, a session, or with neither the latest.
type WriteUpSource struct {
	Thread, Session string
	// Agent, if it chooses an agent or a model, replaces the conversation's own.
	Agent team.AgentFlags
}

// A WriteUpPlan says what would be written up, and by whom.
type WriteUpPlan struct {
	// Head is zero if there is no conversation.
	Head threads.Record
	// Session is the one that the source named, if it did.
	Session string
	// Writer is nil if no model is available. The write-up is then the transcript.
	Writer *team.Writer
}

// Plan finds a conversation and its own agent, and sends nothing. Only a thread without members gets the default agent.
func (w *WriteUps) Plan(ctx context.Context, source WriteUpSource) (plan WriteUpPlan, err error) {
	var members []threads.Member
	switch {
	case source.Session != "":
		var session agents.Session
		session, err = w.sessions.Find(ctx, source.Session)
		plan = WriteUpPlan{Head: session.Thread, Session: session.ID}
		members = []threads.Member{session.Member}
	case source.Thread != "":
		plan.Head, err = w.threads.Find(ctx, source.Thread)
		members = plan.Head.State.Members
	default:
		plan.Head, err = w.threads.LatestConversation(ctx)
		members = plan.Head.State.Members
	}
	if err != nil {
		return WriteUpPlan{}, err
	}
	planner := w.threads.planner
	switch {
	case plan.Head.State.Solo:
		var stored *team.StoredSession
		if stored, err = w.sessions.FindChat(ctx, plan.Head.State.ID); err == nil {
			plan.Writer, err = planner.Writer(source.Agent, stored)
		}
	case source.Agent.ChoosesModel() || len(members) == 0:
		plan.Writer, err = planner.Writer(source.Agent, nil)
	default:
		plan.Writer, err = planner.WriterAmong(members, w.threads.Project().ID)
	}
	return plan, err
}

// Describe says what a plan sends where, for a person to read before it is carried out.
func (p WriteUpPlan) Describe() string {
	conversation := "“" + p.Head.State.Subject + "”"
	if p.Writer == nil {
		return "No model is available for " + conversation + ", so the write-up is its transcript. Nothing is sent."
	}
	return conversation + " goes to " + p.Writer.Label + ", to be written up."
}

// A Writing is one write-up's call of a model.
type Writing struct {
	// Model is nil if there is no writer.
	Model keeper.Model
	// Session and Usage are set once the model has been called, even if it has failed.
	Session string
	Usage   threads.Usage
}

// Account says what the writing has spent, and where that is recorded. It is empty if no model was called.
func (w *Writing) Account() string {
	if w.Session == "" {
		return ""
	}
	if w.Usage.IsZero() {
		return "The write-up is session " + w.Session + "."
	}
	return "The write-up is session " + w.Session + ": " + view.Cost(w.Usage) + "."
}

// Writing prepares a writer's call. The writer may be nil.
func (w *WriteUps) Writing(writer *team.Writer, tag string) *Writing {
	writing := &Writing{}
	if writer == nil {
		return writing
	}
	writing.Model = func(ctx context.Context, prompt string) (string, error) {
		last, err := w.runSession(ctx, writer, "Write-up for "+Hashtags([]string{tag}), prompt)
		writing.Session = last.State.ID
		writing.Usage = last.State.Usage()
		if err != nil {
			return "", err
		}
		return w.answerIn(ctx, last)
	}
	return writing
}

func (w *WriteUps) runSession(ctx context.Context, writer *team.Writer, subject, prompt string) (threads.Record, error) {
	client := w.threads.client
	worker, err := agents.NewWorker(ctx, w.threads.conn, client)
	if err != nil {
		return threads.Record{}, err
	}
	defer worker.Close()
	// Once asked for, the session may exist, so an interrupt waits to learn of it and pause it.
	creating, cancel := grace.After(ctx)
	defer cancel()
	head, err := client.Create(creating, names.User, threads.Spec{
		Subject: subject, Text: prompt, Agents: team.Team{writer.Member}.Members(), Solo: true, WriteUp: true, Worker: worker.ID(),
	})
	if err != nil {
		return threads.Record{}, err
	}
	return worker.Hold(ctx, writer, head)
}

func (w *WriteUps) answerIn(ctx context.Context, last threads.Record) (string, error) {
	s := &last.State
	if s.Members[0].Taken == 0 {
		return "", errors.New(strings.TrimSpace(cmp.Or(s.Detail, "its session was interrupted") + " " + view.Resets(s)))
	}
	// The answer has been paid for.
	ctx, cancel := grace.After(ctx)
	defer cancel()
	turns, err := w.threads.Turns(ctx, last, s.Turns-1)
	if err != nil {
		return "", err
	}
	return turns[0].Text, nil
}
