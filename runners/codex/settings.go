package codex

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/runners/internal/headless"
	"github.com/rota-agents/rota/runners/internal/settingsfile"
)

// systemDir has the settings that an administrator has made for all users.
const systemDir = "/etc/codex"

// A table is TOML that is merged or handed back to Codex whole, with whatever keys it has.
type table = map[string]any

// config is what rota needs to know of config.toml.
type config struct {
	provider
	Instructions   string `toml:"developer_instructions"`
	SandboxMode    string `toml:"sandbox_mode"`
	WorkspaceWrite struct {
		WritableRoots   []string `toml:"writable_roots"`
		NetworkAccess   *bool    `toml:"network_access"`
		ExcludeSlashTmp bool     `toml:"exclude_slash_tmp"`
		ExcludeTmpdir   bool     `toml:"exclude_tmpdir_env_var"`
	} `toml:"sandbox_workspace_write"`
	DefaultPermissions string           `toml:"default_permissions"`
	Permissions        map[string]table `toml:"permissions"`

	Environment environmentPolicy  `toml:"shell_environment_policy"`
	Features    features           `toml:"features"`
	Hooks       hooks              `toml:"hooks"`
	Servers     map[string]server  `toml:"mcp_servers"`
	Plugins     map[string]toggle  `toml:"plugins"`
	Notify      []string           `toml:"notify"`
	Projects    map[string]project `toml:"projects"`
	RootMarkers []string           `toml:"project_root_markers"`
}

// A toggle is on unless it says otherwise.
type toggle struct {
	Enabled *bool `toml:"enabled,omitempty"`
}

func (t toggle) isOff() bool { return isOff(t.Enabled) }

func isOff(setting *bool) bool { return setting != nil && !*setting }

type project struct {
	TrustLevel string `toml:"trust_level"`
}

const trusted = "trusted"

// A layer is a folder of the project whose .codex Codex loads, if it trusts the folder.
type layer struct {
	// checkout is the folder in the user's checkout, and workspace the same one where the agent works.
	checkout, workspace string
	trustLevel          string
}

func (l layer) configFile() string { return filepath.Join(l.checkout, ".codex", "config.toml") }

// settings are the user's own, as Codex would take them in the user's checkout.
type settings struct {
	config
	program *headless.Program
	// home is Codex's own folder.
	home string
	// checkout and workspace are free of links.
	checkout, workspace string
	// layers begins with the outermost.
	layers []layer
	// projectProvider names the provider that a trusted project has chosen, if it is not the user's usual one.
	projectProvider string
	// profile is the file that the agent's command names, if it names one.
	profile configFile

	merged table
}

