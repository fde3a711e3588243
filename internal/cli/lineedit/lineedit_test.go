package lineedit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

// The test binary is also a small REPL, for what needs a shell with job control.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "repl" {
		text, err := New(Options{In: os.Stdin, Out: os.Stdout}).Read(context.Background(), "ready> ")
		fmt.Printf("got %q %v\n", text, err)
		return
	}
	goleak.VerifyTestMain(m)
}

func TestKeys(t *testing.T) {
	d := newDesk(t, Options{Complete: []string{":help", ":resume", ":reset"}})
	long := strings.Repeat("long ", 5000)
	for keys, want := range map[string]string{
		"bc\x01a\x05d":                        "abcd",
		"ac\x1b[Db\x1bOCd":                    "abcd",
		"abc\x1b[H\x1b[3~\x04":                "c",
		"a世e\u0301👩\u200d💻\x7f\x7f":           "a世",
		"one two three\x17\x17\x01\x19 ":      "two three one ",
		"one two\x1bb\x0b\x15x":               "x",
		"one-two\x01\x1bd\x1bf!\x1b\x7f":      "-",
		"ab\x14":                              "ba",
		"a\x1b[15~\x1bz\xff!":                 "az\uFFFD!",
		"a\\\rb":                              "a\nb",
		"ab\x1b\rcd\x02\x1b[AX\x1b[BY":        "aXb\ncdY",
		":h\t":                                ":help",
		":r\t\tu\t":                           ":resume",
		"say :h\t":                            "say :h\t",
		"\x7f\x02\x06\x14\x17\x0b\x0c\x1b[Bx": "x",
		long:                                  long,
	} {
		d.typing(keys+"\r", want)
	}
	d.sees(":resume :reset")
}

