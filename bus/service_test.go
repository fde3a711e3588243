package bus_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/bustest"
)

func TestCopiesOfALargeRequestShareOneAnswer(t *testing.T) {
	t.Parallel()
	server := bustest.Start(t)
	js, finish := server.JetStream(), make(chan struct{})
	var runs atomic.Int32
	slow := bus.Handle(bus.Command("slow"), func(ctx context.Context, wait bool) (bool, error) {
		if wait {
			runs.Add(1)
			select {
			case <-finish:
			case <-ctx.Done():
			}
		}
		return true, nil
	})
	defer must(server.Connect().Serve(t.Context(), "test", slow)).Stop()
	transit := must(js.CreateObjectStore(t.Context(), jetstream.ObjectStoreConfig{Bucket: "ROTA_TRANSIT"}))
	must(bustest.OnceServed(func() (*jetstream.ObjectInfo, error) { return transit.PutString(t.Context(), "body", "true") }))
	nc := js.Conn()
	// Requests from one sender are taken up in order.
	catchUp := func() {
		must(bustest.OnceServed(func() (*nats.Msg, error) { return nc.Request("rota.cmd.slow", []byte("false"), time.Minute) }))
	}
	latest := must(nc.SubscribeSync("latest"))
	catchUp()
	for _, reply := range []string{"abandoned", "latest"} {
		must(0, nc.PublishMsg(&nats.Msg{Subject: "rota.cmd.slow", Reply: reply, Header: nats.Header{"Rota-Object": {"body"}}}))
	}
	catchUp()
	close(finish)
	if answer := must(latest.NextMsg(time.Minute)); string(answer.Data) != "true\n" || runs.Load() != 1 {
		t.Errorf("answered %q after %d runs", answer.Data, runs.Load())
	}
}
