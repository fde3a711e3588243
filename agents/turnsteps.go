package agents

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// Messages returns what the session of a turn's author holds of that turn. It does not read the rest.
func (ss Sessions) Messages(ctx context.Context, turn threads.Turn) (messages []runners.Message, err error) {
	if turn.Session == "" {
		return nil, nil
	}
	start, err := ss.before(ctx, turn)
	if err != nil {
		return nil, err
	}
	for stored, err := range ss.Conn.Scan(ctx, ss.topic(turn.Session), start) {
		entry, err := decodeEntry(stored, err)
		if err != nil || entry.Head.Nth != turn.Nth {
			return messages, err
		}
		if entry.Message != nil {
			messages = append(messages, *entry.Message)
		}
	}
	return messages, nil
}

// before bisects the session for a sequence after which the turn's entries begin.
func (ss Sessions) before(ctx context.Context, turn threads.Turn) (low uint64, err error) {
	topic := ss.topic(turn.Session)
	high, err := ss.Conn.End(ctx, topic)
	for low < high && err == nil {
		middle := low + (high-low)/2
		stored, readErr := ss.Conn.Next(ctx, topic, middle)
		switch entry, readErr := decodeEntry(stored, readErr); {
		case errors.Is(readErr, bus.ErrNotFound), readErr == nil && entry.Head.Nth >= turn.Nth:
			high = middle
		default:
			low = stored.Seq
			err = readErr
		}
	}
	return low, err
}

func decodeEntry(stored bus.Entry, err error) (entry sessionEntry, _ error) {
	if err == nil {
		err = stored.Decode(&entry)
	}
	return entry, err
}
