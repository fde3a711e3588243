package codex

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/headless"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const hello = "Hello from the fake model."

func fakeCodex(t *testing.T, opts Options, plays ...clitest.Play) (*Runner, clitest.Fake) {
	t.Helper()
	fake := clitest.NewFake(t, plays...)
	opts.Command, opts.Dir, opts.Approval = fake.Command, t.TempDir(), cmp.Or(opts.Approval, runners.FullAuto)
	r, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return r, fake
}

func recording(t *testing.T, name string) clitest.Play {
	t.Helper()
	play := clitest.Recording(t, name, 0)
	play.Talks = true
	return play
}

func TestATurnIsStreamedAndNamesItsModelAndVersion(t *testing.T) {
	var host runnertest.Host
	var version string
	r, _ := fakeCodex(t, Options{OnVersion: func(stated string) { version = stated }}, recording(t, "text"))
	if _, err := r.Run(t.Context(), host.Turn("", "Go.")); err != nil {
		t.Fatal(err)
	}
	for kind, want := range map[runners.EventKind]string{runners.EventText: hello, runners.EventReasoning: "Let me think about it."} {
		isWhole := slices.ContainsFunc(host.Events, func(e runners.Event) bool { return e.Text == want })
		if shown := clitest.Shown(host.Events, kind); shown != want || isWhole {
			t.Errorf("%s is %q, and came in one piece: %v", kind, shown, isWhole)
		}
	}
	model := clitest.Shown(host.Events, runners.EventModel)
	if !strings.HasPrefix(model, "gpt-") || strings.Count(version, ".") != 2 || host.Spent.CachedTokens != 20 || host.Spent.CacheWriteTokens != 30 {
		t.Errorf("the model is %q and the version %q, and it spent %+v", model, version, host.Spent)
	}
}

