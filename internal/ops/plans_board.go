package ops

import (
	"context"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// Board describes a plan with the state of each task. It asks the workers of those that are running.
func (p *Plans) Board(ctx context.Context, name string) (view.Board, error) {
	board, _, err := p.board(ctx, name)
	board.IsUnmerged = err == nil && board.HasLanded && board.Status != view.PlanRunning && p.isUnmerged(ctx, board.Into)
	return board, err
}

func (p *Plans) board(ctx context.Context, name string) (board view.Board, family map[string]threads.Record, _ error) {
	id, err := p.identify(ctx, name)
	if err != nil {
		return board, nil, err
	}
	err = p.look(ctx, id, func(state *plans.State, heads map[string]threads.Record) error {
		board = view.BoardOf(state, p.planOf(state, heads), heads)
		family = heads
		return nil
	})
	if err != nil {
		return board, nil, err
	}
	workers := newInquiry(p.client.Conn)
	board.AddCards(family, func(head threads.Record) view.Activity {
		return view.ActivityOf(head, workers.signs(ctx, &head.State), time.Now())
	})
	return board, family, nil
}

// TaskInFull describes a task with its neighbours and its threads.
func (p *Plans) TaskInFull(ctx context.Context, r TaskRequest) (view.TaskInFull, error) {
	board, family, err := p.board(ctx, r.Plan)
	if err != nil {
		return view.TaskInFull{}, err
	}
	var stored plans.Task
	err = p.look(ctx, board.ID, func(state *plans.State, _ map[string]threads.Record) (err error) {
		stored, err = state.Find(r.Task)
		return err
	})
	if err != nil {
		return view.TaskInFull{}, err
	}
	task := view.TaskInFull{Board: board, Stored: stored}
	for _, card := range board.Cards {
		switch {
		case card.ID == stored.ID:
			task.Card = card
		case slices.Contains(stored.Spec.Needs, card.ID):
			task.Needs = append(task.Needs, card)
		case slices.Contains(card.Needs, stored.ID):
			task.NeededBy = append(task.NeededBy, card)
		}
	}
	if task.Card.Task == nil {
		return task, bus.ErrNotFound.With("task %s is only just being added to plan %s", stored.ID, board.ID)
	}
	asIs := p.checkouts.Current(ctx)
	workers := newInquiry(p.client.Conn)
	for _, id := range task.Card.Threads {
		head := asIs(family[id])
		task.Threads = append(task.Threads, view.ThreadEntry(head, view.ActivityOf(head, workers.signs(ctx, &head.State), time.Now())))
	}
	return task, nil
}

// ChangedIn returns the id of the project's plan whose own record, or whose root's, an entry of [bus.Events] holds. It may be empty.
func (p *Plans) ChangedIn(entry bus.Entry) (string, error) {
	if record, ok, err := p.client.RecordIn(entry); ok || err != nil {
		return record.Plan.ID, err
	}
	if !bus.Threads().Holds(entry) {
		return "", nil
	}
	isOwn := func(project threads.Project) bool { return project.ID == p.client.Threads.Project().ID }
	var root threads.Record
	if err := entry.Decode(&root); err != nil || !root.State.Plan || !slices.ContainsFunc(root.State.Projects, isOwn) {
		return "", err
	}
	return root.State.ID, nil
}
