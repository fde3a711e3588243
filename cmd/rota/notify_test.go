package main

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// recipe returns the settings of the manual that run this program.
func recipe(t *testing.T, program string) string {
	pages := readManual(t)
	unattended := pages[slices.IndexFunc(pages, func(p page) bool { return p.path == "docs/unattended.md" })]
	for _, block := range unattended.blocks {
		if strings.HasPrefix(block.text, "notify: |\n  "+program+" ") {
			return block.text
		}
	}
	t.Fatalf("the manual has no recipe with %s", program)
	return ""
}

func TestTheManualsRecipesKeepAnAgentsTextAsText(t *testing.T) {
	const hostile = "@/etc/hostname $(touch $OUT/ran) `touch $OUT/ran` \" & do shell script \"x\" ' <!channel> <img src=x> &amp; \\074b> %s é"
	for program, textIn := range map[string]func(w *world, received string) string{
		"notify-send": func(w *world, received string) string {
			body := strings.TrimPrefix(received, "rota\n")
			// notify-send reads backslashes as escapes, and the desktop reads markup.
			if strings.ContainsAny(strings.ReplaceAll(body, `\\`, ""), `<\`) {
				w.Errorf("not escaped: %s", body)
			}
			return html.UnescapeString(strings.ReplaceAll(body, `\\`, `\`))
		},
		"osascript": func(w *world, received string) string {
			script, argument, _ := strings.Cut(received, "end run\n")
			if strings.Contains(script, "channel") {
				w.Errorf("the text is in the script: %s", script)
			}
			return argument
		},
		"curl": func(_ *world, received string) string { return received },
		"jq": func(w *world, received string) string {
			message := decoded[struct {
				Text   string
				Blocks []struct{ Text struct{ Type, Text string } }
			}](w, received)
			if strings.Contains(message.Text, "<") || message.Blocks[0].Text.Type != "plain_text" {
				w.Errorf("Slack would parse the text: %s", received)
			}
			return message.Blocks[0].Text.Text
		},
	} {
		t.Run(program, func(t *testing.T) {
			for _, needed := range map[string][]string{"curl": {"curl"}, "jq": {"curl", "jq"}}[program] {
				if _, err := exec.LookPath(needed); err != nil {
					t.Skip(err)
				}
			}
			w := newWorld(t, map[string]string{".rota/config.yaml": recipe(t, program)})
			question, _ := json.Marshal(hostile)
			w.serve(scripted(`* call ask_human {"question": ` + string(question) + `}`))
			received := filepath.Join(w.dir, "received")
			service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				_ = os.WriteFile(received, body, 0o600)
			}))
			defer service.Close()
			for _, name := range []string{"notify-send", "osascript"} {
				standIn := filepath.Join(w.dir, "bin", name)
				testenv.WriteFile(t, standIn, "#!/bin/sh\nprintf '%s\\n' \"$@\" > \"$OUT/received\"\n")
				w.check(os.Chmod(standIn, 0o755))
			}
			w.env = append(w.env, "NTFY_URL="+service.URL, "SLACK_WEBHOOK_URL="+service.URL, fmt.Sprintf("PATH=%s/bin:%s", w.dir, os.Getenv("PATH")))

			run := w.start("run", "-a", "native:gpt-4o", "--wait-approval", "task")
			w.until("the question has arrived", func() bool { return strings.Contains(w.read("received"), "é") })
			w.check(run.Process.Signal(os.Interrupt))
			run.exits(130)
			text := textIn(w, w.read("received"))
			if _, err := os.Stat(filepath.Join(w.dir, "ran")); err == nil || !strings.HasPrefix(text, "The thread ") || !strings.Contains(text, hostile) {
				t.Errorf("ran: %v, received %q\n%s", err == nil, text, &run.err)
			}
		})
	}
}
