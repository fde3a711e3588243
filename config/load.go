package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"github.com/rota-agents/rota/internal/workspace/projects"
)

// turnVariables are given to an agent's children. They describe that agent, and are no settings
// for a rota that it starts.
var turnVariables = []string{"ROTA_MODEL", "ROTA_SYSTEM_PROMPT"}

// projectVariables describe the project that a command is run in, and no other.
var projectVariables = []string{"ROTA_NAME", "ROTA_THREADS_DIR"}

// Load reads and checks the settings. No file is required, and nothing is written.
func Load(opts Options) (*Config, error) {
	root, err := projects.Resolve(opts.Root)
	if err != nil {
		return nil, invalid("the project root: %w", err)
	}
	user, err := readUserFile()
	if err != nil {
		return nil, err
	}
	c := &Config{MCPServers: map[string]MCPServer{}, Checkpoints: true, Sandbox: Sandbox{Enabled: true}}
	if c.Trusted, err = mayRead(opts.Home, root); err != nil {
		return nil, err
	}
	workspace, err := c.readWorkspaceFile(root, opts)
	if err != nil {
		return nil, err
	}
	settings, variables, err := layer(opts.Linked, user, workspace)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(projectSettings.apply(c, settings), agentSettings.apply(&Agent{}, variables)); err != nil {
		return nil, err
	}
	c.Bus.locateFiles(root)
	c.Name = cmp.Or(c.Name, projects.DefaultName(root))
	c.Threads.Dir = cmp.Or(c.Threads.Dir, filepath.Join(projects.Dir, "threads"))
	maps.Copy(c.MCPServers, user.servers)
	maps.Copy(c.MCPServers, workspace.servers)
	c.project, c.servers = settings, map[string]values{}
	maps.Copy(c.servers, user.serverKeys)
	maps.Copy(c.servers, workspace.serverKeys)
	c.providers, c.models = mergeNamed(user.providers, workspace.providers), mergeNamed(user.models, workspace.models)
	// Half of one team and half of another would be neither.
	c.teams = mergeNamed(user.teams)
	maps.Copy(c.teams, workspace.teams)
	if c.Teams, err = teamSettings.buildNamed(c.teams); err != nil {
		return nil, err
	}
	for name, team := range c.Teams {
		team.NoCheck = c.teams[name]["until"] != nil && team.Until == ""
		team.NoVerdict = c.teams[name]["verdict"] != nil && !team.Verdict
		c.Teams[name] = team
	}
	if c.Providers, err = providerSettings.buildNamed(c.providers); err != nil {
		return nil, err
	}
	if c.Models, err = modelSettings.buildNamed(c.models); err != nil {
		return nil, err
	}
	if err := c.declare(user, workspace, variables); err != nil {
		return nil, err
	}
	return c, nil
}

func readUserFile() (*file, error) {
	dir := UserDir()
	if dir == "" {
		return &file{}, nil
	}
	paths, err := filesIn(dir)
	if err != nil {
		return nil, err
	}
	return readOne(paths)
}

func (c *Config) readWorkspaceFile(root string, opts Options) (*file, error) {
	if opts.File != "" {
		return readFile(opts.File)
	}
	paths, err := filesIn(filepath.Join(root, projects.Dir))
	if len(paths) == 0 {
		return &file{}, err
	}
	switch {
	case !c.Trusted:
		c.warnf("ignoring %s, because this folder is not trusted: read the file, then run `rota trust`", paths[0])
		return &file{}, nil
	case filepath.Base(paths[0]) != fileName:
		c.warnf("git ignores %s: to share the settings, keep them in %s", paths[0], fileName)
	}
	return readOne(paths)
}

// layer returns the value that wins for each top-level setting, and those that variables set.
// Viper is given whole nodes, which it cannot look into: so it leaves the names in maps alone,
// and the winner still knows its file and line.
func layer(linked bool, lowestFirst ...*file) (settings, variables values, err error) {
	v := viper.New()
	for _, f := range lowestFirst {
		nodes := map[string]any{}
		for key, n := range f.top {
			nodes[key] = n
		}
		if err := v.MergeConfigMap(nodes); err != nil {
			return nil, nil, err
		}
	}
	settings, variables = values{}, values{}
	for _, key := range topLevelKeys(0) {
		name := "ROTA_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
		meantOtherwise := inTurn() && slices.Contains(turnVariables, name) || linked && slices.Contains(projectVariables, name)
		if !slices.Contains(topLevelKeys(fileOnly), key) && !meantOtherwise {
			v.MustBindEnv(key, name)
		}
		switch winner := v.Get(key).(type) {
		case *node:
			settings[key] = winner
		case string:
			variables[key] = &node{source: name, kind: scalar, text: winner}
			settings[key] = variables[key]
		}
	}
	return settings, variables, nil
}

func (c *Config) warnf(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func inTurn() bool { return os.Getenv("ROTA_GRANT") != "" }
