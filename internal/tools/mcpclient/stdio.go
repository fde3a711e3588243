package mcpclient

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rota-agents/rota/internal/base/proc"
)

const (
	longestLine = 128 << 20
	// exitGrace is how long a server has to leave by itself once its input is closed.
	exitGrace = time.Second
)

// errEnded marks a failure after which a server's process is of no more use.
var errEnded = errors.New("it stopped")

// A stdioTransport stands in for the SDK's, which leaves grandchildren running, gives up at a
// line that is not JSON, and blocks for ever on a server that does not read.
type stdioTransport struct {
	command proc.Command
	log     *tail
}

// Connect starts the server, which lives until ctx ends or the connection is closed.
func (t stdioTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, stdout := io.Pipe()
	ctx, stop := context.WithCancel(ctx)
	c := &stdioConn{input: input, output: output, lines: bufio.NewScanner(output), log: t.log, stop: stop, ended: make(chan struct{})}
	c.lines.Buffer(nil, longestLine)
	t.command.Stdin, t.command.Stdout, t.command.Stderr = stdin, stdout, t.log
	go func() {
		defer close(c.ended)
		c.exit = proc.Run(ctx, t.command)
		_, _ = stdin.Close(), stdout.Close()
	}()
	return c, nil
}

type stdioConn struct {
	input   *os.File
	writing sync.Mutex
	output  io.Closer
	lines   *bufio.Scanner
	log     *tail

	stop  func()
	ended chan struct{}
	exit  error
}

func (c *stdioConn) SessionID() string { return "" }

func (c *stdioConn) Read(context.Context) (jsonrpc.Message, error) {
	for c.lines.Scan() {
		if message, err := jsonrpc.DecodeMessage(slices.Clone(c.lines.Bytes())); err == nil {
			return message, nil
		}
		_, _ = fmt.Fprintf(c.log, "%s\n", c.lines.Bytes())
	}
	if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("%w: it sent a message of over %d MiB", errEnded, longestLine>>20)
	}
	return nil, c.end()
}

func (c *stdioConn) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	interrupted := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = c.input.SetWriteDeadline(time.Now())
	})
	_, err = c.input.Write(append(data, '\n'))
	if !disarm() {
		<-interrupted
		_ = c.input.SetWriteDeadline(time.Time{})
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.stop() // Nothing can follow half a message.
		return ctx.Err()
	}
	if err != nil {
		return c.end()
	}
	return nil
}

// end waits for the server to be gone, and says how it went.
func (c *stdioConn) end() error {
	<-c.ended
	if _, ok := errors.AsType[*proc.StartError](c.exit); ok {
		return c.exit
	}
	if c.exit == nil {
		return errEnded
	}
	return fmt.Errorf("%w: %w", errEnded, c.exit)
}

func (c *stdioConn) Close() error {
	_, _ = c.input.Close(), c.output.Close()
	select {
	case <-c.ended:
	case <-time.After(exitGrace):
	}
	c.stop()
	<-c.ended
	return nil
}
