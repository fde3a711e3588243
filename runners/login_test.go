package runners_test

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

// An outcome is what a turn of the real CLI does. The zero outcome is for a set-up that would call a real vendor.
type outcome string

const (
	works outcome = "works"
	fails outcome = "fails"
)

// A loginCase is one way to set up a CLI. In env and files, URL stands for the fake model's address.
type loginCase struct {
	cli, name, env string
	// files are by their path from the home folder, in which the trusted project is shop.
	files map[string]string
	want  login.State
	// asks is set if the CLI has to be started.
	asks bool
	turn outcome
}

func oneFile(path, text string) map[string]string { return map[string]string{path: text} }

func signsInBy(method string) string {
	return `{"security": {"auth": {"selectedType": "` + method + `"}}, "privacy": {"usageStatisticsEnabled": false}}`
}

const (
	codexProvider = "model_provider = 'own'\n[model_providers.own]\nname = 'own'\nbase_url = 'URL/v1'\n"
	kimiProvider  = "default_model = 'm'\n[models.m]\nprovider = 'own'\nmodel = 'm'\nmax_context_size = 100000\n" +
		"[providers.own]\ntype = 'openai'\nbase_url = 'URL/v1'\n"
	noStatistics = `{"privacy": {"usageStatisticsEnabled": false}}`
)

var googleAccount = map[string]string{".gemini/settings.json": signsInBy("oauth-personal"), ".gemini/oauth_creds.json": "{}"}

