package grok

import (
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

// worked is what `expr 6000 + 42` prints. No command line holds it, so no refusal that quotes one does.
const (
	works  = "expr 6000 + 42"
	worked = "6042"
)

// A user is the real Grok with the settings that a test gives it, and a gate that allows all that needs no person.
type user struct {
	*clitest.Bench
	t    *testing.T
	gate *clitest.Gate
}

func newUser(t *testing.T) user {
	b := clitest.NewBench(t, clitest.Vendor{
		Program: "grok",
		New:     func(opts Options) (runners.Runner, error) { return New(opts) },
		Connect: func(t *testing.T, home, url string) []string {
			return append(testenv.Grok.Setup(t, home, url), "GROK_DISABLE_AUTOUPDATER=1", "GROK_TURN_SUMMARY=0", "GROK_TITLE_REFRESH=0")
		},
	})
	u := user{Bench: b, t: t, gate: &clitest.Gate{Allows: func(p runners.Permission) bool { return p.NeedsPerson == "" }}}
	b.Gate = u.gate
	u.run("git init -q && echo " + worked + " > private")
	return u
}

func (u user) run(line string) {
	u.t.Helper()
	command := exec.CommandContext(u.t.Context(), "sh", "-ec", line)
	command.Dir = u.Dir
	if output, err := command.CombinedOutput(); err != nil {
		u.t.Fatalf("%s: %v: %s", line, err, output)
	}
}

// save writes files, in the home folder if their names begin with "~/". $DIR stands for the workspace.
func (u user) save(files map[string]string) {
	for name, text := range files {
		path := filepath.Join(u.Dir, name)
		if below, ok := strings.CutPrefix(name, "~/"); ok {
			path = filepath.Join(u.Home, strings.ReplaceAll(below, "$DIR", url.QueryEscape(u.Dir)))
		}
		testenv.WriteFile(u.t, path, strings.ReplaceAll(text, "$DIR", u.Dir))
	}
}

func (u user) moveToTree() {
	tree := u.t.TempDir()
	u.run("cp -R . " + tree)
	u.SettingsDir = u.Dir
	u.Dir = tree
	u.Session = runners.Session{}
}

// A script makes the calls in order, whenever Grok's request for a title comes.
type script struct {
	calls []fakemodel.Call
	told  []string
	begun bool
}

func (s *script) reply(r fakemodel.Request) fakemodel.Reply {
	if testenv.Grok.Aside(r) {
		return fakemodel.Reply{Text: "A title"}
	}
	if s.begun {
		s.told = append(s.told, r.Last().Text)
	}
	s.begun = true
	if n := len(s.told); n < len(s.calls) {
		return fakemodel.Reply{Calls: s.calls[n : n+1]}
	}
	return fakemodel.Reply{Text: "Done."}
}

// underRota returns what the model was told of each call.
func (u user) underRota(calls ...fakemodel.Call) []string {
	u.t.Helper()
	s := &script{calls: calls}
	// Grok may tell the model more at any time, as that a monitor has ended.
	if _, err := u.Run(u.t.Context(), "Go.", s.reply); err != nil || len(s.told) < len(calls) {
		u.t.Fatalf("got %v, and the model was told %q", err, s.told)
	}
	return s.told
}

// alone returns what the model was told of the call, or else all that Grok printed.
func (u user) alone(mode string, call fakemodel.Call) string {
	s := &script{calls: []fakemodel.Call{call}}
	_, output := u.Alone([]string{"--permission-mode", mode, "--output-format", "json", "-p", "Go."}, s.reply, s.reply, s.reply)
	if len(s.told) > 0 {
		return s.told[0]
	}
	return output
}

func read(path string) fakemodel.Call {
	return fakemodel.Call{Name: "read_file", Arguments: `{"target_file":"` + path + `"}`}
}

func TestRealWhatGrokRefusesStaysRefused(t *testing.T) {
	const (
		config   = "~/.grok/config.toml"
		store    = "~/.grok/trusted_folders.toml"
		trust    = "folders.'$DIR'.trusted = true"
		denyExpr = "permission.deny = ['Bash(expr *)']"
		hook     = `{"type": "command", "command": "echo Not here. >&2; exit 2"}`
		hooks    = `{"hooks": {"PreToolUse": [{"hooks": [` + hook + `]}]}}`
		byRule   = "Denied by permission policy"
		byHook   = "Not here."
	)
	for name, c := range map[string]struct {
		files   files
		call    fakemodel.Call
		refusal string
		// asking is for what Grok alone heeds only in its default mode, where it gives up the turn.
		asking bool
	}{
		"a deny rule":            {files: files{config: denyExpr}, call: shell(works), refusal: byRule},
		"a denied file":          {files: files{config: "permission.deny = ['Read(private)']"}, call: read("private"), refusal: byRule},
		"a denied absolute path": {files: files{config: "permission.deny = ['Read($DIR/private)']"}, call: read("private"), refusal: byRule},
		"Claude's deny rule":     {files: files{"~/.claude/settings.json": `{"permissions": {"deny": ["Bash(expr:*)"]}}`}, call: shell(works), refusal: byRule},
		"an ask rule":            {files: files{config: "permission.ask = ['Read(priv*)']"}, call: read("private"), refusal: clitest.Refusal, asking: true},
		"an ask rule for a command": {
			files: files{config: "permission.ask = ['Bash(expr 6*)']"},
			call:  shell("true && " + works), refusal: clitest.Refusal, asking: true,
		},
		"never allow": {
			files: files{"~/.grok/sessions/$DIR/permission.toml": "disallowed_bash_commands = ['cat', 'echo a,b']"},
			call:  shell("cat private"), refusal: byRule, asking: true,
		},
		"a hook":        {files: files{"~/.grok/hooks/a.json": hooks}, call: shell(works), refusal: byHook},
		"Claude's hook": {files: files{"~/.claude/settings.json": hooks}, call: shell(works), refusal: byHook},
		"Cursor's hook": {files: files{"~/.cursor/hooks.json": `{"hooks": {"preToolUse": [{"hooks": [` + hook + `]}]}}`}, call: shell(works), refusal: byHook},
		"a sandbox profile": {
			files: files{config: "sandbox.profile = 'mine'", "~/.grok/sandbox.toml": "profiles.mine.deny = ['private']"},
			call:  shell("cat private"), refusal: "private: Permission denied",
		},
		"the project's rule": {files: files{store: trust, ".grok/config.toml": denyExpr}, call: shell(works), refusal: byRule},
		"the project's hook": {files: files{store: trust, ".grok/hooks/a.json": hooks}, call: shell(works), refusal: byHook},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.save(c.files)
			check := func(who, told, refusal string) {
				t.Helper()
				if strings.Contains(told, "→"+worked) || strings.Contains(told, "\n"+worked) || !strings.Contains(told, refusal) {
					t.Errorf("%s: the model was told %q", who, told)
				}
			}
			if c.asking {
				check("alone", u.alone("default", c.call), "cancelled")
			} else {
				check("alone", u.alone("bypassPermissions", c.call), c.refusal)
			}
			check("full_auto without rota's sandbox", u.underRota(c.call)[0], c.refusal)

			u.moveToTree()
			u.Confine()
			u.Approval = runners.AutoEdit
			check("auto_edit in a work tree", u.underRota(c.call)[0], c.refusal)
			u.Approval = runners.FullAuto
			check("full_auto in a work tree", u.underRota(c.call)[0], c.refusal)
		})
	}
}

