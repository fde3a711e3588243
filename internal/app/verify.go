package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

// A Verification is what a reading of the whole bus found.
type Verification struct {
	Records int `json:"records"`
	Threads int `json:"threads"`
	// Problems is the damage that the user has not accepted, and Accepted the rest.
	Problems []string `json:"problems"`
	Accepted []string `json:"accepted"`
	// Kept is where the damaged store is, if it was replaced just now.
	Kept string `json:"kept,omitempty"`
}

// Verify reads every project's threads, sessions and notes.
func (a *App) Verify(ctx context.Context) (Verification, error) {
	conn, err := a.Dial(ctx)
	if err == nil {
		defer conn.Close()
		return verify(ctx, conn)
	}
	return asProblem(err)
}

// asProblem makes a finding of a store that is too damaged to be read.
func asProblem(err error) (Verification, error) {
	v := Verification{Problems: []string{}, Accepted: []string{}}
	if errors.Is(err, bus.ErrDamaged) {
		v.Problems, err = []string{err.Error()}, nil
	}
	return v, err
}

func verify(ctx context.Context, conn *bus.Conn) (Verification, error) {
	v := Verification{Problems: []string{}, Accepted: []string{}}
	var findings []string
	err := despitePurges(func() (err error) {
		v.Records, findings, err = conn.Verify(ctx)
		return err
	})
	if err != nil {
		return asProblem(err)
	}
	heads, err := allHeads(ctx, conn)
	if err != nil {
		return v, err
	}
	for _, head := range slices.DeleteFunc(heads, func(r threads.Record) bool { return r.State.Erased }) {
		found, err := verifyThread(ctx, conn, head)
		if err != nil {
			return v, err
		}
		v.Threads, findings = v.Threads+1, append(findings, found...)
	}
	for _, finding := range findings {
		switch accepted, err := conn.Load(ctx, bus.Loss(finding), new(string)); {
		case err != nil:
			return v, err
		case accepted:
			v.Accepted = append(v.Accepted, finding)
		default:
			v.Problems = append(v.Problems, finding)
		}
	}
	return v, nil
}

// allHeads has the threads of every project, erased ones too, the one that changed longest ago first.
func allHeads(ctx context.Context, conn *bus.Conn) (heads []threads.Record, err error) {
	for entry, err := range conn.Heads(ctx, bus.Threads()) {
		var head threads.Record
		if err == nil {
			err = entry.Decode(&head)
		}
		if err != nil {
			return nil, err
		}
		if head.Seq = entry.Seq; head.Turn != nil {
			head.Turn.Text, head.Turn.Context = "", ""
		}
		if len(head.State.Projects) > 0 {
			heads = append(heads, head)
		}
	}
	slices.SortFunc(heads, func(a, b threads.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return heads, nil
}

// verifyThread looks again if the thread has moved on, which could pass for a loss.
func verifyThread(ctx context.Context, conn *bus.Conn, head threads.Record) (findings []string, err error) {
	client := threads.NewClient(conn, head.State.Projects[0])
	for {
		turns, err := client.Turns(ctx, head, 0)
		if errors.Is(err, bus.ErrDamaged) {
			findings, err = []string{err.Error()}, nil
		} else if err == nil {
			findings, err = agents.LostTails(ctx, conn, &head.State, turns)
		}
		if err != nil || len(findings) == 0 {
			return nil, err
		}
		entry, err := conn.Last(ctx, bus.Thread(head.State.Root, head.State.ID))
		if err != nil || entry.Seq == head.Seq {
			return findings, err
		}
		head = threads.Record{}
		if err := entry.Decode(&head); err != nil || head.State.Erased {
			return nil, err
		}
		head.Seq = entry.Seq
	}
}

// AcceptLoss makes a damaged store usable without what it has lost.
func (a *App) AcceptLoss(ctx context.Context) (Verification, error) {
	v, err := a.Verify(ctx)
	if err != nil || len(v.Problems) == 0 {
		return v, err
	}
	var kept string
	if a.Config.Bus.URL == "" {
		if kept, err = a.Home.Salvage(ctx); err != nil {
			return v, err
		}
	}
	conn, err := a.Dial(ctx)
	if err != nil {
		return v, err
	}
	defer conn.Close()
	// One gap in a thread hides those before it. A finding that comes again cannot be accepted.
	var accepted []string
	for {
		v, err = verify(ctx, conn)
		if v.Kept = kept; err != nil || len(v.Problems) == 0 || slices.Contains(accepted, v.Problems[0]) {
			return v, err
		}
		for _, problem := range v.Problems {
			if err := conn.Put(ctx, bus.Loss(problem), problem); err != nil {
				return v, err
			}
		}
		accepted = append(accepted, v.Problems...)
	}
}
