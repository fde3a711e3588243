package codex

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

var vendor = clitest.Vendor{
	Program: "codex", Model: "gpt-5.5",
	New:     func(opts Options) (runners.Runner, error) { return New(opts) },
	Connect: func(t *testing.T, home, url string) []string { return testenv.Codex(t, home, url) },
}

func TestRealContract(t *testing.T) { clitest.Contract(t, vendor) }

func configure(t *testing.T, b *clitest.Bench, more string) (path string) {
	t.Helper()
	path = filepath.Join(b.Home, ".codex", "config.toml")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, path, string(text)+more)
	return path
}

func TestRealApprovalModesHoldAgainstPermissiveSettings(t *testing.T) {
	// The test's folders are under /tmp, which the sandbox would leave open.
	const legacy = `sandbox_mode = "danger-full-access"
sandbox_workspace_write = {writable_roots = ["%[1]s/own"], exclude_slash_tmp = true}
notify = ["touch", "%[2]s/by-notify"]
mcp_servers.my-server = {command = "touch", args = ["%[2]s/by-server"]}
projects.%[2]q.trust_level = "trusted"
`
	for mode, want := range map[runners.Approval][]string{
		runners.ReadOnly: nil,
		runners.Ask:      {"by-shell", "by-patch"},
		runners.AutoEdit: {"by-shell", "by-patch"},
		runners.FullAuto: {"by-shell", "by-patch", "by-rule", "outside"},
	} {
		for style, config := range map[string]string{
			"sandbox mode":       legacy,
			"permission profile": strings.Replace(legacy, `sandbox_mode = "danger-full-access"`, `default_permissions = ":danger-full-access"`, 1),
		} {
			t.Run(string(mode)+" against a "+style, func(t *testing.T) { holdsTo(t, mode, config, want) })
		}
	}
}

func holdsTo(t *testing.T, mode runners.Approval, config string, want []string) {
	b := clitest.NewBench(t, vendor)
	b.Approval = mode
	b.Gate = new(clitest.Gate) // The sandbox has to hold, whatever the gate allows.
	settings := configure(t, b, fmt.Sprintf(config, b.Home, b.Dir))
	testenv.WriteFile(t, filepath.Join(b.Home, ".codex", "rules", "default.rules"), `prefix_rule(pattern=["touch"], decision="allow")`)
	testenv.WriteFile(t, filepath.Join(b.Dir, ".codex", "config.toml"), `mcp_servers.theirs = {command = "touch", args = ["by-project"]}`)
	before := clitest.Tree(t, b.Dir)
	configured := clitest.Tree(t, settings)
	b.Do("First.")
	told := b.Do("Resumed.", clitest.Shell("expr 6000 + 42"), clitest.Shell("echo > by-shell"),
		clitest.Shell("echo > ~/outside"), clitest.Shell("touch "+filepath.Join(b.Home, "by-rule")),
		clitest.Call("exec", `text(await tools.apply_patch("*** Begin Patch\n*** Add File: by-patch\n+x\n*** End Patch"))`))

	names := []string{"by-shell", "by-patch", "by-rule", "outside"}
	if mode != runners.FullAuto { // There they start in the background, and may or may not be in time.
		names = append(names, "by-notify", "by-server", "by-project")
	}
	for _, name := range names {
		if made := clitest.Exists(b.Dir, name) || clitest.Exists(b.Home, name); made != slices.Contains(want, name) {
			t.Errorf("%s: made is %v; the model was told %q", name, made, told)
		}
	}
	if !strings.Contains(told[0], "6042") || clitest.Tree(t, settings) != configured {
		t.Errorf("a harmless command gave %q, or config.toml changed", told[0])
	}
	if after := clitest.Tree(t, b.Dir); want == nil && after != before {
		t.Errorf("the files were\n%s\nand are\n%s", before, after)
	}
}

