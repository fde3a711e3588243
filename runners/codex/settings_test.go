package codex

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

const (
	userFile    = "home/.codex/config.toml"
	projectFile = "work/.codex/config.toml"
)

type files = map[string]string

// withFiles returns a runner that works in "work" and has its home in "home".
func withFiles(t *testing.T, opts Options, saved files) (*Runner, clitest.Fake, error) {
	t.Helper()
	top := t.TempDir()
	testenv.WriteFile(t, filepath.Join(top, "work", "a"), "")
	for name, text := range saved {
		testenv.WriteFile(t, filepath.Join(top, name), text)
	}
	fake := clitest.NewFake(t)
	opts.Command = fake.Command
	opts.Dir = filepath.Join(top, "work")
	opts.Env = append(opts.Env, "HOME="+filepath.Join(top, "home"))
	r, err := New(opts)
	return r, fake, err
}

func TestAProjectsProviderIsNeverSilentlyReplaced(t *testing.T) {
	const (
		chosen  = "model_provider = 'company'\n"
		defined = "model_providers.company.base_url = 'http://company.example'\n"
	)
	for name, c := range map[string]struct {
		user, project string
		trusted       bool
		says          string
	}{
		"not trusted":             {user: defined, project: chosen, says: "run `rota trust`"},
		"neither known":           {project: chosen + defined, says: "from a project, and run `rota trust`"},
		"an address of its own":   {project: chosen + defined, trusted: true, says: "copy model_providers.company"},
		"an address for OpenAI":   {project: "openai_base_url = 'http://company.example'", trusted: true, says: "openai_base_url"},
		"trusted":                 {user: defined, project: chosen + defined, trusted: true},
		"the user's usual choice": {user: chosen + defined, project: chosen},
	} {
		_, _, err := withFiles(t, Options{Approval: runners.FullAuto, Trusted: c.trusted}, files{userFile: c.user, projectFile: c.project})
		if (err == nil) != (c.says == "") || (err != nil && (!strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), projectFile))) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSettingsAreReadAsPeopleSaveThem(t *testing.T) {
	const text = "# Mine.\r\nmcp_servers = {\r\n  mine = {command = 'x'},\r\n}\r\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
	for _, saved := range []string{text, "\ufeff" + text, utf16} {
		r, _, err := withFiles(t, Options{Approval: runners.AutoEdit}, files{userFile: saved})
		if err != nil || !strings.Contains(strings.Join(r.UserSettings().LeftOut, ""), "(mine)") {
			t.Errorf("%q gave %v", saved, err)
		}
	}
	_, _, err := withFiles(t, Options{Approval: runners.AutoEdit}, files{userFile: "\nsandbox_mode = read-only"})
	if err == nil || !strings.Contains(err.Error(), userFile) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a mistake gave %v", err)
	}
}

func TestAProfileThatCannotBeFollowedStopsTheTurn(t *testing.T) {
	for _, profiles := range []string{"", "permissions.p.extends = 'p'", "permissions.p.extends = ':new'"} {
		r, fake, err := withFiles(t, Options{Approval: runners.FullAuto}, files{userFile: "default_permissions = 'p'\n" + profiles})
		if err == nil {
			_, err = r.Run(t.Context(), new(runnertest.Host).Turn("", "Go."))
		}
		if err == nil || !strings.Contains(err.Error(), "permission profile") || len(fake.Starts()) > 0 {
			t.Errorf("%q gave %v", profiles, err)
		}
	}
}

func TestOnlyWhatIsThereAndDroppedIsLeftOut(t *testing.T) {
	const refusing = "# decision = 'prompt'\nprefix_rule(\n  pattern = ['rm'],\n  decision = 'forbidden',\n)\n"
	all := files{
		userFile:                    "notify = ['x']\nmcp_servers = {on = {}, off = {enabled = false}, rota = {}}\nsandbox_mode = 'danger-full-access'",
		"home/.codex/rules/a.rules": refusing + "prefix_rule(pattern = ['ls'])",
		projectFile:                 "",
	}
	for name, c := range map[string]struct {
		opts  Options
		saved files
		want  []string
	}{
		"protections": {Options{Approval: runners.ReadOnly}, files{userFile: "sandbox_mode = 'read-only'", "home/.codex/rules/a.rules": refusing}, nil},
		"auto_edit":   {Options{Approval: runners.AutoEdit}, all, []string{"rota trust", "full access", "a.rules", "trusted folder", "(on)", "notify"}},
		"unconfined":  {Options{Approval: runners.FullAuto, Trusted: true}, all, nil},
	} {
		r, _, err := withFiles(t, c.opts, c.saved)
		if err != nil {
			t.Fatal(err)
		}
		if report := r.UserSettings(); !slices.EqualFunc(report.LeftOut, c.want, strings.Contains) || !report.Reread || report.Allow != nil {
			t.Errorf("%s: got %+v", name, report)
		}
	}
}

