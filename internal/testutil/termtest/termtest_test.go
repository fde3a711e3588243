package termtest

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellOnTheTerminal(t *testing.T) {
	shell := exec.CommandContext(t.Context(), "/bin/sh", "-c", `seq 1 9; printf 'name? '; read -r name; echo "世 $name"; stty size; printf '\033[c'`)
	tt := Start(t, shell, 20, 5)
	view := tt.Wait("1\n2", "9", "name?")
	if view.Screen != "6\n7\n8\n9\nname?" || view.CursorLine() != "name?" || view.Column != len("name? ") {
		t.Errorf("%+v", view)
	}
	tt.Resize(30, 6)
	tt.Type("ax", Backspace, "b", Enter)
	tt.Wait("世 ab", "6 30")
	if err := shell.Wait(); err != nil {
		t.Fatal(err)
	}
	if unread := tt.Unread(); !strings.HasPrefix(unread, "\x1b[?") {
		t.Errorf("the reply to the query is not left over: %q", unread)
	}
	tt.CheckHandedBack()
}
