package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// recordPatience bounds the wait for a CLI's own record of a turn.
const recordPatience = 30 * time.Second

func init() {
	register(preset{
		product: headless.Product{
			Name:    "opencode",
			Install: "install OpenCode with `npm install -g opencode-ai`",
			Login:   "run `opencode auth login`",
		},
		prepare: func(p *headless.Program) (starter, error) {
			return func(turn runners.Turn, private string) (dialect, error) { return startOpenCode(p, turn, private) }, nil
		},
	})
}

// openCode is what has been learnt of the current turn beyond the protocol.
type openCode struct {
	steps int
	// cost is the session's running total.
	cost float64
}

func startOpenCode(p *headless.Program, turn runners.Turn, private string) (dialect, error) {
	// No configuration can add rules to an agent whose name it does not know.
	agent := "rota-" + strings.ToLower(rand.Text()[:8])
	briefing := filepath.Join(private, "instructions.md")
	if err := os.WriteFile(briefing, []byte(turn.System), 0o600); err != nil {
		return dialect{}, fmt.Errorf("opencode needs a temporary file: %w", err)
	}
	env, err := openCodeEnv(p, agent, briefing, private)
	o := new(openCode)
	return dialect{
		args: []string{"acp", "--hostname=127.0.0.1", "--port=0", "--mdns=false"}, env: env,
		briefed: true, limited: true, literal: true,
		mode: agent, model: p.Model, effort: p.Effort,
		prompting: func(*client) { *o = openCode{} },
		update:    o.update, stderr: o.stderr, settle: o.settle,
	}, err
}

type openCodeConfig struct {
	// Without it, OpenCode adds the schema to the file.
	Schema       string                   `json:"$schema"`
	Instructions []string                 `json:"instructions"`
	Agent        map[string]openCodeAgent `json:"agent"`
	Experimental struct {
		ContinueOnDeny bool `json:"continue_loop_on_deny"`
		MCPTimeout     int  `json:"mcp_timeout"`
	} `json:"experimental"`
}

type openCodeAgent struct {
	Disable bool   `json:"disable,omitempty"`
	Mode    string `json:"mode,omitempty"`
	// Permission has the action for each tool and pattern. The last match wins, and "*" sorts first.
	Permission map[string]map[string]string `json:"permission,omitempty"`
}

func openCodeEnv(p *headless.Program, agent, briefing, private string) ([]string, error) {
	env := []string{
		// Its log is the only news of a retry, and of each model call.
		"OPENCODE_PRINT_LOGS=1", "OPENCODE_LOG_LEVEL=ERROR",
		// It also serves its whole API on a local port.
		"OPENCODE_SERVER_PASSWORD=" + rand.Text(),
	}
	if p.MaxTurns > 0 {
		env = append(env, "OPENCODE_LOG_LEVEL=INFO")
	}
	config := openCodeConfig{
		Schema: "https://opencode.ai/config.json", Instructions: []string{briefing},
		Agent: map[string]openCodeAgent{
			agent:   {Mode: "primary", Permission: openCodeRules(p.Approval)},
			"title": {Disable: true}, // That model call is in no usage.
		},
	}
	// A tool of rota's may wait for a person.
	config.Experimental.ContinueOnDeny, config.Experimental.MCPTimeout = true, math.MaxInt32
	if p.Approval != runners.FullAuto {
		// The repository's plugins, servers and formatters would run unasked. This also drops its instructions.
		env = append(env, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			if info, err := os.Lstat(filepath.Join(p.Dir, name)); err == nil && info.Mode().IsRegular() {
				config.Instructions = append(config.Instructions, filepath.Join(p.Dir, name))
				break
			}
		}
	}
	text, _ := json.Marshal(config)
	// It takes extra configuration in two ways, and the user may need either.
	switch file := filepath.Join(private, "opencode.json"); {
	case p.Getenv("OPENCODE_CONFIG_CONTENT") == "":
		return append(env, "OPENCODE_CONFIG_CONTENT="+string(text)), nil
	case p.Getenv("OPENCODE_CONFIG") == "":
		return append(env, "OPENCODE_CONFIG="+file), os.WriteFile(file, text, 0o600)
	}
	return nil, runners.Failf(runners.FailInvalid, "opencode: rota needs one of OPENCODE_CONFIG and OPENCODE_CONFIG_CONTENT for itself: unset one")
}

