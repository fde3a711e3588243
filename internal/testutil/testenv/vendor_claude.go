package testenv

import (
	"fmt"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func init() {
	Vendors = append(Vendors, Vendor{
		Name:  "claude",
		Setup: func(_ testing.TB, _, url string) []string { return Claude(url) },
		Shell: ShellCall,
		Write: func(_ fakemodel.Request, path, content string) fakemodel.Call {
			return fakemodel.Call{Name: "Write", Arguments: fmt.Sprintf(`{"file_path":%s,"content":%s}`, jsonString(path), jsonString(content))}
		},
		Team: func(_ fakemodel.Request, tool, arguments string) fakemodel.Call {
			return fakemodel.Call{Name: "mcp__rota__" + tool, Arguments: arguments}
		},
	})
}
