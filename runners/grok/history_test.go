package grok

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestAnAbandonedAttemptIsNoPartOfTheReply(t *testing.T) {
	const streamed = "Hello from the fake model."
	recording := clitest.Recording(t, "text-partial", 0)
	session := regexp.MustCompile(`"session_id":"([^"]+)"`).FindStringSubmatch(recording.Stdout)[1]
	says := func(text string) string { return `{"type":"assistant","content":"` + text + `"}` + "\n" }
	const user, result = `{"type":"user","content":[{"type":"text","text":"Go."}]}` + "\n", `{"type":"tool_result","content":"ok"}` + "\n"
	for history, want := range map[string]string{
		says("earlier") + user + says("the fake model."):        "the fake model.",
		user + says("I will look") + result + says("model."):    "model.",
		user + says("from the ") + says("fake model.") + `{"ty`: "from the fake model.",
		user + says("fake model.") + result + says("") + result: "fake model.",
		says("model.") + user:                                   streamed,
		user + says("something else"):                           streamed,
	} {
		home := filepath.Join(t.TempDir(), "a[b]")
		testenv.WriteFile(t, filepath.Join(home, "sessions", "%2Fworkspace", session, "chat_history.jsonl"), history)
		runner, err := New(Options{Command: clitest.NewFake(t, recording).Command, Dir: t.TempDir(), Env: []string{"GROK_HOME=" + home}, Approval: runners.FullAuto})
		if err != nil {
			t.Fatal(err)
		}
		var host runnertest.Host
		if reply, err := runner.Run(t.Context(), host.Turn("", "Go.")); reply != want || err != nil {
			t.Errorf("got %q, %v, with the history\n%s", reply, err, history)
		}
	}
}
