package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/keeper"
)

func TestMain(m *testing.M) {
	// rota starts a hub by running itself again. Here that would run the tests again, without end.
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		fmt.Fprintln(os.Stderr, "a test ran its own binary as rota:", os.Args[1:])
		os.Exit(2)
	}
	goleak.VerifyTestMain(m)
}

// patience bounds a wait for something that must happen.
const patience = 30 * time.Second

// A site is a running server on a bus of its own.
type site struct {
	*Server
	t    *testing.T
	host string
	conn *bus.Conn
	// project is set for a console.
	project *Project
	// notes reaches the same notes over another connection.
	notes *keeper.Store
	// onChange, if set, is told the tags of each change.
	onChange func(ctx context.Context, tags ...string)
	// root is the project's folder.
	root string
	// stop returns what Serve did.
	stop func() error
}

func start(t *testing.T, opts Options, adjust ...func(*Server)) *site {
	t.Helper()
	hub := bustest.Start(t)
	s := &site{t: t, conn: hub.Connect(), notes: keeper.NewStore(hub.Connect(), "shop"), root: t.TempDir()}
	for _, linked := range []string{"docs/style.md", "docs/plan.md"} {
		testenv.WriteFile(t, filepath.Join(s.root, linked), "text")
	}
	opts.Notes = ops.NewNotes(keeper.NewStore(s.conn, "shop"), ops.NoteFiles{
		Root:   s.root,
		TakeIn: func(context.Context, ...string) {},
		Write: func(ctx context.Context, tags ...string) {
			if s.onChange != nil {
				s.onChange(ctx, tags...)
			}
		},
	})
	s.serve(opts, adjust...)
	return s
}

func (s *site) serve(opts Options, adjust ...func(*Server)) {
	t := s.t
	var err error
	s.Server, err = Listen(opts)
	s.must(err)
	for _, change := range adjust {
		change(s.Server)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx) }()
	s.host, s.stop = s.listener.Addr().String(), sync.OnceValue(func() error {
		cancel()
		return await(t, served)
	})
	t.Cleanup(func() { s.must(s.stop()) })
}

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		t.Fatal("waited in vain")
		panic("unreachable")
	}
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) save(tag, content string) {
	s.t.Helper()
	_, err := s.notes.Save(s.t.Context(), tag, content)
	s.must(err)
}

func (s *site) texts() map[string]string {
	s.t.Helper()
	notes, err := s.notes.List(s.t.Context())
	s.must(err)
	texts := map[string]string{}
	for _, note := range notes {
		texts[note.Tag] = note.Content
	}
	return texts
}

type answer struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	body    string
}

var client = http.Client{
	Timeout:       patience,
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// ask sends "METHOD /path" with the token. Headers are "Name: value", and replace those it would send.
func (s *site) ask(request, body string, headers ...string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.host+path, strings.NewReader(body))
	s.must(err)
	r.Header.Set("Authorization", "Bearer "+s.token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		r.Header.Set(name, strings.TrimSpace(value))
	}
	r.Host = r.Header.Get("Host")
	response, err := client.Do(r)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return answer{s.t, fmt.Sprint(request, headers), response.StatusCode, response.Header, string(text)}
}

// is wants a JSON reply with this status that holds these words.
func (a answer) is(status int, words string) answer {
	a.t.Helper()
	if a.status != status || !strings.Contains(a.body, words) || !json.Valid([]byte(a.body)) || a.header.Get("Content-Type") != jsonType {
		a.t.Errorf("%s: got %d %s %.300s; want %d with %q", a.request, a.status, a.header.Get("Content-Type"), a.body, status, words)
	}
	return a
}

// send writes text on a new connection, which it leaves open.
func (s *site) send(text string) net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.host)
	s.must(err)
	s.t.Cleanup(func() { conn.Close() })
	s.must(conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, text)
	s.must(err)
	return conn
}

// head is the start of a request, with the token and up to its body.
func (s *site) head(request string, headers ...string) string {
	lines := append([]string{request + " HTTP/1.1", "Host: " + s.host, "Authorization: Bearer " + s.token}, headers...)
	return strings.Join(lines, "\r\n") + "\r\n\r\n"
}

// endsWith wants the server to send these words, and to hang up.
func (s *site) endsWith(conn net.Conn, words string) {
	s.t.Helper()
	if text, err := io.ReadAll(conn); err != nil && !errors.Is(err, syscall.ECONNRESET) || !strings.Contains(string(text), words) {
		s.t.Errorf("got %.400q, %v; want %q", text, err, words)
	}
}

func (s *site) socket(path string) *websocket.Conn {
	s.t.Helper()
	socket, _, err := websocket.Dial(s.t.Context(), "ws://"+s.host+path+"?token="+s.token, nil) //nolint:bodyclose // the library owns the body
	s.must(err)
	s.t.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

func nextEvent(socket *websocket.Conn) (event map[string]any, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err = wsjson.Read(ctx, socket, &event)
	return event, err
}

func (s *site) event(socket *websocket.Conn) map[string]any {
	s.t.Helper()
	event, err := nextEvent(socket)
	s.must(err)
	return event
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
