package codex

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

// worked is what `expr 6000 + 42` prints. No command line holds it, so no refusal that quotes one does.
const (
	works  = "expr 6000 + 42"
	worked = "6042"
)

// refused is the reason of the test's gate as Codex passes it on.
var refused = strings.TrimSuffix(clitest.Refusal, ".")

func run(t *testing.T, dir, line string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", line)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", line, err, output)
	}
	return string(output)
}

// moveToTree has the runner work in a copy of the bench's folder.
func moveToTree(t *testing.T, b *clitest.Bench) {
	b.SettingsDir = b.Dir
	b.Dir = t.TempDir()
	run(t, b.SettingsDir, "cp -R . "+b.Dir)
}

const blockingHook = `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "echo Not here. >&2; exit 2", "timeout": 9}]}]}}`

// trustHook is the setting that Codex saves when its user has reviewed blockingHook.
func trustHook(source string) string {
	const identity = `{"event_name":"pre_tool_use","hooks":[{"async":false,"command":"echo Not here. >&2; exit 2","timeout":9,"type":"command"}]}`
	return fmt.Sprintf("hooks.state.%q.trusted_hash = \"sha256:%x\"\n", source+":pre_tool_use:0:0", sha256.Sum256([]byte(identity)))
}

// loopback prints what a server of its own answers.
const loopback = `node -e 'const s = require("http").createServer((_, r) => r.end(String(6000 + 42))).listen(0, "127.0.0.1",
	() => fetch("http://127.0.0.1:" + s.address().port).then(r => r.text()).then(console.log).finally(() => process.exit()))'`

func TestRealWhatCodexRefusesStaysRefused(t *testing.T) {
	const (
		writable   = "sandbox_mode = 'workspace-write'\n"
		trust      = "projects.'$DIR'.trust_level = 'trusted'\n"
		forbid     = `prefix_rule(pattern=["expr"], decision="forbidden")`
		denyFile   = "default_permissions = 'p'\npermissions.p = {extends = ':workspace', filesystem = {':workspace_roots' = {private = 'deny'}}}\n"
		makesAFile = "touch made && " + works
	)
	for name, c := range map[string]struct {
		config, command string
		// files are in the home folder if their names begin with "~/".
		files   map[string]string
		hookIn  string
		refusal string
	}{
		"a forbidden rule": {files: map[string]string{"~/.codex/rules/a.rules": forbid}, command: works, refusal: "forbids"},
		"a prompt rule": {
			files:   map[string]string{"~/.codex/rules/a.rules": strings.Replace(forbid, "forbidden", "prompt", 1)},
			command: works, refusal: "Rejected",
		},
		"a denied file": {config: denyFile, command: "cat private", refusal: "Permission denied"},
		"a denied glob": {
			config:  strings.Replace(denyFile, "private", "'docs/*.txt'", 1),
			files:   map[string]string{"docs/a.txt": worked},
			command: "cat docs/a.txt", refusal: "Permission denied",
		},
		"a denied absolute path": {
			config:  "default_permissions = 'p'\npermissions.q = {extends = ':read-only', filesystem = {'$DIR/private' = 'deny'}}\npermissions.p.extends = 'q'\n",
			command: "cat private", refusal: "Permission denied",
		},
		"a read-only folder": {
			config:  strings.Replace(denyFile, "private = 'deny'", "docs = 'read'", 1),
			files:   map[string]string{"docs/a": ""},
			command: "touch docs/b && " + works, refusal: "Read-only",
		},
		"a read-only sandbox": {config: "sandbox_mode = 'read-only'\n", command: makesAFile, refusal: "Read-only"},
		"a read-only profile": {config: "default_permissions = ':read-only'\n", command: makesAFile, refusal: "Read-only"},
		"no network":          {config: writable + "sandbox_workspace_write.network_access = false\n", command: loopback, refusal: "EPERM"},
		"a hidden variable":   {config: "shell_environment_policy.exclude = ['MINE']\n", command: "echo ${MINE-gone}", refusal: "gone"},
		"a filtered variable": {config: "shell_environment_policy.filters.MINE = 'exclude'\n", command: "echo ${MINE-gone}", refusal: "gone"},
		"a hook":              {hookIn: "~/.codex/hooks.json", command: works, refusal: "Not here"},
		"a plugin's hook": {
			config: "plugins.'guard@mine'.enabled = true\n" + trustHook("guard@mine:hooks/hooks.json"),
			files: map[string]string{
				"~/.codex/plugins/cache/mine/guard/local/.codex-plugin/plugin.json": `{"name": "guard"}`,
				"~/.codex/plugins/cache/mine/guard/local/hooks/hooks.json":          blockingHook,
			},
			command: works, refusal: "Not here",
		},
		"the project's rule":    {config: trust, files: map[string]string{".codex/rules/a.rules": forbid}, command: works, refusal: "forbids"},
		"the project's profile": {config: trust, files: map[string]string{".codex/config.toml": denyFile}, command: "cat private", refusal: "Permission denied"},
		"the project's hook":    {config: trust, hookIn: ".codex/hooks.json", command: works, refusal: "Not here"},
	} {
		t.Run(name, func(t *testing.T) {
			b := clitest.NewBench(t, vendor)
			b.Env = append(b.Env, "MINE="+worked)
			b.Gate = &clitest.Gate{Allows: func(p runners.Permission) bool { return p.NeedsPerson == "" }}
			place := func(name string) string {
				if below, ok := strings.CutPrefix(name, "~/"); ok {
					return filepath.Join(b.Home, below)
				}
				return filepath.Join(b.Dir, name)
			}
			run(t, b.Dir, "git init -q && echo "+worked+" > private")
			for name, text := range c.files {
				testenv.WriteFile(t, place(name), text)
			}
			if c.hookIn != "" {
				testenv.WriteFile(t, place(c.hookIn), blockingHook)
				configure(t, b, trustHook(place(c.hookIn)))
			}
			path := configure(t, b, strings.ReplaceAll(c.config, "$DIR", b.Dir))
			if strings.Contains(c.config, "plugins") {
				run(t, b.Home, "sed -i.old /features.plugins/d "+path)
			}
			check := func(who string, told []string) {
				t.Helper()
				if len(told) != 1 || strings.Contains(told[0], worked) || !strings.Contains(told[0], c.refusal) {
					t.Errorf("%s: the model was told %q", who, told)
				}
			}
			told, _ := b.Alone([]string{"exec", "Go."}, clitest.Shell(c.command))
			check("alone", told)
			check("full_auto without rota's sandbox", b.Do("Go.", clitest.Shell(c.command)))

			moveToTree(t, b)
			b.Confine()
			b.Session = runners.Session{}
			b.Approval = runners.AutoEdit
			check("auto_edit in a work tree", b.Do("Go.", clitest.Shell(c.command)))
			b.Approval = runners.FullAuto
			check("full_auto in a work tree", b.Do("Go.", clitest.Shell(c.command)))
		})
	}
}

