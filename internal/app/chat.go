package app

import (
	"context"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/threads"
)

// A Chat is one agent's session while this process has it. It is a solo thread, which a new
// session gets with its first prompt.
type Chat struct {
	ChatPlan
	// Head is the thread's latest record that is known. Its id is empty until there is a thread.
	Head threads.Record

	app    *App
	worker string
	as     string
	limits threads.Limits
}

// OpenChat takes a session for a worker, or returns threads.ErrHeld if another process has it.
// The limits count from now.
func (a *App) OpenChat(ctx context.Context, plan ChatPlan, worker, as string, limits threads.Limits) (*Chat, error) {
	c := &Chat{ChatPlan: plan, app: a, worker: worker, as: as, limits: limits}
	if plan.Session == nil {
		return c, nil
	}
	var err error
	take := threads.Prompt{Worker: worker, Agent: &Team{plan.Agent}.Members()[0], Limits: &limits}
	if c.Head, err = a.Threads.Prompt(ctx, plan.Session.ID, as, take); err != nil {
		return nil, err
	}
	return c, nil
}

// ID is the session's id, and is empty before the first prompt of a new one.
func (c *Chat) ID() string { return c.Head.State.ID }

// Prompt grants the agent a turn to answer what was said, or with no text to finish one that was cut off.
// The worker must then hold the thread from Head.
func (c *Chat) Prompt(ctx context.Context, subject string, said Said) error {
	// Once asked for, the turn may exist, so an interrupt waits to learn of it and withdraw it.
	ctx, cancel := grace.After(ctx)
	defer cancel()
	var head threads.Record
	var err error
	if c.ID() != "" {
		head, err = c.app.Threads.Prompt(ctx, c.ID(), c.as, threads.Prompt{Worker: c.worker, Text: said.Text, Context: said.Context, Finish: said.Text == ""})
	} else {
		head, err = c.app.Threads.Create(ctx, c.as, threads.Spec{
			Subject: subject, Text: said.Text, Context: said.Context, Agents: Team{c.Agent}.Members(), Limits: c.limits, Solo: true, Worker: c.worker,
		})
	}
	if err != nil {
		return err
	}
	c.Head = head
	return c.app.Conn.Put(ctx, setupOf(c.ID()), c.setup)
}

// DeleteSession removes a session and its log.
func (a *App) DeleteSession(ctx context.Context, s agents.Session, as string) error {
	if err := a.Sessions().Delete(ctx, s, as); err != nil {
		return err
	}
	return a.removeLog(s.ID)
}
