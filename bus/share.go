package bus

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// Share lets in the clients that arrive at a listener, over TLS unless config is nil. They need
// the server's token like any other. It returns when ctx ends, and closes the listener.
//
// NATS has one port for clients, and TLS on that would bind those on this machine too.
func (s *Server) Share(ctx context.Context, listener net.Listener, config *tls.Config) error {
	var relays sync.WaitGroup
	defer relays.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for ctx.Err() == nil {
		client, err := listener.Accept()
		if err != nil {
			// Accept can fail for a while, as when no file descriptor is left. Strangers who cause that must
			// not be able to end the hub.
			time.Sleep(50 * time.Millisecond)
			continue
		}
		relays.Go(func() { s.relay(ctx, client, config) })
	}
	return context.Cause(ctx)
}

func (s *Server) relay(ctx context.Context, socket net.Conn, config *tls.Config) {
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", s.Addr())
	if err != nil {
		return
	}
	defer server.Close()
	client := socket
	fromServer := bufio.NewReader(server)
	if config != nil {
		if client, err = startTLS(ctx, socket, fromServer, config); err != nil {
			return
		}
	}
	var upstream sync.WaitGroup
	upstream.Go(func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	})
	_, _ = io.Copy(client, fromServer)
	_ = socket.Close()
	upstream.Wait()
}

// startTLS passes on the server's greeting, marked so that the client answers with a handshake.
func startTLS(ctx context.Context, client net.Conn, fromServer *bufio.Reader, config *tls.Config) (net.Conn, error) {
	greeting, err := fromServer.ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	var info map[string]json.RawMessage
	if err := json.Unmarshal(bytes.TrimPrefix(greeting, []byte("INFO ")), &info); err != nil {
		return nil, err
	}
	info["tls_required"] = json.RawMessage("true")
	if greeting, err = json.Marshal(info); err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(client, "INFO %s\r\n", greeting); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	secured := tls.Server(client, config)
	return secured, secured.HandshakeContext(ctx)
}
