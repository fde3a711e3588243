package bench

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/threads"
)

// BenchmarkGoalLongThread resumes an agent that keeps a session. Each of its rounds adds a few turns to both threads.
func BenchmarkGoalLongThread(b *testing.B) {
	var contenders []contender
	for _, length := range []int{10, 10_000} {
		shop := newLab(b).repository("shop")
		shop.withAgents("done", "instant")
		h := shop.hub()
		open, run := shop.run("rota", "thread", "new", "task"), shop.run("rota", "thread", "new", "-a", "instant", "--rounds", "1", "task")
		for _, id := range []string{open, run} {
			for range length - 1 {
				_, _, err := h.client.Post(b.Context(), id, "user", threads.Post{Text: kilobyte})
				h.check(err)
			}
		}
		name := fmt.Sprint("@", length)
		contenders = append(contenders,
			contender{"post" + name, func() time.Duration { return shop.timed("rota", "post", open, "--as", "user", "This is a turn.") }},
			contender{"wait" + name, func() time.Duration { return shop.timed("rota", "wait", open, "--as", "bob") }},
			shop.answering("resume"+name, "rota", "run", "--resume", run, "--rounds", "1"))
	}
	took := compare(b, contenders...)
	for i, command := range []string{"post", "wait", "run --resume"} {
		goals.Goal{Work: "`rota " + command + "` at turn 10,000", Beside: "at turn 10", Unit: "ms", Own: took[3+i], Other: took[i], Most: 1.5}.Record(b)
	}
}

func BenchmarkGoalLargeStore(b *testing.B) {
	testenv.RequireReal(b, "time")
	var contenders []contender
	sizes := [2][]float64{}
	for i, turns := range []int{100_000, 1_000_000} {
		shop := newLab(b).repository("shop")
		id := shop.fill(1000, turns)
		contenders = append(contenders, contender{fmt.Sprint(turns), func() time.Duration {
			defer shop.run("rota", "hub", "stop")
			began := time.Now()
			client := max(shop.peakOnce("rota", "thread", "list"), shop.peakOnce("rota", "thread", "show", id, "--last", "100"))
			took := time.Since(began)
			sizes[i] = append(sizes[i], client+memory(b, shop.address().PID, peak))
			return took
		}})
	}
	took := compare(b, contenders...)
	goals.Goal{Work: "Start, list and show 100 turns, with 1,000,000 stored", Beside: "100,000", Unit: "ms", Own: took[1], Other: took[0], Most: 2}.Record(b)
	goals.Goal{Work: "Their peak memory, with the hub's", Beside: "100,000", Unit: "MiB", Own: slices.Max(sizes[1]), Other: slices.Max(sizes[0]), Most: 2}.Record(b)
}

// fill starts threads, and gives them turns in rotation. It returns the id of one. The turns are
// written with the hub stopped and without syncs, since that would take a quarter of an hour.
func (f folder) fill(threadCount, turns int) string {
	h := f.hub()
	heads := make([]threads.Record, threadCount)
	for i := range heads {
		var err error
		heads[i], err = h.client.Create(f.Context(), "user", threads.Spec{Subject: fmt.Sprint("Subject ", i), Text: "task"})
		f.check(err)
	}
	h.conn.Close()
	f.run("rota", "hub", "stop")

	js, stop := f.openStore()
	seq := heads[threadCount-1].Seq
	for n := threadCount; n < turns; n++ {
		r := &heads[n%threadCount]
		r.State.Turns++
		r.Time = time.Now().UTC()
		r.Turn = &threads.Turn{N: r.State.Turns, Author: r.State.LastSpeaker, Time: r.Time, Text: kilobyte[:200]}
		r.PrevTurn, r.Seq = r.Seq, 0
		data, _ := json.Marshal(r)
		_, err := js.PublishMsgAsync(&nats.Msg{Subject: fmt.Sprintf("rota.log.thread.%s.%[1]s", r.State.ID), Data: data, Header: nats.Header{"Rota-Format": {"1"}}},
			jetstream.WithStallWait(patience))
		f.check(err)
		seq++
		r.Seq = seq
	}
	<-js.PublishAsyncComplete()
	stop()

	id := heads[0].State.ID
	if shown := f.run("rota", "thread", "show", id, "--last", "100"); strings.Count(shown, kilobyte[:199]) < 99 {
		f.Fatalf("the filled thread shows %.500s", shown)
	}
	f.run("rota", "hub", "stop")
	return id
}

func (l *lab) openStore() (js jetstream.JetStream, stop func()) {
	ns, err := server.NewServer(&server.Options{JetStream: true, StoreDir: l.state("store"), DontListen: true, NoSigs: true})
	l.check(err)
	ns.Start()
	nc, err := nats.Connect("", nats.InProcessServer(ns))
	l.check(err)
	js, err = jetstream.New(nc, jetstream.WithPublishAsyncMaxPending(1000))
	l.check(err)
	return js, func() {
		nc.Close()
		ns.Shutdown()
		ns.WaitForShutdown()
	}
}
