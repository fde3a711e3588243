package texttools

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/runners"
)

// The journal of a JournalMemory runner is its model's context, so nothing is added to it: the
// keys of a reply's calls follow from the messages up to that reply. For any other runner, the
// calls are journalled with their keys before they run, and their results after.

const keyPrefix = "fence-"

// begin gives the calls keys that can be found again after a crash.
func (x *exchange) begin(ctx context.Context, r *round) error {
	if len(r.calls) == 0 {
		return nil
	}
	if x.memory == runners.JournalMemory {
		history, err := x.turn.Journal.History(ctx)
		r.identify(digest(withoutSummaries(history)))
		return err
	}
	r.identify(rand.Text())
	message := runners.Message{Role: runners.RoleAssistant, Calls: r.calls}
	if x.memory == runners.NoMemory {
		message.Text = r.reply
	}
	x.journalled = true
	return x.record(ctx, message)
}

// finish ends the journalled rounds with the reply, which a runner with memory has done itself.
func (x *exchange) finish(ctx context.Context, reply string) (string, error) {
	if x.journalled && x.memory == runners.NoMemory {
		if err := x.record(ctx, runners.Message{Role: runners.RoleAssistant, Text: reply}); err != nil {
			return "", err
		}
	}
	return reply, nil
}

func (x *exchange) record(ctx context.Context, m runners.Message) error {
	if x.memory == runners.JournalMemory {
		return nil
	}
	return x.turn.Journal.Append(ctx, m)
}

// recall returns what the model has yet to learn of the calls of an interrupted attempt.
func (x *exchange) recall(ctx context.Context) (string, error) {
	history, err := x.turn.Journal.History(ctx)
	if err != nil {
		return "", err
	}
	for _, m := range history {
		x.quotes.note(m)
		if m.Role == runners.RoleUser {
			x.quotes.collect(m.Text)
		}
	}
	var told []string
	for _, r := range x.openRounds(withoutSummaries(history)) {
		x.journalled = true
		if err := x.settle(ctx, r, x.turn.Tools.Recall); err != nil {
			return "", err
		}
		if x.memory == runners.NoMemory {
			told = append(told, r.replayPrompt())
		} else {
			told = append(told, r.answer())
		}
	}
	if len(told) == 0 {
		return "", nil
	}
	return wasCutOff + markdown.Paragraphs(told...), nil
}

// openRounds returns the rounds with calls after which the model has said nothing else.
func (x *exchange) openRounds(history []runners.Message) (rounds []*round) {
	if x.memory == runners.JournalMemory {
		if len(history) == 0 || history[len(history)-1].Role != runners.RoleAssistant {
			return nil
		}
		r := x.judge(history[len(history)-1].Text)
		if r == nil || len(r.calls) == 0 {
			return nil
		}
		r.identify(digest(history))
		return []*round{r}
	}
	for _, m := range history {
		switch {
		case len(m.Calls) > 0 && strings.HasPrefix(m.Calls[0].Key, keyPrefix):
			rounds = append(rounds, &round{reply: m.Text, calls: m.Calls})
		case m.Role == runners.RoleAssistant:
			rounds = nil
		case m.Result != nil && len(rounds) > 0:
			if r := rounds[len(rounds)-1]; len(r.results) < len(r.calls) && r.calls[len(r.results)].ID == m.Result.ID {
				r.results = append(r.results, *m.Result)
			}
		}
	}
	return rounds
}

func (r *round) identify(unique string) {
	for i := range r.calls {
		key := fmt.Sprintf("%s%s-%d", keyPrefix, unique, i+1)
		r.calls[i].ID = key
		r.calls[i].Key = key
	}
}

// withoutSummaries leaves out summaries, which may be stored at any moment.
func withoutSummaries(history []runners.Message) []runners.Message {
	return slices.DeleteFunc(slices.Clone(history), func(m runners.Message) bool { return m.Role == runners.RoleMemory })
}

func digest(history []runners.Message) string {
	hash := sha256.New()
	for _, m := range history {
		fmt.Fprintf(hash, "%s %d %s", m.Role, len(m.Text), m.Text)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func (q quotes) note(m runners.Message) {
	if m.Result != nil {
		q.collect(m.Result.Output)
	}
}

// A watchedJournal notes the inner runner's session, and what a CLI's own tools show to its model.
type watchedJournal struct {
	runners.Journal
	session runners.Session
	quotes  quotes
}

func (j *watchedJournal) Append(ctx context.Context, m runners.Message) error {
	j.quotes.note(m)
	return j.Journal.Append(ctx, m)
}

func (j *watchedJournal) SaveSession(ctx context.Context, s runners.Session) error {
	j.session = s
	return j.Journal.SaveSession(ctx, s)
}
