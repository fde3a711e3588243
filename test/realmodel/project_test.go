package realmodel

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// A project is a folder whose settings point rota at a server, through a proxy.
type project struct {
	*proxy
	t         *testing.T
	kind      kind
	dir, home string
	env       []string
}

// newProject names no provider, so rota has to find out what the server is.
func newProject(t *testing.T, k kind, window int) *project {
	p := &project{proxy: newProxy(t, k.start(t, window)), t: t, kind: k, dir: t.TempDir()}
	p.home, p.env = testenv.Home(t)
	p.env = append(p.env, "ROTA_HOME="+filepath.Join(p.home, "state"), "ROTA_TRUST=1")
	check(t, exec.Command("git", "init", "--quiet", p.dir).Run())
	t.Cleanup(func() { _ = p.command(context.Background(), "hub", "stop").Run() })
	p.configure("base_url: " + p.url + "/v1\nmodel: " + model + "\n")
	return p
}

func (p *project) configure(settings string) {
	testenv.WriteFile(p.t, filepath.Join(p.home, ".config", "rota", "config.yaml"), settings)
}

func (p *project) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "rota", args...)
	command.Dir = p.dir
	command.Env = p.env
	return command
}

// A line is one of stream-json's, with the fields of each type.
type line struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Token  string `json:"token"`
	Result string `json:"result"`
	Reason string `json:"reason"`
	Usage  tokens `json:"usage"`
	Turns  []struct {
		Agent string `json:"agent"`
		Usage tokens `json:"usage"`
	} `json:"turns"`
}

// An output is the last line, and the texts of the others by their type.
type output struct {
	line
	texts map[string][]string
}

func (o output) notices() string { return strings.Join(o.texts["notice"], "\n") }

// run runs rota with stream-json, and demands an exit code.
func (p *project) run(exitCode int, args ...string) output {
	p.t.Helper()
	command := p.command(p.t.Context(), append(args, "--output-format", "stream-json")...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if command.ProcessState.ExitCode() != exitCode {
		for _, call := range p.calls() {
			p.t.Logf("%s: %d %s", call.path, call.status, call.answer[max(0, len(call.answer)-600):])
		}
		p.t.Fatalf("rota gave %v, and not exit code %d:\n%s\n%s", err, exitCode, stdout, &stderr)
	}
	o := output{texts: map[string][]string{}}
	for text := range bytes.Lines(stdout) {
		o.line = line{}
		check(p.t, json.Unmarshal(text, &o.line))
		o.texts[o.Type] = append(o.texts[o.Type], o.Text+o.Token)
	}
	return o
}

// checkCounts compares what rota has reported with all that the server has counted.
func (p *project) checkCounts(reported tokens) {
	p.t.Helper()
	var counted tokens
	for _, call := range p.calls() {
		counted = counted.plus(call.counted())
	}
	p.t.Logf("%d calls: rota counts %+v, and the server %+v", len(p.calls()), reported, counted)
	if reported != counted || counted.Input == 0 || counted.Output == 0 {
		p.t.Error("the counts must be equal, and not zero")
	}
	if p.kind.name != llama.name {
		return
	}
	read := metric(p.t, p.serverURL, "prompt_tokens_total")
	written := metric(p.t, p.serverURL, "tokens_predicted_total")
	if read != reported.Input-reported.Cached || written != reported.Output {
		p.t.Errorf("by its metrics, the server read %d tokens that it had not cached, and wrote %d", read, written)
	}
}

func mentions(t *testing.T, what, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s lacks %q:\n%.3000s", what, phrase, text)
		}
	}
}
