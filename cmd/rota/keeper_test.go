package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/keeper"
)

func TestProcessesAppendingToOneTagLoseNothing(t *testing.T) {
	w := newWorld(t, nil)
	var want []string
	var writers []*process
	for i := range 32 {
		want = append(want, fmt.Sprintf("thought %02d", i))
		writers = append(writers, w.start("keeper", "append", "log", want[i]))
	}
	for _, p := range writers {
		p.exits(0)
	}
	for source, text := range map[string]string{"the bus": w.rota("keeper", "view", "log"), "the file": w.read("shop/.rota/keeper/log.md")} {
		if got := slices.Sorted(strings.SplitSeq(strings.TrimSpace(text), keeper.Separator)); !slices.Equal(got, want) {
			t.Errorf("%s has %q", source, got)
		}
	}
}

// console starts `rota up` and returns its address and token.
func (w *world) console(args ...string) (p *process, address, token string) {
	w.Helper()
	p = w.start(append([]string{"up"}, args...)...)
	w.untilShown(&p.out, "\n")
	return p, group(`^(http://127\.0\.0\.1:\d+)/\?token=`, p.out.String()), group(`token=(\S+)`, p.out.String())
}

func (w *world) request(method, url, token, body string) (int, string) {
	w.Helper()
	request, err := http.NewRequestWithContext(w.Context(), method, url, strings.NewReader(body))
	w.check(err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	w.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	w.check(err)
	return response.StatusCode, string(text)
}

func TestUpServesTheNotesOverHTTP(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": "runner: script\ncommand: [echo, The write-up]\n"})
	up, address, token := w.console()
	if status, _ := w.request(http.MethodGet, address+"/api/keeper", "wrong", ""); status != http.StatusUnauthorized {
		t.Errorf("a wrong token got %d", status)
	}
	status, body := w.request(http.MethodPost, address+"/api/keeper/doc", token, `{"tag":"plan","agentId":"anyone","chatHistory":[{"from":"user","text":"hi"}]}`)
	if got := w.rota("keeper", "view", "plan"); status != http.StatusCreated || got != "The write-up" {
		t.Errorf("got %d %s, and the note is %q", status, body, got)
	}
	if got := w.read("shop/.rota/keeper/plan.md"); strings.TrimSpace(got) != "The write-up" {
		t.Errorf("the file has %q", got)
	}
	w.check(up.Process.Signal(os.Interrupt))
	up.exits(0)
}

func TestCtrlCInTheEditorIsTheEditors(t *testing.T) {
	for _, editor := range []string{"sh edit.sh", "cd . && sh edit.sh"} {
		t.Run(editor, func(t *testing.T) {
			w := newWorld(t, map[string]string{"edit.sh": `trap '' INT; echo editing; read line; echo "$line" > "$1"`})
			w.env = append(w.env, "EDITOR="+editor)
			c := w.onTerminal("keeper", "update", "idea")
			c.expect("editing")
			c.press("\x03")
			c.expect("^C")
			c.press("still here\n")
			if c.exits(0); w.rota("keeper", "view", "idea") != "still here" {
				t.Error("the text is not saved")
			}
		})
	}
}

func TestCtrlCAsTheEditorEndsIsStillTheEditors(t *testing.T) {
	w := newWorld(t, map[string]string{"edit.sh": `echo "take $$" > "$1"; kill -INT $PPID`})
	w.env = append(w.env, "EDITOR=sh edit.sh")
	// The signal races with the save.
	for range 10 {
		w.onTerminal("keeper", "update", "idea").exits(0)
	}
	if got := w.rota("keeper", "view", "idea"); !strings.HasPrefix(got, "take ") {
		t.Errorf("the note is %q", got)
	}
}
