package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/base/version"
)

// handshakeVersion is the last version of the protocol that opens with "initialize". It is tried
// first, because some servers exit on any other first message.
const handshakeVersion = "2025-11-25"

// A session is one run of a server, or one connection to it.
type session struct {
	*sdk.ClientSession
	release func()
	ended   chan struct{}
}

// dial opens a session. The context bounds only the opening.
func (c *client) dial(ctx context.Context) (*session, error) {
	s, err := c.dialVersion(ctx, handshakeVersion)
	if err != nil && ctx.Err() == nil && !errors.Is(err, errEnded) {
		// Servers that speak only later versions refuse in many ways, so any refusal leads to a second try.
		if later, laterErr := c.dialVersion(ctx, ""); laterErr == nil {
			return later, nil
		}
	}
	return s, err
}

func (c *client) dialVersion(ctx context.Context, protocol string) (*session, error) {
	transport, closeSockets, err := c.transport()
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	disarm := context.AfterFunc(ctx, end)
	s := &session{release: func() { end(); closeSockets() }, ended: make(chan struct{})}
	// With no capabilities offered, a server does not ask for roots, sampling or a person's input.
	sdkClient := sdk.NewClient(&sdk.Implementation{Name: "rota", Version: version.String()}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { c.stale.Store(true) },
	})
	s.ClientSession, err = sdkClient.Connect(life, transport, &sdk.ClientSessionOptions{ProtocolVersion: protocol})
	if !disarm() {
		if err == nil {
			_ = s.Close()
		}
		err = context.Cause(ctx)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	go func() {
		defer close(s.ended)
		_ = s.Wait()
	}()
	return s, nil
}

func (c *client) transport() (t sdk.Transport, closeSockets func(), err error) {
	kind, err := c.server.transport()
	if err != nil {
		return nil, nil, err
	}
	if kind != "stdio" {
		return httpTransport(c.server, kind)
	}
	command := proc.Command{Argv: append([]string{c.server.Command}, c.server.Args...), Dir: c.options.Dir, Env: slices.Clone(c.options.Env)}
	for name, value := range c.server.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return stdioTransport{command: command, log: &c.log}, func() {}, nil
}

// close returns when the server's processes are gone. It may be repeated.
func (s *session) close() {
	_ = s.Close()
	s.release()
	<-s.ended
}

func (s *session) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *session) tools(ctx context.Context) ([]*sdk.Tool, error) {
	if offers := s.InitializeResult().Capabilities; offers != nil && offers.Tools == nil {
		return nil, nil
	}
	var all []*sdk.Tool
	for cursor, seen := "", map[string]bool{"": true}; ; seen[cursor] = true {
		page, err := s.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, fmt.Errorf("listing its tools: %w", err)
		}
		all = append(all, page.Tools...)
		cursor = page.NextCursor
		if seen[cursor] {
			return all, nil
		}
	}
}
