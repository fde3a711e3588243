package acp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

func init() {
	register(preset{
		product: headless.Product{
			Name:    "kimi",
			Install: "install Kimi Code with `npm install -g @moonshot-ai/kimi-code`",
			Login:   "run `kimi login`",
		},
		prepare: func(p *headless.Program) (starter, error) {
			return func(runners.Turn, string) (dialect, error) { return startKimi(p), nil }, nil
		},
	})
}

func startKimi(p *headless.Program) dialect {
	log := &kimiLog{home: p.ConfigDir("KIMI_CODE_HOME", ".kimi-code")}
	d := dialect{
		args: []string{"acp"},
		// A scheduled task would run between turns, and a tool of rota's may wait for a person.
		env: []string{"KIMI_DISABLE_CRON=1", "KIMI_MCP_TOOL_TIMEOUT_MS=" + strconv.Itoa(math.MaxInt32)},
		// It saves the session when its input ends.
		linger:  2 * time.Second,
		limited: true, literal: true,
		// In a git repository it edits without asking, in every mode.
		delegatesFiles: true,
		mode:           "default", model: p.Model,
		describe: describeKimiCall, prompting: log.skip, update: log.update, settle: log.settle, end: log.end,
	}
	if p.Model != "" && p.Getenv("KIMI_MODEL_NAME") != "" {
		d.model, d.env = "", append(d.env, "KIMI_MODEL_NAME="+p.Model)
	}
	if p.Effort != "" {
		d.env = append(d.env, "KIMI_MODEL_THINKING_EFFORT="+p.Effort)
	}
	if p.MaxTurns > 0 {
		d.env = append(d.env, "KIMI_LOOP_MAX_STEPS_PER_TURN="+strconv.Itoa(p.MaxTurns))
	}
	// By itself it retries for minutes without a word.
	if p.Getenv("KIMI_LOOP_MAX_ATTEMPTS_PER_STEP") == "" {
		d.env = append(d.env, "KIMI_LOOP_MAX_ATTEMPTS_PER_STEP=3")
	}
	return d
}

// describeKimiCall finds the arguments in the text, where they arrive piece by piece until the call is allowed.
func describeKimiCall(call *toolCall) {
	if text := []byte(call.text()); call.Input == nil && json.Valid(text) {
		call.Input = text
	}
	if call.Input == nil && call.Status == sdk.ToolCallStatusInProgress {
		call.Status = sdk.ToolCallStatusPending
	}
	var input location
	if headless.Decode(call.Input, &input); len(call.Locations) == 0 && input.Path != "" && !strings.HasPrefix(input.Path, "~") {
		call.Locations = []location{input}
	}
}

// A kimiLog follows the files in which Kimi records a session, one for each of its subagents.
// Over ACP it reports no usage, and ends a failed turn as it does a finished one.
type kimiLog struct {
	home    string
	offsets map[string]int64

	prompted bool
	// last is the turn's last answer from the model, and ending the record of how it ended.
	last   kimiMessage
	ending *kimiRecord
}

type kimiRecord struct {
	Type  string `json:"type"`
	Usage struct {
		Input      int64 `json:"inputOther"`
		Output     int64 `json:"output"`
		CacheRead  int64 `json:"inputCacheRead"`
		CacheWrite int64 `json:"inputCacheCreation"`
	} `json:"usage"`
	Message kimiMessage `json:"message"`
	Reason  string      `json:"reason"`
	Error   struct {
		Code    string `json:"code"`
		Name    string `json:"name"`
		Message string `json:"message"`
		Details struct {
			Status int    `json:"statusCode"`
			Finish string `json:"finishReason"`
		} `json:"details"`
	} `json:"error"`
}

type kimiMessage struct {
	Message struct {
		Role    string  `json:"role"`
		Content []block `json:"content"`
	} `json:"message"`
	Meta struct {
		Finish struct {
			Reason string `json:"finishReason"`
		} `json:"finish"`
	} `json:"meta"`
}

