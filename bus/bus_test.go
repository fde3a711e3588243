package bus_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/bustest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func text(e bus.Entry, err error) string {
	var s string
	if err := must(e, err).Decode(&s); err != nil {
		panic(err)
	}
	return s
}

func TestOneWriterWinsAFenceAcrossAFamily(t *testing.T) {
	conn := bustest.Start(t).Connect()
	first := must(conn.Append(t.Context(), bus.Thread("root", "root"), 0, "first"))

	var wins atomic.Int32
	var wg sync.WaitGroup
	for i := range 32 {
		wg.Go(func() {
			_, err := conn.Append(t.Context(), bus.Thread("root", []string{"root", "child"}[i%2]), first, "rival")
			if err == nil {
				wins.Add(1)
			} else if !errors.Is(err, bus.ErrConflict) {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if wins.Load() != 1 {
		t.Errorf("%d writers won", wins.Load())
	}
	if _, err := conn.Append(t.Context(), bus.Thread("other", "other"), 0, "x"); err != nil {
		t.Errorf("another family was fenced too: %v", err)
	}
}

// ackDropper closes the socket instead of delivering the first acknowledgement of a publish.
type ackDropper struct {
	net.Conn
	dropped *atomic.Bool
}

func (d ackDropper) Read(p []byte) (int, error) {
	n, err := d.Conn.Read(p)
	if strings.Contains(string(p[:n]), `"stream":"ROTA_EVENTS"`) && d.dropped.CompareAndSwap(false, true) {
		d.Close()
		return 0, net.ErrClosed
	}
	return n, err
}

func TestAppendRecognisesItsOwnWriteAfterALostAck(t *testing.T) {
	server := bustest.Start(t)
	var dropped atomic.Bool
	conn := must(bus.Connect(t.Context(), bus.Options{Token: bustest.Token, Dial: func(context.Context) (net.Conn, error) {
		socket, err := net.Dial("tcp", server.Addr())
		return ackDropper{socket, &dropped}, err
	}}))
	defer conn.Close()

	seq, err := conn.Append(t.Context(), bus.Thread("a", "a"), 0, "once")
	if end := must(conn.End(t.Context(), bus.Threads())); err != nil || seq != 1 || end != 1 || !dropped.Load() {
		t.Errorf("seq %d, end %d, ack dropped %v, error %v", seq, end, dropped.Load(), err)
	}
}

func TestLargeValuesAreStoredAndCarriedWhole(t *testing.T) {
	server := bustest.Start(t)
	conn := server.Connect()
	large := strings.Repeat("0123456789é\n", 250_000)

	must(conn.Append(t.Context(), bus.Thread("a", "a"), 0, large))
	server.Restart()
	if text(conn.Last(t.Context(), bus.Thread("a", "a"))) != large {
		t.Error("the stored record changed")
	}

	echo := bus.Handle(bus.Command("echo"), func(_ context.Context, in string) (string, error) { return in + "!", nil })
	defer must(conn.Serve(t.Context(), "test", echo)).Stop()
	var out string
	if err := server.Connect().Request(t.Context(), bus.Command("echo"), large, &out); err != nil || out != large+"!" {
		t.Errorf("got %d bytes, error %v", len(out), err)
	}
}

func TestErrorsKeepTheirIdentityAndText(t *testing.T) {
	conn := bustest.Start(t).Connect()
	const message = "no such\r\nNats-Service-Error-Code: forged"
	route := bus.Handle(bus.Command("fail"), func(context.Context, int) (int, error) {
		return 0, bus.ErrNotFound.With("%s", message)
	})
	defer must(conn.Serve(t.Context(), "test", route)).Stop()

	if err := conn.Request(t.Context(), bus.Command("fail"), 1, nil); !errors.Is(err, bus.ErrNotFound) || err.Error() != message {
		t.Errorf("got %v", err)
	}
	if err := conn.Request(t.Context(), bus.Command("fail"), "not a number", nil); !errors.Is(err, bus.ErrInvalid) {
		t.Errorf("a malformed request gave %v", err)
	}
}

func TestFollowMissesNothingAcrossRestarts(t *testing.T) {
	server := bustest.Start(t)
	writer, reader := server.Connect(), server.Connect()
	want := []string{"a", "b", "c", "d"}
	followed := make(chan []string)
	go func() {
		var got []string
		for entry, err := range reader.Follow(t.Context(), bus.Family("r"), 0) {
			if got = append(got, text(entry, err)); len(got) == len(want) {
				break
			}
		}
		followed <- got
	}()
	var seq uint64
	for _, s := range want {
		must(writer.Append(t.Context(), bus.Thread(s, s), 0, "another family"))
		seq = must(writer.Append(t.Context(), bus.Thread("r", s), seq, s))
		server.Restart()
	}
	if diff := cmp.Diff(want, <-followed); diff != "" {
		t.Error(diff)
	}
}

func TestNamesAreNeverSubjectSyntax(t *testing.T) {
	conn := bustest.Start(t).Connect()
	hostile := []string{"*", ">", "a.b", "a b", "a", "A", "", "é", "a\r\nPUB x 0", strings.Repeat("x", 5000)}
	for _, name := range hostile {
		if err := conn.Put(t.Context(), bus.Cursor("p", name), name); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range hostile {
		if got := text(conn.Last(t.Context(), bus.Cursor("p", name))); got != name {
			t.Errorf("%.20q read the record of %.20q", name, got)
		}
	}
}

func TestAStoreHasOneServer(t *testing.T) {
	opts := bus.ServerOptions{Dir: t.TempDir(), Token: "t"}
	first := must(bus.StartServer(opts))
	if _, err := bus.StartServer(opts); !errors.Is(err, bus.ErrStoreLocked) {
		t.Errorf("second server: %v", err)
	}
	first.Shutdown()
	must(bus.StartServer(opts)).Shutdown()
}

func TestServerWantsItsCredential(t *testing.T) {
	addr := bustest.Start(t).Addr()
	if !strings.HasPrefix(addr, "127.0.0.1:") {
		t.Errorf("listening on %s", addr)
	}
	for _, url := range []string{"nats://" + addr, "nats://user:hunter2@" + addr} {
		_, err := bus.Connect(t.Context(), bus.Options{URL: url})
		if err == nil || !strings.Contains(err.Error(), "Authorization") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestNewerRecordsAreRefused(t *testing.T) {
	server := bustest.Start(t)
	conn := server.Connect()
	must(conn.Append(t.Context(), bus.Thread("a", "a"), 0, "now"))

	future := &nats.Msg{Subject: "rota.log.thread.a.a", Header: nats.Header{"Rota-Format": {"2"}}, Data: []byte(`"later"`)}
	js := server.JetStream()
	must(bustest.OnceServed(func() (*jetstream.PubAck, error) { return js.PublishMsg(t.Context(), future) }))

	if _, err := conn.Last(t.Context(), bus.Thread("a", "a")); !errors.Is(err, bus.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestAStandbyLeadsOnlyAfterTheLeader(t *testing.T) {
	server := bustest.Start(t)
	var leading atomic.Int32
	var wg sync.WaitGroup
	for range 3 {
		conn := server.Connect()
		wg.Go(func() {
			err := conn.Lead(t.Context(), "job", func(context.Context) error {
				defer leading.Add(-1)
				if leading.Add(1) > 1 {
					return errors.New("two leaders")
				}
				time.Sleep(100 * time.Millisecond)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestADialErrorEndsTheConnection(t *testing.T) {
	server := bustest.Start(t)
	gone := errors.New("told to stop")
	var dials atomic.Int32
	conn := must(bus.Connect(t.Context(), bus.Options{Token: bustest.Token, Dial: func(context.Context) (net.Conn, error) {
		if dials.Add(1) > 1 {
			return nil, gone
		}
		return net.Dial("tcp", server.Addr())
	}}))
	defer conn.Close()
	server.Restart()
	if _, err := conn.Last(t.Context(), bus.Threads()); !errors.Is(err, gone) {
		t.Errorf("got %v", err)
	}
}

func TestProbesKeepTheirTimeoutWhileADialWaits(t *testing.T) {
	server := bustest.Start(t)
	dialling := make(chan struct{})
	var dials atomic.Int32
	conn := must(bus.Connect(t.Context(), bus.Options{Token: bustest.Token, Dial: func(ctx context.Context) (net.Conn, error) {
		if dials.Add(1) == 1 {
			return net.Dial("tcp", server.Addr())
		}
		close(dialling)
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
			t.Error("a probe waited for the dial")
		}
		return nil, errors.New("no server came")
	}}))
	defer conn.Close()
	if !conn.Reachable(t.Context(), time.Minute) {
		t.Error("a running server is not reachable")
	}
	server.Restart()
	<-dialling
	if conn.Reachable(t.Context(), time.Millisecond) || conn.Answers(t.Context(), bus.WorkerPing("w"), time.Millisecond) {
		t.Error("a probe was answered without a connection")
	}
}

func TestFollowKeepsTheOrderOfSmallLargeAndPiledUpRecords(t *testing.T) {
	for name, topic := range map[string]bus.Topic{"one subject": bus.Thread("r", "r"), "many": bus.Family("r")} {
		t.Run(name, func(t *testing.T) {
			server := bustest.Start(t)
			writer := server.Connect()
			next, stop := iter.Pull2(server.Connect().Follow(t.Context(), topic, 0))
			defer stop()
			var seq uint64
			for round, pile := range []int{1, 1, 3, 100, 1} {
				var want []string
				for i := range pile {
					if want = append(want, fmt.Sprint(round, "/", i)); i == 1 {
						want[i] += strings.Repeat("large", 100<<10)
						must(writer.Append(t.Context(), bus.Thread(want[0], want[0]), 0, "another family"))
					}
					seq = must(writer.Append(t.Context(), bus.Thread("r", "r"), seq, want[i]))
				}
				for _, s := range want {
					if entry, err, _ := next(); text(entry, err) != s {
						t.Fatalf("got %.20q, want %.20q", text(entry, err), s)
					}
				}
			}
		})
	}
}
