package shared

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/scan"
	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/threads"
)

func TestTheFilesHaveGromesShapes(t *testing.T) {
	at, root := time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC), t.TempDir()
	api := Of("api", scan.Result{
		Routes:     []scan.Route{{Method: "GET", Path: "/a/:id", File: "a.ts", Line: 1, Params: []string{"id"}, Confidence: 1}},
		Types:      []scan.Type{{Name: "T", File: "a.ts", Line: 2, Definition: "a: Array<B>", Exported: true, Confidence: 1}},
		Schemas:    []scan.Schema{{Name: "S", Type: "zod", File: "a.ts", Line: 3, Shape: facts.Shape{{Name: "b", Text: "z.string()"}}, Confidence: 1}},
		Frameworks: []string{"express"}, Languages: []string{"typescript"},
	}, func(text string) string { return text })
	api.Scanned = at
	link := links.Link{Profile: links.Profile{Project: threads.Project{ID: "id", Name: "api"}, Root: "/api"}, Since: at}
	if err := WriteMemory(root, "1.0", Context{Project: "web"}, []Peer{{link, api}}); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"route-map":    `"routes":[{"method":"GET","path":"/a/:id","source":"api","file":"a.ts","line":1,"params":["id"],"confidence":1}]`,
		"shared-types": `"types":[{"name":"T","source":"api","file":"a.ts","line":2,"definition":"a: Array<B>","exported":true,"confidence":1}]`,
		"api-schemas":  `"schemas":[{"name":"S","type":"zod","source":"api","file":"a.ts","line":3,"shape":{"b":"z.string()"},"confidence":1}]`,
		"project-manifest": `"cliVersion":"1.0","thisProject":"web","connections":[{"projectId":"id","name":"api","path":"/api",` +
			`"linked":"2026-01-31T09:00:00Z","framework":"express","languages":["typescript"]}],"stats":{"routes":1,"types":1,"schemas":1}`,
	} {
		var got bytes.Buffer
		data, _ := os.ReadFile(root + "/" + memoryDir + "/" + name + ".json")
		if err := json.Compact(&got, data); err != nil || got.String() != `{"version":1,"generatedAt":"2026-01-31T09:00:00Z",`+want+"}" {
			t.Errorf("%s: %s (%v)", name, &got, err)
		}
	}
}

func TestAContextLargerThanAMessageCrossesTheBusWhole(t *testing.T) {
	conn, api := bustest.Start(t).Connect(), threads.Project{ID: "id", Name: "api"}
	sent := Context{Scanned: time.Now(), Types: make([]scan.Type, 3000)}
	for i := range sent.Types {
		sent.Types[i] = scan.Type{Line: i, Definition: strings.Repeat("a", 1000)}
	}
	if _, err := Publish(t.Context(), conn, api, sent); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(t.Context(), conn, api); err != nil || !slices.Equal(got.Types, sent.Types) {
		t.Errorf("got %d types: %v", len(got.Types), err)
	}
}
