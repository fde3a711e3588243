package codex

import (
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/settingsfile"
)

// profileFile returns the file of settings that the agent's command names with --profile, or "" if there is none.
// The app-server refuses that flag, so rota hands over the file's settings itself.
func (s *settings) profileFile() string {
	name := settingsfile.Flag(s.program.Command, "--profile", "-p")
	path := filepath.Join(s.home, name+".config.toml")
	if name == "" || s.home == "" || !paths.IsFile(path) {
		return ""
	}
	return path
}

func (s *settings) addNamedProfile() error {
	path := s.profileFile()
	if path == "" {
		return nil
	}
	file, err := readLayer(path)
	if err != nil {
		return err
	}
	// Codex knows a hook by its file, and would not run one that is handed over.
	if file.whole["hooks"] != nil {
		return runners.Failf(runners.FailPermission, "codex: the hooks of %s would not run: move them to %s", path, filepath.Join(s.home, "config.toml"))
	}
	s.profile = file
	return s.add(file)
}

// namedProfile returns the settings that the file has, with what a trusted project makes of them.
func (s *settings) namedProfile() table {
	values := table{}
	for key := range s.profile.whole {
		// rota's permission profile stands for sandbox_mode, and Codex refuses the two together.
		if value, ok := s.merged[key]; ok && key != "sandbox_mode" {
			values[key] = value
		}
	}
	return values
}

func (s *settings) commandWithoutProfile() (command []string) {
	if s.profileFile() == "" {
		return s.program.Command
	}
	isValue := false
	for _, word := range s.program.Command {
		flag, _, hasValue := strings.Cut(word, "=")
		isFlag := flag == "--profile" || flag == "-p"
		if !isFlag && !isValue {
			command = append(command, word)
		}
		isValue = isFlag && !hasValue
	}
	return command
}