var loginCases = []loginCase{
	{cli: "claude", name: "nothing", want: login.Missing, asks: true, turn: fails},
	{cli: "claude", name: "key", env: "ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=URL", want: login.Present, turn: works},
	{cli: "claude", name: "token", env: "ANTHROPIC_AUTH_TOKEN=k ANTHROPIC_BASE_URL=URL", want: login.Present, turn: works},
	{cli: "claude", name: "subscription", files: oneFile(".claude/.credentials.json", `{"claudeAiOauth": {"accessToken": "t"}}`), want: login.Present},
	{cli: "claude", name: "subscription's token", env: "CLAUDE_CODE_OAUTH_TOKEN=t", want: login.Present},
	{cli: "claude", name: "console", env: "ANTHROPIC_BASE_URL=URL", files: oneFile(".claude.json", `{"primaryApiKey": "k"}`), want: login.Present, turn: works},
	{cli: "claude", name: "helper", env: "ANTHROPIC_BASE_URL=URL", files: oneFile("shop/.claude/settings.json", `{"apiKeyHelper": "echo k"}`), want: login.Present, turn: works},
	{cli: "claude", name: "bedrock", env: "CLAUDE_CODE_USE_BEDROCK=1", want: login.Present},
	{cli: "claude", name: "vertex", files: oneFile(".claude/settings.json", `{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}`), want: login.Present},
	{cli: "claude", name: "bedrock off", env: "CLAUDE_CODE_USE_BEDROCK=0", want: login.Missing, asks: true},
	{cli: "claude", name: "gateway", env: "ANTHROPIC_BASE_URL=URL"},

	{cli: "codex", name: "nothing", want: login.Missing, asks: true, turn: fails},
	{cli: "codex", name: "login", files: oneFile(".codex/auth.json", `{"tokens": {"access_token": "t"}}`), want: login.Present},
	{cli: "codex", name: "key", env: "OPENAI_API_KEY=k OPENAI_BASE_URL=URL/v1", want: login.Present, turn: works},
	{cli: "codex", name: "own key", env: "CODEX_API_KEY=k", want: login.Present},
	{cli: "codex", name: "open gateway", env: "OPENAI_BASE_URL=URL/v1"},
	{cli: "codex", name: "local provider", files: oneFile(".codex/config.toml", codexProvider)},
	{cli: "codex", name: "provider with key", env: "OWN_KEY=k", files: oneFile(".codex/config.toml", codexProvider+"env_key = 'OWN_KEY'"), want: login.Present, turn: works},
	{cli: "codex", name: "provider without key", files: oneFile(".codex/config.toml", codexProvider+"env_key = 'OWN_KEY'"), want: login.Missing, turn: fails},
	{cli: "codex", name: "key in a file", files: map[string]string{".codex/config.toml": codexProvider + "env_key = 'OWN_KEY'", ".codex/.env": "OWN_KEY=k"}, turn: works},

	{cli: "grok", name: "nothing", want: login.Missing, turn: fails},
	{cli: "grok", name: "logged out", files: oneFile(".grok/auth.json", "{}"), want: login.Missing, turn: fails},
	{cli: "grok", name: "project's .env", files: oneFile("shop/.env", "XAI_API_KEY=k\nGROK_XAI_API_BASE_URL=URL/v1"), want: login.Missing, turn: fails},
	{cli: "grok", name: "login", files: oneFile(".grok/auth.json", `{"scope": {"key": "t"}}`), want: login.Present},
	{cli: "grok", name: "key", env: "XAI_API_KEY=k GROK_XAI_API_BASE_URL=URL/v1", want: login.Present, turn: works},
	{cli: "grok", name: "helper", env: "GROK_AUTH_PROVIDER_COMMAND=token"},
	{cli: "grok", name: "own model", files: oneFile(".grok/config.toml", "[model.own]\nbase_url = 'URL/v1'")},

	{cli: "gemini", name: "nothing", files: oneFile(".gemini/settings.json", noStatistics), want: withoutKeychain(login.Missing, login.Doubtful), turn: fails},
	{cli: "gemini", name: "nothing on a desktop", env: "DISPLAY=:0", want: login.Doubtful},
	{
		cli: "gemini", name: "vertex that is not chosen", env: "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_API_KEY=k GOOGLE_VERTEX_BASE_URL=URL",
		files: oneFile(".gemini/settings.json", noStatistics), want: withoutKeychain(login.Missing, login.Doubtful), turn: fails,
	},
	{cli: "gemini", name: "key", env: "GEMINI_API_KEY=k", want: login.Present},
	{
		cli: "gemini", name: "key in a file", env: "GOOGLE_GEMINI_BASE_URL=URL", want: login.Present, turn: works,
		files: map[string]string{".gemini/settings.json": signsInBy("gemini-api-key"), ".gemini/.env": "export GEMINI_API_KEY='k'"},
	},
	{cli: "gemini", name: "key in a keychain", env: "DISPLAY=:0", files: oneFile(".gemini/settings.json", signsInBy("gemini-api-key"))},
	{cli: "gemini", name: "saved key", files: oneFile(".gemini/gemini-credentials.json", "sealed")},
	{cli: "gemini", name: "gateway", env: "GOOGLE_GEMINI_BASE_URL=URL"},
	{cli: "gemini", name: "vertex", files: oneFile(".gemini/settings.json", signsInBy("vertex-ai"))},
	{cli: "gemini", name: "personal account", files: googleAccount, want: login.Doubtful},
	{cli: "gemini", name: "personal account before a key", env: "GEMINI_API_KEY=k", files: googleAccount, want: login.Doubtful},
	{cli: "gemini", name: "licence", env: "GOOGLE_CLOUD_PROJECT=p", files: googleAccount, want: login.Present},
	{cli: "gemini", name: "signed out", files: oneFile(".gemini/settings.json", signsInBy("oauth-personal")), want: login.Missing},

	{cli: "qwen", name: "nothing", files: oneFile(".qwen/settings.json", noStatistics), want: login.Missing, turn: fails},
	{cli: "qwen", name: "no model", env: "OPENAI_API_KEY=k OPENAI_BASE_URL=URL/v1", files: oneFile(".qwen/settings.json", noStatistics), want: login.Missing, turn: fails},
	{
		cli: "qwen", name: "key in a file", want: login.Present, turn: works,
		files: map[string]string{".qwen/settings.json": noStatistics, ".qwen/.env": "OPENAI_API_KEY=k\nOPENAI_BASE_URL=URL/v1\nOPENAI_MODEL=m"},
	},
	{cli: "qwen", name: "key in the settings", files: oneFile(".qwen/settings.json", `{"security": {"auth": {"selectedType": "openai", "apiKey": "k"}}}`), want: login.Present},
	{cli: "qwen", name: "another provider", files: oneFile(".qwen/settings.json", signsInBy("anthropic"))},
	{cli: "qwen", name: "older settings", files: oneFile(".qwen/settings.json", `{"selectedAuthType": "openai"}`)},
	{cli: "qwen", name: "free login", files: oneFile(".qwen/settings.json", signsInBy("qwen-oauth")), want: login.Missing},

	{cli: "kimi", name: "nothing", want: login.Missing, turn: fails},
	{cli: "kimi", name: "only a key", env: "KIMI_API_KEY=k KIMI_BASE_URL=URL/v1", want: login.Missing, turn: fails},
	{cli: "kimi", name: "variables", env: "KIMI_MODEL_NAME=m KIMI_MODEL_API_KEY=k KIMI_MODEL_BASE_URL=URL/v1", want: login.Present, turn: works},
	{cli: "kimi", name: "provider", files: oneFile(".kimi-code/config.toml", kimiProvider+"api_key = 'k'"), want: login.Present, turn: works},
	{cli: "kimi", name: "login", files: map[string]string{".kimi-code/config.toml": kimiProvider, ".kimi-code/credentials/kimi-code.json": "{}"}, want: login.Present},
	{cli: "kimi", name: "key elsewhere", files: oneFile(".kimi-code/config.toml", kimiProvider)},

	{cli: "opencode", name: "nothing"},
	{cli: "opencode", name: "login", files: oneFile(".local/share/opencode/auth.json", `{"openai": {"type": "api", "key": "k"}}`), want: login.Present},
}

func withoutKeychain(onLinux, elsewhere login.State) login.State {
	if runtime.GOOS == "linux" {
		return onLinux
	}
	return elsewhere
}

