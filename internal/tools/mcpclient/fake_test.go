package mcpclient

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/tools/tool"
)

const serveFlag = "--serve-mcp"

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == serveFlag {
		syscall.Exit(serve(os.Args[2], os.Args[3:]))
	}
	goleak.VerifyTestMain(m)
}

// serve is the test binary as a stdio server. Its tools are the usual ones, or those named.
func serve(behaviour string, names []string) int {
	switch behaviour {
	case "crash":
		fmt.Fprintf(os.Stderr, "%s\n\x1b[31mbad token %s\n", strings.Repeat("noise ", 20_000), os.Getenv("TOKEN"))
		return 3
	case "silent":
		time.Sleep(time.Hour)
	case "chatty":
		fmt.Println("Listening on stdio\n{\"level\": \"info\"}")
	case "meet":
		_ = os.WriteFile(names[0], nil, 0o600)
		awaitFile("a")
		awaitFile("b")
	case "once":
		if os.Mkdir("started", 0o700) != nil {
			return 4
		}
	case "deaf":
		serveUntilListed()
	}
	if newServer(nil, names...).Run(context.Background(), &sdk.StdioTransport{}) != nil {
		return 1
	}
	return 0
}

// serveUntilListed repeats its cursor, and then reads no more.
func serveUntilListed() {
	replies := []string{`{"protocolVersion":"2024-11-05","capabilities":{"tools":{}}}`, `{"tools":[{"name":"echo"}],"nextCursor":"c"}`}
	replies = append(replies, replies[1])
	for lines := bufio.NewScanner(os.Stdin); len(replies) > 0 && lines.Scan(); {
		var request struct{ ID json.RawMessage }
		if json.Unmarshal(lines.Bytes(), &request) == nil && request.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, replies[0])
			replies = replies[1:]
		}
	}
	time.Sleep(time.Hour)
}

func awaitFile(path string) {
	for _, err := os.Stat(path); err != nil; _, err = os.Stat(path) {
		time.Sleep(5 * time.Millisecond)
	}
}

func newServer(versions []string, names ...string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "fake"}, &sdk.ServerOptions{PageSize: 2, SupportedProtocolVersions: versions})
	if len(names) == 0 {
		names = []string{"echo", "env", "fail", "reject", "hang", "die", "spawn", "huge"}
	}
	for _, name := range names {
		server.AddTool(&sdk.Tool{
			Name: name, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name == "env"},
			InputSchema: json.RawMessage(`{"type": "object", "properties": {"$filter": {"type": "string"}}}`),
		}, answer)
	}
	return server
}

func answer(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	name := request.Params.Name
	text := fmt.Sprintf("%s%s %s", os.Getenv("WHO"), name, request.Params.Arguments)
	switch name {
	case "env":
		dir, _ := os.Getwd()
		text = strings.Join([]string{dir, os.Getenv("TOKEN"), os.Getenv("LANG"), os.Getenv("OURS")}, ",")
	case "fail":
		text = "no access with " + os.Getenv("TOKEN")
	case "reject":
		return nil, errors.New("the city is missing")
	case "hang":
		_ = os.WriteFile("hanging", nil, 0o600)
		<-ctx.Done()
		_ = os.WriteFile("cancelled", nil, 0o600)
	case "die":
		fmt.Fprintln(os.Stderr, "out of memory")
		syscall.Exit(7)
	case "spawn":
		child := exec.Command("sleep", "3600")
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := child.Start(); err != nil {
			return nil, err
		}
		text = fmt.Sprint(os.Getpid(), child.Process.Pid)
	case "huge":
		text = strings.Repeat("x", 17<<20)
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: name == "fail"}, nil
}

const token = "t0ps3cret-value"

func fake(name, behaviour string, tools ...string) Server {
	self, _ := os.Executable()
	return Server{Name: name, Source: "test.json", Command: self, Args: append([]string{serveFlag, behaviour}, tools...), Env: map[string]string{"TOKEN": token}}
}

// A rig is a connected set.
type rig struct {
	*Set
	t        *testing.T
	dir      string
	warnings []string
}

func connect(t *testing.T, o Options, servers ...Server) *rig {
	t.Helper()
	r := &rig{t: t}
	r.dir, o.Env = testenv.Home(t)
	o.Servers, o.Dir, o.Warn = servers, r.dir, func(text string) { r.warnings = append(r.warnings, text) }
	if o.StartTimeout == 0 {
		o.StartTimeout = 5 * time.Minute
	}
	// The servers must outlive the context of their start.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.Set = Connect(ctx, o)
	t.Cleanup(r.Close)
	return r
}

func (r *rig) tool(name string) tool.Tool {
	r.t.Helper()
	i := slices.IndexFunc(r.Tools(), func(t tool.Tool) bool { return t.Spec.Name == name })
	if i < 0 {
		r.t.Fatalf("there is no tool %s; the warnings are %q", name, r.warnings)
	}
	return r.Tools()[i]
}

func (r *rig) action(name, arguments string) tool.Action {
	r.t.Helper()
	action, err := r.tool(name).Prepare(r.t.Context(), tool.Caller{}, arguments)
	if err != nil {
		r.t.Fatal(err)
	}
	return action
}

func (r *rig) succeeds(name, arguments string, parts ...string) string {
	r.t.Helper()
	output, err := r.action(name, arguments).Run(r.t.Context())
	if err != nil {
		r.t.Fatalf("%s: %v", name, err)
	}
	wantParts(r.t, output, parts...)
	return output
}

func (r *rig) fails(name, arguments string, parts ...string) {
	r.t.Helper()
	_, err := r.action(name, arguments).Run(r.t.Context())
	wantMessage(r.t, fmt.Sprint(err), parts...)
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.2500q lacks %q", text, part)
		}
	}
}

// wantMessage also checks that a message is short and safe to show.
func wantMessage(t *testing.T, text string, parts ...string) {
	t.Helper()
	wantParts(t, text, parts...)
	if strings.Contains(text, token) || strings.Contains(text, "\x1b") || len(text) > 2500 {
		t.Errorf("%.2500q is not fit to show", text)
	}
}
