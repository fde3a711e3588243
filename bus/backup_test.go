package bus_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/bustest"
)

func check(err error) { must(0, err) }

// fill stores gaps at the start, in the middle and at the end, a large body and a record that expires.
func fill(ctx context.Context, conn *bus.Conn) (head uint64) {
	must(conn.Append(ctx, bus.Ticks("gone"), 0, "purged"))
	head = must(conn.Append(ctx, bus.Thread("a", "a"), 0, "one"))
	must(conn.Append(ctx, bus.Ticks("middle"), 0, "purged"))
	head = must(conn.Append(ctx, bus.Thread("a", "a"), head, strings.Repeat("large ", 400_000)))
	must(conn.Append(ctx, bus.Ticks("last"), 0, "purged"))
	check(conn.Purge(ctx, bus.AllTicks(), 0))
	must(conn.Append(ctx, bus.Session("p", "s"), 0, "step"))
	check(conn.Put(ctx, bus.CommandKey("a", "key", time.Hour), head))
	return head
}

func backup(ctx context.Context, conn *bus.Conn) []byte {
	var file bytes.Buffer
	must(conn.Backup(ctx, &file))
	return file.Bytes()
}

func unzip(file []byte) string {
	return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(file))))))
}

func zip(text string) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	must(io.WriteString(w, text))
	check(w.Close())
	return file.Bytes()
}

// contents is a backup without its own time and checksum.
func contents(file []byte) []string {
	lines := strings.Split(strings.TrimSpace(unzip(file)), "\n")
	_, lines[0], _ = strings.Cut(lines[0], `"ends"`)
	return lines[:len(lines)-1]
}

func TestRestoreKeepsSequencesTimesAndBodies(t *testing.T) {
	t.Parallel()
	ctx, from, target := t.Context(), bustest.Start(t).Connect(), bustest.Start(t)
	head := fill(ctx, from)
	file := backup(ctx, from)
	to := target.Connect()
	must(to.Restore(ctx, bytes.NewReader(file)))
	target.Restart()
	if diff := cmp.Diff(contents(file), contents(backup(ctx, to))); diff != "" {
		t.Errorf("the restored bus differs:\n%.2000s", diff)
	}
	if _, findings, err := to.Verify(ctx); err != nil || len(findings) > 0 {
		t.Errorf("verify: %q, %v", findings, err)
	}
	if _, err := to.Append(ctx, bus.Thread("a", "a"), 0, "stale"); !errors.Is(err, bus.ErrConflict) {
		t.Errorf("the fence started again: %v", err)
	}
	if seq := must(to.Append(ctx, bus.Thread("a", "a"), head, "next")); seq != 6 {
		t.Errorf("the next sequence is %d, want 6", seq)
	}
	if _, err := to.Restore(ctx, bytes.NewReader(file)); !errors.Is(err, bus.ErrNotEmpty) || text(to.Last(ctx, bus.Threads())) != "next" {
		t.Errorf("a second restore: %v", err)
	}
}

// misdirector sends the first chunk of a restore to a subject that nobody serves.
type misdirector struct {
	net.Conn
	done *atomic.Bool
}

func (m misdirector) Write(p []byte) (int, error) {
	if chunk := []byte("PUB $JS.SNAPSHOT.RESTORE."); bytes.Contains(p, chunk) && m.done.CompareAndSwap(false, true) {
		p = bytes.Replace(p, chunk, []byte("PUB $JS.SNAPSHOT.UNHEARD."), 1)
	}
	return m.Conn.Write(p)
}

func TestARestoreWaitsForItsNodeToHearOfTheUpload(t *testing.T) {
	t.Parallel()
	ctx, from, target := t.Context(), bustest.Start(t).Connect(), bustest.Start(t)
	must(from.Append(ctx, bus.Thread("a", "a"), 0, "kept"))
	var misdirected atomic.Bool
	to := must(bus.Connect(ctx, bus.Options{Token: bustest.Token, Dial: func(context.Context) (net.Conn, error) {
		socket, err := net.Dial("tcp", target.Addr())
		return misdirector{socket, &misdirected}, err
	}}))
	defer to.Close()
	if _, err := to.Restore(ctx, bytes.NewReader(backup(ctx, from))); err != nil || !misdirected.Load() {
		t.Fatalf("misdirected %v, error %v", misdirected.Load(), err)
	}
	if got := text(to.Last(ctx, bus.Threads())); got != "kept" {
		t.Errorf("restored %q", got)
	}
}

