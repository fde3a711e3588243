package config

import (
	"encoding/binary"
	"errors"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/rota-agents/rota/internal/domain/approval"
)

var full = &Config{
	Name: "shop-api", Bus: Bus{URL: "nats://127.0.0.1:4222"},
	Threads: Threads{Policy: "round-robin", Rounds: 3, Dir: "notes/threads"},
	Agents: []Agent{{
		Name: "writer", Compress: "lanes", Runner: "claude", Role: "Implement the change, with tests.", Approval: approval.FullAuto,
		Allow: []string{"run_shell go test *"}, Effort: "high", Timeout: 30 * time.Minute,
		KeeperTags: []string{"style"}, Fallback: "qwen2.5", Expose: true,
	}, {
		Name: "reviewer", Compress: "lanes", Runner: "codex", Role: "Read the diff.\nPrüfe alles.", Approval: approval.ReadOnly,
		Command: []string{"/opt/bin/codex", "--flag"}, Timeout: 45 * time.Minute, IdleTimeout: 4 * time.Minute,
		Env: map[string]string{"CODEX_HOME": "/opt/codex", "http_proxy": "none", "Dotted.Name": "8080"},
	}, {
		Name: "qwen2.5", Compress: "lanes", Runner: "native", Provider: "openai", Model: "Qwen/Qwen2.5-Coder:7b", APIKeyEnv: "MY_KEY",
		BaseURL: "http://127.0.0.1:11434/v1", Approval: approval.AutoEdit, Timeout: 30 * time.Minute,
	}, {
		Name: "lint", Compress: "lanes", Runner: "script", Command: []string{"./lint-agent.sh"}, Approval: approval.AutoEdit, Timeout: 30 * time.Minute,
	}},
	MCPServers: map[string]MCPServer{
		"My.Files": {Type: "stdio", Command: "mcp-files", Args: []string{"--depth", "2"}},
		"Web":      {Type: "http", URL: "http://127.0.0.1:8000/mcp", Headers: map[string]string{"X-Team.Id": "Blue"}},
	},
	Checkpoints: true, CheckpointLimitMiB: 128, Sandbox: Sandbox{Enabled: true},
}

func inUTF16(text string) string {
	data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	return string(data)
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	swap := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	for name, change := range map[string]func(string) string{
		"clean":        swap(),
		"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":           swap("\n", "\r"),
		"UTF-16":       inUTF16,
		"keys":         swap("agents", "Agents", "base_url", "Base-URL", "mcp_servers", "mcpServers", "threads:", "THREADS:", "writer", "Writer"),
		"values":       swap("read_only", "Read-Only", "round-robin", "Round_Robin", "claude", "Claude", "high", "High", "openai", "OpenAI"),
		"camel":        swap("full_auto", "fullAuto", "round-robin", "RoundRobin", "idle_timeout", "idleTimeout"),
		"scalars":      swap(": true", ": Yes", "= true", `= "yes"`, " 3\n", " \"3\"\n", `"2"`, "2", `["run_shell go test *"]`, `"run_shell go test *"`),
	} {
		for _, file := range []string{"full.yaml", "full.toml"} {
			t.Run(name+" "+file, func(t *testing.T) {
				p := newPlace(t)
				data, err := os.ReadFile("testdata/" + file)
				p.must(err)
				p.equal(p.loadFile(p.write(file, change(string(data)))), full)
			})
		}
	}
}

func TestSameMeaning(t *testing.T) {
	for name, texts := range map[string][]string{
		"nothing":    {"name: shop", "", "# note\n", "---\n", "agents:\nbus:\nmodel:\nmcp_servers: {}\nkeeper_tags: []"},
		"one agent":  {"agents: {a: {}}", "agents:\n  a:\n", "---\nagents: {a: {}}\n---\n", `{"agents": {"a": {}}}`},
		"dotted key": {"threads: {rounds: 10}", "threads.rounds: 010", "threads: {rounds: 10.0}"},
		"anchors": {
			"agents: {a: {runner: codex, effort: low}, b: {runner: codex, effort: high}}",
			"agents: {a: &a {runner: codex, effort: low}, b: {Effort: high, <<: *a}}",
			"x-1: &one {runner: codex}\nx-2: &two {runner: claude, effort: low}\nagents: {a: &a {<<: [*one, *two]}, b: {<<: *a, effort: high}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			want := p.loadFile(p.write("c.yaml", texts[0]))
			for _, text := range texts[1:] {
				p.equal(p.loadFile(p.write("c.yaml", text)), want)
			}
		})
	}
}

func TestTextStaysAsWritten(t *testing.T) {
	p := newPlace(t)
	p.workspace("name: 👩\u200d💻\nmodel: 4.10\nrole: “Done” means tested\nenv: {A: 1.10, a: 007, B: no, C: , D: 2026-01-02}")
	a := p.agent("native")
	p.equal([]string{p.load().Name, a.Model, a.Role}, []string{"👩\u200d💻", "4.10", "“Done” means tested"})
	p.equal(a.Env, map[string]string{"A": "1.10", "a": "007", "B": "no", "C": "", "D": "2026-01-02"})
}

