package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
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

// A stdioTransport runs a server under [proc.Run] and speaks to it through [sdk.IOTransport]. The
// SDK's own CommandTransport leaves grandchildren running, gives up at a line that is not JSON,
// and blocks for ever on a server that does not read.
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
	messages, filtered := io.Pipe()
	ctx, stop := context.WithCancel(ctx)
	c := &stdioConn{input: input, stop: stop, ended: make(chan struct{})}
	t.command.Stdin = stdin
	t.command.Stdout = stdout
	t.command.Stderr = t.log
	go func() {
		defer close(c.ended)
		c.exit = exitError(proc.Run(ctx, t.command))
		_ = stdin.Close()
		_ = stdout.Close()
	}()
	go func() {
		err := copyMessages(filtered, output, t.log)
		_ = output.Close()
		if err == nil {
			<-c.ended
			err = c.exit
		}
		_ = filtered.CloseWithError(err)
	}()
	// copyMessages limits the length of a line, so the SDK's limit is turned off.
	transport := sdk.IOTransport{Reader: messages, Writer: input, MaxLineLength: -1}
	c.Connection, err = transport.Connect(ctx)
	return c, err
}

// copyMessages copies the lines that are JSON-RPC messages, and sends all others to log.
func copyMessages(to io.Writer, from io.Reader, log io.Writer) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if _, err := jsonrpc.DecodeMessage(line); err != nil || !json.Valid(line) {
			_, _ = fmt.Fprintf(log, "%s\n", lines.Bytes())
			continue
		}
		if _, err := fmt.Fprintf(to, "%s\n", line); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%w: it sent a message of over %d MiB", errEnded, longestLine>>20)
	}
	return nil
}

// exitError turns the result of a server's run into the error of its connection.
func exitError(err error) error {
	if _, ok := errors.AsType[*proc.StartError](err); ok {
		return err
	}
	if err == nil {
		return errEnded
	}
	return fmt.Errorf("%w: %w", errEnded, err)
}

// A stdioConn adds a deadline for writes, and the life of the server's process, to the SDK's connection.
type stdioConn struct {
	sdk.Connection
	input   *os.File
	writing sync.Mutex

	stop  func()
	ended chan struct{}
	exit  error // set before ended is closed
}

func (c *stdioConn) Write(ctx context.Context, message jsonrpc.Message) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	interrupted := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = c.input.SetWriteDeadline(time.Now())
	})
	err := c.Connection.Write(ctx, message)
	if !disarm() {
		<-interrupted
		_ = c.input.SetWriteDeadline(time.Time{})
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.stop() // Nothing can follow half a message.
		return ctx.Err()
	}
	if _, pipeFailed := errors.AsType[*os.PathError](err); pipeFailed {
		<-c.ended
		return c.exit
	}
	return err
}

func (c *stdioConn) Close() error {
	_ = c.Connection.Close()
	select {
	case <-c.ended:
	case <-time.After(exitGrace):
	}
	c.stop()
	<-c.ended
	return nil
}
