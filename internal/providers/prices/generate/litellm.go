package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

type litellmModel struct {
	litellmRates
	Mode     string         `json:"mode"`
	MaxInput float64        `json:"max_input_tokens"`
	Tiers    []litellmRates `json:"tiered_pricing"`
}

// litellmRates are in dollars per token.
type litellmRates struct {
	Range      [2]float64 `json:"range"`
	Input      *float64   `json:"input_cost_per_token"`
	Output     *float64   `json:"output_cost_per_token"`
	Cached     *float64   `json:"cache_read_input_token_cost"`
	CacheWrite *float64   `json:"cache_creation_input_token_cost"`
}

// addLiteLLM gives each model the smaller of the two sources' windows, and adds Qwen's models.
func addLiteLLM(models []model, source []byte) ([]model, error) {
	// Entries are read one by one, because the file describes its own format in one that has text for numbers.
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(source, &entries); err != nil {
		return nil, err
	}
	if err := limitWindows(models, entries); err != nil {
		return nil, err
	}
	qwen, err := readQwen(entries)
	return append(models, qwen...), err
}

func limitWindows(models []model, entries map[string]json.RawMessage) error {
	for i, m := range models {
		data, found := entries[m.key()]
		if !found {
			// Anthropic's and OpenAI's models have no prefix.
			data, found = entries[m.name]
		}
		if !found {
			continue
		}
		var entry litellmModel
		if err := json.Unmarshal(data, &entry); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		limit := int(entry.MaxInput)
		if m.window == 0 || (limit > 0 && limit < m.window) {
			models[i].window = limit
		}
	}
	return nil
}

func readQwen(entries map[string]json.RawMessage) (models []model, err error) {
	for key, data := range entries {
		if !strings.HasPrefix(key, "dashscope/qw") {
			continue
		}
		var entry litellmModel
		if err := json.Unmarshal(data, &entry); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		m := model{maker: "qwen", name: strings.TrimPrefix(key, "dashscope/"), window: int(entry.MaxInput)}
		for _, tier := range entry.Tiers {
			m.rows = append(m.rows, tier.row())
		}
		if len(m.rows) == 0 {
			m.rows = []row{entry.row()}
		}
		if entry.Mode == "chat" && m.isWanted() {
			models = append(models, m)
		}
	}
	if len(models) == 0 {
		return nil, errors.New("it has no prices for dashscope")
	}
	return models, nil
}

func (r litellmRates) row() row {
	return row{
		above: int(r.Range[0]),
		input: perMillion(r.Input), output: perMillion(r.Output), cached: perMillion(r.Cached), cacheWrite: perMillion(r.CacheWrite),
	}
}

func perMillion(dollars *float64) *float64 {
	if dollars == nil {
		return nil
	}
	return new(*dollars * 1e6)
}
