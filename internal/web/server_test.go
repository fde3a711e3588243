package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/coder/websocket"

	"github.com/rota-agents/rota/keeper"
)

// stalling has a model that works until its request ends, and says when it starts and stops.
func stalling() (opts Options, started, stopped chan struct{}) {
	started, stopped = make(chan struct{}), make(chan struct{})
	model := func(ctx context.Context, _ string) (string, error) {
		defer close(stopped)
		close(started)
		<-ctx.Done()
		return "", ctx.Err()
	}
	return Options{Model: func(context.Context, string, string) (keeper.Model, error) { return model, nil }}, started, stopped
}

func (s *site) sendDocRequest() net.Conn {
	return s.send(s.head("POST /api/keeper/doc", fmt.Sprint("Content-Length: ", len(docRequest))) + docRequest)
}

// TestMain finds the goroutines that any of these clients leaves behind.
func TestStoppingEndsEveryKindOfClient(t *testing.T) {
	opts, started, _ := stalling()
	s := start(t, opts)
	silent, halfSent := s.send(""), s.send(s.head("POST /api/keeper", "Content-Length: 100")+"{")
	s.socket("/ws") // This one never reads, so it does not answer the closing.
	socket, working := s.socket("/ws"), s.sendDocRequest()
	await(t, started)

	s.must(s.stop())
	_, err := nextEvent(socket)
	equal(t, websocket.CloseStatus(err), websocket.StatusGoingAway)
	s.endsWith(working, " 503 ")
	s.endsWith(silent, "")
	s.endsWith(halfSent, "")
	if _, err := s.listener.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the listener gave %v", err)
	}
}

func TestAModelStopsWhenItsClientLeaves(t *testing.T) {
	opts, started, stopped := stalling()
	s := start(t, opts)
	conn := s.sendDocRequest()
	await(t, started)
	s.must(conn.Close())
	await(t, stopped)
}

func TestStoppingWaitsForAChangeToBeReported(t *testing.T) {
	started, release, reported := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	s := start(t, Options{})
	s.onChange = func(ctx context.Context, _ ...string) {
		close(started)
		<-release
		reported <- ctx.Err()
	}
	const body = `{"tag":"a","content":"x"}`
	conn := s.send(s.head("POST /api/keeper", fmt.Sprint("Content-Length: ", len(body))) + body)
	await(t, started)
	stopped := make(chan error, 1)
	go func() { stopped <- s.stop() }()
	s.endsWith(conn, "")
	equal(t, len(stopped), 0)
	close(release)
	s.must(await(t, reported))
	s.must(await(t, stopped))
}
