package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

// A Verification is what a reading of the whole store found.
type Verification struct {
	Records int
	Threads int
	// Damage is set if the store is too damaged to be read. The counts and losses are then empty.
	Damage error
	// Losses are those that the user has not accepted, and Accepted the rest.
	Losses   []bus.Finding
	Accepted []bus.Finding
	// Kept is where the damaged store is, if it was replaced just now.
	Kept string
}

// Sound reports whether the store can be used as it is.
func (v Verification) Sound() bool { return v.Damage == nil && len(v.Losses) == 0 }

// Verify reads every project's threads, plans, sessions and notes. Damage is a result, not an error.
func (s Store) Verify(ctx context.Context) (Verification, error) {
	conn, err := s.Dial(ctx)
	if err != nil {
		return failure(err)
	}
	defer conn.Close()
	return verify(ctx, conn)
}

// failure turns damage that ended the reading into a result, and passes other errors on.
func failure(err error) (Verification, error) {
	if errors.Is(err, bus.ErrDamaged) {
		return Verification{Damage: err}, nil
	}
	return Verification{}, err
}

func verify(ctx context.Context, conn *bus.Conn) (Verification, error) {
	var v Verification
	var findings []bus.Finding
	err := retryAfterPurge(func() (err error) {
		v.Records, findings, err = conn.Verify(ctx)
		return err
	})
	if err != nil {
		return failure(err)
	}
	heads, err := threads.AllHeads(ctx, conn)
	if err != nil {
		return Verification{}, err
	}
	lostOfPlans, err := verifyPlans(ctx, conn, heads)
	if err != nil {
		return failure(err)
	}
	findings = append(findings, lostOfPlans...)
	for _, head := range heads {
		if head.State.Erased || head.State.Plan {
			continue
		}
		found, err := verifyThread(ctx, conn, head)
		if err != nil {
			return failure(err)
		}
		v.Threads++
		findings = append(findings, found...)
	}
	for _, finding := range findings {
		accepted, err := conn.Accepted(ctx, finding)
		if err != nil {
			return Verification{}, err
		}
		if accepted {
			v.Accepted = append(v.Accepted, finding)
		} else {
			v.Losses = append(v.Losses, finding)
		}
	}
	return v, nil
}

// verifyPlans compares each plan with its threads.
func verifyPlans(ctx context.Context, conn *bus.Conn, heads []threads.Record) ([]bus.Finding, error) {
	families := map[string][]threads.Record{}
	for _, head := range heads {
		families[head.State.Root] = append(families[head.State.Root], head)
	}
	var findings []bus.Finding
	for _, root := range heads {
		if !root.State.Plan || root.State.Erased {
			continue
		}
		client := plans.Client{Conn: conn, Threads: threads.NewClient(conn, root.State.Projects[0])}
		found, err := client.FindLosses(ctx, root, families[root.State.ID])
		if err != nil {
			return nil, err
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

// verifyThread returns a thread's losses. A thread that moves on while it is read can look as if it
// had lost something, so findings count only if the head is still the same afterwards.
func verifyThread(ctx context.Context, conn *bus.Conn, head threads.Record) ([]bus.Finding, error) {
	for {
		findings, err := lossesAt(ctx, conn, head)
		if err != nil || len(findings) == 0 {
			return nil, err
		}
		latest, err := threads.Reread(ctx, conn, head)
		if err != nil || latest.State.Erased {
			return nil, err
		}
		if latest.Seq == head.Seq {
			return findings, nil
		}
		head = latest
	}
}

func lossesAt(ctx context.Context, conn *bus.Conn, head threads.Record) ([]bus.Finding, error) {
	history, err := threads.NewClient(conn, head.State.Projects[0]).History(ctx, head, 0)
	if missing, isLoss := errors.AsType[bus.Finding](err); isLoss {
		return []bus.Finding{missing}, nil
	}
	if err != nil {
		return nil, err
	}
	return agents.FindLosses(ctx, conn, &head.State, history.Outline())
}

// AcceptLoss makes a damaged store usable without what it has lost.
func (s Store) AcceptLoss(ctx context.Context) (Verification, error) {
	v, err := s.Verify(ctx)
	if err != nil || v.Sound() {
		return v, err
	}
	var kept string
	if !s.External {
		kept, err = s.Home.Salvage(ctx)
		if err != nil {
			return v, err
		}
	}
	conn, err := s.Dial(ctx)
	if err != nil {
		return v, err
	}
	defer conn.Close()
	v, err = acceptAll(ctx, conn)
	v.Kept = kept
	return v, err
}

// acceptAll verifies and accepts in turn, since one gap in a thread hides the gaps before it.
func acceptAll(ctx context.Context, conn *bus.Conn) (Verification, error) {
	var accepted []bus.Finding
	for {
		v, err := verify(ctx, conn)
		if err != nil || len(v.Losses) == 0 {
			return v, err
		}
		if slices.Contains(accepted, v.Losses[0]) {
			// Accepting this loss had no effect, and would have none the next time.
			return v, nil
		}
		for _, loss := range v.Losses {
			if err := conn.Accept(ctx, loss); err != nil {
				return v, err
			}
		}
		accepted = append(accepted, v.Losses...)
	}
}
