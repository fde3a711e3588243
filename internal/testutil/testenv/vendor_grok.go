package testenv

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

// Grok is the Grok Build CLI.
var Grok = Vendor{
	Name: "grok", Model: "grok-4.5",
	Setup: func(_ testing.TB, _, url string) []string {
		return []string{"GROK_XAI_API_BASE_URL=" + url + "/v1", "XAI_API_KEY=" + Key, "GROK_TELEMETRY_ENABLED=0"}
	},
	Shell: func(_ fakemodel.Request, command string) fakemodel.Call {
		arguments, _ := json.Marshal(map[string]string{"command": command, "description": "a command"})
		return fakemodel.Call{Name: "run_terminal_command", Arguments: string(arguments)}
	},
	Write: func(_ fakemodel.Request, path, content string) fakemodel.Call {
		arguments, _ := json.Marshal(map[string]string{"file_path": path, "content": content})
		return fakemodel.Call{Name: "write", Arguments: string(arguments)}
	},
	Team: func(_ fakemodel.Request, tool, arguments string) fakemodel.Call {
		return fakemodel.Call{Name: "use_tool", Arguments: `{"tool_name":"rota__` + tool + `","tool_input":` + arguments + `}`}
	},
	Aside: func(r fakemodel.Request) bool { return slices.Contains(r.Tools, "session_title") },
}

func init() { Vendors = append(Vendors, Grok) }
