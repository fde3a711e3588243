package bus_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/bustest"
)

func TestALostStreamIsNeitherEmptyNorMadeAgain(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 1<<20)
	for name, topic := range map[string]bus.Topic{
		"ROTA_EVENTS": bus.Thread("a", "a"), "ROTA_SESSIONS": bus.Session("p", "s"), "ROTA_STATE": bus.Cursor("p", "c"), "OBJ_ROTA_RECORDS": bus.Thread("a", "a"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := bustest.Start(t)
			before, js := server.Connect(), server.JetStream()
			must(before.Append(t.Context(), topic, 0, large))
			must(0, js.DeleteStream(t.Context(), name))

			for _, conn := range []*bus.Conn{before, server.Connect()} {
				_, readErr := conn.Last(t.Context(), topic)
				_, writeErr := conn.Append(t.Context(), topic, 0, large)
				for _, err := range []error{readErr, writeErr} {
					if err == nil || !strings.Contains(err.Error(), "lost its stream "+name) {
						t.Errorf("got %v", err)
					}
				}
			}
			if _, err := js.Stream(t.Context(), name); !errors.Is(err, jetstream.ErrStreamNotFound) {
				t.Errorf("the stream is back: %v", err)
			}
		})
	}
}

func TestClientsThatRaceToMakeTheStreamsMissNone(t *testing.T) {
	t.Parallel()
	server := bustest.Start(t)
	var clients sync.WaitGroup
	for _, name := range strings.Fields("a b c d") {
		for _, topic := range []bus.Topic{bus.Thread(name, name), bus.Session("p", name), bus.Cursor("p", name)} {
			conn := server.Connect()
			clients.Go(func() {
				if _, err := conn.Append(t.Context(), topic, 0, name); err != nil {
					t.Error(err)
				}
			})
		}
	}
	clients.Wait()
}

func TestWithoutCredentials(t *testing.T) {
	if got := bus.WithoutCredentials("me:p@ss/w@a:1, tls://token@b,nats://c"); got != "a:1, tls://b,nats://c" {
		t.Error(got)
	}
}
