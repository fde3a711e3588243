package threads

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/markdown"
)

// Ticks holds the checkboxes that were ticked or cleared after their turn was posted: by the
// turn's number, then by the box's place in it, from zero. They change no turn and wake nobody.
type Ticks map[int]map[int]bool

// Set notes one box.
func (t Ticks) Set(turn, box int, done bool) {
	if t[turn] == nil {
		t[turn] = map[int]bool{}
	}
	t[turn][box] = done
}

// Apply returns turns with their boxes as they stand.
func (t Ticks) Apply(turns []Turn) []Turn {
	turns = slices.Clone(turns)
	for i, turn := range turns {
		if t[turn.N] == nil {
			continue
		}
		lines := slices.Collect(strings.Lines(turn.Text))
		for place, box := range markdown.Boxes(turn.Text) {
			if done, set := t[turn.N][place]; set && done != box.Done {
				lines[box.Line] = box.Set(lines[box.Line], done)
			}
		}
		turns[i].Text = strings.Join(lines, "")
	}
	return turns
}

// A tickRecord holds all of a thread's ticks, since the thread's own state must not grow.
type tickRecord struct {
	Thread   string    `json:"thread"`
	Projects []Project `json:"projects"`
	By       Speaker   `json:"by"`
	Ticks    Ticks     `json:"ticks"`
}

// Ticks returns the changed checkboxes of the thread with exactly this id.
func (c *Client) Ticks(ctx context.Context, thread string) (Ticks, error) {
	record := tickRecord{Ticks: Ticks{}}
	_, err := c.conn.Load(ctx, bus.Ticks(thread), &record)
	return record.Ticks, err
}

// Tick changes some boxes, and returns all of the thread's ticks. It works on a closed thread too.
func (c *Client) Tick(ctx context.Context, thread *State, as string, changes Ticks) (Ticks, error) {
	stored, _, err := bus.Update(ctx, c.conn, bus.Ticks(thread.ID), func(latest tickRecord, _ uint64) (tickRecord, error) {
		all := Ticks{}
		maps.Copy(all, latest.Ticks)
		for turn, boxes := range changes {
			for box, done := range boxes {
				all.Set(turn, box, done)
			}
		}
		return tickRecord{Thread: thread.ID, Projects: thread.Projects, By: c.speaker(as), Ticks: all}, nil
	})
	return stored.Ticks, err
}

// TickedIn returns the id of the project's thread whose boxes an entry of [bus.Events] changed, or "".
func (c *Client) TickedIn(entry bus.Entry) (string, error) {
	if !bus.AllTicks().Holds(entry) {
		return "", nil
	}
	var record tickRecord
	if err := entry.Decode(&record); err != nil || !c.inProject(&State{Projects: record.Projects}) {
		return "", err
	}
	return record.Thread, nil
}

// Read is [Client.Turns] with the checkboxes as they stand.
func (c *Client) Read(ctx context.Context, head Record, after int) ([]Turn, error) {
	turns, err := c.Turns(ctx, head, after)
	if err != nil {
		return nil, err
	}
	ticks, err := c.Ticks(ctx, head.State.ID)
	return ticks.Apply(turns), err
}
