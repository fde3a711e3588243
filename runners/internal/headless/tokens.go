package headless

import "github.com/rota-agents/rota/runners"

// Tokens is usage as the Messages API words it, which some CLIs pass on. Input leaves out the cache.
type Tokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// Used returns the tokens as rota counts them.
func (t Tokens) Used() runners.Usage {
	return runners.Usage{
		InputTokens: t.Input + t.CacheRead + t.CacheWrite, OutputTokens: t.Output,
		CachedTokens: t.CacheRead, CacheWriteTokens: t.CacheWrite,
	}
}