func TestARestoredRecordStillExpires(t *testing.T) {
	t.Parallel()
	ctx, from, to := t.Context(), bustest.Start(t).Connect(), bustest.Start(t).Connect()
	check(from.Put(ctx, bus.Ask("p", "lasting", 0), "kept"))
	check(from.Put(ctx, bus.Ask("p", "brief", 2*time.Second), "expires"))
	must(to.Restore(ctx, bytes.NewReader(backup(ctx, from))))
	eventually(t, "the record expires", func() bool { return !must(to.Load(ctx, bus.Ask("p", "brief", 0), new(string))) })
	if got := text(to.Last(ctx, bus.Asks("p"))); got != "kept" {
		t.Errorf("got %q", got)
	}
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for began := time.Now(); !ok(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func TestABackupAmongWritersHasAllThatItRefersTo(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), bustest.Start(t).Connect()
	writing, stop := context.WithCancel(ctx)
	var writers sync.WaitGroup
	for i := range 2 {
		writers.Go(func() {
			id := fmt.Sprint("t", i)
			for turn, step := uint64(0), uint64(0); writing.Err() == nil; time.Sleep(time.Millisecond) {
				turn = must(conn.Append(ctx, bus.Thread(id, id), turn, "turn"))
				step = must(conn.Append(ctx, bus.Session("p", id), step, turn))
				check(conn.Put(ctx, bus.CommandKey(id, "latest", 0), turn))
			}
		})
	}
	eventually(t, "they write", func() bool { return must(conn.End(ctx, bus.Events())) > 20 })
	files := [][]byte{backup(ctx, conn), backup(ctx, conn)}
	stop()
	writers.Wait()
	for _, file := range files {
		to := bustest.Start(t).Connect()
		must(to.Restore(ctx, bytes.NewReader(file)))
		for _, topic := range []bus.Topic{bus.Session("p", "t0"), bus.Session("p", "t1"), bus.CommandKeys("t0"), bus.CommandKeys("t1")} {
			var turn uint64
			must(to.Load(ctx, topic, &turn))
			if _, err := to.Get(ctx, bus.Events(), turn); err != nil {
				t.Errorf("turn %d is referred to: %v", turn, err)
			}
		}
	}
}

// onWrite acts when the first bytes of a backup are written, which is after its moment was chosen.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestABackupThatAPurgeOvertakesFails(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), bustest.Start(t).Connect()
	fill(ctx, conn)
	if _, err := conn.Backup(ctx, onWrite(func() { check(conn.Purge(ctx, bus.Session("p", "s"), 0)) })); !errors.Is(err, bus.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestABadBackupIsRefusedAndNothingStored(t *testing.T) {
	t.Parallel()
	ctx, from, to := t.Context(), bustest.Start(t).Connect(), bustest.Start(t).Connect()
	must(from.Append(ctx, bus.Thread("a", "a"), must(from.Append(ctx, bus.Thread("a", "a"), 0, "one")), "two"))
	file := backup(ctx, from)
	plain := unzip(file)
	lines := strings.SplitAfter(plain, "\n")
	bad := map[string][]byte{
		"edited": zip(strings.Replace(plain, `"one"`, `"eno"`, 1)), "a record less": zip(strings.Join(lines[:3], "") + lines[5]),
		"no last line": zip(strings.Join(lines[:5], "")), "twice": append(bytes.Clone(file), file...), "unpacked": []byte(plain), "other": zip("{}\n"),
	}
	for size := range file {
		bad[fmt.Sprint("cut at ", size)] = file[:size]
	}
	for at := range plain {
		bad[fmt.Sprint("changed at ", at)] = zip(plain[:at] + string(plain[at]^1) + plain[at+1:])
	}
	for name, file := range bad {
		if _, err := to.Restore(ctx, bytes.NewReader(file)); !errors.Is(err, bus.ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, field := range []string{`"rota_backup":`, `"format":`} {
		if _, err := to.Restore(ctx, bytes.NewReader(zip(strings.Replace(plain, field, field+"9", 1)))); !errors.Is(err, bus.ErrNewerFormat) {
			t.Errorf("a newer %s %v", field, err)
		}
	}
	if !must(to.Empty(ctx)) {
		t.Error("something was stored")
	}
}

// failing is a file that can be read only so many times.
type failing struct {
	*bytes.Reader
	passes int
	err    error
}

func (f *failing) Seek(offset int64, whence int) (int64, error) {
	if f.passes--; f.passes < 0 {
		return 0, f.err
	}
	return f.Reader.Seek(offset, whence)
}

func TestHalfARestoreIsNotServedAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	ctx, from, target := t.Context(), bustest.Start(t).Connect(), bustest.Start(t)
	fill(ctx, from)
	file := backup(ctx, from)
	for passes := 1; passes < 5; passes++ {
		if _, err := target.Connect().Restore(ctx, &failing{bytes.NewReader(file), passes, io.ErrClosedPipe}); !errors.Is(err, io.ErrClosedPipe) {
			t.Fatalf("after %d passes: %v", passes, err)
		}
		for _, topic := range []bus.Topic{bus.Events(), bus.Session("p", "s"), bus.Projects()} {
			if _, err := target.Connect().Last(ctx, topic); !errors.Is(err, bus.ErrDamaged) {
				t.Errorf("after %d passes, a read gives %v", passes, err)
			}
		}
	}
	target.Restart()
	must(target.Connect().Restore(ctx, bytes.NewReader(file)))
	if diff := cmp.Diff(contents(file), contents(backup(ctx, target.Connect()))); diff != "" {
		t.Errorf("the restored bus differs:\n%.2000s", diff)
	}
}

func TestARestoreKeepsNothingOfOneThatWasCutOff(t *testing.T) {
	t.Parallel()
	ctx, full, small, to := t.Context(), bustest.Start(t).Connect(), bustest.Start(t).Connect(), bustest.Start(t).Connect()
	fill(ctx, full)
	must(small.Append(ctx, bus.Thread("b", "b"), 0, "alone"))
	// It must also give up when the bus is away, and not try for ever.
	patient, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if _, err := to.Restore(patient, &failing{bytes.NewReader(backup(ctx, full)), 4, bus.ErrUnavailable}); !errors.Is(err, bus.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	file := backup(ctx, small)
	must(to.Restore(ctx, bytes.NewReader(file)))
	if diff := cmp.Diff(contents(file), contents(backup(ctx, to))); diff != "" {
		t.Errorf("the restored bus differs:\n%.2000s", diff)
	}
}
