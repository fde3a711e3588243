package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/proc"
)

var errClosed = errors.New("rota has closed its MCP servers")

// A client calls one MCP server. If the server goes away, the next call starts it again. A call is never repeated.
type client struct {
	server  Server
	options Options
	log     tail
	// open ends when the set is closed.
	open context.Context
	// slot holds the current session, except while someone replaces it.
	slot chan *session
	// instructions are what the server said at its start about the use of its tools.
	instructions string
	// changeable is set if the server has said that its list of tools may change.
	changeable bool
	// stale is set if that list may have changed since it was read.
	stale atomic.Bool

	// The set's lock guards tools and listed, which is when they were last asked for.
	tools  []*sdk.Tool
	listed time.Time
}

// startContext bounds a start-up.
func (c *client) startContext(ctx context.Context) (context.Context, func()) {
	return awake.WithTimeout(ctx, c.options.StartTimeout, fmt.Errorf("it was not ready within %v", c.options.StartTimeout))
}

// start opens the first session, and reports whether it is kept. A server that will never have tools is let go.
func (c *client) start(ctx context.Context) (kept bool, err error) {
	ctx, cancel := c.startContext(ctx)
	defer cancel()
	s, err := c.dial(ctx)
	if err != nil {
		return false, err
	}
	greeting := s.InitializeResult()
	c.instructions = greeting.Instructions
	c.changeable = greeting.Capabilities != nil && greeting.Capabilities.Tools != nil && greeting.Capabilities.Tools.ListChanged
	c.listed = time.Now()
	c.tools, err = s.tools(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil || (len(c.tools) == 0 && !c.changeable) {
		s.close()
		return false, err
	}
	c.slot <- s
	return true, nil
}

// relistInterval is for a server whose notices do not arrive, as over streamable HTTP outside a call.
const relistInterval = time.Minute

// needsRelisting reports whether the server's tools may have changed, and takes it that they will now be read.
func (c *client) needsRelisting() bool {
	if !c.stale.Swap(false) && (!c.changeable || time.Since(c.listed) < relistInterval) {
		return false
	}
	c.listed = time.Now()
	return true
}

// relist reads the server's tools again. It starts no server that has stopped.
func (c *client) relist(ctx context.Context) ([]*sdk.Tool, error) {
	// The request for the list, which waits for this, must not time out on the bus.
	const patience = 5 * time.Second
	ctx, cancel := awake.WithTimeout(ctx, patience, context.DeadlineExceeded)
	defer cancel()
	select {
	case s := <-c.slot:
		c.slot <- s
		return s.tools(ctx)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// current returns a live session, and whether it had to be opened anew.
func (c *client) current(ctx context.Context) (s *session, restarted bool, err error) {
	select {
	case s = <-c.slot:
	case <-ctx.Done():
		return nil, false, context.Cause(ctx)
	}
	defer func(old *session) {
		if err != nil {
			c.slot <- old
		} else {
			c.slot <- s
		}
	}(s)
	if c.open.Err() != nil {
		return nil, false, errClosed
	}
	if !s.hasEnded() {
		return s, false, nil
	}
	s.close()
	ctx, cancel := c.startContext(ctx)
	defer cancel()
	s, err = c.dial(ctx)
	return s, true, err
}

func (c *client) close() {
	s := <-c.slot
	s.close()
	c.slot <- s
}

func (c *client) call(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	defer context.AfterFunc(c.open, func() { abandon(errClosed) })()
	s, restarted, err := c.current(ctx)
	if err != nil {
		return "", fmt.Errorf("MCP server %q is not available, so the call was not made. Go on without it, or tell the user: %s", c.server.Name, c.explain(err))
	}
	ctx, cancel := awake.WithTimeout(ctx, c.options.CallTimeout, fmt.Errorf("it timed out after %v; ask for less at once", c.options.CallTimeout))
	defer cancel()
	result, err := s.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: arguments})
	if c.changeable || restarted {
		// The notice of a change that this call has made may come after the agent's next step has begun.
		c.stale.Store(true)
	}
	if err != nil {
		return "", c.failure(ctx, s, err)
	}
	output := render(result)
	if restarted {
		output = "[The server had stopped and was started again, so it may have forgotten earlier calls.]\n" + output
	}
	if result.IsError {
		return "", fmt.Errorf("MCP server %q reported an error: %s", c.server.Name, c.server.scrub(output))
	}
	return output, nil
}

func (c *client) failure(ctx context.Context, s *session, err error) error {
	const unsure = "so check whether it took effect before you repeat it"
	if ctx.Err() != nil {
		return fmt.Errorf("the call to MCP server %q was abandoned, %s: %w", c.server.Name, unsure, context.Cause(ctx))
	}
	for _, lost := range []error{errEnded, sdk.ErrConnectionClosed, sdk.ErrSessionMissing, io.EOF} {
		if errors.Is(err, lost) {
			s.close()
			return fmt.Errorf("MCP server %q was lost during the call, %s. The next call starts it again: %s", c.server.Name, unsure, c.explain(err))
		}
	}
	return fmt.Errorf("the call to MCP server %q failed: %s", c.server.Name, c.describe(err))
}

// explain is describe with the end of the server's log.
func (c *client) explain(err error) string { return c.describe(err) + c.log.show(c.server) }

func (c *client) describe(err error) string {
	if cannot, ok := errors.AsType[*proc.StartError](err); ok {
		return c.server.scrub(cannot.Error()) + `; install it or correct "command", which takes no arguments: they go in "args"`
	}
	text := err.Error()
	if origin, err := url.Parse(c.server.URL); err == nil && origin.Host != "" {
		// Some services put the key in the path.
		text = strings.ReplaceAll(text, origin.Host+origin.RequestURI(), origin.Host) + httpAdvice(text)
	}
	return c.server.scrub(text)
}
