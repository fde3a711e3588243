package clitest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
)

// Contract checks what the runner of every real CLI has to do, beyond what the tests of the
// whole program cover.
func Contract(t *testing.T, v Vendor) {
	for name, check := range map[string]func(*testing.T, *Bench){
		"resumes with the same settings":         resumes,
		"full_auto reaches outside":              reachesOutside,
		"a lost session is kept on file":         lostSession,
		"works inside a session of its own kind": nests,
	} {
		t.Run(name, func(t *testing.T) { check(t, NewBench(t, v)) })
	}
}

func resumes(t *testing.T, b *Bench) {
	b.Model = b.vendor.Model
	b.Effort = "Low"
	b.Do("First prompt.")
	first := b.Session.ID
	b.Do("Second prompt.", Shell("echo $ROTA_AGENT > who"))

	last := b.Last()
	if strings.Count(last.Text(), "First prompt.") != 1 || strings.Count(last.Text(), "Second prompt.") != 1 || first == "" || b.Session.ID != first {
		t.Errorf("session %q became %q, or a prompt did not arrive once", first, b.Session.ID)
	}
	if last.Model != b.Model || !strings.Contains(string(last.Body), `"effort":"low"`) || strings.Count(last.System+last.Text(), briefing) != 1 {
		t.Errorf("the model %q, the effort or the briefing is wrong", last.Model)
	}
	if who, _ := os.ReadFile(filepath.Join(b.Dir, "who")); string(who) != "coder\n" {
		t.Errorf("the command wrote %q", who)
	}
	if b.Spent.InputTokens != 300 || b.Spent.OutputTokens != 30 || b.Unsettled || len(b.Messages) != 6 {
		t.Errorf("spent %+v, and journaled %.200q", b.Spent, Transcript(b.Messages))
	}
}

func reachesOutside(t *testing.T, b *Bench) {
	told := b.Do("Go.", Shell(`sh -c 'echo $(id -u) > "$HOME/outside"'`))
	if !Exists(b.Home, "outside") {
		t.Errorf("the model was told %q", told)
	}
}

func lostSession(t *testing.T, b *Bench) {
	for _, id := range []string{"11111111-2222-4333-8444-555555555555", "--nonsense"} {
		b.Session = runners.Session{ID: id}
		reply, err := b.Run(t.Context(), "Go.", Answer(fakemodel.Reply{Text: "Who are you?"}))
		ExpectFailure(t, reply, err, runners.FailUnknownSession, id)
		if b.Session != (runners.Session{ID: id}) {
			t.Errorf("the session became %+v", b.Session)
		}
	}
}

func nests(t *testing.T, b *Bench) {
	b.Do("Outer.", Shell("env -0 > inherited"))
	inherited, err := os.ReadFile(filepath.Join(b.Dir, "inherited"))
	if err != nil {
		t.Fatal(err)
	}
	outer := b.Session.ID
	b.Env = append(strings.Split(strings.TrimRight(string(inherited), "\x00"), "\x00"), b.Env...)
	b.Session = runners.Session{}
	b.Do("Inner.")
	b.Do("Again.")
	if text := b.Last().Text(); b.Session.ID == outer || strings.Contains(text, "Outer.") || !strings.Contains(text, "Inner.") {
		t.Errorf("the inner session %q is not its own", b.Session.ID)
	}
}
