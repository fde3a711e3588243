package main

var notRunHere = []excuse{
	{page: "README.md", starts: []string{"go install ./cmd/rota"}, coveredBy: ".ci/release"},
	{page: "README.md", starts: []string{"go test ./..."}, coveredBy: ".ci/run"},
	{page: "README.md", starts: []string{"rota plan run"}, coveredBy: "TestABacklogLandsWithClaudeCodeAndCodex", reason: "five tasks with two real CLIs take a minute"},
	{page: "CONTRIBUTING.md", starts: []string{"go build ./cmd/rota", "go test ./...", "go test ./cmd/rota -run", ".ci/run"}, coveredBy: ".ci/run"},
	{page: "CONTRIBUTING.md", starts: []string{".ci/full"}, reason: "it runs these tests"},
	{page: "CONTRIBUTING.md", starts: []string{".ci/real"}, reason: "it downloads two servers and a model, and runs them for minutes"},
	{page: "docs/install.md", starts: []string{"go install ./cmd/rota"}, coveredBy: ".ci/release"},
	{page: "docs/console.md", starts: []string{"rota demo --web"}, coveredBy: "TestTheDemo", reason: "it waits for a click in a browser"},
	{page: "docs/performance.md", starts: []string{".ci/bench"}, reason: "it needs an idle machine for minutes"},
	{page: "docs/providers.md", starts: []string{"secret-tool store", "security add-generic-password"}, reason: "they need a desktop's keyring"},
	{
		page: "docs/providers.md", starts: []string{"OLLAMA_CONTEXT_LENGTH=", "ollama pull", "rota -P ollama"},
		coveredBy: ".ci/real", reason: "they need Ollama, and a larger model than that script runs",
	},
	{
		page: "docs/operations.md", coveredBy: "TestTheComposedCluster", reason: "there is no Docker engine, so that test runs the containers' commands itself",
		starts: []string{"(umask 077;", "docker compose build", "export ROTA_BUS_URL=127.0.0.1:4222,", "export ROTA_BUS_USER=", "rota hub status"},
	},
	{page: "docs/operations.md", starts: []string{"ROTA_TEST_LONG=1 go test", "ROTA_TEST_BUS=cluster go test"}, coveredBy: ".ci/full"},
	{page: "docs/operations.md", starts: []string{"ROTA_TEST_LONG=1 ROTA_TEST_FAULTS=1000", "ROTA_TEST_LONG=1 ROTA_TEST_PLAN_FAULTS=528", ".ci/unfenced"}, reason: "they repeat the fault tests, for longer than CI has"},
}

const (
	linkedSettings = `mkdir -p .rota ../shop-web/.rota
echo 'agents: {frontend: {model: gpt-4o}}' > ../shop-web/.rota/config.yaml
`
	nextRequest = `until request=$(rota approvals --json | grep -o '"id":"[a-z0-9]*"' | cut -d '"' -f 4); [ -n "$request" ]; do sleep 0.05; done`
	freshHub    = `rota hub stop; rm -r "$ROTA_HOME"`
)