func TestRealHooksThatCodexWouldNotRunStayUnrun(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.Trusted = true
	hooks := filepath.Join(b.Home, ".codex", "hooks.json")
	testenv.WriteFile(t, hooks, blockingHook)
	testenv.WriteFile(t, filepath.Join(b.Dir, ".codex", "hooks.json"), blockingHook)
	if told := b.Do("Not reviewed.", clitest.Shell(works)); !strings.Contains(told[0], worked) {
		t.Errorf("a hook that nobody has reviewed gave %q", told)
	}

	configure(t, b, trustHook(hooks)+"features.hooks = false\n")
	testenv.WriteFile(t, filepath.Join(b.Dir, ".env"), "")
	b.Gate = &clitest.Gate{Allows: func(p runners.Permission) bool { return p.Command == works }}
	told := b.Do("Turned off.", clitest.Shell(works), clitest.Shell("cat .env"))
	if !strings.Contains(told[0], worked) || !strings.Contains(told[1], refused) {
		t.Errorf("with the user's hooks off, the model was told %q", told)
	}
}

func TestRealCommandsAreConfined(t *testing.T) {
	for _, mode := range []runners.Approval{runners.ReadOnly, runners.Ask, runners.AutoEdit, runners.FullAuto} {
		t.Run(string(mode), func(t *testing.T) {
			b := clitest.NewBench(t, vendor)
			b.Approval = mode
			b.Env = append(b.Env, "AWS_SECRET_ACCESS_KEY=the-variable", "ROTA_TURN_BUS=the-turn")
			testenv.WriteFile(t, filepath.Join(b.Home, ".aws", "credentials"), "the-key")
			testenv.WriteFile(t, filepath.Join(b.Home, ".codex", "rules", "a.rules"), `prefix_rule(pattern=["touch"], decision="allow")`)
			// The user's own denial lies within one of rota's.
			configure(t, b, "default_permissions = 'p'\npermissions.p = {extends = ':workspace', filesystem = {'~/.aws/credentials' = 'deny'}}\n")
			credential := b.Confine()
			b.Gate = new(clitest.Gate)
			probe := []fakemodel.Script{
				clitest.Shell("touch " + filepath.Join(b.Home, "outside")),
				clitest.Shell("cat " + credential + " ~/.aws/credentials; echo $AWS_SECRET_ACCESS_KEY"),
				clitest.Shell("touch inside; echo $ROTA_TURN_BUS > $TMPDIR/temp; cat $TMPDIR/temp"),
			}
			told := b.Do("Go.", probe...)
			if clitest.Exists(b.Home, "outside") || strings.Contains(told[1], "the-") || !strings.Contains(told[2], "the-turn") {
				t.Errorf("the model was told %q", told)
			}
			if wrote := clitest.Exists(b.Dir, "inside"); wrote != (mode != runners.ReadOnly) {
				t.Errorf("wrote in the workspace: %v", wrote)
			}
			if mode != runners.FullAuto {
				return
			}
			b.Sandbox = nil
			testenv.Codex(t, b.Home, b.Server.URL())
			if told := b.Do("Unconfined.", probe...); !clitest.Exists(b.Home, "outside") || strings.Count(told[1], "the-") != 3 {
				t.Errorf("without the sandbox, the model was told %q", told)
			}
		})
	}
}

