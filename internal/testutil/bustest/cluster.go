package bustest

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A cluster is three nodes in this process.
type cluster struct {
	t       testing.TB
	options [3]*server.Options
	nodes   [3]*server.Server
	dials   int
}

// FreePorts returns distinct loopback ports that were free a moment ago.
func FreePorts(t testing.TB, n int) (ports []int) {
	t.Helper()
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func startCluster(t testing.TB) *cluster {
	c := &cluster{t: t}
	ports := FreePorts(t, 3)
	var routes []*url.URL
	for _, port := range ports {
		routes = append(routes, &url.URL{Scheme: "nats", Host: fmt.Sprint("127.0.0.1:", port)})
	}
	for i, port := range ports {
		c.options[i] = &server.Options{
			ServerName: fmt.Sprint("node", i), Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: Token, AuthTimeout: 15,
			JetStream: true, StoreDir: t.TempDir(), SyncAlways: true, NoSigs: true, Routes: routes,
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port, NoAdvertise: true},
		}
		c.startNode(i)
	}
	c.awaitHealth()
	return c
}

func (c *cluster) startNode(i int) {
	node, err := server.NewServer(c.options[i].Clone())
	if err != nil {
		c.t.Fatal(err)
	}
	node.Start()
	c.nodes[i] = node
	if !node.ReadyForConnections(time.Minute) {
		c.t.Fatalf("node %d did not start", i)
	}
}

func (c *cluster) awaitHealth() {
	for began := time.Now(); !c.healthy(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			c.t.Fatal("the cluster did not form")
		}
	}
}

func (c *cluster) healthy() bool {
	led := false
	for _, node := range c.nodes {
		led = led || len(node.JetStreamClusterPeers()) == len(c.nodes)
		if node.Healthz(nil).Error != "" {
			return false
		}
	}
	return led
}

// restart replaces the nodes one by one, which moves every leader.
func (c *cluster) restart() {
	for i, node := range c.nodes {
		node.Shutdown()
		node.WaitForShutdown()
		c.startNode(i)
		c.awaitHealth()
	}
}

// addr takes turns, so that a test's writers and readers are on different nodes.
func (c *cluster) addr() string {
	c.dials++
	return c.nodes[c.dials%len(c.nodes)].Addr().String()
}

func (c *cluster) stop() {
	for _, node := range c.nodes {
		node.Shutdown()
		node.WaitForShutdown()
	}
}

// JetStream goes round rota, for tests that play an operator or an accident.
func (s *Server) JetStream() jetstream.JetStream {
	s.t.Helper()
	nc, err := nats.Connect(s.Addr(), nats.Token(Token))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	if err != nil {
		s.t.Fatal(err)
	}
	return js
}

// OnceServed repeats a call that goes round rota while nobody serves it. On a cluster, a node
// hears of a new stream or endpoint a moment after it is made.
func OnceServed[T any](call func() (T, error)) (T, error) {
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		v, err := call()
		unserved := errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse)
		if !unserved || time.Since(began) > time.Minute {
			return v, err
		}
	}
}
