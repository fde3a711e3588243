package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/mirror/events"
	"github.com/rota-agents/rota/internal/mirror/handoff"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// Handoffs are the operations on session notes, which one agent leaves for the next.
type Handoffs struct {
	settings *settings.Project
	conn     *bus.Conn
	client   *threads.Client
	mirror   *mirror.Mirror
}

// noteLife is how long new sessions are shown a session note.
const noteLife = 14 * 24 * time.Hour

// An autoActPermit lets one session act on a note without asking. It is kept on the bus, where writing a file cannot give it.
type autoActPermit struct {
	// Taken names the session that has it.
	Taken string `json:"taken,omitempty"`
}

func (h *Handoffs) permitFor(note mirror.SessionNote) bus.Topic {
	return bus.Cursor("leave-"+h.client.Project().ID, events.Hash(note.Text))
}

// Write writes a session note. Sections that it leaves empty are filled from git and the threads.
func (h *Handoffs) Write(ctx context.Context, note handoff.Note, autoAct bool) (mirror.SessionNote, error) {
	note.Time = time.Now()
	since := note.Time.Add(-24 * time.Hour)
	if previous, err := h.mirror.SessionNote(""); err == nil {
		since = previous.Written
	}
	found, err := h.recentWork(ctx, since)
	if err != nil {
		return mirror.SessionNote{}, err
	}
	note.Files = found.Files
	for given, fallback := range map[*[]string][]string{&note.Shipped: found.Shipped, &note.Open: found.Open, &note.First: found.First} {
		*given = slices.DeleteFunc(*given, func(item string) bool { return strings.TrimSpace(item) == "" })
		if len(*given) == 0 {
			*given = fallback
		}
	}
	note.Subject = terminal.Line(h.client.RedactAs(note.By, cmp.Or(note.Subject, found.Subject, "Handoff")), 200)
	name := mirror.FileName(note.Time, cmp.Or(mirror.Slug(note.Subject), "handoff"))
	written, _, err := h.mirror.AddSessionNote(ctx, name, note.String(), note.By)
	if err == nil && autoAct {
		err = h.conn.Put(ctx, h.permitFor(written), autoActPermit{})
	}
	return written, err
}

func (h *Handoffs) recentWork(ctx context.Context, since time.Time) (n handoff.Note, err error) {
	n.Shipped, n.Files = handoff.FromGit(ctx, h.settings.Root, since)
	heads, err := h.client.ListAll(ctx)
	for i := 0; i < len(heads) && err == nil; i++ {
		s := &heads[i].State
		if heads[i].Time.After(since) && s.Parent == "" && !s.WriteUp {
			n.Subject = cmp.Or(n.Subject, s.Subject)
			err = h.noteOutcome(ctx, &n, heads[i])
		}
		if err == nil && !s.Solo && !s.Closed() {
			err = h.noteOpen(ctx, &n, heads[i])
		}
	}
	n.Shipped = handoff.Shorten(n.Shipped)
	n.Open = handoff.Shorten(n.Open)
	n.First = n.First[:min(len(n.First), 5)]
	return n, err
}

func (h *Handoffs) noteOutcome(ctx context.Context, n *handoff.Note, head threads.Record) error {
	s := &head.State
	merged := slices.ContainsFunc(s.Checkouts, func(c threads.Checkout) bool { return c.Merged })
	discarded := slices.ContainsFunc(s.Checkouts, func(c threads.Checkout) bool { return c.Discarded })
	switch {
	case s.Isolated && !merged && discarded:
		n.Open = append(n.Open, fmt.Sprintf("Thread %s, %q: its work was discarded", s.ID, s.Subject))
	case s.Isolated && !merged && s.Closed():
		n.Open = append(n.Open, fmt.Sprintf("Thread %s, %q, is %s, and none of its work is known to be merged", s.ID, s.Subject, s.Standing()))
	case s.Closed() && s.Shortcoming() != nil:
		n.Open = append(n.Open, fmt.Sprintf("Thread %s, %q, is %s. %s", s.ID, s.Subject, s.Standing(), quote(s.Shortcoming().Error())))
	case s.Status == threads.Resolved:
		n.Shipped = append(n.Shipped, fmt.Sprintf("Thread %s, %q, was resolved: %s", s.ID, s.Subject, quote(cmp.Or(s.Detail, s.Standing()))))
	case s.Unanswered():
		n.Open = append(n.Open, fmt.Sprintf("Session %s, %q, was cut off: `rota resume %[1]s`", s.ID, s.Subject))
	case s.Solo || s.Reason == threads.ReasonRounds:
		turns, err := h.client.Turns(ctx, head, s.Turns-1)
		if err != nil {
			return err
		}
		n.Shipped = append(n.Shipped, fmt.Sprintf("%q ended with: %s", s.Subject, quote(turns[0].Text)))
	case s.Status == threads.Stopped:
		n.Open = append(n.Open, fmt.Sprintf("Thread %s, %q, is %s. %s", s.ID, s.Subject, s.Standing(), quote(s.Detail)))
	}
	return nil
}

