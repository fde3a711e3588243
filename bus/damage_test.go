package bus_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/bustest"
)

func openStore(t *testing.T, dir string) (*bus.Server, *bus.Conn) {
	t.Helper()
	s, err := bus.StartServer(bus.ServerOptions{Dir: dir, Token: "token"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Shutdown)
	return s, must(s.Connect(t.Context()))
}

func copyOf(t *testing.T, dir string) string {
	to := filepath.Join(t.TempDir(), "store")
	check(os.CopyFS(to, os.DirFS(dir)))
	return to
}

func files(dir string) map[string]string {
	all := map[string]string{}
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[path] = string(must(os.ReadFile(path)))
		}
		return err
	}))
	return all
}

func streamFile(dir, stream, name string) string {
	return filepath.Join(dir, "jetstream", "$G", "streams", stream, name)
}

func edit(path string, change func([]byte) []byte) {
	check(os.WriteFile(path, change(must(os.ReadFile(path))), 0o600))
}

func flip(near string) func([]byte) []byte {
	return func(data []byte) []byte {
		data[bytes.Index(data, []byte(near))] ^= 1
		return data
	}
}

const (
	storedTurns = 45
	// first and last are the blocks that hold them.
	first, last = "ROTA_EVENTS/msgs/1.blk", "ROTA_EVENTS/msgs/2.blk"
)

// twoStores returns a store of two blocks as a crash leaves it, and as a clean stop does.
func twoStores(t *testing.T) (crashed, stopped string) {
	stopped = t.TempDir()
	s, conn := openStore(t, stopped)
	check(conn.Put(t.Context(), bus.Link("a", "b"), "linked"))
	must(conn.Append(t.Context(), bus.Session("p", "s"), 0, strings.Repeat("body ", 100_000)))
	for seq := range uint64(storedTurns) {
		must(conn.Append(t.Context(), bus.Thread("a", "a"), seq, fmt.Sprintf("turn-%d-%200000d", seq+1, 0)))
	}
	eventually(t, "the marks follow", func() bool {
		return strings.Contains(string(must(os.ReadFile(filepath.Join(stopped, "marks.json")))), fmt.Sprintf(`"last":%d,`, storedTurns))
	})
	crashed = copyOf(t, stopped)
	s.Shutdown()
	return crashed, stopped
}

func staysRefused(t *testing.T, dir string) {
	t.Helper()
	for range 2 {
		if s, err := bus.StartServer(bus.ServerOptions{Dir: dir, Token: "token"}); err == nil {
			s.Shutdown()
			t.Fatal("it was opened")
		} else if !errors.Is(err, bus.ErrDamaged) {
			t.Fatal(err)
		}
	}
}

func salvagesAllBut(t *testing.T, dir, damagedFile string, lostTurns int) {
	t.Helper()
	var rescued bytes.Buffer
	check(bus.Salvage(t.Context(), dir, &rescued))
	plain := unzip(rescued.Bytes())
	if got := strings.Count(plain, `"turn-`); got != storedTurns-lostTurns || !strings.Contains(plain, fmt.Sprintf(`"ROTA_EVENTS":%d`, storedTurns)) {
		t.Errorf("%d turns were saved, with the head %.200s", got, plain)
	}
	for text, stream := range map[string]string{"linked": "ROTA_STATE", "body body": "OBJ_ROTA_RECORDS"} {
		if saved := strings.Contains(plain, text); saved == strings.HasPrefix(damagedFile, stream) {
			t.Errorf("%q was saved: %t", text, saved)
		}
	}
}

func TestDamageIsReportedWhenTheStoreIsOpened(t *testing.T) {
	t.Parallel()
	crashed, stopped := twoStores(t)
	remove := func([]byte) []byte { return nil }
	for name, c := range map[string]struct {
		file   string
		change func([]byte) []byte
		// lost is the number of turns that cannot be saved, if it is known.
		lost int
	}{
		"a cut tail":             {last, func(b []byte) []byte { return b[:len(b)-500] }, 1},
		"a whole record less":    {last, func(b []byte) []byte { return b[:bytes.LastIndex(b, []byte("rota.log.thread.a.a"))-22] }, 1},
		"a bit in the last":      {last, flip("turn-43-"), 1},
		"a bit in the first":     {first, flip("turn-2-"), 1},
		"a missing first block":  {first, remove, -1},
		"a missing last block":   {last, remove, -1},
		"half the configuration": {filepath.Join("ROTA_EVENTS", "meta.inf"), func(b []byte) []byte { return b[:len(b)/2] }, 0},
		"a bit in a link":        {filepath.Join("ROTA_STATE", "msgs", "1.blk"), flip("linked"), 0},
		"a bit in a large body":  {filepath.Join("OBJ_ROTA_RECORDS", "msgs", "1.blk"), flip("body body"), 0},
	} {
		for how, source := range map[string]string{"crash": crashed, "stop": stopped} {
			t.Run(name+" after a "+how, func(t *testing.T) {
				dir := copyOf(t, source)
				path := streamFile(dir, c.file, "")
				if edit(path, c.change); must(os.Stat(path)).Size() == 0 {
					check(os.Remove(path))
				}
				staysRefused(t, dir)
				if c.lost >= 0 && how == "crash" {
					salvagesAllBut(t, dir, c.file, c.lost)
				}
			})
		}
	}
	t.Run("a write that a crash cut off is no damage", func(t *testing.T) {
		dir := copyOf(t, crashed)
		edit(streamFile(dir, last, ""), func(b []byte) []byte { return append(b, b[:1000]...) })
		_, conn := openStore(t, dir)
		if _, findings, err := conn.Verify(t.Context()); err != nil || len(findings) > 0 || must(conn.End(t.Context(), bus.Events())) != storedTurns {
			t.Errorf("%q, %v", findings, err)
		}
	})
}

