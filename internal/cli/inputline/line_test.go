package inputline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/textbox"
	"github.com/rota-agents/rota/internal/testutil/termtest"
)

// A desk is a line on a terminal, with a person at it.
type desk struct {
	*termtest.Terminal
	t      *testing.T
	screen *terminal.Screen
	line   *Line
}

func newDesk(t *testing.T, columns, rows int) *desk {
	t.Helper()
	d := &desk{Terminal: termtest.Open(t, columns, rows), t: t}
	d.screen = terminal.NewScreen(d.TTY)
	var err error
	if d.line, err = OpenOn(d.TTY, d.screen); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.line.Close)
	return d
}

// begin makes a call, waits until that shows a prompt, and returns what waits for its result.
func (d *desk) begin(prompt string, call func() (string, error)) func() (string, error) {
	d.t.Helper()
	result := sync.OnceValues(call)
	go func() { _, _ = result() }()
	d.Until("the prompt is shown", func(v termtest.View) bool { return v.CursorLine() == prompt })
	return result
}

func (d *desk) read(ctx context.Context) func() (string, error) {
	d.t.Helper()
	d.Settle()
	return d.begin("you>", func() (string, error) { return d.line.Read(ctx, "you> ", []string{":help", ":resume", ":reset"}) })
}

func (d *desk) ask(q Question) func() (string, error) {
	result := sync.OnceValues(func() (string, error) { return d.line.Ask(d.t.Context(), q) })
	go func() { _, _ = result() }()
	return result
}

