package usage

import (
	"encoding/json"
	"testing"
)

func TestACostIsKnownOnlyWhenEveryInstalmentHasItsBalance(t *testing.T) {
	earlier := Usage{InputTokens: 1, CostUSD: new(0.25)}
	part := Usage{InputTokens: 10}.Instalment()
	balance := func(tokens int64, cost *float64) Usage {
		return Usage{InputTokens: tokens, CostUSD: cost}.Balance(part)
	}
	half := balance(10, new(0.5))
	for name, tc := range map[string]struct {
		bills  []Usage
		tokens int64
		cost   string
	}{
		"settled":            {[]Usage{earlier, part, balance(15, new(0.5))}, 16, "0.75"},
		"only the cost left": {[]Usage{earlier, part, half}, 11, "0.75"},
		"free":               {[]Usage{earlier, part, balance(10, new(0.0))}, 11, "0.25"},
		"overpaid":           {[]Usage{earlier, part, balance(5, new(0.5))}, 11, "0.75"},
		"two at once":        {[]Usage{part, part, half, earlier, half}, 21, "1.25"},
		"cut off":            {[]Usage{earlier, part}, 11, "null"},
		"cut off, then more": {[]Usage{earlier, part, part, half, earlier}, 22, "null"},
		"no price":           {[]Usage{earlier, part, balance(10, nil), part, half}, 21, "null"},
		"no price before":    {[]Usage{{InputTokens: 1}, part, half}, 11, "null"},
		"no price between":   {[]Usage{part, {InputTokens: 1}, half}, 11, "null"},
	} {
		var sum Usage
		var stored []byte
		for _, bill := range tc.bills {
			stored, _ = json.Marshal(sum.Add(bill))
			sum = Usage{}
			if err := json.Unmarshal(stored, &sum); err != nil {
				t.Fatal(err)
			}
		}
		var shown struct {
			Cost json.RawMessage `json:"cost_usd"`
		}
		if json.Unmarshal(stored, &shown) != nil || string(shown.Cost) != tc.cost || sum.Tokens() != tc.tokens {
			t.Errorf("%s: got %s, want %d tokens that cost %s", name, stored, tc.tokens, tc.cost)
		}
	}
}
