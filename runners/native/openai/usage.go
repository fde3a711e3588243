package openai

import (
	"cmp"
	"encoding/json"

	sdk "github.com/openai/openai-go/v3"

	"github.com/rota-agents/rota/runners"
)

// A report is a usage object with the fields of every known server.
type report struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	Total      int64 `json:"total_tokens"`
	Details    struct {
		Cached  int64 `json:"cached_tokens"`
		Written int64 `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CacheHits int64 `json:"prompt_cache_hit_tokens"`
	Cached    int64 `json:"cached_tokens"`
	// Cost is OpenRouter's charge, which is only its fee if OwnKey is true.
	Cost   json.Number `json:"cost"`
	OwnKey bool        `json:"is_byok"`
}

// timings are llama.cpp's, and all that it reports unless it is asked for usage.
type timings struct {
	Cached    int64 `json:"cache_n"`
	Fresh     int64 `json:"prompt_n"`
	Predicted int64 `json:"predicted_n"`
}

// usageIn finds the usage in a chunk, or in its choice, or in its timings.
func usageIn(chunk sdk.ChatCompletionChunk) (used runners.Usage, reported bool) {
	raw := []byte(chunk.Usage.RawJSON())
	if !chunk.JSON.Usage.Valid() && len(chunk.Choices) > 0 {
		raw = extension(chunk.Choices[0].JSON.ExtraFields, "usage")
	}
	var r report
	var t timings
	// A field that is absent, or of another type, counts as not reported.
	_ = json.Unmarshal(raw, &r)
	_ = json.Unmarshal(extension(chunk.JSON.ExtraFields, "timings"), &t)
	used = runners.Usage{
		InputTokens:      max(cmp.Or(r.Prompt, t.Cached+t.Fresh), 0),
		CachedTokens:     max(r.Details.Cached, r.CacheHits, r.Cached, t.Cached, 0),
		CacheWriteTokens: max(r.Details.Written, 0),
		// Some servers count reasoning only in the total.
		OutputTokens: max(cmp.Or(r.Completion, t.Predicted), r.Total-r.Prompt, 0),
	}
	if cost, err := r.Cost.Float64(); err == nil && cost >= 0 && !r.OwnKey {
		used.CostUSD = &cost
	}
	return used, used.Tokens() > 0
}
