package web

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"

	"github.com/rota-agents/rota/bus"
)

func bind(address string) (net.Listener, error) {
	at, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", at.String())
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, bus.ErrInvalid.With("%s is already in use: stop what listens there, or give --listen another port (0 takes a free one)", at)
	case err != nil:
		return nil, bus.ErrInvalid.With("%v: give --listen another address, such as 127.0.0.1:8080", err)
	}
	return listener, nil
}

func parseAddress(address string) (netip.AddrPort, error) {
	full := cmp.Or(strings.TrimSpace(address), "0")
	if !strings.Contains(full, ":") {
		full = ":" + full
	}
	host, portText, splitErr := net.SplitHostPort(full)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil {
		return netip.AddrPort{}, bus.ErrInvalid.With("%.80q is not an address: give --listen a port up to 65535, or HOST:PORT such as 127.0.0.1:8080", address)
	}
	ip, ok := loopback(cmp.Or(host, "localhost"))
	if !ok {
		return netip.AddrPort{}, bus.ErrInvalid.With("%.80q is not a loopback address, and the server has no TLS: use --listen 127.0.0.1:%d, and an SSH tunnel from other machines", host, port)
	}
	return netip.AddrPortFrom(ip, uint16(port)), nil
}

// loopback looks no name up, since whoever owns a name can point it anywhere.
func loopback(host string) (netip.Addr, bool) {
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	return ip.Unmap(), err == nil && ip.IsLoopback()
}