func TestKeysThatArriveInPieces(t *testing.T) {
	var in input
	var got []key
	for _, b := range []byte("世\x1b[1;5D\x1bOA" + pasteStart) {
		in.pending = append(in.pending, b)
		if k := in.nextKey(); k != "" {
			got = append(got, k)
		}
	}
	if want := []key{"世", altB, ctrlP, pasteStart}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPaste(t *testing.T) {
	d := newDesk(t, Options{})
	d.typing("a"+pasteStart+"b\r\nc\rd\n"+pasteEnd+"e\r", "ab\nc\nd\ne")
	d.typing(pasteStart+`C:\`+pasteEnd+"\r", `C:\`)
	steering := "\x1b]0;title\a\x03\x04\x1a\t\u009b\u202e."
	d.typing(pasteStart+steering+pasteEnd+"\r", steering)
	if screen := d.sees("202e"); strings.Contains(screen, "\x1b]") || strings.ContainsAny(screen, "\a\u009b\u202e") {
		t.Errorf("the paste reached the terminal: %q", screen)
	}
	largest := strings.Repeat("fifteen bytes..\n", maxInput/16)
	d.typing(pasteStart+largest+pasteEnd+"\r", largest)
	d.typing("kept"+pasteStart+largest+pasteEnd+"\r", "kept")
	d.sees("at most 16 MiB")
}

func TestWideCharactersWrapWhole(t *testing.T) {
	l := layOut("\x1b[1m> \x1b[0m", &buffer{[]byte("世界世\nab"), len("世界世")}, 8)
	if want := []string{"\x1b[1m> \x1b[0m世界", "世", "  ab"}; !slices.Equal(l.rows, want) || l.row != 1 || l.column != 2 {
		t.Errorf("got %+v", l)
	}
}

func TestWaysOut(t *testing.T) {
	d := newDesk(t, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ends := func(ctx context.Context, want error, act func()) {
		t.Helper()
		if text, err := d.during(ctx, act); text != "" || !errors.Is(err, want) {
			t.Errorf("got %q, %v; want %v", text, err, want)
		}
	}
	ends(ctx, ErrInterrupt, func() { d.press("dropped\x03") })
	ends(ctx, io.EOF, func() { d.press("\x04") })
	ends(ctx, context.Canceled, cancel)
	ends(t.Context(), io.EOF, func() { d.keys.Close() })
}

func TestTheTerminalIsFreeBetweenReads(t *testing.T) {
	d := newDesk(t, Options{})
	d.typing("first\r", "first")
	d.press("yes\rone\rtwo\r")
	d.sees("two")
	answer := make([]byte, 100)
	if n, err := d.tty.Read(answer); string(answer[:n]) != "yes\n" {
		t.Errorf("a prompt got %q, %v", answer[:n], err)
	}
	for _, want := range []string{"one", "two"} {
		if got, err := d.editor.Read(t.Context(), "> "); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestSuspend(t *testing.T) {
	d := newDesk(t, Options{})
	cooked := d.mode()
	shell := exec.CommandContext(t.Context(), "/bin/sh", "-mc", `"$0" repl; echo back in the shell; read -r _; fg`, os.Args[0])
	shell.Stdin, shell.Stdout, shell.Stderr, shell.Env = d.tty, d.tty, d.tty, []string{"HOME=" + t.TempDir()}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	d.must(shell.Start())
	d.sees("ready> ")
	d.press("ab\x1a")
	d.sees("back in the shell")
	if !reflect.DeepEqual(d.mode(), cooked) {
		t.Error("the shell got a raw terminal")
	}
	d.press("\r")
	d.until(func() bool { return !reflect.DeepEqual(d.mode(), cooked) })
	d.press("c\r")
	d.sees(`got "abc" <nil>`)
	d.must(shell.Wait())
}

func TestDumbTerminal(t *testing.T) {
	d := newDesk(t, Options{})
	t.Setenv("TERM", "dumb")
	long := strings.Repeat("x", 10_000)
	d.typing(long+"y\x7f\x0cend\r\n", long+"end")
	if screen := d.sees("end\r\n"); strings.Contains(screen, "\x1b") {
		t.Error("an escape sequence was written")
	}
}

func TestPlainLines(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	in, feed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	var feeding sync.WaitGroup
	defer feeding.Wait()
	feeding.Go(func() {
		defer feed.Close()
		_, _ = feed.WriteString("\ufeffa\r\n\nb\\\r\nc\n" + long + "\nlast")
	})
	e := New(Options{In: in})
	for _, want := range []string{"a", "", "b\nc", long, "last"} {
		if got, err := e.Read(t.Context(), "> "); got != want || err != nil {
			t.Errorf("got %.20q, %v; want %.20q", got, err, want)
		}
	}
	if _, err := e.Read(t.Context(), "> "); !errors.Is(err, io.EOF) {
		t.Errorf("got %v at the end", err)
	}
}

func TestHistoryPersists(t *testing.T) {
	opts := Options{HistoryFile: filepath.Join(t.TempDir(), "new", "history"), Redact: strings.NewReplacer("secret", "***").Replace}
	d := newDesk(t, opts)
	d.typing("a secret\r", "a secret")
	d.typing("\x1b[A\r", "a secret")
	d.typing("two\\\rlines\r", "two\nlines")
	d = newDesk(t, opts)
	d.typing("\x1b[A\r", "two\nlines")
	d.typing("\x1b[A\x1b[A\x1b[A\r", "a ***")
	d.typing("draft\x10\x0e\r", "draft")
	if info, err := os.Stat(opts.HistoryFile); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestHistoryThatCannotBeSavedCostsNoInput(t *testing.T) {
	d := newDesk(t, Options{HistoryFile: filepath.Join(os.DevNull, "history")})
	d.typing("a\r", "a")
	d.sees("history is not saved")
}

func TestHistoryIsSharedAndBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	if err := os.WriteFile(path, []byte("damaged\n"+strings.Repeat("\"old\"\n", maxEntries)), 0o600); err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	added := strings.Fields("a b c d")
	for _, text := range added {
		group.Go(func() {
			if err := (&history{path: path}).add(t.Context(), text); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	entries, err := readHistory(path)
	if len(entries) != maxEntries || !slices.Equal(slices.Sorted(slices.Values(entries[maxEntries-len(added):])), added) {
		t.Errorf("got %d entries, %v", len(entries), err)
	}
}
