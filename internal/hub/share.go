package hub

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/gofrs/flock"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// Sharing opens a hub to other machines. Its zero value does not.
type Sharing struct {
	Listen            string
	CertFile, KeyFile string
	// Unencrypted allows it without TLS. Nothing allows it without the hub's credential.
	Unencrypted bool
}

// A door is where other machines come in.
type door struct {
	net.Listener
	tls *tls.Config
}

// open returns nil if the hub is not shared.
func (s Sharing) open(ctx context.Context) (*door, error) {
	hasTLS := s.CertFile != "" || s.KeyFile != ""
	switch _, _, err := net.SplitHostPort(s.Listen); {
	case s == Sharing{}:
		return nil, nil
	case err != nil:
		return nil, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.GiveHubAddress}, "a shared hub needs a host and a port")
	case hasTLS && s.Unencrypted:
		return nil, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ChooseEncryption}, "a hub cannot be shared both with TLS and without")
	case !s.Unencrypted && (s.CertFile == "" || s.KeyFile == ""):
		return nil, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.AddTLS},
			"without TLS, anyone on the way to %s could read the hub's credential and give your agents turns", s.Listen)
	}
	d := &door{}
	if hasTLS {
		certificate, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.FixCertificate, Detail: err.Error()}, "the certificate cannot be used: %v", err)
		}
		d.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	var err error
	if d.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.Listen); err != nil {
		return nil, fmt.Errorf("share the hub: %w", err)
	}
	return d, nil
}

func (d *door) url() string {
	switch {
	case d == nil:
		return ""
	case d.tls == nil:
		return "nats://" + d.Addr().String()
	}
	return "tls://" + d.Addr().String()
}

// lockInPlace is lock for a shared hub. Whenever that is down, any command starts one that is not
// shared, and so this takes that one's place and its clients.
func (h Home) lockInPlace(ctx context.Context) (*flock.Flock, error) {
	starting, err := h.awaitLock(ctx, startLockFile)
	if err != nil {
		return nil, err
	}
	defer starting.Close()
	address, err := h.Find()
	if address != nil && address.Shared == "" && address.Protocol <= protocol {
		err = h.stop(ctx, address, stopRequest{Replace: true})
	}
	if err != nil {
		return nil, err
	}
	return h.lock(ctx)
}
