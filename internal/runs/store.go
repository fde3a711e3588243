// Package runs keeps what only this machine may know of a run: its [Options], its [Process] and its log.
//
// Options run commands, widen rights and may hold secrets. So they are not on the bus, which others can
// write to and back up, but in rota's home, which the sandbox hides from agents.
package runs

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
)

const (
	optionsFile = "options.json"
	processFile = "process.json"
	logFile     = "log"
	// largestFile leaves room for several lists of MCP servers.
	largestFile = 16 << 20
)

// A Store has the runs of one project, each under the id of its thread or plan.
type Store struct{ dir string }

// In returns the store of the project with this id.
func In(home, project string) Store { return Store{dir: filepath.Join(home, "runs", project)} }

var plainID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9]{1,64}$`) })

// folder gives an id that could lead out of the store a name that no run has. Ids come from the bus.
func (s Store) folder(id string) string {
	if !plainID().MatchString(id) {
		id = "not-an-id"
	}
	return filepath.Join(s.dir, id)
}

// Has reports whether a run with exactly this id has been here.
func (s Store) Has(id string) bool { return paths.IsDir(s.folder(id)) }

// Log is the path of a detached run's output.
func (s Store) Log(id string) string { return filepath.Join(s.folder(id), logFile) }

// OpenLog opens a run's log for appending. Its process has been recorded.
func (s Store) OpenLog(id string) (*os.File, error) {
	return os.OpenFile(s.Log(id), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// Remove deletes all that is kept of a run.
func (s Store) Remove(id string) error { return os.RemoveAll(s.folder(id)) }

func (s Store) write(id, name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := makeDurably(s.folder(id)); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(s.folder(id), name), append(data, '\n'), 0o600)
}

// makeDurably makes a folder and those above it, so that a power cut does not lose them.
func makeDurably(dir string) error {
	if paths.IsDir(dir) {
		return nil
	}
	parent := filepath.Dir(dir)
	if err := makeDurably(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return atomicfile.SyncDir(parent)
}

func decode(file *os.File, into any) error {
	data, err := bounded.Read(file, largestFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", file.Name(), err)
	}
	return nil
}