var scenes = map[string]scene{
	"README.md": {
		real:  []string{"node", "claude", "codex", "jq"},
		after: map[string]string{"rota watch": `rota thread new "News"; until grep News "$OUT/served"; do sleep 0.05; done`},
		prints: map[string]string{
			"rota demo": `ok +three of one`, `rota run "Fix`: `(?s)coder.*reviewer`, "rota run -a coder=claude -a reviewer": `VERDICT: approve`,
			"rota watch": `"kind":"new-thread"`, "rota run -a coder=claude -a shop-web": `frontend`, "git diff | rota": `^Looks right`,
		},
	},
	"docs/backup.md": {
		externalBus:  true,
		placeholders: []string{"nats://...", "$EXTERNAL_BUS"},
		setup:        `rota keeper save style "Use tabs"`,
		before:       map[string]string{"rota restore": freshHub},
		after:        map[string]string{"rota restore": "rota keeper view style", "ROTA_BUS_URL=": "ROTA_BUS_URL=$EXTERNAL_BUS rota keeper view style"},
		prints:       map[string]string{"rota restore": "Use tabs", "ROTA_BUS_URL=": "Use tabs"},
	},
	"docs/configuration.md": {
		setup:  `mkdir .rota; cp "$OUT/1.yaml" .rota/config.yaml`,
		after:  map[string]string{"rota config set openai.model": "rota config get providers.openai.model"},
		prints: map[string]string{"rota config set openai.model": `gpt-6\.2-sol`},
	},
	"docs/console.md": {
		real:   []string{"node", "claude", "codex"},
		after:  map[string]string{"rota up": `cat "$OUT/served"`},
		prints: map[string]string{"rota up": `^http://127\.0\.0\.1:\d+/\?token=`},
	},
	"docs/harnesses.md": {
		after:  map[string]string{"rota thread new": `echo '{"hook_event_name": "UserPromptSubmit"}' | rota hook claude --as alice`},
		prints: map[string]string{"rota thread new": "It is your turn"},
	},
	"docs/http.md": {
		real:   []string{"curl"},
		setup:  `rota up; read -r address < "$OUT/served"; TOKEN=${address#*=} PORT=${address##*:}; PORT=${PORT%%/*}`,
		after:  map[string]string{"curl": "rota keeper view shop/cart"},
		prints: map[string]string{"curl": "Carts expire"},
	},
	"docs/keeper.md": {
		after:  map[string]string{`rota "We use`: "rota keeper view design/api", "rota keeper restore": "rota keeper view style"},
		prints: map[string]string{`rota "We use`: "We use REST", "rota keeper restore": "Use tabs"},
	},
	"docs/operations.md": {
		real: []string{"openssl"},
		placeholders: []string{
			"0.0.0.0:4222", "127.0.0.1:$FREE_PORT", "hub.example.com:4222", "127.0.0.1:$FREE_PORT", "TOKEN=...", "TOKEN=$token",
		},
		setup: `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1 -keyout hub.key -out hub.pem
cp hub.pem ca.pem`,
		before: map[string]string{"export ROTA_BUS_TOKEN": `token=$(cat "$ROTA_HOME/hub.token")`},
		after:  map[string]string{"export ROTA_BUS_CA": `ROTA_HOME=$OUT/elsewhere rota thread new "From afar"; ROTA_BUS_URL= rota thread list`},
		prints: map[string]string{"export ROTA_BUS_CA": "From afar"},
	},
	"docs/plans.md": {
		// Scripts stand in for the vendor CLIs, which the other pages run.
		placeholders: []string{"coder=claude", "coder", "reviewer=codex", "reviewer"},
		setup: `mkdir .rota; cat > .rota/config.yaml <<'END'
agents:
  coder: {runner: script, free: true, command: [sh, -c, 'touch $ROTA_THREAD.txt; echo DONE']}
  reviewer: {runner: script, free: true, approval: read_only, command: [echo, 'VERDICT: approve']}
END
cp "$OUT/1.markdown" BACKLOG.md; git add BACKLOG.md; git commit -qam backlog
git config user.name Reader; git config user.email reader@example.invalid`,
		after: map[string]string{"git merge night": "cat BACKLOG.md"},
		prints: map[string]string{
			"rota plan show": "3 to do", "git merge night": `(?s)\[x\] T1.*\[x\] T2.*\[x\] T3`, "rota task add": "^T4", "rota task show": "waiting",
			"rota plan run --resume": `T4 +landed`, "rota plan list": "done +0 of 4",
		},
	},
	"docs/projects.md": {
		setup: linkedSettings + `cd ..; git init -q shop-api; mkdir -p shop-api/.grome/threads old/.gro/context/ed2111a7
printf '# Thread: Old\n\n## shop-api @ 2026-03-01T09:00:00Z [claude]\n\nHello\n' > shop-api/.grome/threads/old.md
echo '[{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]' > old/.gro/context/ed2111a7/messages.json
echo '{"id": "ed2111a7", "provider": "openai", "model": "gpt-4o"}' > old/.gro/context/ed2111a7/meta.json`,
		prints: map[string]string{"rota run": "frontend", "rota handoff": `\.rota/sessions/`, "rota import ../old": `"sessions":\["`},
	},
	"docs/sessions.md": {prints: map[string]string{`rota "Explain`: "^Looks right"}},
	"docs/unattended.md": {
		real: []string{"node", "claude", "codex", "jq"},
		after: map[string]string{
			`rota run --resume "$id" --detach`: `rota attach "$id"`, "rota run -a coder=claude --notify": "cat ~/rota-events.jsonl",
		},
		prints: map[string]string{"rota run -a coder=claude --notify": `"event":"ended"`, `rota attach "$id" --json`: `^true`},
	},
	"docs/teams.md": {
		real:  []string{"node", "claude", "codex", "gemini", "jq"},
		setup: linkedSettings + `cp "$OUT/1.yaml" .rota/config.yaml; CI_SETTINGS=$OUT/1.yaml; git update-ref refs/remotes/origin/main HEAD; git commit -qam change`,
		before: map[string]string{
			"rota run --team both": `echo 'check: go test ./...' >> ../shop-web/.rota/config.yaml; rota link ../shop-web; rota --root ../shop-web up -a frontend --expose`,
		},
		after:  map[string]string{"rota thread merge": "cat fast.txt"},
		prints: map[string]string{"rota claim\n": "src/cart", "rota thread merge": "faster"},
	},
	"docs/threads.md": {
		real:   []string{"node", "claude", "codex"},
		prints: map[string]string{"rota wait": "Looks right"},
	},
	"docs/verification.md": {
		real:   []string{"node", "claude", "codex"},
		setup:  `echo 'module shop' > go.mod`,
		after:  map[string]string{"rota run": "rota thread list --json"},
		prints: map[string]string{"rota run": `"verified":true,"until":"go test ./..."`},
	},
	"docs/tools.md": {
		model: `* call run_shell {"command": "touch first"}
* call run_shell {"command": "go test ./..."}
* call run_shell {"command": "touch refused"}
* call ask_human {"question": "Which name?"}
* call write_file {"path": "second", "content": "text"}
* say done`,
		placeholders: []string{"q7x2mc", "$request"},
		setup:        `thread=$(rota thread new -a coder=native:gpt-4o --rounds 1 task); rota run --resume "$thread" --wait-approval &`,
		before:       map[string]string{"rota approv": nextRequest, "rota deny": nextRequest, "rota answer": nextRequest},
		after:        map[string]string{"rota answer": "wait; ls"},
		prints:       map[string]string{"rota approvals": "touch first", "rota answer": "first\nmain.go\nsecond\n$"},
	},
	"docs/undo.md": {
		model: `* call write_file {"path": "first", "content": "text"}
* say done
* call write_file {"path": "second", "content": "text"}
* call write_file {"path": "third", "content": "text"}
* say done`,
		placeholders: []string{"k3f9", "$thread"},
		setup:        `thread=$(rota thread new -a coder=native:gpt-4o --rounds 2 task); rota run --resume "$thread"`,
		after:        map[string]string{"rota undo\n": "echo :; ls", "rota undo --thread": "echo :; ls"},
		prints:       map[string]string{"rota undo\n": ":\nfirst\nmain.go\nsecond\n$", "rota undo --thread k3f9 --all": ":\nmain.go\n$"},
	},
	"docs/worktrees.md": {
		real: []string{"jq"},
		model: `* call write_file {"path": "refunds.go", "content": "package main"}
* say done`,
		after:  map[string]string{"rota thread merge": "ls"},
		prints: map[string]string{"rota thread diff": `\+package main`, "rota thread merge": "refunds.go\n$"},
	},
}
