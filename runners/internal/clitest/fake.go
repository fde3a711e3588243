// Package clitest tests runners of vendor CLIs: with a fake program that plays a recording, and
// with one contract that every real program has to meet.
package clitest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

const fakeArg = "fake-cli"

// A Play is what the fake program does once it has read all its input.
type Play struct {
	Stdout, Stderr string
	Exit           int
	// Hang keeps the program running instead of exiting.
	Hang bool
	// Talks makes the program begin after one line of input. If it hangs, a request to interrupt ends it.
	Talks bool
}

// Recording returns the play recorded in testdata under name.
func Recording(t *testing.T, name string, exit int) Play {
	t.Helper()
	stdout, errOut := os.ReadFile(filepath.Join("testdata", name+".stdout.ndjson"))
	stderr, errErr := os.ReadFile(filepath.Join("testdata", name+".stderr.txt"))
	if errOut != nil && errErr != nil {
		t.Fatal(errOut)
	}
	return Play{Stdout: string(stdout), Stderr: string(stderr), Exit: exit}
}

// Until returns the play up to the first line that holds marker, at which it hangs.
func (p Play) Until(marker string) Play {
	before, _, _ := strings.Cut(p.Stdout, marker)
	return Play{Stdout: before[:strings.LastIndex(before, "\n")+1], Hang: true}
}

// Replace returns the play with a piece of its output changed.
func (p Play) Replace(from, to string) Play {
	p.Stdout = strings.ReplaceAll(p.Stdout, from, to)
	return p
}

// A Start is what the fake program was given.
type Start struct {
	Args, Env []string
	Stdin     string
	// Files holds the text of each file that was named as --flag=PATH, under "--flag".
	Files map[string]string
}

// A Fake is the test binary standing in for a CLI. The package's TestMain must call [Main].
type Fake struct {
	Command []string
	dir     string
}

// NewFake returns a program that performs the next of plays each time it is started.
func NewFake(t *testing.T, plays ...Play) Fake {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for n, play := range plays {
		text, _ := json.Marshal(play)
		testenv.WriteFile(t, numbered(dir, "play", n), string(text))
	}
	return Fake{Command: []string{self, fakeArg, dir}, dir: dir}
}

// Starts returns each start so far.
func (f Fake) Starts() (starts []Start) {
	for {
		var start Start
		if readJSON(numbered(f.dir, "start", len(starts)), &start) != nil {
			return starts
		}
		starts = append(starts, start)
	}
}

// Main runs the tests, or acts as the fake program if it was started as one.
func Main(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != fakeArg {
		m.Run()
		return
	}
	exit, err := Fake{dir: os.Args[2]}.perform(os.Args[3:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		exit = 99
	}
	syscall.Exit(exit) // os.Exit sleeps for a second in a build with the race detector.
}

func (f Fake) perform(args []string) (int, error) {
	n := len(f.Starts())
	var play Play
	if err := readJSON(numbered(f.dir, "play", n), &play); err != nil {
		return 0, errors.Join(err, os.WriteFile(numbered(f.dir, "start", n), []byte("{}"), 0o600))
	}
	in := bufio.NewReader(os.Stdin)
	stdin, err := play.input(in)
	start := Start{Args: args, Env: os.Environ(), Stdin: string(stdin), Files: map[string]string{}}
	for _, arg := range args {
		flag, path, _ := strings.Cut(arg, "=")
		if text, err := os.ReadFile(path); err == nil {
			start.Files[flag] = string(text)
		}
	}
	text, _ := json.Marshal(start)
	err = errors.Join(err, os.WriteFile(numbered(f.dir, "start", n), text, 0o600))
	fmt.Fprint(os.Stderr, play.Stderr)
	fmt.Print(play.Stdout)
	if play.Hang && !awaitInterrupt(in) {
		time.Sleep(time.Hour)
	}
	return play.Exit, err
}

func (p Play) input(in *bufio.Reader) ([]byte, error) {
	if p.Talks {
		return in.ReadBytes('\n')
	}
	return io.ReadAll(in)
}

// awaitInterrupt reports false if the input ends without such a request.
func awaitInterrupt(in io.Reader) bool {
	for lines := bufio.NewScanner(in); lines.Scan(); {
		if strings.Contains(lines.Text(), `"subtype":"interrupt"`) {
			return true
		}
	}
	return false
}

func numbered(dir, name string, n int) string { return filepath.Join(dir, fmt.Sprint(name, n)) }

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
