package bus

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
)

// relayName is the name of a relay's servers, by which a client knows that it is a guest.
const relayName = "rota-relay"

// A visit is one connection to a relay. It has a NATS server to itself, which stores nothing and is joined to
// nothing. So all that reaches the bus is what the visit sends there on its behalf.
type visit struct {
	relay *Relay
	// own is the visit's connection to that server, and password is for it.
	own      *nats.Conn
	password string
	// name is the guest's, once it has shown its token.
	name atomic.Pointer[string]
}

// Check is how the server authenticates a client.
func (v *visit) Check(client server.ClientAuthentication) bool {
	token := client.GetOpts().Token
	name := v.relay.nameIn(token)
	if name != "" {
		v.name.Store(&name)
	}
	return name != "" || token == v.password
}

// host serves a socket until either side ends. If it fails, the client finds the socket closed.
func (r *Relay) host(socket net.Conn) {
	defer socket.Close()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	v := &visit{relay: r, password: rand.Text()}
	local, err := server.NewServer(&server.Options{
		ServerName: relayName, DontListen: true, NoSigs: true, NoLog: true, NoSystemAccount: true,
		CustomClientAuthentication: v, AuthTimeout: attemptTimeout.Seconds(), MaxPayload: payloadLimit / 2, MaxPending: payloadLimit,
	})
	if err != nil {
		return
	}
	local.Start()
	defer local.Shutdown()
	if v.own, err = nats.Connect("", nats.InProcessServer(local), nats.Token(v.password), nats.NoEcho(), nats.NoReconnect()); err != nil {
		return
	}
	defer v.own.Close()
	stop, err := v.subscribe(ctx)
	if err != nil {
		return
	}
	defer stop()
	defer cancel()
	if inner, err := local.InProcessConn(); err == nil {
		join(ctx, socket, inner)
	}
}

// join copies between two sockets until one of them, or ctx, ends.
func join(ctx context.Context, a, b net.Conn) {
	copying, ctx := errgroup.WithContext(ctx)
	for to, from := range map[net.Conn]net.Conn{a: b, b: a} {
		context.AfterFunc(ctx, func() { _ = from.Close() })
		copying.Go(func() error {
			_, _ = io.Copy(to, from)
			return io.EOF
		})
	}
	_ = copying.Wait()
}

// subscribe starts to answer the guest's requests, and to pass on the echoes of events.
func (v *visit) subscribe(ctx context.Context) (stop func(), err error) {
	const mostRequests = 64
	var answering errgroup.Group
	answering.SetLimit(mostRequests)
	requests, err := v.own.SubscribeSync(">")
	if err == nil {
		err = errors.Join(requests.SetPendingLimits(-1, payloadLimit), v.own.Flush())
	}
	if err != nil {
		return nil, err
	}
	echoes, err := v.relay.conn.nc.Subscribe(echoOf(Events().subject), func(echo *nats.Msg) {
		if v.guest() != nil {
			_ = v.own.PublishMsg(&nats.Msg{Subject: echo.Subject, Header: echo.Header, Data: echo.Data})
		}
	})
	if err != nil {
		return nil, err
	}
	answering.Go(func() error {
		for {
			request, err := requests.NextMsgWithContext(ctx)
			if err != nil {
				return err
			}
			answering.Go(func() error { return v.respond(ctx, request) })
		}
	})
	return func() {
		_ = echoes.Unsubscribe()
		_ = answering.Wait()
	}, nil
}

func (v *visit) guest() *Guest {
	if name := v.name.Load(); name != nil {
		return v.relay.guest(*name)
	}
	return nil
}

func (v *visit) respond(ctx context.Context, request *nats.Msg) error {
	if request.Reply == "" {
		return nil
	}
	answer, err := v.answer(ctx, request)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		answer = &nats.Msg{Header: nats.Header{"Status": {"503"}}}
	case err != nil && strings.HasPrefix(request.Subject, "$JS."):
		answer = storeRefusal(err)
	case err != nil:
		answer = refusalOf(wireError(err))
	}
	return v.own.PublishMsg(&nats.Msg{Subject: request.Reply, Header: answer.Header, Data: answer.Data})
}

var (
	errGuestAway = &Error{Code: "revoked", Message: "the turn that this process belongs to is over"}
	errOnlyGuest = &Error{Code: "in_turn", Message: "an agent's commands may read threads, plans and notes, and post, start threads and propose tasks in its own name, but not this: ask the user to do it"}
)

func (v *visit) answer(ctx context.Context, request *nats.Msg) (*nats.Msg, error) {
	guest := v.guest()
	if guest == nil {
		return nil, errGuestAway
	}
	upstream := v.relay.conn
	if body, allowed := readRequest(request); allowed {
		var answer *nats.Msg
		err := upstream.attemptFor(ctx, attemptTimeout, func(ctx context.Context) (err error) {
			answer, err = upstream.nc.RequestWithContext(ctx, request.Subject, body)
			return err
		})
		if err != nil && !errors.Is(err, nats.ErrNoResponders) {
			err = ErrUnavailable
		}
		return answer, err
	}
	for _, route := range append([]Route{guest.writeRoute(upstream)}, guest.Routes...) {
		if route.endpoint.subject == request.Subject {
			return answerBy(ctx, route, request.Data)
		}
	}
	return nil, errOnlyGuest
}

func answerBy(ctx context.Context, route Route, body []byte) (*nats.Msg, error) {
	out, err := route.handle(ctx, body)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(out)
	return &nats.Msg{Data: data}, err
}
