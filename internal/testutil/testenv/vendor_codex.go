package testenv

import (
	"strings"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func init() {
	Vendors = append(Vendors, Vendor{
		Name: "codex", Setup: Codex, Shell: ShellCall,
		Write: func(_ fakemodel.Request, path, content string) fakemodel.Call {
			added := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
			return codexScript("apply_patch", jsonString("*** Begin Patch\n*** Add File: "+path+"\n+"+added+"\n*** End Patch"))
		},
		Team: func(_ fakemodel.Request, tool, arguments string) fakemodel.Call {
			return codexScript("mcp__rota__"+tool, arguments)
		},
	})
}

// codexScript calls a tool through JavaScript, as the default model has to.
func codexScript(tool, argument string) fakemodel.Call {
	return fakemodel.Call{Name: "exec", Arguments: "text(await tools." + tool + "(" + argument + "))"}
}