func (k *kimiLog) files(c *client) []string {
	if !isPlainID(c.session.ID) {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(k.home), "sessions/*/"+c.session.ID+"/agents/*/wire.jsonl")
	for i, name := range names {
		names[i] = path.Join(k.home, name)
	}
	return names
}

// skip passes over earlier turns.
func (k *kimiLog) skip(c *client) {
	*k = kimiLog{home: k.home, offsets: map[string]int64{}}
	for _, file := range k.files(c) {
		if info, err := os.Stat(file); err == nil {
			k.offsets[file] = info.Size()
		}
	}
}

func (k *kimiLog) update(c *client, u update) {
	if u.Kind == "tool_call" {
		k.read(c)
	}
}

func (k *kimiLog) end(c *client, _ string) {
	if k.offsets != nil {
		k.read(c)
	}
}

// read takes the whole lines that are new.
func (k *kimiLog) read(c *client) {
	for _, name := range k.files(c) {
		file, err := os.Open(name)
		if err != nil {
			continue
		}
		text, _ := io.ReadAll(io.NewSectionReader(file, k.offsets[name], math.MaxInt64))
		_ = file.Close()
		text = text[:bytes.LastIndexByte(text, '\n')+1]
		k.offsets[name] += int64(len(text))
		for line := range bytes.Lines(text) {
			c.report.Spend(k.take(line, path.Base(path.Dir(name)) == "main"))
		}
	}
}

// take returns what the line says was used.
func (k *kimiLog) take(line []byte, main bool) runners.Usage {
	var r kimiRecord
	switch headless.Decode(line, &r); {
	case r.Type == "usage.record":
		u := r.Usage
		return tokens(&sdk.Usage{
			InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output,
			CachedReadTokens: &u.CacheRead, CachedWriteTokens: &u.CacheWrite,
		})
	case !main || k.ending != nil:
	case r.Type == "turn.prompt":
		k.prompted = true
	case !k.prompted: // The rest of a turn that was interrupted.
	case r.Type == "agent.message.appended" && r.Message.Message.Role == "assistant":
		k.last = r.Message
	case r.Type == "turn.ended":
		k.ending = &r
	}
	return runners.Usage{}
}

func (k *kimiLog) settle(c *client, a *answer) {
	if k.read(c); a.StopReason != sdk.StopReasonEndTurn {
		return
	}
	// The record is written a moment after the answer.
	const pause = 10 * time.Millisecond
	for range min(recordPatience, c.program.IdleTimeout) / pause {
		if k.ending != nil {
			break
		}
		time.Sleep(pause)
		k.read(c)
	}
	switch kind, cause := k.failure(); {
	case k.hadNothingToAdd() && len(c.calls) > 0:
		a.Reply = ""
	case kind != "":
		c.fail(kind, cause)
	case k.last.Message.Role == "":
	case k.last.Meta.Finish.Reason == "":
		c.fail(runners.FailCrash, "the model's answer broke off")
	case k.last.Meta.Finish.Reason == "truncated":
		a.StopReason = sdk.StopReasonMaxTokens
	default:
		// What it streams also holds failed attempts and its own notices.
		a.Reply = ""
		for _, part := range k.last.Message.Content {
			a.Reply += part.Text
		}
	}
}

// hadNothingToAdd reports whether the model finished with an empty message, which to Kimi is a failure.
func (k *kimiLog) hadNothingToAdd() bool {
	return k.ending != nil && k.ending.Error.Name == "APIEmptyResponseError" && k.ending.Error.Details.Finish == "completed"
}

func (k *kimiLog) failure() (runners.FailureKind, string) {
	if k.ending == nil {
		return runners.FailInvalid, fmt.Sprintf("it left no record in %s of whether the turn failed: "+
			"check that this folder can be written, and that rota supports this version of Kimi Code", k.home)
	}
	switch e := k.ending.Error; {
	case k.ending.Reason == "completed":
		return "", ""
	case e.Code == "loop.max_steps_exceeded":
		return runners.FailLimit, "it reached its limit of model calls for one turn"
	case e.Name == "APIProviderQuotaExhaustedError":
		return runners.FailQuota, e.Message
	default:
		return headless.Classify(e.Details.Status, e.Message), e.Message
	}
}