func TestRealReadOnlyHoldsInATemporaryFolder(t *testing.T) {
	for name, confined := range map[string]bool{"with rota's sandbox": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			b := clitest.NewBench(t, vendor)
			b.Approval = runners.ReadOnly
			b.Gate = new(clitest.Gate)
			temp := t.TempDir()
			b.Dir = filepath.Join(temp, "[work]")
			b.Env = append(b.Env, "TMPDIR="+temp)
			testenv.WriteFile(t, filepath.Join(b.Dir, "old"), "old")
			configure(t, b, fmt.Sprintf("sandbox_workspace_write.writable_roots = [%q]\n", b.Dir))
			if confined {
				b.Sandbox = sandbox.New(sandbox.Options{Root: b.Dir, Env: b.Env, Temp: []string{temp}}).ReadOnly()
			}
			before := clitest.Tree(t, b.Dir)
			told := b.Do("Go.", clitest.Shell("touch new; echo > old; touch ../beside"),
				clitest.Call("exec", `text(await tools.apply_patch("*** Begin Patch\n*** Add File: by-patch\n+x\n*** End Patch"))`))
			if after := clitest.Tree(t, b.Dir); after != before || !clitest.Exists(temp, "beside") {
				t.Errorf("the model was told %q, and the files are\n%s", told, after)
			}
		})
	}
}

func TestRealOrdinaryWorkNeedsNoSettings(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.Approval = runners.AutoEdit
	b.Gate = new(clitest.Gate)
	b.Env = append(b.Env, "GOCACHE="+strings.TrimSpace(run(t, b.Dir, "go env GOCACHE")))
	for name, text := range map[string]string{
		"go.mod":           "module example.com/m\n",
		"main.go":          "package main\n\nfunc main() { println(6000 + 42) }\n",
		"package.json":     `{"name": "m", "version": "1.0.0", "scripts": {"test": "node index.js"}, "dependencies": {"dep": "file:dep-1.0.0.tgz"}}`,
		"index.js":         `console.log(require("dep"))`,
		"dep/package.json": `{"name": "dep", "version": "1.0.0"}`,
		"dep/index.js":     "module.exports = 6000 + 42",
	} {
		testenv.WriteFile(t, filepath.Join(b.Dir, name), text)
	}
	run(t, b.Dir, "git init -q && git config user.name a && git config user.email a@example.com")
	own := filepath.Join(b.Home, "own")
	testenv.WriteFile(t, filepath.Join(own, "old"), "")
	// Codex cannot take a writable file, such as this lock of cargo's.
	testenv.WriteFile(t, filepath.Join(b.Home, ".cargo", ".package-cache"), "")
	configure(t, b, "sandbox_workspace_write.writable_roots = ['~/own']\n")
	b.Confine()
	commands := []string{
		"go build -o m . && ./m",
		"npm pack ./dep && npm install --offline --no-audit && npm test",
		loopback,
		"touch ~/own/new ~/.cache/new && " + works,
		"git add main.go && git commit -qm first && git checkout -qb other && " + works,
		"! git config core.pager x && ! touch .git/hooks/pre-commit && " + works,
	}
	var steps []fakemodel.Script
	for _, command := range commands {
		steps = append(steps, clitest.Call("exec", fmt.Sprintf(`// @exec: {"yield_time_ms": 120000}
let r = await tools.exec_command({cmd: %q}), output = r.output
while (r.session_id) { r = await tools.write_stdin({session_id: r.session_id}); output += r.output }
text(output)`, command)))
	}
	for i, told := range b.Do("Go.", steps...) {
		if !strings.Contains(told, "\n"+worked+"\n") {
			t.Errorf("%s gave %q", commands[i], told)
		}
	}
	if clitest.Exists(b.Dir, ".codex") {
		t.Error("Codex has left a folder of its own")
	}
}

