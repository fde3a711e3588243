package acp

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// kimiWatchedPatience bounds the wait for the record of a turn that the probe can also judge.
const kimiWatchedPatience = 3 * time.Second

// A kimiLog follows the files in which Kimi records a session, one for each of its subagents.
// Over ACP it reports no usage, and ends a failed turn as it does a finished one.
type kimiLog struct {
	home string
	seen follower

	used     runners.Usage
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
	*k = kimiLog{home: k.home, seen: follower{}}
	for _, file := range k.files(c) {
		k.seen.skip(file)
	}
}

func (k *kimiLog) update(c *client, u update) {
	if u.Kind == "tool_call" {
		k.read(c)
	}
}

func (k *kimiLog) end(c *client, _ string) {
	if k.seen != nil {
		k.read(c)
	}
}

// read takes the whole lines that are new.
func (k *kimiLog) read(c *client) {
	for _, name := range k.files(c) {
		for line := range bytes.Lines(k.seen.newLines(name)) {
			k.used = k.used.Add(k.take(line, path.Base(path.Dir(name)) == "main"))
		}
	}
	c.state(k.used)
}

// take returns what the line says was used.
func (k *kimiLog) take(line []byte, main bool) runners.Usage {
	var r kimiRecord
	headless.Decode(line, &r)
	switch {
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
	k.read(c)
	if a.StopReason != sdk.StopReasonEndTurn {
		return
	}
	// The record is written a moment after the answer.
	const pause = 10 * time.Millisecond
	patience := recordPatience
	switch {
	case c.watched.any && len(k.seen) == 0:
		patience = 0 // Kimi begins its record before it calls the model.
	case c.watched.any:
		patience = kimiWatchedPatience
	}
	for range min(patience, c.program.IdleTimeout) / pause {
		if k.ending != nil {
			break
		}
		time.Sleep(pause)
		k.read(c)
	}
	if k.ending == nil && c.watched.any {
		settleKimiByProbe(c, a)
		return
	}
	switch kind, cause := k.failure(); {
	case k.hadNothingToAdd() && len(c.calls) > 0:
		a.Reply = ""
	case kind == runners.FailQuota: // Kimi knows its own provider's words for that.
		c.fail(kind, cause)
	case kind != "":
		c.fail(c.diagnose(kind, cause))
	case k.last.Message.Role == "":
	case k.last.Meta.Finish.Reason == "":
		c.fail(runners.FailOutage, "the model's answer broke off")
	case k.last.Meta.Finish.Reason == "truncated":
		a.StopReason = sdk.StopReasonMaxTokens
	default:
		// Take the reply from the record, because Kimi's stream also holds failed attempts and its own notices.
		a.Reply = ""
		for _, part := range k.last.Message.Content {
			a.Reply += part.Text
		}
	}
}

// settleKimiByProbe judges a turn by its last model call, for a version of Kimi Code whose record rota cannot read.
func settleKimiByProbe(c *client, a *answer) {
	switch w := c.watched; {
	case w.failed != nil:
		c.fail(w.failed.kind, w.failed.cause)
	case w.brokeOff || w.finish == "":
		c.fail(runners.FailOutage, "the model's answer broke off")
	case a.Reply == "" && (w.finish == "tool_calls" || w.finish == "tool_use"):
		// Only its limit of steps keeps Kimi from showing the model a tool's result.
		a.StopReason = sdk.StopReasonMaxTurnRequests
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
	case e.Name == "APIEmptyResponseError" && e.Details.Finish == "truncated":
		return runners.FailInvalid, reachedTokenLimit
	case e.Name == "APIProviderQuotaExhaustedError":
		return runners.FailQuota, e.Message
	case e.Name == "APIConnectionError" || e.Name == "APITimeoutError":
		return runners.FailOutage, e.Message
	default:
		return headless.Classify(e.Details.Status, e.Message), e.Message
	}
}
