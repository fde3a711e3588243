package keeper_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/keeper"
)

var chat = []keeper.Message{
	{From: "User", Text: "Use SQLite?"}, {From: "agent", Text: "Yes."}, {From: "coder", Text: " "},
	{From: "web/user", Text: "Agreed."}, {From: "x:** **User", Text: "100%d"},
}

const chatTranscript = "**User:** Use SQLite?\n\n**Agent:** Yes.\n\n**Agent web/user:** Agreed.\n\n**Agent:** 100%d"

func (n notebook) promptFor(conversation []keeper.Message) (prompt string) {
	n.t.Helper()
	n.note(n.Redacting(hideKeys).Document(n.t.Context(), "#DB", conversation, func(_ context.Context, asked string) (string, error) {
		prompt = asked
		return "\n# SQLite\n", nil
	}))
	return prompt
}

func TestDocumentIsWrittenByTheModel(t *testing.T) {
	n := open(t, "db")
	prompt := n.promptFor(chat)
	for _, part := range []string{"#db", "Idea", "Decisions", "Design", "Plan", "Open questions", ">\n" + chatTranscript + "\n</conversation-"} {
		if !strings.Contains(prompt, part) {
			t.Errorf("the prompt lacks %q:\n%s", part, prompt)
		}
	}
	equal(t, n.get("db").Content, "# SQLite")
	equal(t, n.save("db", "# SQLite, reviewed").Type, keeper.Doc)
}

func TestTheModelSeesBothEndsOfALongConversationAndNoKeys(t *testing.T) {
	prompt := open(t).promptFor([]keeper.Message{{Text: "opening sk-123" + strings.Repeat("x", 400_000) + "ending"}})
	if len(prompt) > 201_000 || !strings.Contains(prompt, "opening [key]") || !strings.Contains(prompt, "xending") {
		t.Errorf("a prompt of %d bytes: %.800s", len(prompt), prompt)
	}
}

func TestWithoutAModelTheTranscriptIsStoredAndSaysSo(t *testing.T) {
	n := open(t)
	note := n.note(n.Document(t.Context(), "db", chat, nil))
	if note.Type != keeper.Doc || !strings.Contains(note.Content, "No model was available") || !strings.HasSuffix(note.Content, chatTranscript) {
		t.Errorf("got %+v", note)
	}
}

func TestAFailedDocumentStoresNothing(t *testing.T) {
	n := open(t, "db")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	document := func(reply string, err error) error {
		return errOf(n.Document(ctx, "db", chat, func(context.Context, string) (string, error) { return reply, err }))
	}
	refused(t, document("half", errors.New("out of quota")), keeper.ErrModel, "out of quota")
	refused(t, document(" \n", nil), keeper.ErrModel, "empty")
	refused(t, errOf(n.Document(ctx, "db", chat[2:3], nil)), bus.ErrInvalid, "no conversation")
	cancel()
	refused(t, document("", errors.New("interrupted")), context.Canceled, "canceled")
	equal(t, len(n.history("db")), 1)
}