// options keeps each CLI's telemetry off.
func (c loginCase) options(t *testing.T, url string) runners.CLIOptions {
	t.Helper()
	home, env := testenv.Home(t)
	for path, text := range c.files {
		testenv.WriteFile(t, filepath.Join(home, path), strings.ReplaceAll(text, "URL/", url+"/"))
	}
	env = append(env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "GROK_TELEMETRY_ENABLED=0", "KIMI_DISABLE_TELEMETRY=1", "KIMI_CODE_NO_AUTO_UPDATE=1")
	env = append(env, strings.Fields(strings.ReplaceAll(c.env, "=URL", "="+url))...)
	dir := filepath.Join(home, "shop")
	testenv.WriteFile(t, filepath.Join(dir, "README"), "")
	return runners.CLIOptions{Dir: dir, Env: env, Trusted: true, Approval: runners.FullAuto}
}

func checkLogin(t *testing.T, cli string, opts runners.CLIOptions, want login.State) runners.Runner {
	t.Helper()
	runner, err := newVendorRunner(cli, opts)
	if err != nil {
		t.Fatal(err)
	}
	status := runner.(login.Checker).CheckLogin()
	if status.State != want {
		t.Errorf("the status is %+v, want %q", status, want)
	}
	isBad := want == login.Missing || want == login.Doubtful
	if isBad && (!strings.HasPrefix(status.Problem, cli) || status.Fix == "") {
		t.Errorf("%+v does not name the CLI and the fix", status)
	}
	return runner
}

const saysLoggedOut = `echo '{"loggedIn": false}'; echo 'Not logged in' >&2; exit 1`

// standIn puts a script on the PATH, in a folder of that name. It returns a file that the script makes when it runs.
func standIn(t *testing.T, opts *runners.CLIOptions, folder, cli, script string) (started string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), folder, cli)
	testenv.WriteFile(t, path, "#!/bin/sh\n: > \"$0.started\"\n"+script)
	if err := os.Chmod(path, 0o700); err != nil {
		t.Fatal(err)
	}
	opts.Env = append(opts.Env, "PATH="+filepath.Dir(path))
	return path + ".started"
}

func TestEachWayToLogInIsKnown(t *testing.T) {
	for _, c := range loginCases {
		t.Run(c.cli+"/"+c.name, func(t *testing.T) {
			opts := c.options(t, "http://127.0.0.1:1")
			started := standIn(t, &opts, "node_modules", c.cli, saysLoggedOut)
			checkLogin(t, c.cli, opts, c.want)
			if paths.Exists(started) != c.asks {
				t.Errorf("the CLI was started: %v, want %v", !c.asks, c.asks)
			}
		})
	}
}

func TestALoginThatRotaCannotSeeIsNeverMissing(t *testing.T) {
	for _, c := range []struct {
		cli, name, folder, script string
		command                   []string
		want                      login.State
	}{
		{cli: "claude", name: "keychain", script: `echo '{"loggedIn": true}'`, want: login.Present},
		{cli: "codex", name: "keyring", script: `echo 'Logged in using ChatGPT' >&2`, want: login.Present},
		{cli: "claude", name: "no such command", script: `echo 'unknown command' >&2; exit 1`},
		{cli: "claude", name: "another answer", script: `echo '{}'; exit 1`},
		{cli: "codex", name: "broken", script: `echo 'Error checking login status' >&2; exit 1`},
		{cli: "claude", name: "own command", command: []string{"claude", "--settings=work.json"}},
		{cli: "codex", name: "own command", command: []string{"codex", "--oss"}},
		{cli: "kimi", name: "own command", command: []string{"/usr/bin/env", "KIMI_MODEL_NAME=m", "kimi"}},
		{cli: "codex", name: "wrapper", folder: "bin", want: login.Doubtful},
		{cli: "grok", name: "wrapper", folder: "bin", want: login.Doubtful},
	} {
		t.Run(c.cli+"/"+c.name, func(t *testing.T) {
			opts := loginCase{}.options(t, "")
			opts.Command = c.command
			started := standIn(t, &opts, cmp.Or(c.folder, "node_modules"), c.cli, cmp.Or(c.script, saysLoggedOut))
			checkLogin(t, c.cli, opts, c.want)
			if c.command != nil && paths.Exists(started) {
				t.Error("the user's own command was started")
			}
		})
	}
}

func TestRealCLIsAgreeAboutTheirLogins(t *testing.T) {
	for _, c := range loginCases {
		if c.turn == "" && !c.asks {
			continue
		}
		t.Run(c.cli+"/"+c.name, func(t *testing.T) {
			testenv.RequireReal(t, c.cli)
			t.Parallel()
			model := testenv.Model(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "Hello."} })
			runner := checkLogin(t, c.cli, c.options(t, model.URL()), c.want)
			if c.turn == "" {
				return
			}
			var host runnertest.Host
			reply, err := runner.Run(t.Context(), host.Turn("Be brief.", "Go."))
			if c.turn == works && (err != nil || reply != "Hello.") {
				t.Errorf("the turn gave %q, %v", reply, err)
			}
			if c.turn == fails && runners.KindOf(err) != runners.FailAuth {
				t.Errorf("the turn gave %q, %v, want a failure to log in", reply, err)
			}
		})
	}
}
