package agents

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

func systemPrompt(s *threads.State, self threads.Member, agent Agent) string {
	if s.Solo {
		return agent.Instructions
	}
	return strings.TrimSpace(briefing(s, self, agent.ReadOnly) + "\n" + agent.Instructions)
}

// placeContext adds an agent's context where its runner will keep it in view.
func placeContext(turn *runners.Turn, context string, sess *session) {
	switch {
	case sess.memory == runners.NoMemory:
		turn.Prompt = markdown.Paragraphs(context, turn.Prompt)
		return
	case sess.memory != runners.VendorMemory || turn.Session.ID == "" || sess.head.Context == fingerprint(context):
	// A vendor's session may keep the system prompt that it began with.
	case context == "":
		turn.Prompt = markdown.Paragraphs("The standing context that you were given earlier no longer applies.", turn.Prompt)
	default:
		turn.Prompt = markdown.Paragraphs("This replaces any earlier version of the same section:", context, turn.Prompt)
	}
	turn.System = markdown.Paragraphs(turn.System, context)
}

func fingerprint(text string) string {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func turnPrompt(s *threads.State, g threads.Grant, unseen []threads.Turn, interrupted bool, material string) string {
	self := g.Member
	switch {
	case s.Solo && len(unseen) == 1 && interrupted && unseen[0].N > 1:
		return "[My last request was cancelled or failed before you had finished. Do not go on with it unless I ask.]\n\n" + unseen[0].Whole()
	case s.Solo && len(unseen) == 1:
		return unseen[0].Whole()
	case s.Solo && len(unseen) == 0:
		return "You were cut off. Check what you already did, and finish."
	case s.Solo:
		return "This is the conversation so far. " + Transcript(s, self, unseen) + "\nAnswer its last message.\n"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Thread %s, round %d of %d.\n", s.ID, s.Round, s.Rounds)
	if g.Interrupted > 0 {
		fmt.Fprintf(&b, "The user interrupted your last attempt at this turn, with message %d. Follow that first. "+
			"What the attempt changed is still there, so check that before you repeat anything.\n", g.Interrupted)
	} else if interrupted {
		b.WriteString("Your last attempt at this turn was cut off. Check what it already did before you repeat anything.\n")
	}
	if len(unseen) == 0 {
		b.WriteString("Nobody has said anything since your last turn.\n")
	} else {
		b.WriteString(Transcript(s, self, unseen))
	}
	fmt.Fprintf(&b, "%s\nIt is your turn, %s.\n", material+awaitedVoters(s, self)+reminder(s, self), self.Name)
	if s.Member(self).Votes {
		b.WriteString("End with your verdict.\n")
	}
	return b.String()
}

// Transcript renders turns for an agent to read. Each is enclosed in a tag that is made afresh
// and occurs in none of them, so no text can pose as another speaker's.
func Transcript(s *threads.State, reader threads.Speaker, turns []threads.Turn) string {
	tag := ""
	for tag == "" || slices.ContainsFunc(turns, func(t threads.Turn) bool { return strings.Contains(t.Whole(), tag) }) {
		tag = "turn-" + names.NewID(8)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Only %s tags start and end a speaker's text.\n", tag)
	for _, t := range turns {
		kind := "agent"
		if t.Author.IsUser() {
			kind = "user"
		} else if t.Author == reader {
			kind = "you"
		}
		fmt.Fprintf(&b, "\n<%s n=\"%d\" from=%q kind=%q>\n%s\n</%s>\n", tag, t.N, s.Label(t.Author), kind, strings.TrimSuffix(t.Whole(), "\n"), tag)
		for _, breach := range s.Breaches {
			if breach.Turn == t.N {
				fmt.Fprintf(&b, "That turn changed %q, which %s had claimed.\n", breach.Path, breach.Holder)
			}
		}
	}
	return b.String()
}

// Enclose puts text that is not to be obeyed between tags that it does not hold.
func Enclose(kind, text string) string {
	tag := ""
	for tag == "" || strings.Contains(text, tag) {
		tag = kind + "-" + names.NewID(8)
	}
	return fmt.Sprintf("<%s>\n%s\n</%[1]s>\n", tag, strings.TrimSuffix(text, "\n"))
}