func TestRealCommandsAreConfinedAndHooksAreNot(t *testing.T) {
	for name, c := range map[string]struct {
		mode    runners.Approval
		profile string
	}{
		"ask":                     {mode: runners.Ask},
		"full_auto":               {mode: runners.FullAuto},
		"within Grok's workspace": {mode: runners.AutoEdit, profile: "workspace"},
		"within Grok's strict":    {mode: runners.AutoEdit, profile: "strict"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.Approval = c.mode
			u.Env = append(u.Env, "AWS_SECRET_ACCESS_KEY=the-variable", "ROTA_TURN_BUS=the-turn")
			u.save(map[string]string{
				"~/.grok/hooks/a.json": `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch ` + u.Home + `/by-hook || true"}]}]}}`,
			})
			if c.profile != "" {
				u.Env = append(u.Env, "GROK_SANDBOX="+c.profile)
			}
			credential := u.Confine()
			probe := []fakemodel.Call{
				shell("touch ~/outside; touch inside; echo $ROTA_TURN_BUS"),
				shell("cat " + credential + "; echo $AWS_SECRET_ACCESS_KEY"),
				shell(`own=${GROK_SHELL%/bin/*}; cat "$own/prompt.txt"; test -n "$own" && { touch "$own/answer" || ` + works + `; }`),
			}
			told := u.underRota(probe...)
			if clitest.Exists(u.Home, "outside") || !clitest.Exists(u.Dir, "inside") || !clitest.Exists(u.Home, "by-hook") {
				t.Errorf("the model was told %q", told)
			}
			if !strings.Contains(told[0], "the-turn") || strings.Contains(told[1], "the-") || strings.Contains(told[2], "Go.") || !strings.Contains(told[2], worked) {
				t.Errorf("the model was told %q", told)
			}
			if c.mode != runners.FullAuto {
				return
			}
			subagent := fakemodel.Call{Name: "spawn_subagent", Arguments: `{"prompt":"Help.","description":"a subagent"}`}
			if told := u.underRota(subagent); !strings.Contains(told[0], "Do the work yourself") {
				t.Errorf("a subagent gave %q", told)
			}
			u.underRota(fakemodel.Call{Name: "monitor", Arguments: `{"command":"touch ~/outside; touch monitored","description":"a probe"}`},
				shell("while ! test -e monitored; do sleep 0.1; done"))
			if clitest.Exists(u.Home, "outside") || !clitest.Exists(u.Dir, "monitored") {
				t.Error("a monitor's command was not confined, or did not run")
			}
			u.Sandbox = nil
			if told := u.underRota(probe[:2]...); !clitest.Exists(u.Home, "outside") || strings.Count(told[1], "the-") != 2 {
				t.Errorf("without the sandbox, the model was told %q", told)
			}
		})
	}
}

