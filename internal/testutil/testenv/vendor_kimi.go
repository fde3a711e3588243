package testenv

import (
	"fmt"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func init() {
	Vendors = append(Vendors, Vendor{
		Name: "kimi",
		Setup: func(_ testing.TB, _, url string) []string {
			return []string{
				"KIMI_MODEL_NAME=fake-model", "KIMI_MODEL_BASE_URL=" + url + "/v1", "KIMI_MODEL_API_KEY=" + Key,
				"KIMI_DISABLE_TELEMETRY=1", "KIMI_CODE_NO_AUTO_UPDATE=1",
			}
		},
		Shell: func(_ fakemodel.Request, command string) fakemodel.Call {
			return fakemodel.Call{Name: "Bash", Arguments: fmt.Sprintf(`{"command": %s}`, jsonString(command))}
		},
		Write: func(_ fakemodel.Request, path, content string) fakemodel.Call {
			return fakemodel.Call{Name: "Write", Arguments: fmt.Sprintf(`{"path": %s, "content": %s}`, jsonString(path), jsonString(content))}
		},
		Team: func(_ fakemodel.Request, tool, arguments string) fakemodel.Call {
			return fakemodel.Call{Name: "mcp__rota__" + tool, Arguments: arguments}
		},
	})
}
