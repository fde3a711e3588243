package testenv

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func init() {
	Vendors = append(Vendors, Vendor{
		Name: "gemini", Model: "gemini-3.8-flash",
		Setup: func(t testing.TB, home, url string) []string {
			WriteFile(t, filepath.Join(home, ".gemini", "settings.json"),
				`{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}`)
			return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + Key}
		},
		Shell: runShellCommand, Write: writeFileCall,
		Team: func(_ fakemodel.Request, tool, arguments string) fakemodel.Call {
			return fakemodel.Call{Name: "mcp_rota_" + tool, Arguments: arguments}
		},
		Aside: func(r fakemodel.Request) bool { return !r.Stream },
	})
}

// Qwen Code has these two tools from Gemini CLI.

func runShellCommand(_ fakemodel.Request, command string) fakemodel.Call {
	return fakemodel.Call{Name: "run_shell_command", Arguments: fmt.Sprintf(`{"command":%s}`, jsonString(command))}
}

func writeFileCall(_ fakemodel.Request, path, content string) fakemodel.Call {
	return fakemodel.Call{Name: "write_file", Arguments: fmt.Sprintf(`{"file_path":%s,"content":%s}`, jsonString(path), jsonString(content))}
}
