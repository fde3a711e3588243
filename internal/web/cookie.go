package web

import (
	"net"
	"net/http"
	"strconv"
	"strings"
)

// cookieName has the port in it, since browsers keep one set of cookies for all of a host's ports.
func (s *Server) cookieName() string {
	return "rota-" + strconv.Itoa(s.listener.Addr().(*net.TCPAddr).Port)
}

// hasCookie counts the cookie only in what the console's own pages ask for, and in opening one.
// SameSite would also let a page on another port use it.
func (s *Server) hasCookie(r *http.Request) bool {
	reads := (r.Method == http.MethodGet || r.Method == http.MethodHead) && !wantsSocket(r)
	if !reads && r.Header.Get("Origin") == "" {
		return false
	}
	if site := r.Header.Get("Sec-Fetch-Site"); (site == "same-site" || site == "cross-site") && r.Header.Get("Sec-Fetch-Dest") != "document" {
		return false
	}
	for _, cookie := range r.CookiesNamed(s.cookieName()) {
		if same(cookie.Value, s.token) {
			return true
		}
	}
	return false
}

func (s *Server) redeemsTicket(r *http.Request) bool {
	ticket := s.ticket.Load()
	return ticket != nil && isEntrance(r) && same(r.URL.Query().Get("token"), *ticket) && s.ticket.CompareAndSwap(ticket, nil)
}

func wantsPage(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") && !wantsSocket(r) && !strings.HasPrefix(r.URL.Path, "/api/")
}

// isEntrance reports whether a browser comes with a token in its address bar.
func isEntrance(r *http.Request) bool { return wantsPage(r) && r.URL.Query().Has("token") }

// admit trades that token for a cookie. It is Lax, because a Strict one would be left out of the
// redirect if the address was clicked in another site's page.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{Name: s.cookieName(), Value: s.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	rest := *r.URL
	query := r.URL.Query()
	query.Del("token")
	rest.RawQuery = query.Encode()
	if rest.Path == "/" && s.held != "" {
		rest.Path = "/threads/" + s.held
	}
	http.Redirect(w, r, rest.RequestURI(), http.StatusSeeOther)
}