// No message may repeat the word SECRET.
var mistakes = []struct{ file, text, want string }{
	{"c.yaml", "agents:\n  a:\n    approvl: ask", ":3: agents.a.approvl: unknown key: did you mean approval?"},
	{"c.yaml", "agent: {}", ":1: agent: unknown key: did you mean agents?"},
	{"c.yaml", "threads: {round: 2}", "threads.round: unknown key: did you mean rounds?"},
	{"c.yaml", "rounds: 2", "rounds: unknown key here: move it under threads"},
	{"c.yaml", "agents:\ncoder:\n  runner: claude", ":2: coder: unknown key: if this is an agent, indent it"},
	{"c.yaml", "agents:\n  a:\n  runner: claude", ":3: agents.runner: runner stands where an agent's name belongs"},
	{"c.yaml", "agents: [coder]", "agents: expected agents by name"},
	{"c.yaml", "agents: {coder: claude}", `agents.coder: expected keys and values, such as "runner: ..."`},
	{"c.yaml", "agents: {User: {}}", "agents.User: user is reserved"},
	{"c.yaml", "agents: {script: {}}", "agents.script: script is reserved"},
	{"c.yaml", "agents: {my agent: {}}", "not a valid agent name"},
	{"c.yaml", "agents:\n  a: {runner: script}", ":2: agents.a: the script runner needs a program"},
	{"c.yaml", "agents:\n  a: {command: [./a]}", ":2: agents.a.command: the native runner starts no program"},
	{"c.yaml", "command: [./a]", ":1: command: the native runner starts no program"},
	{"c.yaml", "agents: {a: {fallback: locl}, local: {}}", "agents.a.fallback: no agent named \"locl\" is configured: did you mean local?"},
	{"c.yaml", "agents: {a: {fallback: A}}", "cannot stand in for itself"},
	{"c.yaml", "runner: cluade", `runner: unknown value "cluade": did you mean claude?`},
	{"c.yaml", "approval: yes", "use read_only, ask"},
	{"c.yaml", "compress: zip", "choose from lanes"},
	{"c.yaml", "token_ratio: 115", "from 0.1 to 10"},
	{"c.yaml", "token_ratio: NaN", "from 0.1 to 10"},
	{"c.yaml", "models: {m: {input: $3}}", "models.m.input: \"$3\" is not a price"},
	{"c.yaml", "models: {m: {input: -1}}", "is not a price"},
	{"c.yaml", "providers: {openai: {api_key: SECRET}}", "api_key_env"},
	{"c.toml", "[models.gpt-4.1]\ninput = 2", "put it in quotes"},
	{"c.yaml", "expose: maybe", "neither true nor false"},
	{"c.yaml", "effort: very high", "write one word"},
	{"c.yaml", "name: a/b", "has a slash"},
	{"c.yaml", "threads: {rounds: 0}", "threads.rounds: \"0\" is not a count"},
	{"c.yaml", "threads: {rounds: 2.5}", "is not a count"},
	{"c.yaml", "timeout: 30", "timeout: 30 has no unit: write 30s"},
	{"c.yaml", "timeout: -1m", "above zero"},
	{"c.yaml", "timeout: 2 days", "is not a duration"},
	{"c.yaml", "model: [a]", "model: expected a single value"},
	{"c.yaml", "model: |\n  a\n  b", "several lines"},
	{"c.yaml", "model: a\u200b", "invisible character U+200B"},
	{"c.yaml", "role: " + strings.Repeat("x", 16<<10+1), "the limit is 16 KiB"},
	{"c.yaml", "keeper_tags: [" + strings.Repeat("t,", 21) + "]", "at most 20"},
	{"c.yaml", "keeper_tags: " + strings.Repeat("t/", 16) + "t", "16 levels"},
	{"c.yaml", "command: run --token SECRET", "command: this is one string with spaces"},
	{"c.yaml", `command: [""]`, "must name the program"},
	{"c.yaml", "command: [ls, ~]", "put it in quotes"},
	{"c.yaml", "allow:\n- a\n-\n", ":3: allow: an item of the list is empty"},
	{"c.yaml", "allow:\n- echo a: b", "in quotes"},
	{"c.yaml", "env: [A=SECRET]", "env: expected names and values"},
	{"c.yaml", "env: {A=SECRET}", "env.A: write a colon and a space"},
	{"c.yaml", "env: {A: !env B}", "env.A: YAML tags are not supported"},
	{"c.yaml", "api_key: SECRET", "api_key_env"},
	{"c.yaml", "agents: {a: {OpenAI-API-Key: SECRET}}", "api_key_env"},
	{"c.yaml", "api_key:SECRET", "expected keys and values"},
	{"c.yaml", "api_key_env: sk-SECRET", "not the key itself"},
	{"c.yaml", "base_url: me:SECRET@localhost:1", "base_url: not an HTTP address"},
	{"c.yaml", "bus: {url: 'http://me:SECRET@localhost'}", "bus.url: not a NATS address"},
	{"c.yaml", "mcp_servers: {a: {args: [x]}}", "mcp_servers.a: give the server either"},
	{"c.yaml", "mcp_servers: {a: {type: http, command: x}}", "mcp_servers.a.type: use stdio"},
	{"c.yaml", "mcp_servers: {a: {headers: {a b: SECRET}}}", "not a valid name"},
	{"c.yaml", "providers: {a: {headers: {Authorization: Bearer SECRET}}}", "write ${NAME} here"},
	{"c.yaml", "model: a\nModel: b", ":2: Model: duplicate key, first set on line 1"},
	{"c.yaml", "agents:\n  a: {}\n  A: {}", ":3: agents.A: duplicate key, first set on line 2"},
	{"c.yaml", "bus: {token: SECRET}", "set ROTA_BUS_TOKEN"},
	{"c.yaml", "bus.password: SECRET", "ROTA_BUS_PASSWORD"},
	{"c.yaml", "bus: {creds: '-----BEGIN SECRET'}", "bus.creds: this is the secret itself"},
	{"c.yaml", "bus: {replicas: 7}", "at most 5 replicas"},
	{"c.yaml", "bus: {url: a}\nbus.url: b", ":2: bus.url: duplicate key"},
	{"c.yaml", "model: a\n---\nmodel: b", ":2: a second YAML document"},
	{"c.yaml", "bus:\n\turl: a", ":2: not valid YAML: found character that cannot start any token"},
	{"c.yaml", "threads:\n  rounds: 1\n\n\n\tpolicy: open", "not valid YAML: found a tab character"},
	{"c.yaml", "model: “opus”", ":1: model: smart quotes"},
	{"c.yaml", "“model”: opus", "smart quotes"},
	{"c.yaml", "name: a\nrole: “Check: all”", ":2: not valid YAML"},
	{"c.yaml", "bus:\n\u00a0\u00a0url: a", "invisible character U+00A0"},
	{"c.yaml", "name:\u00a0a", ":1: expected keys and values"},
	{"c.yaml", "name:\u00a0a\nmodel: b", ":2: not valid YAML"},
	{"c.yaml", "name: a\n\n\nmodel: \x1b[0m", "not valid YAML: control characters"},
	{"c.yaml", "```yaml\nname: a\n```", "not valid YAML: found character that cannot start any token"},
	{"c.yaml", "name: a\nrole: Check: all", `:2: not valid YAML: mapping values are not allowed in this context`},
	{"c.yaml", "allow: [*]", "not valid YAML: did not find expected alphabetic"},
	{"c.yaml", `role: "C:\dir"`, "not valid YAML: found unknown escape"},
	{"c.yaml", "env: &a {<<: *a}", "contains itself"},
	{"c.yaml", "name: a\nrole: caf\xe9", "line 2 is not valid UTF-8"},
	{"c.yaml", "a\x00:\x00", "not valid YAML: control characters"},
	{"c.yaml", strings.Repeat("#", 1<<20+1), "1 MiB"},
	{"c.toml", "\n[agents.a]\nmodell = 'x'", ":3: agents.a.modell: unknown key: did you mean model?"},
	{"c.toml", "api_key = 'SECRET'", "api_key_env"},
	{"c.toml", "\napi_key = SECRET", ":2: not valid TOML"},
	{"c.toml", "timeout = 30", "has no unit"},
	{"c.toml", "model = 'a'\nmodel = 'b'", ":2: model: duplicate key, first set on line 1"},
	{"c.toml", "[bus]\n[bus]", ":2: bus: duplicate key"},
	{"c.toml", "[[agents]]\nname = 'a'", "single brackets"},
	{"c.toml", "model = “a”", ":1: not valid TOML"},
	{"c.toml", "```toml", ":1: not valid TOML"},
}

func TestMistakesAreExplained(t *testing.T) {
	p := newPlace(t)
	for _, m := range mistakes {
		path := p.write(m.file, m.text)
		_, err := p.try(path)
		p.invalid(err, m.want)
		if err != nil && (!strings.HasPrefix(err.Error(), path+":") || strings.Contains(err.Error(), "SECRET")) {
			t.Errorf("%q must start with the file and keep secrets", err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, m := range mistakes {
		f.Add(m.text[:min(len(m.text), 200)], m.file == "c.toml")
	}
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		p, name := newPlace(t), "c.yaml"
		if isTOML {
			name = "c.toml"
		}
		path := p.write(name, text)
		if _, err := p.try(path); err != nil && (!errors.Is(err, ErrInvalid) || !strings.HasPrefix(err.Error(), path+":")) {
			t.Errorf("%q must match ErrInvalid and start with the file", err)
		}
	})
}