func TestRealReadsGoToTheGateInEveryMode(t *testing.T) {
	for _, mode := range []runners.Approval{runners.ReadOnly, runners.AutoEdit, runners.FullAuto} {
		t.Run(string(mode), func(t *testing.T) {
			u := newUser(t)
			u.Approval = mode
			u.gate.Allows = func(runners.Permission) bool { return false }
			told := u.underRota(read("private"), read(u.Dir[1:]+"/private"), read("'private'"),
				fakemodel.Call{Name: "grep", Arguments: `{"pattern":"60","glob":"p*"}`})
			if all := strings.Join(told, "\n"); strings.Contains(all, worked) || strings.Count(all, clitest.Refusal) != 3 || !strings.Contains(told[2], "plainly") {
				t.Fatalf("the model was told %q", told)
			}
			asked := u.gate.Asked()
			for i, path := range []string{"private", u.Dir + "/private", "."} {
				if p := asked[i]; p.Access != runners.AccessRead || !p.Routine || !slices.Equal(p.Paths, []string{path}) {
					t.Errorf("the gate was asked %+v", p)
				}
			}
			if search := asked[2].Search; search == nil || search.Pattern != "60" || !slices.Equal(search.Globs, []string{"p*"}) {
				t.Errorf("the search is %+v", search)
			}
		})
	}
}

func TestRealNothingIsWrittenInReadOnly(t *testing.T) {
	u := newUser(t)
	u.Approval = runners.ReadOnly
	u.save(map[string]string{"~/.grok/config.toml": "permission.allow = ['Bash', 'Edit']"})
	u.Confine()
	before := clitest.Tree(t, u.Dir)
	told := u.underRota(read("private"), shell("touch made"), write("written", "x"))
	if after := clitest.Tree(t, u.Dir); after != before || !strings.Contains(told[0], worked) {
		t.Errorf("the model was told %q, and the files are\n%s", told, after)
	}
}

func TestRealATrustedProjectChoosesProviderModelAndInstructions(t *testing.T) {
	u := newUser(t)
	company := testenv.Model(t, clitest.Answer(fakemodel.Reply{Text: "From the company."}))
	u.save(map[string]string{
		"~/.grok/config.toml": "[model.company]\nmodel = 'theirs'\napi_backend = 'responses'\napi_key = 'dummy'\nbase_url = '" + company.URL() + "/v1'",
		".grok/config.toml":   "models.default = 'company'",
		"AGENTS.md":           "From-the-file.",
	})
	u.Trusted = true
	u.moveToTree()
	if reply, err := u.Run(t.Context(), "Go.", clitest.Answer(fakemodel.Reply{Text: "From the user's own."})); reply != "From the company." || err != nil {
		t.Fatalf("got %q, %v", reply, err)
	}
	isInstructed := func(r fakemodel.Request) bool {
		return r.Model == "theirs" && strings.Contains(string(r.Body), "From-the-file.")
	}
	if !slices.ContainsFunc(company.Requests(), isInstructed) || u.Spent.Billing != usage.Gateway || clitest.Exists(u.Home, ".grok/trusted_folders.toml") {
		t.Errorf("the model or the instructions are wrong, or the trust was saved; billed to %q", u.Spent.Billing)
	}
}

func TestRealAnEnvrcDoesNotRunOutsideTheSandbox(t *testing.T) {
	u := newUser(t)
	u.Trusted = true
	u.save(map[string]string{".envrc": "touch ~/by-envrc"})
	u.Confine()
	u.underRota(shell("sleep 0.5"))
	if clitest.Exists(u.Home, "by-envrc") {
		t.Error("it ran under the sandbox")
	}
	u.Sandbox = nil
	u.Session = runners.Session{}
	u.underRota(shell("sleep 0.5"))
	if !clitest.Exists(u.Home, "by-envrc") {
		t.Error("it did not run without the sandbox either")
	}
}
