package browser

import (
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
)

func TestCatchingUpAfterTheHubRestarts(t *testing.T) {
	p := newProject(t, nil, nil)
	id := p.rota("thread", "new", "--as", "user", "Before")
	b := p.open(p.serve("up").address)
	b.visit("/threads/" + id)
	b.write("#message", "half a thought")

	// While this is held, nobody can start another hub.
	starting := flock.New(filepath.Join(p.home, "start.lock"))
	p.must(starting.Lock())
	defer starting.Close()
	text, err := os.ReadFile(filepath.Join(p.home, "hub.pid"))
	p.must(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	p.must(err)
	p.must(syscall.Kill(pid, syscall.SIGKILL))
	b.sees("#connection", "The hub is away")
	p.must(starting.Unlock())

	for n := range 3 {
		p.rota("post", id, "--as", "alice", "After "+strconv.Itoa(n))
	}
	b.hasTurns(4)
	b.until(`document.querySelector("#connection").textContent === ""`)
	b.press("\r")
	b.sees("#turn-5", "half a thought")
}

// A tunnel forwards a port of its own, and can be cut as an SSH tunnel can.
type tunnel struct {
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func (p *project) tunnelTo(address string) (through string, t *tunnel) {
	target, err := url.Parse(address)
	p.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	t = &tunnel{}
	p.Cleanup(func() {
		listener.Close()
		t.set(true)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			t.forward(near, target.Host)
		}
	}()
	return strings.Replace(address, target.Host, listener.Addr().String(), 1), t
}

func (t *tunnel) forward(near net.Conn, to string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	far, err := net.Dial("tcp", to)
	if err != nil || t.down {
		near.Close()
		return
	}
	t.conns = append(t.conns, near, far)
	for from, to := range map[net.Conn]net.Conn{near: far, far: near} {
		go func() {
			_, _ = io.Copy(to, from)
			to.Close()
		}()
	}
}

func (t *tunnel) set(down bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, conn := range t.conns {
		conn.Close()
	}
	t.down, t.conns = down, nil
}

func TestCatchingUpAfterALostConnection(t *testing.T) {
	p := newProject(t, nil, nil)
	id := p.rota("thread", "new", "--as", "user", "To do\n- [ ] a box")
	up := p.serve("up")
	address, tunnel := p.tunnelTo(up.address)
	b, direct := p.open(address), p.open(up.address)
	b.visit("/threads/" + id)
	direct.visit("/threads/" + id)

	b.allow("net::ERR_", "WebSocket connection")
	tunnel.set(true)
	b.sees("#connection", "The connection is lost")
	b.audit("offline")
	b.say("Said while away")
	b.sees("#composer .problem", "does not answer")
	direct.click("[data-box]")
	direct.say("Missed one")
	direct.say("Missed two")
	tunnel.set(false)

	b.hasTurns(3)
	b.counts("#turn-1 input:checked", 1)
	b.until(`document.querySelector("#connection").textContent === ""`)
	b.click("#composer button")
	direct.sees("#turn-4", "Said while away")

	b.close()
	direct.allow("net::ERR_", "WebSocket connection", "status of 401")
	p.must(up.Process.Signal(syscall.SIGTERM))
	up.wait()
	p.serve("up", "--listen", strings.TrimPrefix(direct.origin, "http://"))
	direct.sees("#connection", "started anew")
}