func readSettings(p *headless.Program) (*settings, error) {
	s := &settings{
		program:   p,
		home:      p.ConfigDir("CODEX_HOME", ".codex"),
		checkout:  paths.Real(p.Dir, cmp.Or(p.SettingsDir, p.Dir)),
		workspace: paths.Real("/", p.Dir),
		merged:    table{},
	}
	for _, path := range s.userFiles() {
		file, err := readLayer(path)
		if err != nil {
			return nil, err
		}
		if err := s.add(file); err != nil {
			return nil, err
		}
	}
	if err := s.addNamedProfile(); err != nil {
		return nil, err
	}
	s.layers = s.findLayers()
	for _, l := range s.layers {
		if err := s.addProject(l); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// userFiles begins with the weakest.
func (s *settings) userFiles() []string {
	files := []string{filepath.Join(systemDir, "config.toml")}
	if s.home == "" {
		return files
	}
	return append(files, filepath.Join(s.home, "config.toml"))
}

// A configFile is one config.toml, both whole and as rota needs it.
type configFile struct {
	config
	whole table
}

func readLayer(path string) (configFile, error) {
	var file configFile
	err := settingsfile.TOML(path, &file.whole)
	if err == nil {
		err = settingsfile.TOML(path, &file.config)
	}
	return file, err
}

func (s *settings) addProject(l layer) error {
	if paths.Real(l.checkout, ".codex") == paths.Real("/", s.home) {
		return nil
	}
	file, err := readLayer(l.configFile())
	if l.trustLevel != trusted {
		// Codex passes over the file, so a mistake in it stops nothing.
		return s.chooseProvider(file.provider, l)
	}
	if err := errors.Join(err, s.chooseProvider(file.provider, l)); err != nil {
		return err
	}
	for _, key := range []string{"model_provider", "model_providers", "openai_base_url", "notify", "projects"} {
		delete(file.whole, key) // Codex takes these from no project.
	}
	if hooks, ok := file.whole["hooks"].(table); ok {
		delete(hooks, "state") // Nor can a project vouch for its own hooks.
	}
	return s.add(file)
}

// add lays a file over those before it.
func (s *settings) add(file configFile) error {
	// Each of these pairs is two ways to say one thing, and the later file's way replaces the other.
	if file.SandboxMode != "" || file.DefaultPermissions != "" {
		delete(s.merged, "sandbox_mode")
		delete(s.merged, "default_permissions")
	}
	if policy, ok := s.merged["shell_environment_policy"].(table); ok {
		if file.Environment.Filters != nil {
			delete(policy, "exclude")
			delete(policy, "include_only")
		} else if file.Environment.Exclude != nil || file.Environment.IncludeOnly != nil {
			delete(policy, "filters")
		}
	}
	s.merged = merge(s.merged, file.whole)
	s.config = config{}
	return convert(s.merged, &s.config)
}

// merge returns a copy of base in which the values of over have replaced its own, table by table.
func merge(base, over table) table {
	merged := table{}
	for _, source := range []table{base, over} {
		for key, value := range source {
			if inner, ok := value.(table); ok {
				before, _ := merged[key].(table)
				value = merge(before, inner)
			}
			merged[key] = value
		}
	}
	return merged
}

func convert(from, into any) error {
	text, err := toml.Marshal(from)
	if err == nil {
		err = toml.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("codex: its config.toml has a value of the wrong kind, which `codex doctor` can find: %w", err)
	}
	return nil
}

// findLayers returns the folders from the project's root down to the checkout.
func (s *settings) findLayers() []layer {
	root := s.projectRoot()
	repository := ""
	if common := projects.CommonDir(root); common != "" {
		repository = filepath.Dir(paths.Real(root, common))
	}
	var layers []layer
	l := layer{checkout: s.checkout, workspace: s.workspace}
	for {
		l.trustLevel = s.trustLevel(l.checkout, root, repository)
		layers = append(layers, l)
		if l.checkout == root {
			break
		}
		l = layer{checkout: filepath.Dir(l.checkout), workspace: filepath.Dir(l.workspace)}
	}
	slices.Reverse(layers)
	return layers
}

func (s *settings) projectRoot() string {
	if s.RootMarkers == nil {
		return settingsfile.Root(s.checkout, ".git")
	}
	return settingsfile.Root(s.checkout, s.RootMarkers...)
}

// trustLevel is what the user has told Codex about the first of these folders that it knows, or else what they have told rota.
func (s *settings) trustLevel(dirs ...string) string {
	for _, dir := range dirs {
		for path, known := range s.Projects {
			if known.TrustLevel != "" && filepath.IsAbs(path) && paths.Real("/", path) == dir {
				return known.TrustLevel
			}
		}
	}
	if s.program.Trusted {
		return trusted
	}
	return ""
}

// inWorkspace returns the place in a work tree that stands for a path in the checkout.
func (s *settings) inWorkspace(path string) (string, bool) {
	top := s.layers[0]
	if top.checkout == top.workspace || !paths.Within(path, top.checkout) || paths.Within(path, top.workspace) {
		return "", false
	}
	return filepath.Join(top.workspace, strings.TrimPrefix(path, top.checkout)), true
}
