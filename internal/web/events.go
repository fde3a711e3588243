package web

import (
	"context"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/keeper"
)

// An eventSocket sends changes to WebSockets. Each follows the bus on its own, so there is no
// queue, and a slow one holds up only itself until the limit on a write drops it.
type eventSocket struct {
	notes *ops.Notes
}

func wantsSocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

func (e eventSocket) serve(w http.ResponseWriter, r *http.Request) error {
	ctx, leave := context.WithCancel(r.Context())
	defer leave()
	// The place is taken first, so that nothing after the handshake is missed.
	changes, err := e.notes.Changes(ctx)
	if err != nil {
		return err
	}
	serveSocket(w, r, func(connected, open context.Context, socket *websocket.Conn) {
		defer context.AfterFunc(connected, leave)()
		send(open, socket, changes)
	})
	return nil
}

// serveSocket returns when the socket is closed. feed is to return once ctx ends, which it does if
// the client goes first, and to write with open.
func serveSocket(w http.ResponseWriter, r *http.Request, feed func(ctx, open context.Context, socket *websocket.Conn)) {
	socket, err := websocket.Accept(&jsonErrors{ResponseWriter: w}, r, nil)
	if err != nil {
		// Accept replies to a handshake that it refuses.
		return
	}
	ctx, leave := context.WithCancel(r.Context())
	defer leave()
	// The library cuts a socket whose context ends, so it gets one that leaves time to say goodbye.
	open, cut := context.WithCancel(context.WithoutCancel(ctx))
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cut()
	helpers.Go(func() {
		defer leave()
		discardMessages(open, socket)
	})
	helpers.Go(func() {
		defer cut()
		<-ctx.Done()
		select {
		case <-time.After(farewell):
		case <-open.Done():
		}
	})

	status := websocket.StatusTryAgainLater
	reason := "the events were interrupted: connect again"
	feed(ctx, open, socket)
	if ctx.Err() != nil {
		status = websocket.StatusGoingAway
		reason = errStopping.Error()
	}
	leave()
	_ = socket.Close(status, reason)
}

// send goes on until the bus or the socket fails.
func send(ctx context.Context, socket *websocket.Conn, changes iter.Seq2[keeper.Change, error]) {
	for change, err := range changes {
		if err == nil && change.Kind() != "" {
			err = wsjson.Write(ctx, socket, eventOf(change))
		}
		if err != nil {
			return
		}
	}
}

// discardMessages keeps reading, which is what answers pings and notices a close.
func discardMessages(ctx context.Context, socket *websocket.Conn) {
	for {
		_, message, err := socket.Reader(ctx)
		if err == nil {
			_, err = io.Copy(io.Discard, message)
		}
		if err != nil {
			return
		}
	}
}