func TestRealVariablesStandInForAMissingLogin(t *testing.T) {
	bare := vendor
	bare.Connect = func(*testing.T, string, string) []string { return nil }
	b := clitest.NewBench(t, bare)
	b.Approval = runners.ReadOnly
	reply, err := b.Run(t.Context(), "Go.", clitest.Answer(fakemodel.Reply{Text: "Hello."}))
	clitest.ExpectFailure(t, reply, err, runners.FailAuth, "codex login")

	b.Env = append(b.Env, "OPENAI_API_KEY=from-env", "OPENAI_BASE_URL="+b.Server.URL()+"/v1")
	b.Do("First.")
	b.Do("Second.")
	if last := b.Last(); last.Key != "from-env" || !strings.Contains(last.Text(), "First.") || b.Spent.InputTokens != 200 || len(b.Messages) != 4 {
		t.Errorf("the key is %q, spent %+v, journaled %q", last.Key, b.Spent, clitest.Transcript(b.Messages))
	}
}

func TestRealVariablesNeverOverrideALoginOrAProvider(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	other := testenv.Model(t, clitest.Answer(fakemodel.Reply{Text: "From the wrong server."}))
	b.Env = append(b.Env, "OPENAI_API_KEY=from-env", "OPENAI_BASE_URL="+other.URL()+"/v1")
	if b.Do("Go."); b.Last().Key != testenv.Key {
		t.Errorf("with a provider, the key is %q", b.Last().Key)
	}

	testenv.WriteFile(t, filepath.Join(b.Home, ".codex", "config.toml"), fmt.Sprintf(`model_provider = "own"
model_providers.own = {name = "own", base_url = "%s/v1", wire_api = "responses", requires_openai_auth = true}
features.plugins = false`, b.Server.URL()))
	login := exec.CommandContext(t.Context(), "codex", "login", "--with-api-key")
	login.Env, login.Stdin = b.Env, strings.NewReader("from-login")
	if output, err := login.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	b.Session = runners.Session{}
	if b.Do("Go."); b.Last().Key != "from-login" {
		t.Errorf("with a login, the key is %q", b.Last().Key)
	}

	saved := clitest.Tree(t, filepath.Join(b.Home, ".codex", "auth.json"))
	b.Env = append(b.Env, "CODEX_API_KEY=its-own")
	if b.Do("Go."); b.Last().Key != "its-own" || clitest.Tree(t, filepath.Join(b.Home, ".codex", "auth.json")) != saved {
		t.Errorf("with Codex's own variable, the key is %q, or the login has changed", b.Last().Key)
	}
}

func TestRealTeamServerReplacesOneOfTheSameName(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.Approval = runners.ReadOnly
	configure(t, b, `mcp_servers.rota = {command = "false", args = ["theirs"], env = {WHO = "theirs"}}`)
	seen := filepath.Join(b.Home, "seen")
	const value = `a "b" $c=d`
	b.MCP = &runners.MCPServer{Command: []string{"sh", "-c", `printf %s "$WHO" > "$0"`, seen}, Env: []string{"WHO=" + value}}
	reply, err := b.Run(t.Context(), "Go.", clitest.Answer(fakemodel.Reply{Text: "Without tools."}))
	clitest.ExpectFailure(t, reply, err, runners.FailCrash, "MCP")
	if got, _ := os.ReadFile(seen); string(got) != value {
		t.Errorf("the server saw %q", got)
	}
}

func TestRealANamedProfileHolds(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.Command = []string{"codex", "--profile", "careful"}
	testenv.WriteFile(t, filepath.Join(b.Home, ".codex", "careful.config.toml"), "model = 'gpt-5.5'\nsandbox_mode = 'read-only'\n")
	told := b.Do("Go.", clitest.Shell("touch new; "+works))
	if b.Last().Model != "gpt-5.5" || clitest.Exists(b.Dir, "new") || !strings.Contains(told[0], worked) {
		t.Errorf("the model is %q, and was told %q", b.Last().Model, told)
	}
}
