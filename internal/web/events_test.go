package web

import (
	"fmt"
	"testing"

	"github.com/coder/websocket"
)

func TestEverySocketGetsChangesFromElsewhereInOrder(t *testing.T) {
	s := start(t, Options{})
	s.save("a", "before the sockets")
	talker, gone := s.socket("/"), s.socket("/ws")
	sockets := []*websocket.Conn{talker, s.socket("/ws")}
	s.must(talker.Write(t.Context(), websocket.MessageText, []byte("ignored")))
	s.must(gone.Close(websocket.StatusNormalClosure, ""))

	s.save("a/b", "x")
	_, err := s.notes.Move(t.Context(), "a", "z")
	s.must(err)
	s.must(s.notes.Delete(t.Context(), "#Z"))
	for _, socket := range sockets {
		for _, want := range []string{"keeper:saved <nil> a/b", "keeper:moved a z", "keeper:moved a/b z/b", "keeper:deleted <nil> z"} {
			event := s.event(socket)
			tag := event["tag"]
			if item, ok := event["item"].(map[string]any); ok {
				tag = item["tag"]
			}
			equal(t, fmt.Sprintf("%v %v %v", event["type"], event["oldTag"], tag), want)
		}
	}
}

func TestASocketIsToldWhenTheBusIsLost(t *testing.T) {
	s := start(t, Options{})
	socket := s.socket("/ws")
	s.conn.Close()
	_, err := nextEvent(socket)
	equal(t, websocket.CloseStatus(err), websocket.StatusTryAgainLater)
}
