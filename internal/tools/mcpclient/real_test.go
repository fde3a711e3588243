package mcpclient

import (
	"fmt"
	"os"
	"testing"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/tools/tool"
)

func TestRealFilesystemServer(t *testing.T) {
	testenv.RequireReal(t, "mcp-server-filesystem")
	dir := paths.Real("/", t.TempDir())
	r := connect(t, Options{Taken: []string{"write_file"}}, Server{Name: "fs", Command: "mcp-server-filesystem", Args: []string{dir}})
	path := fmt.Sprintf(`"path": %q`, dir+"/a.txt")
	r.succeeds("fs__write_file", `{"content": "héllo", `+path+"}")
	if data, _ := os.ReadFile(dir + "/a.txt"); string(data) != "héllo" || r.succeeds("read_text_file", "{"+path+"}") != "héllo" {
		t.Errorf("the file holds %q, or was misread", data)
	}
	if r.tool("read_text_file").Effect != tool.Reads || r.tool("fs__write_file").Effect != tool.Acts {
		t.Error("the effects are wrong")
	}
	if got := r.succeeds("read_media_file", "{"+path+"}", "6 bytes"); len(got) > 200 {
		t.Errorf("the data came along: %s", got)
	}
	r.fails("read_text_file", fmt.Sprintf(`{"path": %q}`, dir+"/missing"), "ENOENT")
	r.fails("read_text_file", "{}", "path")
}

func TestRealEverythingServer(t *testing.T) {
	testenv.RequireReal(t, "mcp-server-everything")
	r := connect(t, Options{}, Server{Name: "all", Command: "mcp-server-everything", Env: map[string]string{"GIVEN": "given-value"}})
	r.succeeds("echo", `{"message": "hi"}`, "Echo: hi")
	r.succeeds("get-sum", `{"a": 2, "b": 3}`, "is 5")
	r.succeeds("get-env", "", "given-value")
	r.succeeds("get-tiny-image", "", "[an image (image/png")
	r.succeeds("get-resource-links", `{"count": 1}`, "[link to ")
	r.succeeds("get-resource-reference", "", "[the resource ")
	r.succeeds("get-structured-content", `{"location": "Chicago"}`, `"temperature"`)
	r.succeeds("trigger-long-running-operation", `{"duration": 0.1, "steps": 2}`, "completed")
	r.fails("get-sum", `{"a": "two"}`, "number")
}

func TestDiscoversWhatRealClaudeWrites(t *testing.T) {
	testenv.RequireReal(t, "claude")
	for _, extra := range []string{"CLAUDE_CONFIG_DIR=" + t.TempDir(), "UNUSED="} {
		_, env := testenv.Home(t)
		env = append(env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", extra)
		_, linked := repository(t, env, `for scope in local project user; do claude mcp add -s $scope $scope -- $scope; done`)
		wantDiscovered(t, linked, true, env, "local=local project=project user=user")
	}
}