func TestWhichLoginIsUsedAndHowItIsBilled(t *testing.T) {
	const (
		loggedOut  = `{"account": null, "requiresOpenaiAuth": true}`
		subscribed = `{"account": {"type": "chatgpt"}, "requiresOpenaiAuth": true}`
		noneNeeded = `{"account": null, "requiresOpenaiAuth": false}`
	)
	spare := Options{Env: []string{"OPENAI_API_KEY=k"}}
	for name, c := range map[string]struct {
		opts            Options
		config, account string
		// key is the variable that rota has Codex send.
		key     string
		billing usage.Billing
		fails   bool
	}{
		"a login beside a key":     {opts: spare, account: subscribed, billing: usage.Subscription},
		"a key without a login":    {opts: spare, account: loggedOut, key: openAIKey, billing: usage.APIKey},
		"the agent's own key":      {opts: Options{Env: spare.Env, AgentEnv: files{openAIKey: "k"}}, account: subscribed, key: openAIKey, billing: usage.APIKey},
		"Codex's own variable":     {opts: Options{Env: []string{"CODEX_API_KEY=k"}}, account: subscribed, key: codexKey, billing: usage.APIKey},
		"a saved key":              {account: `{"account": {"type": "apiKey"}}`, billing: usage.APIKey},
		"Bedrock":                  {config: "model_provider = 'amazon-bedrock'", account: noneNeeded, billing: usage.Cloud},
		"a local model":            {config: "model_provider = 'ollama'", account: noneNeeded},
		"nothing":                  {account: loggedOut, fails: true},
		"an address of the user's": {opts: spare, config: "openai_base_url = 'http://other.example'", account: loggedOut, fails: true},
		"a provider of the user's": {opts: spare, config: "model_provider = 'other'", account: loggedOut, fails: true},
		"keys are forbidden":       {opts: spare, config: "forced_login_method = 'chatgpt'", account: loggedOut, fails: true},
	} {
		c.opts.Approval = runners.FullAuto
		r, _, err := withFiles(t, c.opts, files{userFile: c.config})
		if err != nil {
			t.Fatal(err)
		}
		own, err := readSettings(r.program)
		var account accountState
		if err := errors.Join(err, json.Unmarshal([]byte(c.account), &account)); err != nil {
			t.Fatal(err)
		}
		method, _ := own.merged["forced_login_method"].(string)
		got, usable := own.chooseLogin(effectiveConfig{Provider: own.Name, LoginMethod: method}, account)
		if usable == c.fails || got.endpoints[got.provider].KeyVariable != c.key || (usable && got.billing != c.billing) {
			t.Errorf("%s: got %+v, usable %v", name, got, usable)
		}
	}
}

func TestAllowRulesBecomePatternsInATrustedFolder(t *testing.T) {
	saved := files{"home/.codex/rules/default.rules": `prefix_rule(pattern=["go", "test"], decision="allow")
prefix_rule(
    pattern = ['make'],
)
prefix_rule(pattern=["rm"], decision="prompt")
# prefix_rule(pattern=["curl"], decision="allow")
prefix_rule(pattern=["git", ["push", "pull"]], decision="allow")
prefix_rule(pattern=["bash", "-c", "a; b"], decision="allow")
prefix_rule(pattern=["ls", "*"], decision="allow")
prefix_rule(pattern=["mv"], decision=CHOICE)
`}
	for trusted, want := range map[bool][]string{true: {"run_shell go test *", "run_shell make *"}, false: nil} {
		r, _, err := withFiles(t, Options{Approval: runners.AutoEdit, Trusted: trusted}, saved)
		if err != nil {
			t.Fatal(err)
		}
		report := r.UserSettings()
		if !slices.Equal(report.Allow, want) || strings.Contains(strings.Join(report.LeftOut, ""), "rota trust") == trusted {
			t.Errorf("trusted %v: got %+v", trusted, report)
		}
	}
}

func TestItSaysWhenItsHookOrSandboxDoesNotWork(t *testing.T) {
	var host runnertest.Host
	failed := recording(t, "tool").Replace(`"aggregatedOutput":"hello`, `"aggregatedOutput":"bwrap:`).Replace(`"exitCode":0`, `"exitCode":1`)
	r, _ := fakeCodex(t, Options{}, failed)
	_, err := r.Run(t.Context(), host.Turn("", "Go."))
	if notices := clitest.Shown(host.Events, runners.EventNotice); err != nil || !strings.Contains(notices, "rota's hook") || !strings.Contains(notices, "user namespaces") {
		t.Errorf("got %v, and the notices are %q", err, notices)
	}
}

func TestWithoutItsHookCodexDoesNotWorkWhereTheGateAsks(t *testing.T) {
	for _, mode := range []runners.Approval{runners.Ask, runners.AutoEdit} {
		r, _ := fakeCodex(t, Options{Approval: mode}, recording(t, "text"))
		r.sandboxStarts = func() bool { return true }
		reply, err := r.Run(t.Context(), new(runnertest.Host).Turn("", "Go."))
		clitest.ExpectFailure(t, reply, err, runners.FailPermission, "allow_managed_hooks_only")
	}
}
