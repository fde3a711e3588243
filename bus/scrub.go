package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rota-agents/rota/internal/base/pause"
)

const (
	// scrubPeriod is how often all blocks are read, for damage that leaves a file's size and time alone.
	scrubPeriod = 24 * time.Hour
	// scrubPatience is how long that may take.
	scrubPatience = time.Hour
)

var scrubEndpoint = Hub("scrub")

// scrub asks an embedded server to check its files. An external server does not answer, which counts as no
// damage.
func (c *Conn) scrub(ctx context.Context) error {
	return c.retryFrom(ctx, scrubPatience, Endpoint{}, func(ctx context.Context) error {
		switch reply, err := c.nc.RequestWithContext(ctx, scrubEndpoint.subject, nil); {
		case errors.Is(err, nats.ErrNoResponders):
			return nil
		case err != nil:
			return err
		case len(reply.Data) > 0:
			return damageFromText(string(reply.Data))
		}
		return nil
	})
}

func (g *guard) answerScrub(request *nats.Msg) {
	err := g.scrub()
	if g.conn.Err() != nil {
		return
	}
	var answer []byte
	if err != nil {
		answer = []byte(err.Error())
	}
	_ = request.Respond(answer)
	_ = g.conn.nc.Flush()
	_ = g.report(err)
}

func (g *guard) scrubDaily() {
	// The wait is at least a second, so that a hub that was started for one command answers that first. It is
	// at most an hour, since timers stand still while a machine sleeps.
	for pause.For(g.conn.life, min(max(g.untilScrub(), time.Second), time.Hour)) == nil {
		if g.untilScrub() > 0 {
			continue
		}
		if err := g.scrub(); g.conn.Err() != nil || g.report(err) != nil {
			return
		}
	}
}

func (g *guard) untilScrub() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Until(g.marks.Scrubbed.Add(scrubPeriod))
}

// scrub checks the marks and every block. It gives up when the guard stops.
func (g *guard) scrub() error {
	if err := g.update(); err != nil {
		return err
	}
	g.mu.Lock()
	m := g.marks
	g.mu.Unlock()
	if err := m.scrub(g.conn.life, g.server.opts.Dir); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.marks.Scrubbed = time.Now().UTC()
	return nil
}
