package bench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

// A runningHub is the real process, reached over loopback. The connection keeps it running.
type runningHub struct {
	folder
	pid        int
	url, token string
	conn       *bus.Conn
	client     *threads.Client
}

func (l *lab) state(name string) string { return filepath.Join(l.home, "state", name) }

func (f folder) hub() runningHub {
	var status struct{ Project threads.Project }
	f.check(json.Unmarshal([]byte(f.run("rota", "status", "--json")), &status))
	address := f.address()
	token, err := os.ReadFile(f.state("hub.token"))
	f.check(err)
	h := runningHub{folder: f, pid: address.PID, url: address.URL, token: strings.TrimSpace(string(token))}
	h.conn, err = bus.Connect(f.Context(), bus.Options{URL: h.url, Token: h.token})
	f.check(err)
	f.Cleanup(h.conn.Close)
	h.client = threads.NewClient(h.conn, status.Project)
	return h
}

type address struct {
	PID int
	URL string
}

func (l *lab) address() (a address) {
	data, err := os.ReadFile(l.state("hub.json"))
	l.check(err)
	l.check(json.Unmarshal(data, &a))
	return a
}

func (h runningHub) jetStream() jetstream.JetStream {
	nc, err := nats.Connect(h.url, nats.Token(h.token), nats.NoReconnect())
	h.check(err)
	h.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	h.check(err)
	return js
}