func TestDamageIsFoundWhileTheServerRuns(t *testing.T) {
	t.Parallel()
	_, stopped := twoStores(t)
	t.Run("damage under a running server ends it", func(t *testing.T) {
		dir := copyOf(t, stopped)
		s, conn := openStore(t, dir)
		edit(streamFile(dir, first, ""), flip("turn-2-"))
		if _, _, err := conn.Verify(t.Context()); !errors.Is(err, bus.ErrDamaged) {
			t.Fatalf("verify: %v", err)
		}
		if <-s.Failed(); !errors.Is(s.Err(), bus.ErrDamaged) {
			t.Errorf("it failed with %v", s.Err())
		}
	})
	for name, spoil := range map[string]func(dir string){
		"a lost block":    func(dir string) { check(os.Remove(streamFile(dir, first, ""))) },
		"a cut block":     func(dir string) { check(os.Truncate(streamFile(dir, first, ""), 3<<20)) },
		"a bit in a link": func(dir string) { edit(streamFile(dir, "ROTA_STATE", "msgs/1.blk"), flip("linked")) },
	} {
		t.Run(name+" under a running server gives no backup, however often that is tried", func(t *testing.T) {
			dir := copyOf(t, stopped)
			_, conn := openStore(t, dir)
			spoil(dir)
			for try := range 3 {
				records, err := conn.Backup(t.Context(), io.Discard)
				if !errors.Is(err, bus.ErrDamaged) && (try > 0 || !errors.Is(err, bus.ErrConflict)) {
					t.Errorf("try %d: %d records, %v", try, records, err)
				}
			}
		})
	}
	t.Run("a server that runs for a day finds it unasked", func(t *testing.T) {
		dir := copyOf(t, stopped)
		edit(streamFile(dir, first, ""), flip("turn-2-"))
		// The blocks must seem unchanged, or the start reads them all.
		for _, file := range []string{first, last} {
			check(os.Chtimes(streamFile(dir, file, ""), time.Time{}, must(os.Stat(streamFile(stopped, file, ""))).ModTime()))
		}
		edit(filepath.Join(dir, "marks.json"), func(b []byte) []byte {
			almostDue := time.Now().Add(3*time.Second - 24*time.Hour).Format(time.RFC3339)
			return regexp.MustCompile(`"scrubbed":"[^"]*"`).ReplaceAll(b, []byte(`"scrubbed":"`+almostDue+`"`))
		})
		s, _ := openStore(t, dir)
		eventually(t, "it fails", func() bool { return errors.Is(s.Err(), bus.ErrDamaged) })
	})
}

func TestAStartThatWasCutShortLeavesNoListOfBlocks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, _ := openStore(t, dir)
	s.Shutdown()
	marks, list := filepath.Join(dir, "marks.json"), filepath.Join(dir, "closed.json")
	must(os.Stat(list))
	check(errors.Join(os.Remove(marks), os.Mkdir(marks, 0o700)))
	if _, err := bus.StartServer(bus.ServerOptions{Dir: dir, Token: "token"}); err == nil {
		t.Fatal("it started without its marks")
	}
	// The server has run, and may have dropped a block of expired records.
	if _, err := os.Stat(list); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the list is still there: %v", err)
	}
}

func TestACrashJustAfterAPurgeIsNoDamage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, conn := openStore(t, dir)
	head := must(conn.Append(t.Context(), bus.Thread("a", "a"), must(conn.Append(t.Context(), bus.Thread("a", "a"), 0, "one")), "two"))
	must(conn.Append(t.Context(), bus.Session("p", "s"), 0, "step"))
	s.Shutdown()
	before := must(os.ReadFile(filepath.Join(dir, "marks.json")))
	_, conn = openStore(t, dir)
	check(errors.Join(conn.Purge(t.Context(), bus.Thread("a", "a"), head), conn.Purge(t.Context(), bus.Session("p", "s"), 0)))
	crashed := copyOf(t, dir)
	check(os.WriteFile(filepath.Join(crashed, "marks.json"), before, 0o600))
	_, conn = openStore(t, crashed)
	if _, findings, err := conn.Verify(t.Context()); err != nil || len(findings) > 0 {
		t.Errorf("%q, %v", findings, err)
	}
}

