package config

import (
	"os"
	"path/filepath"
	"strings"
)

// Home returns the absolute path of the folder for rota's state, which need not exist yet:
// $ROTA_HOME, else $XDG_STATE_HOME/rota, else ~/.local/state/rota.
func Home() (string, error) {
	home := os.Getenv("ROTA_HOME")
	if home == "" {
		if dir, ok := userDir("XDG_STATE_HOME", ".local/state"); ok {
			return dir, nil
		}
		return "", invalid("HOME does not name a folder: set it, or set ROTA_HOME to a folder for rota's state")
	}
	// Service files and quoted assignments pass a tilde on unexpanded.
	if home == "~" || strings.HasPrefix(home, "~/") {
		userHome, err := os.UserHomeDir()
		if err != nil {
			return "", invalid("ROTA_HOME starts with ~, but HOME is not set: use an absolute path")
		}
		home = userHome + home[1:]
	}
	home, err := filepath.Abs(home)
	if err != nil {
		return "", invalid("ROTA_HOME: %w: use an absolute path", err)
	}
	return home, nil
}

// UserDir returns the folder of the user's own settings, which need not exist, or "" if HOME is not set.
func UserDir() string {
	if dir, ok := userDir("XDG_CONFIG_HOME", ".config"); ok {
		return dir
	}
	return ""
}

// UserFile returns the path of the user's file, or where it would be, or "" if HOME is not set.
func UserFile() string {
	if dir := UserDir(); dir != "" {
		return fileIn(dir)
	}
	return ""
}

func fileIn(dir string) string {
	if paths, _ := filesIn(dir); len(paths) > 0 {
		return paths[0]
	}
	return filepath.Join(dir, fileName)
}

// userDir returns rota's folder in an XDG base directory. Relative paths are ignored, as the
// specification says: they would point into whatever repository is the current folder.
func userDir(variable, underHome string) (string, bool) {
	base := os.Getenv(variable)
	if !filepath.IsAbs(base) {
		base = filepath.Join(os.Getenv("HOME"), underHome)
	}
	return filepath.Join(base, "rota"), filepath.IsAbs(base)
}
