package bus_test

import (
	"errors"
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/bustest"
)

func TestUpdateEditsAgainAfterARivalAndStoresNothingOnARefusal(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	conn := bustest.Start(t).Connect()
	topic := bus.Ticks("a")

	sum, seq, err := bus.Update(ctx, conn, topic, func(n int, seq uint64) (int, error) {
		if seq == 0 {
			must(conn.Append(ctx, topic, 0, 10))
		}
		return n + 1, nil
	})
	if sum != 11 || err != nil {
		t.Fatalf("got %d, %v, want the rival's 10 and 1 more", sum, err)
	}

	_, _, err = bus.Update(ctx, conn, topic, func(int, uint64) (int, error) { return 0, bus.ErrConflict })
	if !errors.Is(err, bus.ErrConflict) || must(conn.Last(ctx, topic)).Seq != seq {
		t.Errorf("a refusal gave %v, or stored something", err)
	}
}
