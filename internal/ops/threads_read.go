package ops

import (
	"context"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// Formatter makes the JSON forms of threads, with their evidence as it holds for the files now. It is for one answer.
func (t *Threads) Formatter(ctx context.Context) view.Formatter {
	workers := newInquiry(t.conn)
	signs := func(thread *threads.State) view.Signs { return workers.signs(ctx, thread) }
	return view.Formatter{Path: t.mirror.ThreadPath, AsIs: t.checkouts.Current(ctx), Signs: signs}
}

// Details gathers a thread's evidence and unmerged work as they are now, and the patches of these turns.
func (t *Threads) Details(ctx context.Context, head threads.Record, patched []threads.Turn) (view.Details, error) {
	details := view.Details{Head: t.checkouts.Current(ctx)(t.runs.AsIs(ctx, head)), Patches: map[int]string{}, Run: t.runs.Describe(RunID(&head.State))}
	var err error
	if details.Candidates, err = t.checkouts.Candidates(ctx, &details.Head.State); err != nil {
		t.settings.Warnf("the work trees cannot be read: %v", err)
	}
	if details.Checks, err = t.client.CheckResults(ctx, head); err != nil {
		return details, err
	}
	for _, turn := range patched {
		if details.Patches[turn.N], err = t.Patch(ctx, turn); err != nil {
			return details, err
		}
	}
	return details, nil
}

// ListAsIs is List with each thread whose run has died shown as paused.
func (t *Threads) ListAsIs(ctx context.Context) ([]threads.Record, error) {
	heads, err := t.client.List(ctx)
	return t.runs.allAsIs(ctx, heads), err
}

// AccountBetween returns what was spent and what happened from the turn numbered after up to the one numbered through.
// Asking again reads only the records that are new.
func (t *Threads) AccountBetween(ctx context.Context, head threads.Record, after, through int) (*threads.Account, error) {
	return t.accounts.Between(ctx, head, after, through)
}

// AccountOfPage is [threads.Client.AccountOfPage]. For the end of a thread, asking again reads only the records that are new.
func (t *Threads) AccountOfPage(ctx context.Context, head threads.Record, page threads.Page) (*threads.Account, error) {
	latest := head.State.Turns
	if count := len(page.Turns); count == 0 || page.Turns[count-1].N == latest {
		return t.AccountBetween(ctx, head, latest-count, latest)
	}
	return t.client.AccountOfPage(ctx, head, page)
}

// TurnAt returns the turn that is stored under a sequence number.
func (t *Threads) TurnAt(ctx context.Context, head threads.Record, seq uint64) (threads.Turn, error) {
	if seq == 0 {
		return threads.Turn{}, bus.ErrInvalid.With("seq is missing: give that of a turn")
	}
	page, err := t.client.Page(ctx, head, seq, 1)
	if err != nil {
		return threads.Turn{}, err
	}
	return page.Turns[0], nil
}

// Patch returns what a turn changed, as a unified diff, or "" if that is not stored.
func (t *Threads) Patch(ctx context.Context, turn threads.Turn) (string, error) {
	return t.checkouts.Patch(ctx, turn)
}

// Diff returns all that differs from the files that a thread began with, the changed tests first.
func (t *Threads) Diff(ctx context.Context, thread *threads.State) (string, error) {
	return t.checkouts.Diff(ctx, thread)
}

// ChangedFiles is [Threads.Diff] as a count of lines for each file. It is nil if the thread has no snapshot to compare with.
func (t *Threads) ChangedFiles(ctx context.Context, thread *threads.State) ([]view.FileChange, error) {
	return t.checkouts.ChangedFiles(ctx, thread)
}

// Narrator follows a thread from a record, and tells an audience all that happens. The caller closes it.
func (t *Threads) Narrator(audience view.Audience, from threads.Record) (*view.Narrator, error) {
	return view.NewNarrator(t.conn, t.client, t.settings.Redactor(), audience, from)
}

// LatestConversation returns the head of the thread or session with the latest turn, which is zero if there is none.
func (t *Threads) LatestConversation(ctx context.Context) (threads.Record, error) {
	heads, err := t.client.ListAll(ctx)
	if i := slices.IndexFunc(heads, func(h threads.Record) bool { return h.State.Parent == "" && !h.State.WriteUp }); i >= 0 {
		return heads[i], nil
	}
	return threads.Record{}, err
}

// Conversation returns a thread's or a session's turns, to be written up. Of one that is larger than a note can
// be, it has the start and the end.
func (t *Threads) Conversation(ctx context.Context, head threads.Record) ([]keeper.Message, error) {
	if head.State.ID == "" {
		return nil, nil
	}
	turns, err := t.EachTurn(ctx, head, 0)
	if err != nil {
		return nil, err
	}
	const half = keeper.MaxSize / 2
	var start, end []keeper.Message
	var startBytes, endBytes int
	for turn, err := range turns {
		if err != nil {
			return nil, err
		}
		message := keeper.Message{From: head.State.Label(turn.Author), Text: turn.Text}
		if startBytes < half {
			start = append(start, message)
			startBytes += len(turn.Text)
			continue
		}
		end = append(end, message)
		endBytes += len(turn.Text)
		for endBytes-len(end[0].Text) > half {
			endBytes -= len(end[0].Text)
			end = slices.Delete(end, 0, 1)
		}
	}
	return append(start, end...), nil
}

func (t *Threads) readUpTo(thread string) bus.Topic {
	return bus.Cursor("read-"+t.client.Project().ID, thread)
}

// Unread counts a thread's turns since the user last read it or spoke in it.
func (t *Threads) Unread(ctx context.Context, s *threads.State) (int, error) {
	if s.SinceUser == 0 {
		return 0, nil
	}
	read := 0
	_, err := t.conn.Load(ctx, t.readUpTo(s.ID), &read)
	return max(0, min(s.Turns-read, s.SinceUser)), err
}

// MarkRead notes that the user has seen a thread up to this turn. The mark does not move back.
func (t *Threads) MarkRead(ctx context.Context, s *threads.State, turn int) error {
	read := 0
	turn = min(turn, s.Turns)
	if _, err := t.conn.Load(ctx, t.readUpTo(s.ID), &read); err != nil || turn <= read {
		return err
	}
	return t.conn.Put(ctx, t.readUpTo(s.ID), turn)
}