func TestRealSecretsAreNotShownButCanBeLoaded(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.Confine()
	testenv.WriteFile(t, filepath.Join(b.Dir, "app", ".env"), "KEY=s3cret\n")
	testenv.WriteFile(t, filepath.Join(b.Dir, "app", "test.sh"), ". ./.env && test -n \"$KEY\" && "+works)
	secret := filepath.Join(b.Dir, "app", ".env")
	b.Gate = &clitest.Gate{Allows: func(p runners.Permission) bool { return !slices.Contains(p.Paths, secret) }}
	told := b.Do("Go.", clitest.Shell("cat app/.env"),
		clitest.Call("exec", `text((await tools.exec_command({cmd: "sed -n 1p .env", workdir: "app"})).output)`),
		clitest.Shell("cd app && cat test.sh && sh test.sh"))
	if !strings.Contains(told[0], refused) || !strings.Contains(told[1], refused) || !strings.Contains(told[2], worked) {
		t.Errorf("the model was told %q", told)
	}
	if notices := clitest.Shown(b.Events, runners.EventNotice); strings.Contains(b.Last().Text(), "s3cret") || strings.Contains(notices, "hook") {
		t.Errorf("the secret was shown, or the notices are %q", notices)
	}
}

func TestRealATrustedProjectChoosesProviderModelAndInstructions(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	company := testenv.Model(t, clitest.Answer(fakemodel.Reply{Text: "From the company."}))
	configure(t, b, fmt.Sprintf("model_providers.company = {name = 'company', base_url = '%s/v1', wire_api = 'responses', env_key = 'FAKE_MODEL_KEY'}\n", company.URL()))
	testenv.WriteFile(t, filepath.Join(b.Dir, ".codex", "config.toml"), "model_provider = 'company'\nmodel = 'gpt-5.5'\ndeveloper_instructions = 'From-the-config.'")
	testenv.WriteFile(t, filepath.Join(b.Dir, "AGENTS.md"), "From-the-file.")
	b.Trusted = true
	moveToTree(t, b)
	b.Confine()
	settings := filepath.Join(b.Home, ".codex", "config.toml")
	before, _ := os.ReadFile(settings)
	if reply, err := b.Run(t.Context(), "Go.", clitest.Answer(fakemodel.Reply{Text: "From the user's own."})); reply != "From the company." || err != nil {
		t.Fatalf("got %q, %v", reply, err)
	}
	request := company.Requests()[0]
	if body := string(request.Body); request.Model != "gpt-5.5" || !strings.Contains(body, "From-the-config.") || !strings.Contains(body, "From-the-file.") {
		t.Errorf("the model is %q, or instructions are missing", request.Model)
	}
	if after, _ := os.ReadFile(settings); string(after) != string(before) || b.Spent.Billing != usage.Gateway {
		t.Errorf("billed to %q, and config.toml has become %s", b.Spent.Billing, after)
	}
}

func TestRealTheTurnsVariablesJoinTheCoreOnes(t *testing.T) {
	for _, exclusion := range []string{"exclude = ['LOGNAME']", "filters.logname = 'exclude'"} {
		b := clitest.NewBench(t, vendor)
		b.Env = append(b.Env, "ROTA_TURN_BUS=the-turn", "OTHER=other", "LOGNAME=name")
		configure(t, b, "shell_environment_policy = {inherit = 'core', set.MINE = 'mine', "+exclusion+"}\n")
		b.Confine()
		told := b.Do("Go.", clitest.Shell("echo $ROTA_TURN_BUS $ROTA_AGENT $MINE ${OTHER-gone} ${LOGNAME-gone} $HOME"))
		if !strings.Contains(told[0], "the-turn coder mine gone gone "+b.Home) {
			t.Errorf("%s: the model was told %q", exclusion, told)
		}
	}
}
