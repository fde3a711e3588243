package web

import (
	"net"
	"time"

	"github.com/rota-agents/rota/keeper"
)

// limits bound what a client can hold on to. None of the times runs while a handler works.
type limits struct {
	headerSize int
	bodySize   int64

	headerTime time.Duration
	// requestTime is for the headers and the body together.
	requestTime time.Duration
	writeTime   time.Duration
	idleTime    time.Duration
}

var defaultLimits = limits{
	headerSize: 64 << 10,
	// JSON may spell any byte of a note in six, as \u0041.
	bodySize:    6*keeper.MaxSize + 1<<20,
	headerTime:  10 * time.Second,
	requestTime: time.Minute,
	writeTime:   30 * time.Second,
	idleTime:    2 * time.Minute,
}

// An impatientListener gives each write its own deadline. [http.Server.WriteTimeout] would count
// the time that a model takes, and does not reach WebSockets.
type impatientListener struct {
	net.Listener
	writeTime time.Duration
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &impatientConn{Conn: conn, writeTime: l.writeTime}, nil
}

type impatientConn struct {
	net.Conn
	writeTime time.Duration
}

func (c *impatientConn) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.writeTime)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

// CloseWrite is how net/http gets a refusal to a client that is still sending.
func (c *impatientConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