// quote keeps what agents wrote on one line, where it cannot pose as a section of the note.
func quote(text string) string {
	if text == "" {
		return ""
	}
	return strconv.Quote(strings.Join(strings.Fields(clip.Middle(text, 600)), " "))
}

func (h *Handoffs) noteOpen(ctx context.Context, n *handoff.Note, head threads.Record) error {
	s := &head.State
	n.Open = append(n.Open, fmt.Sprintf("Thread %s, %q, is %s", s.ID, s.Subject, s.Standing()))
	turns, err := h.client.Read(ctx, head, max(0, s.Turns-20))
	before := len(n.First)
	for _, turn := range turns {
		for _, box := range markdown.Boxes(turn.Text) {
			// Another project's words must not become this one's orders.
			if !box.Done && turn.Author.Project == h.client.Project().ID {
				n.First = append(n.First, fmt.Sprintf("%.300s (thread %s)", box.Label, s.ID))
			}
		}
	}
	if len(n.First) == before {
		n.First = append(n.First, fmt.Sprintf("Read thread %s: `rota thread show %[1]s`", s.ID))
	}
	return err
}

// ForTurn returns the session note that an agent is to see in a turn, or "". That is the latest,
// if it was written before the thread began and the thread is this project's own.
func (h *Handoffs) ForTurn(ctx context.Context, turn agents.Assignment) (string, error) {
	thread := &turn.Floor.Head.State
	if thread.Projects[0].ID != h.client.Project().ID {
		return "", nil
	}
	note, found := h.noteBefore(thread.Created)
	if !found {
		return "", nil
	}
	var err error
	mayAct := false
	// The permit is not wasted on a reader, nor taken by a thread that an agent started.
	if turn.Floor.Actor.Approval != approval.ReadOnly && thread.Parent == "" {
		if mayAct, err = h.consumePermit(ctx, h.permitFor(note), turn.Session); err != nil {
			return "", err
		}
	}
	return handoff.Present(note.Path, note.Text, note.Written, mayAct), nil
}

func (h *Handoffs) noteBefore(start time.Time) (_ mirror.SessionNote, found bool) {
	note, err := h.mirror.SessionNote("")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.settings.WarnOnce("the latest session note cannot be read: " + advice.CommandLine(err))
	}
	age := start.Sub(note.Written)
	return note, note.Text != "" && age >= 0 && age <= noteLife
}

// consumePermit gives a note's permit to the first session that asks, and reports whether that is this one.
func (h *Handoffs) consumePermit(ctx context.Context, topic bus.Topic, session string) (bool, error) {
	var holder string
	_, _, err := bus.Update(ctx, h.conn, topic, func(permit autoActPermit, seq uint64) (autoActPermit, error) {
		if seq == 0 || permit.Taken != "" {
			holder = permit.Taken
			return permit, errNoPermit
		}
		return autoActPermit{Taken: session}, nil
	})
	if errors.Is(err, errNoPermit) {
		return holder != "" && holder == session, nil
	}
	return err == nil, err
}

var errNoPermit = errors.New("there is no permit to take")

// ForLive is [Handoffs.ForTurn] for an interactive session that begins now. The note's text is cut to room bytes.
func (h *Handoffs) ForLive(ctx context.Context, session string, room int) (string, error) {
	note, found := h.noteBefore(time.Now())
	if !found {
		return "", nil
	}
	mayAct, err := h.consumePermit(ctx, h.permitFor(note), "live-"+session)
	// The text is cut before it is framed, because a cut through the frame would let it pass for the user's words.
	return handoff.Present(note.Path, clip.Middle(note.Text, room), note.Written, mayAct), err
}
