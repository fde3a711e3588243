package teamtools

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/scan"
	"github.com/rota-agents/rota/internal/tools/tool"
)

func askContext(t *testing.T, arguments string, all ...shared.Context) string {
	t.Helper()
	action, err := ProjectContext(func(context.Context) ([]shared.Context, error) { return all, nil }).Prepare(t.Context(), tool.Caller{}, arguments)
	output := ""
	if err == nil {
		output, err = action.Run(t.Context())
	}
	if err != nil {
		return err.Error()
	}
	return output
}

func TestProjectContextNarrowsByProjectKindAndText(t *testing.T) {
	all := []shared.Context{
		{Project: "api", Scanned: time.Now(), Types: []scan.Type{{Name: "Order", Definition: "id: int", File: "a.go", Line: 3}},
			Routes: []scan.Route{{Method: "GET", Path: "/orders", File: "a.go", Line: 1}, {Method: "PUT", Path: "/cart", File: "a.go", Line: 2, UnresolvedPrefix: true}}},
		{Project: "lib (aaa)"}, {Project: "lib (bbb)"},
	}
	const counts, nothing = "api has 2 routes, 1 types and 0 schemas.\n", " has shared nothing yet: `rota sync` there does that.\n"
	for arguments, want := range map[string]string{
		`{"project": "API", "query": "order"}`:                  counts + "GET /orders (api a.go:1)\ntype Order { id: int } (api a.go:3)\n",
		`{"project": "api", "kind": "Routes", "query": "cart"}`: counts + "PUT <unknown prefix>/cart (api a.go:2)\n",
		`{"project": "lib"}`:                                    "lib (aaa)" + nothing + "lib (bbb)" + nothing,
		`{"project": "bbb"}`:                                    "lib (bbb)" + nothing,
		`{"project": "apo"}`:                                    `"apo" is not a linked project; did you mean api?`,
		`{"kind": "route"}`:                                     `"route" is not a kind; did you mean routes?`,
		`{"offset": 6}`:                                         "Nothing is left: the last offset is 5.",
	} {
		if got := askContext(t, arguments, all...); got != want {
			t.Errorf("%s:\n got %q\nwant %q", arguments, got, want)
		}
	}
}

func TestProjectContextPagesThroughEveryEntry(t *testing.T) {
	big := shared.Context{Project: "api", Scanned: time.Now(), Routes: make([]scan.Route, 5000)}
	for i := range big.Routes {
		big.Routes[i] = scan.Route{Method: "GET", Path: fmt.Sprint("/", i)}
	}
	seen, pages := 0, 0
	for next := []string{"", "0"}; next != nil; pages++ {
		page := askContext(t, `{"offset": `+next[1]+`}`, big)
		seen, next = seen+strings.Count(page, "GET /"), regexp.MustCompile(`offset=(\d+)`).FindStringSubmatch(page)
	}
	if seen != len(big.Routes) || pages < 2 {
		t.Errorf("%d routes on %d pages", seen, pages)
	}
}