func TestWhatAReportOfUsageAdds(t *testing.T) {
	report := func(total, last int64) tokenUsage {
		return tokenUsage{Total: tokens{Input: total}, Last: tokens{Input: last}}
	}
	saved := runners.Usage{InputTokens: 500}
	for name, c := range map[string]struct {
		reports []tokenUsage
		want    []int64
	}{
		"an old total that was not reported first": {[]tokenUsage{report(900, 100), report(1000, 100)}, []int64{100, 100}},
		"the saved total again":                    {[]tokenUsage{report(500, 100), report(600, 100)}, []int64{0, 100}},
		"a repeated report":                        {[]tokenUsage{report(600, 100), report(600, 100)}, []int64{100, 0}},
		"two calls in one report":                  {[]tokenUsage{report(600, 100), report(800, 100)}, []int64{100, 200}},
		"a total that starts afresh":               {[]tokenUsage{report(600, 100), report(0, 0), report(70, 70)}, []int64{100, 0, 70}},
	} {
		var counted thread
		var got []int64
		for _, next := range c.reports {
			got = append(got, counted.advance(next, saved).Tokens())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAProxyThatRefusesWebSocketsIsNoFailure(t *testing.T) {
	refusals := strings.Repeat(`{"method":"error","params":{"threadId":"THREAD","willRetry":true,"error":{"message":"Reconnecting... 2/5",`+
		`"codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":403}},"additionalDetails":"unexpected status 403 Forbidden, url: ws://host"}}}`+"\n", 3)
	play := recording(t, "text")
	_, rest, _ := strings.Cut(play.Stdout, `"threadId":"`)
	id, _, _ := strings.Cut(rest, `"`)
	const usage = `{"method":"thread/tokenUsage/updated"`
	r, _ := fakeCodex(t, Options{}, play.Replace(usage, strings.ReplaceAll(refusals, "THREAD", id)+usage))
	var host runnertest.Host
	if _, err := r.Run(t.Context(), host.Turn("", "Go.")); err != nil || strings.Count(clitest.Shown(host.Events, runners.EventNotice), "403") != 3 {
		t.Errorf("got %v, after %+v", err, host.Events)
	}
}

func TestWhichFailuresToStartAreTriedAgain(t *testing.T) {
	for reason, want := range map[string]runners.FailureKind{
		`bwrap: Can't remount readonly on /var/tmp/.aws: Unable to find "/newroot/var/tmp/.aws" in mount table`: runners.FailCrash,
		"required MCP servers failed to initialize: rota: connection closed":                                    runners.FailCrash,
		"bwrap: No permissions to create a new namespace":                                                       runners.FailPermission,
		"error: unrecognized subcommand 'app-server'":                                                           runners.FailInvalid,
	} {
		if kind, _ := startFailure(reason); kind != want {
			t.Errorf("%s: got %s", reason, kind)
		}
	}
}

func TestASubagentIsChargedWhateverTheAgentHasUsed(t *testing.T) {
	const subagent = `{"method":"turn/started","params":{"threadId":"child","turn":{"id":"1"}}}
{"method":"thread/tokenUsage/updated","params":{"threadId":"child","turnId":"1","tokenUsage":` +
		`{"total":{"inputTokens":100,"outputTokens":10},"last":{"inputTokens":100,"outputTokens":10}}}}` + "\n"
	const end = `{"method":"turn/completed"`
	r, _ := fakeCodex(t, Options{}, recording(t, "text").Replace(end, subagent+end))
	var host runnertest.Host
	if _, err := r.Run(t.Context(), host.Turn("", "Go.")); err != nil || host.Spent.Tokens() != 220 {
		t.Errorf("got %v, and spent %+v", err, host.Spent)
	}
}

func TestAnotherThreadIsNotTakenForTheSession(t *testing.T) {
	saved := runners.Session{ID: "mine", Total: runners.Usage{InputTokens: 5}}
	host := runnertest.Host{Session: saved}
	r, _ := fakeCodex(t, Options{}, recording(t, "text").Replace(`"id":"thread/start`, `"id":"thread/resume`))
	reply, err := r.Run(t.Context(), host.Turn("", "Go."))
	clitest.ExpectFailure(t, reply, err, runners.FailUnknownSession, "another thread")
	if host.Session != saved || len(host.Messages) != 0 {
		t.Errorf("saved %+v, and journaled %v", host.Session, host.Messages)
	}
}

func TestTheBriefingAndSecretsStayOutOfTheArguments(t *testing.T) {
	r, fake := fakeCodex(t, Options{}, recording(t, "text"))
	host := runnertest.Host{MCP: &runners.MCPServer{Command: []string{"rota", "mcp"}, Env: []string{"HOME=/secret"}}}
	if _, err := r.Run(t.Context(), host.Turn("A secret briefing.", "Go.")); err != nil {
		t.Fatal(err)
	}
	if start := fake.Starts()[0]; !slices.Equal(start.Args, []string{"app-server", "--listen=stdio://"}) || slices.Contains(start.Env, "HOME=/secret") {
		t.Errorf("started with %+v", start)
	}
}

func TestAPatchNamesEveryFileThatItChanges(t *testing.T) {
	for patch, want := range map[string][]string{
		"*** Add File: a\n+*** Add File: quoted\n*** Delete File: /b\n": {"/work/a", "/b"},
		"*** Update File: a b\r\n*** Move to: sub/c\r\n@@\n-x\n+y\n":    {"/work/a b", "/work/sub/c"},
		"  *** Add File: indented\n":                                    {"/work/indented"},
		"*** Add File: a\n*** Add File: ~/b\n":                          nil,
		"*** Add File:  a\n":                                            nil,
		"*** Add File: \n":                                              nil,
	} {
		if got := patchPermission("*** Begin Patch\n"+patch+"*** End Patch", "/work"); !slices.Equal(got.Paths, want) {
			t.Errorf("%q: got %+v", patch, got)
		}
	}
}

func FuzzParser(f *testing.F) {
	r, err := New(Options{Command: []string{"/bin/sh"}, Dir: f.TempDir(), Approval: runners.FullAuto})
	if err != nil {
		f.Fatal(err)
	}
	launch, err := r.launch(runners.Turn{})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(launch.Cleanup)
	first, _ := launch.Parser.(*parser)
	clitest.Fuzz(f, func() headless.Parser { return newParser(first.settings, first.overrides, first.hook) })
}
