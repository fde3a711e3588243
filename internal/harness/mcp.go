// Package harness lets other programs' agents take part in rota.
package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rota-agents/rota/runners"
)

// ServeMCP offers tools over a pair of streams, until ctx or the input ends.
func ServeMCP(ctx context.Context, tools runners.Tools, version string, in io.ReadCloser, out io.WriteCloser) error {
	specs, err := tools.List(ctx)
	if err != nil {
		return err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: runners.MCPName, Version: version}, nil)
	for _, spec := range specs {
		server.AddTool(&mcp.Tool{
			Name: spec.Name, Description: spec.Description, InputSchema: spec.Schema,
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: spec.ReadOnly, DestructiveHint: new(false), OpenWorldHint: new(false)},
		}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			key := rand.Text()
			result, err := tools.Call(ctx, runners.ToolCall{ID: key, Key: key, Name: spec.Name, Arguments: string(request.Params.Arguments)})
			if err != nil {
				result = runners.ToolResult{Output: err.Error(), IsError: true}
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result.Output}}, IsError: result.IsError}, nil
		})
	}
	err = server.Run(ctx, &mcp.IOTransport{Reader: in, Writer: out})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil //nolint:nilerr // A signal or a client that hangs up is how the server ends.
	}
	return err
}
