package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// patience only turns a hang into a failure.
const patience = 5 * time.Minute

var binDir string

func TestMain(m *testing.M) {
	m.Run()
	goals.Print(os.Stdout)
	_ = os.RemoveAll(binDir)
}

// build makes the binary as a release does, once, and only if a benchmark runs.
var build = sync.OnceValues(func() (path string, err error) {
	if binDir, err = os.MkdirTemp("", "rota-bench"); err != nil {
		return "", err
	}
	path = filepath.Join(binDir, "rota")
	if err := compile(path, "github.com/rota-agents/rota/cmd/rota"); err != nil {
		return "", err
	}
	// Linux may keep a file that was just written in pieces of 2 MiB, and count each whole in every
	// process that touches it. This makes it like the peers, which were installed earlier.
	return path, exec.Command("sh", "-c", `sync "$0" && dd if="$0" iflag=nocache count=0`, path).Run()
})

func compile(path, pkg string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-o", path, pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

// A lab is a home with a hub of its own, and a scrubbed environment. It ends with the benchmark.
type lab struct {
	*testing.B
	home, rota string
	env        []string
}

func newLab(b *testing.B) *lab {
	l := &lab{B: b}
	var err error
	l.rota, err = build()
	l.check(err)
	l.home, l.env = testenv.Home(b)
	l.env = append(l.env, "ROTA_HOME="+filepath.Join(l.home, "state"), "ROTA_TRUST=1")
	b.Cleanup(func() { folder{l, l.home}.run("rota", "hub", "stop") })
	return l
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// A folder is where programs run. The program "rota" is the one that was built.
type folder struct {
	*lab
	dir string
}

// repository makes an empty git repository with this name.
func (l *lab) repository(name string) folder {
	f := folder{l, filepath.Join(l.home, name)}
	l.check(os.MkdirAll(f.dir, 0o755))
	f.run("git", "init", "-q")
	return f
}

func (f folder) write(name, text string) { testenv.WriteFile(f, filepath.Join(f.dir, name), text) }

func (f folder) append(name, text string) {
	file, err := os.OpenFile(filepath.Join(f.dir, name), os.O_WRONLY|os.O_APPEND, 0)
	f.check(err)
	defer file.Close()
	_, err = file.WriteString(text)
	f.check(err)
}

func (l *lab) path(program string) string {
	if program == "rota" {
		return l.rota
	}
	return program
}

func (f folder) command(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, f.path(program), args...)
	cmd.Dir, cmd.Env = f.dir, f.env
	return cmd
}

// run returns the stdout of a program, which must succeed.
func (f folder) run(program string, args ...string) string {
	f.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd, stderr := f.command(ctx, program, args), &strings.Builder{}
	cmd.Stderr = stderr
	stdout, err := cmd.Output()
	if err != nil {
		f.Fatalf("%s %q: %v\n%s", program, args, err, stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// timed returns how long [folder.run] took.
func (f folder) timed(program string, args ...string) time.Duration {
	began := time.Now()
	f.run(program, args...)
	return time.Since(began)
}

// A process runs until the benchmark ends.
type process struct {
	*lab
	pid   int
	lines chan line
}

type line struct {
	text    string
	arrived time.Time
}

// start reads the program's stdout and stderr as one.
func (f folder) start(program string, args ...string) *process {
	output, input, err := os.Pipe()
	f.check(err)
	defer input.Close()
	cmd := f.command(f.Context(), program, args)
	cmd.Stdout, cmd.Stderr = input, input
	f.check(cmd.Start())
	p := &process{f.lab, cmd.Process.Pid, make(chan line, 1<<12)}
	go p.read(output)
	f.Cleanup(func() { _ = cmd.Wait() })
	return p
}

func (p *process) read(output io.ReadCloser) {
	defer close(p.lines)
	defer output.Close()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		p.lines <- line{lines.Text(), time.Now()}
	}
}

// await returns when the next line that has this text arrived.
func (p *process) await(text string) time.Time {
	p.Helper()
	for timeout := time.After(patience); ; {
		select {
		case l, open := <-p.lines:
			if !open {
				p.Fatalf("the process ended before it printed %q", text)
			} else if strings.Contains(l.text, text) {
				return l.arrived
			}
		case <-timeout:
			p.Fatalf("gave up waiting for %q", text)
		}
	}
}
