package runs

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/planted"
)

// Options are what a run was given beyond what its thread or plan stores. Their paths are absolute.
type Options struct {
	Allow        []string    `json:"allow,omitempty"`
	MCPConfigs   []MCPConfig `json:"mcp_configs,omitempty"`
	NoMCP        bool        `json:"no_mcp,omitempty"`
	MaxTurns     int         `json:"max_turns,omitempty"`
	MaxToolCalls int         `json:"max_tool_calls,omitempty"`
	// WaitApproval is nil unless the user has chosen.
	WaitApproval *bool `json:"wait_approval,omitempty"`
	Web          bool  `json:"web,omitempty"`
	// Notify, if set, replaces the setting, even with an empty command.
	Notify *Command `json:"notify,omitempty"`
	// NotifyScripts is set once the run has had a notify command, from the flag or from the settings.
	NotifyScripts *Scripts `json:"notify_scripts,omitempty"`
	// Config is the file that replaces the workspace's settings. ConfigDigest is set if agents can write to it.
	Config       string `json:"config,omitempty"`
	ConfigDigest string `json:"config_sha256,omitempty"`
}

// Scripts are what the project's files that a command runs held when a run was first given that command.
type Scripts struct {
	Line  string        `json:"line"`
	Files planted.Files `json:"files"`
}

// SetConfig names the file of settings, or none. If it is in the project, what it holds is noted too: the
// sandbox protects it only from the agents of a run that has been given it.
func (o *Options) SetConfig(file, root string) (err error) {
	o.Config = ""
	o.ConfigDigest = ""
	if file == "" {
		return nil
	}
	if o.Config, err = Absolute(file); err != nil || !paths.IsFile(o.Config) {
		return err
	}
	root = paths.Real("/", root)
	if paths.Within(paths.Real("/", filepath.Dir(o.Config)), root) || paths.Within(paths.Real("/", o.Config), root) {
		// A file that cannot be read is reported when it is loaded.
		data, _ := bounded.ReadFile(o.Config, bounded.Small)
		o.ConfigDigest = digest(data)
	}
	return nil
}

// CheckConfig returns an error if the file of settings is not what the user has named.
func (o Options) CheckConfig() error {
	switch {
	case !paths.IsFile(o.Config) || strings.HasPrefix(o.Config, "/dev/fd/"):
		return errors.New("is gone")
	case o.ConfigDigest == "":
		return nil
	}
	return checkDigest(o.Config, o.ConfigDigest)
}

// A Command is a line for the shell, with the folder in which it was given.
type Command struct {
	Line string `json:"line"`
	Dir  string `json:"dir"`
}

// Restrictions returns those options that only take something away, and so hold for whoever resumes the run.
func (o Options) Restrictions() Options {
	return Options{NoMCP: o.NoMCP, MaxTurns: o.MaxTurns, MaxToolCalls: o.MaxToolCalls}
}

// Options returns a run's options, which are zero if it has none.
func (s Store) Options(id string) (Options, error) {
	var options Options
	file, err := os.Open(filepath.Join(s.folder(id), optionsFile))
	if paths.IsAbsent(err) {
		return options, nil
	}
	if err != nil {
		return options, err
	}
	defer file.Close()
	err = decode(file, &options)
	return options, err
}

// Save replaces a run's options durably.
func (s Store) Save(id string, options Options) error {
	if reflect.ValueOf(options).IsZero() && !paths.Exists(filepath.Join(s.folder(id), optionsFile)) {
		return nil
	}
	if err := s.write(id, optionsFile, options); err != nil {
		return fmt.Errorf("the run's options cannot be stored: %w", err)
	}
	return nil
}

// Absolute returns a path that names the same file from any folder, and in any process.
func Absolute(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil || !strings.HasPrefix(path, "/dev/") {
		return path, err
	}
	// A name such as /dev/stdin may stand for a real file.
	if resolved := paths.Real("/", path); paths.IsFile(resolved) {
		return resolved, nil
	}
	return path, nil
}

// An MCPConfig is a list of MCP servers: a text, or a file with the digest of what it held when the user named it.
type MCPConfig struct {
	Text   string `json:"text,omitempty"`
	File   string `json:"file,omitempty"`
	Digest string `json:"sha256,omitempty"`
}

// ReadMCPConfig takes a file's path, or JSON. A pipe can be read only once, so its text is kept.
// What cannot be read is kept as it is, for the parser of such lists to explain.
func ReadMCPConfig(fileOrJSON string) MCPConfig {
	data, err := bounded.ReadArgument(fileOrJSON, bounded.Small)
	if err != nil {
		return MCPConfig{Text: fileOrJSON}
	}
	path, err := Absolute(fileOrJSON)
	if err != nil || !paths.IsFile(path) {
		return MCPConfig{Text: string(data)}
	}
	return MCPConfig{File: path, Digest: digest(data)}
}

// Argument returns the file's path, or the text. A file that has changed is an error: it starts programs, and
// an agent may have written to it.
func (c MCPConfig) Argument() (string, error) {
	if c.File == "" {
		return c.Text, nil
	}
	if err := checkDigest(c.File, c.Digest); err != nil {
		return "", err
	}
	return c.File, nil
}

func checkDigest(file, want string) error {
	data, err := bounded.ReadFile(file, bounded.Small)
	if err != nil {
		return fmt.Errorf("cannot be read (%w)", paths.Cause(err))
	}
	if digest(data) != want {
		return errors.New("has changed since it was given")
	}
	return nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
