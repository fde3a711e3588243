package bench

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

var kilobyte = strings.Repeat("word ", 205)[:1024]

// An instant agent keeps a session as a vendor CLI does, and calls no model.
type instant struct{ started, replying func() }

func (instant) Memory() runners.Memory { return runners.VendorMemory }

func (a instant) Run(ctx context.Context, turn runners.Turn) (string, error) {
	a.started()
	if turn.Session.ID == "" {
		if err := turn.Journal.SaveSession(ctx, runners.Session{ID: "s"}); err != nil {
			return "", err
		}
	}
	a.replying()
	return kilobyte, nil
}

// converse runs a thread of two agents in this process to its end.
func (h runningHub) converse(worker *agents.Worker, agent instant, rounds int) {
	spec := threads.Spec{Subject: "Subject", Text: "task", Worker: worker.ID(), Limits: threads.Limits{Rounds: rounds}}
	for _, name := range []string{"ann", "bob"} {
		spec.Agents = append(spec.Agents, threads.Agent{Speaker: threads.Speaker{Name: name}, Runner: "instant", Approval: runners.ReadOnly})
	}
	head, err := h.client.Create(h.Context(), "user", spec)
	if err == nil {
		head, err = worker.Hold(h.Context(), agents.Runners{"ann": agent, "bob": agent}, head)
	}
	if err != nil || head.State.Turns != 1+2*rounds {
		h.Errorf("the thread is %s after %d turns: %v", head.State.Standing(), head.State.Turns, err)
	}
}

func (h runningHub) worker() *agents.Worker {
	worker, err := agents.NewWorker(h.Context(), h.conn, h.client)
	h.check(err)
	h.Cleanup(worker.Close)
	return worker
}

// plainStream is on the hub's own server, so its writes are synced in the same way.
func (h runningHub) plainStream() (publish func(), stream jetstream.Stream) {
	js := h.jetStream()
	stream, err := js.CreateStream(h.Context(), jetstream.StreamConfig{Name: "PLAIN", Subjects: []string{"plain"}})
	h.check(err)
	return func() {
		if _, err := js.Publish(h.Context(), "plain", []byte(kilobyte)); err != nil {
			h.Error(err)
		}
	}, stream
}

func BenchmarkGoalHandover(b *testing.B) {
	const batch = 100
	h := newLab(b).repository("shop").hub()
	publish, stream := h.plainStream()
	consumer, err := stream.OrderedConsumer(b.Context(), jetstream.OrderedConsumerConfig{})
	h.check(err)
	arrived := make(chan time.Time, 1)
	consuming, err := consumer.Consume(func(jetstream.Msg) { arrived <- time.Now() })
	h.check(err)
	defer consuming.Stop()

	worker := h.worker()
	took := compare(b, contender{"publish", func() time.Duration {
		var times []time.Duration
		for range batch {
			began := time.Now()
			publish()
			times = append(times, (<-arrived).Sub(began))
		}
		return median(times)
	}}, contender{"handover", func() time.Duration {
		var times []time.Duration
		var replied time.Time
		h.converse(worker, instant{func() { times = append(times, time.Since(replied)) }, func() { replied = time.Now() }}, batch/2)
		return median(times[1:])
	}})
	goals.Goal{Work: "From a reply to the next turn's start", Beside: "a synced publish to a consumer", Unit: "ms", Own: took[1], Other: took[0], Most: 4}.Record(b)
}

func BenchmarkGoalThousandThreads(b *testing.B) {
	const threadCount, rounds = 1000, 5
	h := newLab(b).repository("shop").hub()
	publish, _ := h.plainStream()
	worker := h.worker()
	allAtOnce := func(name string, work func()) contender {
		return contender{name, func() time.Duration {
			var all sync.WaitGroup
			began := time.Now()
			for range threadCount {
				all.Go(work)
			}
			all.Wait()
			return time.Since(began)
		}}
	}
	forgetPeak(b)
	took := compare(b, allAtOnce("publish", func() {
		for range 2 * rounds {
			publish()
		}
	}), allAtOnce("turns", func() { h.converse(worker, instant{func() {}, func() {}}, rounds) }))
	const each = threadCount * 2 * rounds * 1000
	goals.Goal{Work: "Turns in 1,000 threads at once", Beside: "synced publishes", Unit: "a second", Own: each / took[1], Other: each / took[0], AtLeast: 1.0 / 4}.Record(b)
	goals.Goal{Work: "Their peak memory, with the hub's", Beside: "the bound", Unit: "MiB", Own: memory(b, os.Getpid(), peak) + memory(b, h.pid, peak), Other: 512, Most: 1}.Record(b)
}
