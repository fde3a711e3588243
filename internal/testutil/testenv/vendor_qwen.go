package testenv

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func init() {
	Vendors = append(Vendors, Vendor{
		Name: "qwen", Model: "fake-qwen",
		// The OPENAI variables would reach other CLIs too.
		Setup: func(t testing.TB, home, url string) []string {
			WriteFile(t, filepath.Join(home, ".qwen", "settings.json"), fmt.Sprintf(`{"$version": 4,
				"security": {"auth": {"selectedType": "openai", "baseUrl": "%s/v1", "apiKey": %q}},
				"privacy": {"usageStatisticsEnabled": false}}`, url, Key))
			return nil
		},
		Shell: runShellCommand, Write: writeFileCall,
		Team: func(_ fakemodel.Request, tool, arguments string) fakemodel.Call {
			return fakemodel.Call{Name: "mcp__rota__" + tool, Arguments: arguments}
		},
	})
}
