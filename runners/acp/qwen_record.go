package acp

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A qwenRecord follows the file in which Qwen Code keeps a session, from the start of a turn.
// Over ACP it tells nothing of a retry: it streams every attempt's text, and the last one's usage.
type qwenRecord struct {
	path string
	seen follower

	used runners.Usage
	// answers are the model's answers since its last input.
	answers []qwenAnswer
}

type qwenAnswer struct {
	text         string
	promptTokens int64
}

type qwenEntry struct {
	Type    string `json:"type"`
	Message struct {
		Parts []struct {
			Text    string `json:"text"`
			Thought bool   `json:"thought"`
		} `json:"parts"`
	} `json:"message"`
	Usage struct {
		Prompt int64 `json:"promptTokenCount"`
	} `json:"usageMetadata"`
	Payload struct {
		Event struct {
			Name    string `json:"event.name"`
			Message string `json:"error_message"`
			Status  int    `json:"status_code"`
			Input   int64  `json:"input_token_count"`
			Output  int64  `json:"output_token_count"`
			Cached  int64  `json:"cached_content_token_count"`
			Thought int64  `json:"thoughts_token_count"`
			Total   int64  `json:"total_token_count"`
		} `json:"uiEvent"`
	} `json:"systemPayload"`
}

// followQwenRecord passes over earlier turns.
func followQwenRecord(c *client) *qwenRecord {
	r := &qwenRecord{seen: follower{}}
	r.seen.skip(r.find(c))
	return r
}

func (r *qwenRecord) find(c *client) string {
	if r.path != "" || !isPlainID(c.session.ID) {
		return r.path
	}
	projects := filepath.Join(cmp.Or(c.program.Getenv("QWEN_RUNTIME_DIR"), c.program.ConfigDir("QWEN_HOME", ".qwen")), "projects")
	entries, _ := os.ReadDir(projects) // Until there is a record, there is no news.
	for _, project := range entries {
		path := filepath.Join(projects, project.Name(), "chats", c.session.ID+".jsonl")
		if _, err := os.Stat(path); err == nil {
			r.path = path
		}
	}
	return r.path
}

// read takes the whole lines that are new, and returns the failed model calls among them.
func (r *qwenRecord) read(c *client) (failures []runners.Failure) {
	for line := range bytes.Lines(r.seen.newLines(r.find(c))) {
		if failure := r.take(line); failure != nil {
			failures = append(failures, *failure)
		}
	}
	return failures
}

func (r *qwenRecord) take(line []byte) *runners.Failure {
	var entry qwenEntry
	headless.Decode(line, &entry)
	switch e := entry.Payload.Event; {
	case e.Name == "qwen-code.api_error":
		return &runners.Failure{Kind: headless.Classify(e.Status, e.Message), Message: e.Message}
	case e.Name == "qwen-code.api_response":
		r.used = r.used.Add(tokens(&sdk.Usage{
			InputTokens: e.Input, OutputTokens: e.Output, TotalTokens: e.Total, CachedReadTokens: &e.Cached, ThoughtTokens: &e.Thought,
		}))
	case entry.Type == "user" || entry.Type == "tool_result":
		r.answers = nil
	case entry.Type == "assistant":
		answer := qwenAnswer{promptTokens: entry.Usage.Prompt}
		for _, part := range entry.Message.Parts {
			if !part.Thought {
				answer.text += part.Text
			}
		}
		r.answers = append(r.answers, answer)
	}
	return nil
}

// reply corrects the streamed one, unless the record ends differently. The record leaves out a
// stream that broke. At the output limit Qwen Code may ask once afresh, with a higher limit, and
// then has the model continue: only the size of the prompt tells which.
func (r *qwenRecord) reply(streamed string) string {
	answers := r.answers
	if len(answers) == 0 || !strings.HasSuffix(strings.TrimSpace(streamed), strings.TrimSpace(answers[len(answers)-1].text)) {
		return streamed
	}
	if len(answers) > 1 && answers[0].promptTokens > 0 && answers[1].promptTokens == answers[0].promptTokens {
		answers = answers[1:]
	}
	var whole strings.Builder
	for _, answer := range answers {
		whole.WriteString(answer.text)
	}
	return whole.String()
}
