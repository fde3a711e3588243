package testenv

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

// The user allows everything, which must not widen an approval mode.
const openCodeConfig = `{
	"$schema": "https://opencode.ai/config.json", "model": "fake/fake-model", "enabled_providers": ["fake"],
	"permission": {"*": "allow", "edit": "allow", "bash": "allow"},
	"provider": {"fake": {
		"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "%s"},
		"models": {
			"fake-model": {},
			"priced": {"limit": {"context": 200000, "output": 8000}, "cost": {"input": 1, "output": 2}, "variants": {"low": {"reasoningEffort": "low"}, "high": {"reasoningEffort": "high"}}}
		}
	}}
}`

func init() {
	Vendors = append(Vendors, Vendor{
		Name: "opencode",
		Setup: func(t testing.TB, home, url string) []string {
			WriteFile(t, filepath.Join(home, ".config", "opencode", "opencode.json"), fmt.Sprintf(openCodeConfig, url, Key))
			return []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1"}
		},
		Shell: func(_ fakemodel.Request, command string) fakemodel.Call {
			return fakemodel.Call{Name: "bash", Arguments: fmt.Sprintf(`{"command": %s, "description": "a command"}`, jsonString(command))}
		},
		Write: func(_ fakemodel.Request, path, content string) fakemodel.Call {
			return fakemodel.Call{Name: "write", Arguments: fmt.Sprintf(`{"filePath": %s, "content": %s}`, jsonString(path), jsonString(content))}
		},
		Team: func(_ fakemodel.Request, tool, arguments string) fakemodel.Call {
			return fakemodel.Call{Name: "rota_" + tool, Arguments: arguments}
		},
	})
}
