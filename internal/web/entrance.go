package web

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/rota-agents/rota/internal/ops"
)

// A browser sends a cookie to every port of a host, so the console sets none. It keeps the token in its origin's
// storage, which belongs to one port. Opening an address therefore brings no credential, and is answered with the
// loader: a page without data, whose script asks for the same address with the token.

const entrancePath = "/api/entrance"

func wantsPage(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") && !wantsSocket(r) && !strings.HasPrefix(r.URL.Path, "/api/")
}

// wantsLoader reports whether a browser is opening an address in a tab.
func wantsLoader(r *http.Request) bool {
	inTab := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
	return (inTab || wantsPage(r)) && r.Header.Get("Authorization") == "" && !wantsAsset(r)
}

func wantsAsset(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/assets/")
}

// issueTicket returns an address that lets one browser in, once.
func (s *Server) issueTicket() string {
	ticket := rand.Text()
	s.ticket.Store(&ticket)
	return "http://" + s.listener.Addr().String() + "/?token=" + ticket
}

func (s *Server) redeemsTicket(r *http.Request) bool {
	ticket := s.ticket.Load()
	atEntrance := r.Method == http.MethodPost && r.URL.Path == entrancePath
	return ticket != nil && atEntrance && same(r.URL.Query().Get("token"), *ticket) && s.ticket.CompareAndSwap(ticket, nil)
}

// An admission is what the loader gets for the token or the ticket in its address.
type admission struct {
	Token string `json:"token"`
	// Start is the page that the printed address leads to.
	Start string `json:"start"`
}

// startPage is that of what the console's run holds, or "".
func startPage(console ops.Console) string {
	switch {
	case console.HeldPlan != "":
		return "/plans/" + console.HeldPlan
	case console.Held != "":
		return "/threads/" + console.Held
	}
	return ""
}

func (s *Server) admit(w http.ResponseWriter, _ *http.Request) error {
	select {
	case s.entered <- struct{}{}:
	default:
	}
	return reply(w, http.StatusOK, admission{Token: s.token, Start: cmp.Or(s.start, "/")})
}