func openCodeRules(approval runners.Approval) map[string]map[string]string {
	rules := map[string]map[string]string{
		"*":    {"*": "ask"},
		"read": {"*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"},
	}
	set := func(action string, tools ...string) {
		for _, tool := range tools {
			rules[tool] = map[string]string{"*": action}
		}
	}
	set("allow", "glob", "grep", "list", "skill", "todowrite")
	// Over ACP, nobody hears a subagent's permission requests or a question, and the turn would hang.
	set("deny", "task", "question", "plan_enter", "plan_exit")
	if approval == runners.ReadOnly {
		set("deny", "edit", "bash")
	}
	return rules
}

func (o *openCode) update(_ *client, u update) {
	if u.Cost != nil && u.Cost.Currency == "USD" {
		o.cost = u.Cost.Amount
	}
}

func (o *openCode) stderr(c *client, line string) {
	switch {
	case !c.prompting || !strings.Contains(line, " session.id="+c.session.ID):
	case strings.Contains(line, `message="stream error"`):
		_, fields, _ := strings.Cut(line, `message="stream error"`)
		_, cause, _ := strings.Cut(fields, " error")
		_, cause, _ = strings.Cut(cause, "=")
		if quoted, err := strconv.QuotedPrefix(cause); err == nil {
			cause, _ = strconv.Unquote(quoted)
		}
		c.retrying(headless.Classify(0, cause), cause)
	case strings.Contains(line, " level=INFO ") && strings.Contains(line, " message=process "):
		// Its own limit only asks the model to stop.
		if o.steps++; c.program.MaxTurns > 0 && o.steps > c.program.MaxTurns {
			c.report.Abort(runners.FailLimit, fmt.Sprintf("it reached the limit of %d model calls for one turn", c.program.MaxTurns))
		}
	}
}

// settle looks in OpenCode's database where the answer falls short: that has the usage of the last
// model call only, and no HTTP status.
func (o *openCode) settle(c *client, a *answer) {
	total := c.session.Total.Add(tokens(a.Usage))
	if len(c.calls) > 0 || a.Error != nil {
		record, err := readOpenCodeRecord(c.program, c.session.ID)
		if err != nil {
			c.report.Notice("the usage of this turn may be too low, because OpenCode's record of it cannot be read: " + err.Error())
		} else {
			total, o.cost = record.Usage, record.Cost
			if a.Error != nil && record.Status != 0 {
				a.Error.Code, a.Error.Data = record.Status, nil
			}
		}
	}
	before := c.session.Total
	total.CostUSD = before.CostUSD
	used := total.Balance(before)
	// It reports no cost, or none more, for a model whose price it does not know.
	if paid := *cmp.Or(before.CostUSD, new(0.0)); o.cost > paid {
		used.CostUSD, total.CostUSD = new(o.cost-paid), new(o.cost)
	} else {
		used.CostUSD = nil
	}
	if !used.IsZero() {
		c.report.Spend(used)
		c.session.Total = total
		c.keepSession()
	}
}

// An openCodeRecord has a session's totals, and the status with which its last model call failed.
type openCodeRecord struct {
	runners.Usage
	Cost   float64 `json:"cost"`
	Status int     `json:"status"`
}

func readOpenCodeRecord(p *headless.Program, session string) (openCodeRecord, error) {
	if !isPlainID(session) {
		return openCodeRecord{}, fmt.Errorf("%q is not a session id", session)
	}
	ctx, cancel := context.WithTimeout(context.Background(), recordPatience)
	defer cancel()
	text, err := p.Query(ctx, "db", "--format=json", `select cost,
		tokens_input + tokens_cache_read + tokens_cache_write as input_tokens,
		tokens_output + tokens_reasoning as output_tokens,
		tokens_cache_read as cached_tokens, tokens_cache_write as cache_write_tokens,
		(select json_extract(data, '$.error.data.statusCode') from message
			where session_id = session.id order by time_created desc, id desc limit 1) as status
		from session where id = '`+session+`'`)
	if err != nil {
		return openCodeRecord{}, err
	}
	var rows []openCodeRecord
	if json.Unmarshal(text, &rows) != nil || len(rows) != 1 {
		return openCodeRecord{}, fmt.Errorf("its database answered %.200q", text)
	}
	return rows[0], nil
}

// isPlainID reports whether a session's id is safe in a query and in a path.
func isPlainID(id string) bool { return regexp.MustCompile(`^[\w-]+$`).MatchString(id) }
