package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/providers/prices"
)

// makers says which models are taken from each of genai-prices' providers, which also list other makers' models.
var makers = []struct {
	name, provider string
	models         *regexp.Regexp
}{
	{name: "anthropic", provider: "anthropic", models: regexp.MustCompile(`^claude-(3|[a-z]{2})`)},
	{name: "bedrock", provider: "aws", models: regexp.MustCompile(`^regional\.anthropic\.claude-[a-z]`)},
	{name: "deepseek", provider: "deepseek", models: regexp.MustCompile(`^deepseek-`)},
	{name: "gemini", provider: "google", models: regexp.MustCompile(`^gemini-`)},
	{name: "moonshot", provider: "moonshotai", models: regexp.MustCompile(`^kimi-`)},
	{name: "openai", provider: "openai", models: regexp.MustCompile(`^(gpt-|o\d|chatgpt-|codex-)`)},
	{name: "xai", provider: "x-ai", models: regexp.MustCompile(`^grok-`)},
	{name: "zai", provider: "zai", models: regexp.MustCompile(`^glm-`)},
}

// unwanted matches the models that are not for chat, that are tuned, or that their maker does not serve.
var unwanted = regexp.MustCompile(`[:/]|\b(audio|banana|ft|image|instruct|live|ocr|omni|oss|realtime|robotics|search|transcribe|tts)\b`)

type genaiProvider struct {
	ID string `json:"id"`
	// Models are read only for the providers in makers, so that an odd entry elsewhere does no harm.
	Models json.RawMessage `json:"models"`
}

type genaiModel struct {
	ID     string      `json:"id"`
	Match  genaiMatch  `json:"match"`
	Window int         `json:"context_window"`
	Prices genaiPrices `json:"prices"`
}

type genaiMatch struct {
	Equals string       `json:"equals"`
	Or     []genaiMatch `json:"or_"`
}

// genaiPrices are in order of precedence, with the strongest last.
type genaiPrices []genaiPeriod

type genaiPeriod struct {
	Constraint genaiConstraint `json:"constraint"`
	Prices     genaiRates      `json:"prices"`
}

type genaiConstraint struct {
	StartDate string `json:"start_date"`
	StartTime string `json:"start_time"`
	EndTime   string `json:"end_time"`
}

type genaiRates struct {
	Input      genaiRate `json:"input_mtok"`
	Output     genaiRate `json:"output_mtok"`
	Cached     genaiRate `json:"cache_read_mtok"`
	CacheWrite genaiRate `json:"cache_write_mtok"`
}

type genaiRate struct {
	Base  *float64 `json:"base"`
	Tiers []struct {
		Start int     `json:"start"`
		Price float64 `json:"price"`
	} `json:"tiers"`
}

// UnmarshalJSON also takes one set of prices without conditions.
func (p *genaiPrices) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*[]genaiPeriod)(p))
	}
	*p = make(genaiPrices, 1)
	return json.Unmarshal(data, &(*p)[0].Prices)
}

// UnmarshalJSON refuses a new kind of condition, whose prices would otherwise be taken to hold at all times.
func (c *genaiConstraint) UnmarshalJSON(data []byte) error {
	type fields genaiConstraint
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*fields)(c))
}

// UnmarshalJSON also takes a plain number.
func (r *genaiRate) UnmarshalJSON(data []byte) error {
	type fields genaiRate
	if data[0] == '{' {
		return json.Unmarshal(data, (*fields)(r))
	}
	return json.Unmarshal(data, &r.Base)
}

func readGenAI(source []byte) ([]model, error) {
	var providers []genaiProvider
	if err := decodePython(source, "providers", &providers); err != nil {
		return nil, err
	}
	var models []model
	for _, maker := range makers {
		i := slices.IndexFunc(providers, func(p genaiProvider) bool { return p.ID == maker.provider })
		if i < 0 {
			return nil, fmt.Errorf("it has no provider %s", maker.provider)
		}
		var listed []genaiModel
		if err := json.Unmarshal(providers[i].Models, &listed); err != nil {
			return nil, fmt.Errorf("the models of %s: %w", maker.provider, err)
		}
		before := len(models)
		for _, entry := range listed {
			m := entry.convert(maker.name)
			if maker.models.MatchString(strings.ToLower(entry.ID)) && m.isWanted() {
				models = append(models, m)
			}
		}
		if len(models) == before {
			return nil, fmt.Errorf("it has no prices for %s", maker.provider)
		}
	}
	return models, nil
}

func (g genaiModel) convert(maker string) model {
	m := model{maker: maker, name: strings.ToLower(g.ID), window: g.Window}
	for _, period := range g.Prices {
		m.rows = append(m.rows, period.rows()...)
	}
	if strings.Contains(m.name, "claude-") {
		// Claude's other names are only spellings, which prices.Family knows.
		m.name = prices.Family(m.name)
		return m
	}
	others := g.Match.names()
	for _, other := range others {
		family := prices.Family(other)
		isSnapshot := family != other && (family == m.name || slices.Contains(others, family))
		if other != m.name && !isSnapshot && !unwanted.MatchString(other) {
			m.aliases = append(m.aliases, other)
		}
	}
	return m
}

// names returns the whole names that match, in lower case.
func (m genaiMatch) names() (names []string) {
	if m.Equals != "" {
		names = append(names, strings.ToLower(m.Equals))
	}
	for _, alternative := range m.Or {
		names = append(names, alternative.names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// rows returns a row for each length of input at which one of the prices changes.
func (p genaiPeriod) rows() (rows []row) {
	when := p.Constraint.StartDate
	if p.Constraint.StartTime != "" {
		when = p.Constraint.StartTime + "-" + p.Constraint.EndTime
	}
	rates := p.Prices
	starts := []int{0}
	for _, tier := range slices.Concat(rates.Input.Tiers, rates.Output.Tiers, rates.Cached.Tiers, rates.CacheWrite.Tiers) {
		starts = append(starts, tier.Start)
	}
	slices.Sort(starts)
	for _, start := range slices.Compact(starts) {
		rows = append(rows, row{
			when: when, above: start,
			input: rates.Input.above(start), output: rates.Output.above(start),
			cached: rates.Cached.above(start), cacheWrite: rates.CacheWrite.above(start),
		})
	}
	return rows
}

func (r genaiRate) above(input int) *float64 {
	price := r.Base
	for _, tier := range r.Tiers {
		if tier.Start <= input {
			price = &tier.Price
		}
	}
	return price
}
