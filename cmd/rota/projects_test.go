package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestARunPausesWhenItsGuestsServerGoesAway(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": "agents: {coder: {runner: script, command: [echo, coded]}}"})
	web := filepath.Join(w.dir, "web")
	testenv.WriteFile(t, web+"/.rota/config.yaml", `agents:
  frontend: {runner: script, expose: true, command: [sh, -c, 'test -e ready || { echo $$ >"$OUT/guest"; exec sleep 600; }; echo styled']}`)
	w.rota("link", web)
	serve := func() *process {
		up := w.start("up", "--no-web", "--root", web)
		w.untilShown(&up.err, "Serving")
		return up
	}
	up := serve()
	run := w.start("run", "-a", "coder", "-a", "web/frontend", "--rounds", "1", "--json", "task")
	guest := w.pid("guest")
	w.check(up.Process.Kill())
	w.until("the guest is gone", func() bool { return gone(guest) })

	const advice = "run `rota up -a frontend --expose`"
	if thread := w.thread(run.exits(3)); thread.Reason != "needs_user" || !strings.Contains(run.err.String(), "set agents.frontend.expose to true, and start `rota up`") {
		t.Fatalf("%+v: %s", thread, &run.err)
	}
	early := w.start("run", "--resume")
	if early.exits(2); !strings.Contains(early.err.String(), advice) {
		t.Error(early.err.String())
	}

	w.check(os.WriteFile(web+"/ready", nil, 0o644))
	up = serve()
	if turns := said(w.thread(w.rota("run", "--resume", "--json"))); !slices.Equal(turns, []string{"user: task", "coder: coded", "frontend: styled"}) {
		t.Errorf("turns: %q", turns)
	}
	w.check(up.Process.Signal(syscall.SIGINT))
	up.exits(0)
}
