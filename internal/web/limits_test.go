package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/keeper"
)

const moment = 200 * time.Millisecond

func TestTheLargestNoteFitsAndNoLarger(t *testing.T) {
	s := start(t, Options{})
	largest := strings.Repeat("x", keeper.MaxSize)
	s.ask("POST /api/keeper", `{"tag":"a","content":"`+largest+`"}`).is(201, fmt.Sprint(keeper.MaxSize))
	s.ask("POST /api/keeper", `{"tag":"a","content":"x`+largest+`"}`).is(413, "limit of 16 MiB")
}

func TestALargeBodyIsRefusedUnread(t *testing.T) {
	s := start(t, Options{})
	s.endsWith(s.send(s.head("POST /api/keeper", fmt.Sprint("Content-Length: ", s.limits.bodySize+1))), "over the limit of 97 MiB")
}

func TestABodyOfUnknownLengthIsCutOff(t *testing.T) {
	s := start(t, Options{}, func(s *Server) { s.limits.bodySize = 100 })
	body := `{"tag":"a","content":"` + strings.Repeat("x", 100) + `"}`
	s.endsWith(s.send(s.head("POST /api/keeper", "Transfer-Encoding: chunked")+fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body)), " 413 ")
	equal(t, s.texts(), map[string]string{})
}

func TestLargeHeadersAreRefused(t *testing.T) {
	s := start(t, Options{})
	equal(t, s.ask("GET /", "", "Padding: "+strings.Repeat("x", 80<<10)).status, http.StatusRequestHeaderFieldsTooLarge)
}

func TestSlowHeadersAreDropped(t *testing.T) {
	s := start(t, Options{}, func(s *Server) { s.limits.headerTime = moment })
	s.endsWith(s.send("GET / HTTP/1.1\r\n"), "")
}

func TestAnIdleConnectionIsDropped(t *testing.T) {
	s := start(t, Options{}, func(s *Server) { s.limits.idleTime = moment })
	s.endsWith(s.send(s.head("GET /")), " 200 ")
}

func TestASlowBodyIsDropped(t *testing.T) {
	s := start(t, Options{}, func(s *Server) { s.limits.requestTime = moment })
	s.endsWith(s.send(s.head("POST /api/keeper", "Content-Length: 100")+`{"tag":"a","content":"x"}`), " 408 ")
	equal(t, s.texts(), map[string]string{})
}

func TestAClientThatDoesNotReadIsDropped(t *testing.T) {
	ended := make(chan error, 1)
	s := start(t, Options{}, func(s *Server) {
		s.limits.writeTime = moment
		s.router.add("GET /endless", func(w http.ResponseWriter, _ *http.Request) error {
			var err error
			for block := strings.Repeat("x", 1<<16); err == nil; {
				_, err = io.WriteString(w, block)
			}
			ended <- err
			return nil
		})
	})
	s.send(s.head("GET /endless"))
	if err := await(t, ended); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestNoLimitCutsASlowModelOrAQuietSocket(t *testing.T) {
	const limit = time.Second
	model := func(ctx context.Context, _ string) (string, error) {
		time.Sleep(limit + moment)
		return "late", ctx.Err()
	}
	s := start(t, Options{Model: func(context.Context, string, string) (keeper.Model, error) { return model, nil }}, func(s *Server) {
		s.limits.headerTime, s.limits.requestTime, s.limits.writeTime, s.limits.idleTime = limit, limit, limit, limit
	})
	socket := s.socket("/ws")
	s.ask("POST /api/keeper/doc", docRequest).is(201, "late")
	equal(t, s.event(socket)["type"], "keeper:saved")
}