func TestANewerStoreIsLeftUntouched(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	s, conn := openStore(t, source)
	fill(t.Context(), conn)
	s.Shutdown()
	for file, field := range map[string]string{"marks.json": `"format":`, streamFile("", "ROTA_SESSIONS", "meta.inf"): `"rota.format":"`} {
		dir := copyOf(t, source)
		edit(filepath.Join(dir, file), func(b []byte) []byte { return bytes.Replace(b, []byte(field), []byte(field+"9"), 1) })
		before := files(dir)
		_, err := bus.StartServer(bus.ServerOptions{Dir: dir, Token: "token"})
		if !errors.Is(err, bus.ErrNewerFormat) || !errors.Is(bus.Salvage(t.Context(), dir, new(bytes.Buffer)), bus.ErrNewerFormat) {
			t.Errorf("%s: %v", file, err)
		}
		if !cmp.Equal(before, files(dir)) {
			t.Errorf("%s: the store was changed", file)
		}
	}
}

// external is a plain NATS server, which has no marks.
func external(t *testing.T) (*bus.Conn, jetstream.JetStream) {
	s := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), JetStreamMaxStore: 1 << 20, NoSigs: true}))
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	eventually(t, "it listens", func() bool { return s.Addr() != nil })
	conn, plain := must(bus.Connect(t.Context(), bus.Options{URL: s.ClientURL()})), must(nats.Connect(s.ClientURL()))
	t.Cleanup(conn.Close)
	t.Cleanup(plain.Close)
	return conn, must(jetstream.New(plain))
}

func TestVerifyFindsGapsAndLostTailsWithoutMarks(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	conn, js := external(t)
	for _, topic := range []bus.Topic{bus.Thread("a", "a"), bus.Note("p", []string{"api", "auth"}), bus.Session("p", "s"), bus.Thread("b", "b")} {
		for i, seq := 0, uint64(0); i < 3; i++ {
			seq = must(conn.Append(ctx, topic, seq, i))
		}
	}
	check(conn.Put(ctx, bus.CommandKey("b", "key", 0), 9))
	if records, findings, err := conn.Verify(ctx); records != 13 || len(findings) > 0 || err != nil {
		t.Fatalf("%d records, %q, %v", records, findings, err)
	}
	for stream, lost := range map[string][]uint64{"ROTA_EVENTS": {2, 4, 9}, "ROTA_SESSIONS": {2}} {
		for _, seq := range lost {
			check(must(js.Stream(ctx, stream)).DeleteMsg(ctx, seq))
		}
	}
	_, found, err := conn.Verify(ctx)
	var findings []string
	for _, finding := range found {
		findings = append(findings, finding.Text)
	}
	if want := []string{
		"session s has a gap: record 2 is missing", "thread a has a gap: record 2 is missing",
		"note #api/auth has a gap: record 4 is missing", "thread b has lost its latest records: it had reached record 9",
	}; err != nil || !slices.Equal(findings, want) {
		t.Errorf("%q, %v", findings, err)
	}
}

func TestAStorageLimitIsNamedAndAPurgeEndsIt(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	conn, _ := external(t)
	check(conn.Put(ctx, bus.Link("a", "b"), "linked"))
	head := must(conn.Append(ctx, bus.Thread("a", "a"), 0, "acknowledged"))
	var err error
	for seq := uint64(0); err == nil; {
		seq, err = conn.Append(ctx, bus.Session("p", "s"), seq, strings.Repeat("x", 100_000))
	}
	if !errors.Is(err, bus.ErrFull) {
		t.Fatalf("got %v", err)
	}
	check(conn.Purge(ctx, bus.Session("p", "s"), 0))
	must(conn.Append(ctx, bus.Thread("a", "a"), head, strings.Repeat("x", 100_000)))
}

func BenchmarkOpenAStore(b *testing.B) {
	s := bustest.Start(b)
	conn := s.Connect()
	for seq := range uint64(2000) {
		must(conn.Append(b.Context(), bus.Thread("a", "a"), seq, strings.Repeat("x", 50_000)))
	}
	conn.Close()
	for b.Loop() {
		s.Restart()
	}
}

func BenchmarkAppend(b *testing.B) {
	conn := bustest.Start(b).Connect()
	for seq := uint64(0); b.Loop(); {
		seq = must(conn.Append(b.Context(), bus.Thread("a", "a"), seq, strings.Repeat("x", 1000)))
	}
}