// steer keeps the line open until stop, and passes on the messages that do not start with "fail".
func (d *desk) steer() (sent chan Message, stop func()) {
	d.t.Helper()
	sent = make(chan Message, 10)
	ctx, cancel := context.WithCancel(d.t.Context())
	var running sync.WaitGroup
	d.line.SetHint("a hint")
	running.Go(func() {
		d.line.Steer(ctx, "> ", func(m Message) error {
			if strings.HasPrefix(m.Text, "fail") {
				d.screen.Println("failed")
				return io.ErrClosedPipe
			}
			sent <- m
			return nil
		})
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	d.t.Cleanup(stop)
	d.Wait("a hint")
	return sent, stop
}

func (d *desk) gets(result func() (string, error), want string) {
	d.t.Helper()
	if got, err := result(); got != want || err != nil {
		d.t.Errorf("got %.60q (%d bytes), %v; want %.60q", got, len(got), err, want)
	}
}

func (d *desk) typing(keys, want string) {
	d.t.Helper()
	result := d.read(d.t.Context())
	d.Type(keys)
	d.gets(result, want)
}

func (d *desk) shows(want string) {
	d.t.Helper()
	d.Until(fmt.Sprintf("all is %q", want), func(v termtest.View) bool { return v.All == want })
}

func pasted(text string) string { return ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd }

func TestKeys(t *testing.T) {
	d := newDesk(t, 20, 5)
	long := strings.Repeat("long ", 5000)
	for keys, want := range map[string]string{
		"bc\x01a\x05d":                        "abcd",
		"ac\x1b[Db\x1bOCd":                    "abcd",
		"abc\x1b[H\x1b[3~\x04":                "c",
		"b\x1b[1~a\x1b[4~c\x1b[7~<\x1b[8~>":   "<abc>",
		"a世e\u0301👩\u200d💻\x7f\b":             "a世",
		"one two three\x17\x17\x01\x19 ":      "two three one ",
		"one two\x1bb\x0b\x15x":               "x",
		"one-two\x01\x1bd\x1bf!\x1b\x7f":      "-",
		"a b c\x1b[1;5D\x1b[1;3D\x1b[3;5~x":   "a x c",
		"ab\x14":                              "ba",
		"a\x1b[15~\x1bz\xff!":                 "az\uFFFD!",
		"a\\\rb":                              "a\nb",
		"ab\x1b\rcd\x02\x1b[AX\x1b[BY":        "aXb\ncdY",
		"ab\x1b\rcd\x10\x02\x04":              "a\ncd",
		"a\x1b\rb\x15\x15\x19\x19":            "a\nb\nb",
		":h\t":                                ":help",
		":r\t\tu\t":                           ":resume",
		"say :h\t":                            "say :h\t",
		"say a\tb\x17":                        "say a\t",
		"a\x16\x07b":                          "ab",
		"\x7f\x02\x06\x14\x17\x0b\x0c\x1b[Bx": "x",
		long:                                  long,
	} {
		d.typing(keys+"\r", want)
	}
	d.typing("keypad\x1bOM", "keypad")
	d.Until("the choices were listed", func(v termtest.View) bool { return strings.Contains(v.Written, ":resume :reset") })
	d.CheckHandedBack()
}

func TestKeysThatArriveInPieces(t *testing.T) {
	var d decoder
	var got []string
	for _, b := range []byte("世\x1b[1;5D\x1bOA" + pasted("a\x1b[20b")) {
		d.pending = append(d.pending, b)
		switch msg := d.next().(type) {
		case tea.KeyPressMsg:
			got = append(got, msg.String())
		case tea.PasteMsg:
			got = append(got, msg.Content)
		}
	}
	if want := []string{"世", "ctrl+left", "up", "a\x1b[20b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPaste(t *testing.T) {
	d := newDesk(t, 100, 5)
	d.typing("a"+pasted("b\r\nc\rd\n")+"e\r", "ab\nc\nd\ne")
	d.typing(pasted(`C:\`)+"\r", `C:\`)
	steering := "\x1b]0;title\a\x03\x04\x1a\x13\t\u009b\u202e\uFFFD."
	d.typing(pasted(steering)+"\r", steering)
	if written := d.Wait("202e").Written; strings.Contains(written, "\x1b]") || strings.ContainsAny(written, "\a\u009b\u202e") {
		t.Errorf("the paste reached the terminal: %q", written)
	}
	largest := strings.Repeat("fifteen\tbytes..\n", textbox.MaxSize/16)
	d.typing(pasted(largest)+"\r", largest)
	d.typing("kept"+pasted(largest)+"\r", "kept")
	d.Wait("you> [1048576 lines, 16777216 bytes]", "at most 16 MiB")
}

func TestWaysOut(t *testing.T) {
	d := newDesk(t, 20, 5)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ends := func(ctx context.Context, want error, act func()) {
		t.Helper()
		result := d.read(ctx)
		act()
		if text, err := result(); text != "" || !errors.Is(err, want) {
			t.Errorf("got %q, %v; want %v", text, err, want)
		}
	}
	ends(ctx, ErrInterrupt, func() { d.Type("dropped\x03") })
	ends(ctx, io.EOF, func() { d.Type("\x04") })
	ends(ctx, context.Canceled, cancel)
	d.CheckHandedBack()
	ends(t.Context(), io.EOF, d.HangUp)
}

func TestKeysBetweenPromptsAreForTheNextOnesAndAnswerNoQuestion(t *testing.T) {
	d := newDesk(t, 40, 8)
	d.typing("first\r", "first")
	d.Type("y\rtwo\rthr")
	d.Wait("thr")
	answer := d.ask(Question{Text: "Sure?"})
	d.Wait("Sure?\n>")
	d.Type("n\r")
	d.gets(answer, "n")
	d.Type("ee\r")
	for _, want := range []string{"y", "two", "three"} {
		d.gets(func() (string, error) { return d.line.Read(t.Context(), "you> ", nil) }, want)
	}
}

func TestDumbTerminal(t *testing.T) {
	t.Setenv("TERM", "dumb")
	d := newDesk(t, 80, 5)
	long := strings.Repeat("x", 10_000)
	d.typing(long+"\x0cy\x7f\x02end\r\n", long+"end")
	result := d.read(t.Context())
	d.Type("a世")
	d.Wait("you> a世")
	d.Type("\x7fb")
	d.Wait("you> ab")
	d.screen.Println("news")
	d.Type("c\r")
	d.gets(result, "abc")
	d.Wait("you> ab\nnews\nyou> abc")
	if strings.Contains(d.Settle().Written, "\x1b") {
		t.Error("an escape sequence was written")
	}
}

func TestOutputStreamsAboveTheLine(t *testing.T) {
	d := newDesk(t, 20, 6)
	_, stop := d.steer()
	d.screen.Status("1s")
	d.Type("half 世")
	d.Wait("half 世")
	for _, piece := range "0123456789abcdefghij世界世界klmnopqrst界\tx\nend" {
		d.screen.Stream(terminal.Faint, string(piece))
	}
	const text = "  0123456789abcdefgh\nij世界世界klmnopqrst\n界      x\n  end"
	d.shows(text + "\n1s\n> half 世\na hint")
	if v := d.Settle(); v.CursorLine() != "> half 世" || v.Column != 9 {
		t.Errorf("the cursor is in %q, at %d", v.CursorLine(), v.Column)
	}
	d.screen.Stream("", "s")
	d.screen.Println(strings.Repeat("tall\n", 9) + "last")
	d.screen.Status()
	stop()
	d.shows(text + "s\n" + strings.Repeat("tall\n", 9) + "last")
	d.CheckHandedBack()
	if unsent := d.line.TakeUnsent(t.Context()); unsent != "half 世" {
		t.Errorf("unsent: %q", unsent)
	}
}

func TestMessages(t *testing.T) {
	d := newDesk(t, 40, 8)
	d.Type("ls\r")
	d.Wait("ls")
	sent, _ := d.steer()
	d.Wait("> ls")
	d.Type("\x15\r\x18\x04one\rtwo\x18")
	for _, want := range []Message{{Text: "one"}, {Text: "two", Interrupt: true}} {
		if got := <-sent; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	d.Type("fail\rnext")
	d.Wait("failed\n> fail\n  next")
}

func TestAQuestionPutsAMessageAside(t *testing.T) {
	d := newDesk(t, 80, 6)
	sent, _ := d.steer()
	d.Type("tell me wh")
	d.Wait("> tell me wh")
	request := strings.Repeat("a line\n", 30) + "the end"
	answer := d.ask(Question{Preface: request, Text: "Allow?"})
	d.Wait(request, "when you stop typing")
	d.Type("y")
	d.Wait("Allow?\n>")
	d.Type("n\r")
	d.gets(answer, "n")
	d.shows(request + "\nAllow? n\n> tell me why\na hint")
	d.Type("\r")
	if got := <-sent; got.Text != "tell me why" {
		t.Errorf("got %+v", got)
	}
}

func TestAQuestionDropsEarlierKeysWhereThereIsNoMessage(t *testing.T) {
	d := newDesk(t, 40, 6)
	d.Type("y\ry")
	d.Wait("y\ny")
	answer := d.ask(Question{Text: "Allow?"})
	d.Wait("Allow?\n>")
	d.Type("no\r")
	d.gets(answer, "no")
	d.CheckHandedBack()
}

func TestAnAnswerToAWithdrawnQuestionDoesNotGoToTheNext(t *testing.T) {
	d := newDesk(t, 60, 8)
	ctx, withdraw := context.WithCancel(t.Context())
	first := d.begin(">", func() (string, error) { return d.line.Ask(ctx, Question{Text: "Allow one?"}) })
	withdrawn := time.Now()
	withdraw()
	if _, err := first(); err == nil {
		t.Fatal("the question was answered")
	}
	second := d.ask(Question{Text: "Allow two?"})
	d.Wait("Allow two?\n>")
	if waited := time.Since(withdrawn); waited < typingPause {
		t.Errorf("the next question has taken the keys after %s", waited)
	}
	d.Type("n\r")
	d.gets(second, "n")
}

func TestALentTerminalGetsItsOutputLater(t *testing.T) {
	d := newDesk(t, 40, 6)
	d.steer()
	d.Type("kept")
	d.Wait("> kept")
	d.line.Lend(func() {
		d.screen.Println("meanwhile")
		d.CheckHandedBack()
		d.shows("")
	})
	d.shows("meanwhile\n> kept\na hint")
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
	plain := Plain{File: in}
	for _, want := range []string{"a", "", "b\nc", long, "last"} {
		if got, err := plain.Read(t.Context()); got != want || err != nil {
			t.Errorf("got %.20q, %v; want %.20q", got, err, want)
		}
	}
	if _, err := plain.Read(t.Context()); !errors.Is(err, io.EOF) {
		t.Errorf("got %v at the end", err)
	}
}

func TestHistoryPersists(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "history")
	d := newDesk(t, 20, 5)
	d.line.Remember(path, strings.NewReplacer("secret", "***").Replace)
	d.typing("a secret\r", "a secret")
	d.typing("\x1b[A\r", "a secret")
	d.typing("two\\\rlines\r", "two\nlines")
	d = newDesk(t, 20, 5)
	d.line.Remember(path, nil)
	d.typing("\x1b[A\r", "two\nlines")
	d.typing("\x1b[A\x1b[A\x1b[A\r", "a ***")
	d.typing("draft\x10\x0e\r", "draft")
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestHistoryThatCannotBeSavedCostsNoInput(t *testing.T) {
	d := newDesk(t, 80, 5)
	d.line.Remember(filepath.Join(os.DevNull, "history"), nil)
	d.typing("a\r", "a")
	d.Wait("history is not saved")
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
			if err := (historyFile{path: path}).save(t.Context(), text); err != nil {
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
