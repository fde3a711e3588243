package codex

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
)

// Codex's own permission profiles.
const (
	readOnlyProfile  = ":read-only"
	workspaceProfile = ":workspace"
	fullProfile      = ":danger-full-access"
)

// A profile says what commands may do in Codex's sandbox.
type profile struct {
	grants grants
	// deniedGlobs are absolute.
	deniedGlobs []string
	// filesystem has the other entries of that table, and rest the profile's other keys. Both go back to Codex as they came.
	filesystem, rest table
	// open is set if the user has not drawn the limits themselves, so that rota may add what builds need.
	open bool
}

// hasOwnSandbox reports whether the user has asked Codex for any confinement.
func (s *settings) hasOwnSandbox() bool {
	if s.DefaultPermissions != "" {
		return s.DefaultPermissions != fullProfile
	}
	if s.SandboxMode != "" {
		return s.SandboxMode != "danger-full-access"
	}
	return isOff(s.WorkspaceWrite.NetworkAccess)
}

func (s *settings) isReadOnly() bool {
	return s.SandboxMode == "read-only" || s.DefaultPermissions == readOnlyProfile
}

// ownProfile spells out the user's profile with all that it extends, or what their older sandbox settings amount to.
func (s *settings) ownProfile() (*profile, error) {
	whole, base, err := s.flatten(s.DefaultPermissions)
	if err != nil {
		return nil, err
	}
	p := &profile{grants: grants{}, filesystem: table{}, rest: whole}
	entries, _ := whole["filesystem"].(table)
	roots := s.workspaceRoots(whole)
	for key, value := range entries {
		s.addEntry(p, roots, key, value)
	}
	if _, named := p.grants["/"]; !named && base != "" {
		p.grants["/"] = read
	}
	p.open = base != "" && base != readOnlyProfile && !s.isReadOnly()
	if p.grants["/"] == write {
		p.grants["/"] = read
		p.open = true
	}
	if !p.open {
		return p, nil
	}
	for _, dir := range slices.Concat(roots[1:], s.WorkspaceWrite.WritableRoots) {
		dir = s.absolute(dir)
		if dir != "" && !p.restricts(dir) {
			s.addGrant(p, dir, write)
		}
	}
	if _, decided := whole["network"]; !decided {
		whole["network"] = table{"enabled": !isOff(s.WorkspaceWrite.NetworkAccess)}
	}
	return p, nil
}

// flatten also returns the profile of Codex's own at which the chain of `extends` ends, if it ends at one.
func (s *settings) flatten(name string) (whole table, base string, err error) {
	whole = table{}
	if name == "" {
		return whole, workspaceProfile, nil
	}
	for seen := 0; name != "" && !strings.HasPrefix(name, ":"); seen++ {
		parent, ok := s.Permissions[name]
		if !ok || seen > len(s.Permissions) {
			return nil, "", fmt.Errorf("codex: the permission profile %q is missing or extends itself: correct it in %s",
				name, filepath.Join(s.home, "config.toml"))
		}
		whole = merge(parent, whole)
		name, _ = parent["extends"].(string)
	}
	delete(whole, "extends")
	if !slices.Contains([]string{"", readOnlyProfile, workspaceProfile, fullProfile}, name) {
		return nil, "", fmt.Errorf("codex: rota does not know what the permission profile %q forbids: use %s or %s in %s",
			name, workspaceProfile, readOnlyProfile, filepath.Join(s.home, "config.toml"))
	}
	return whole, name, nil
}

// workspaceRoots begins with the workspace itself.
func (s *settings) workspaceRoots(whole table) []string {
	roots := []string{s.workspace}
	more, _ := whole["workspace_roots"].(table)
	for dir, enabled := range more {
		if on, _ := enabled.(bool); on {
			roots = append(roots, paths.From(s.checkout, s.expandHome(dir)))
		}
	}
	return roots
}

func (s *settings) expandHome(path string) string {
	if strings.HasPrefix(path+"/", "~/") {
		return s.program.Getenv("HOME") + path[1:]
	}
	return path
}

// absolute returns the path that a profile means by a name, or "" if only Codex knows.
func (s *settings) absolute(name string) string {
	switch name {
	case ":root":
		return "/"
	case ":slash_tmp":
		return "/tmp"
	case ":tmpdir":
		name = s.program.Getenv("TMPDIR")
	}
	name = s.expandHome(name)
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return ""
}

// addEntry takes an entry of the filesystem table: an access, or a table of accesses to the paths below.
func (s *settings) addEntry(p *profile, roots []string, key string, value any) {
	dirs := []string{s.absolute(key)}
	if key == ":workspace_roots" || key == ":project_roots" {
		dirs = roots
	}
	if dirs[0] == "" {
		p.filesystem[key] = value
		return
	}
	below, scoped := value.(table)
	if !scoped {
		below = table{".": value}
	}
	for name, given := range below {
		access := fmt.Sprint(given)
		if access == "none" {
			access = deny
		}
		isGlob := strings.ContainsAny(name, globCharacters) || (!scoped && strings.ContainsAny(key, globCharacters))
		for _, dir := range dirs {
			path := filepath.Join(dir, name)
			if isGlob && access == deny {
				s.addDeniedGlob(p, path)
			} else {
				s.addGrant(p, strings.TrimSuffix(path, "/**"), access)
			}
		}
	}
}

// addGrant applies to a work tree what is said of the checkout. The checkout itself is not written from there.
func (s *settings) addGrant(p *profile, path, access string) {
	if copied, ok := s.inWorkspace(path); ok {
		p.grants.add(copied, access)
		access = min(access, read)
	}
	p.grants.add(path, access)
}

func (s *settings) addDeniedGlob(p *profile, glob string) {
	if copied, ok := s.inWorkspace(glob); ok {
		p.deniedGlobs = append(p.deniedGlobs, copied)
	}
	p.deniedGlobs = append(p.deniedGlobs, glob)
}

// restricts reports whether the user has said that a path is not to be written.
func (p *profile) restricts(path string) bool {
	access, from := p.grants.at(path)
	return access == deny || (access == read && from != "/")
}

// confinedProfile returns the user's profile within rota's rules. In read_only, only temporary folders and caches can be written.
func (s *settings) confinedProfile(private string) (*profile, error) {
	writes := s.writes()
	rules := s.rules()
	// While any path is denied, Codex keeps even a command that a rule allows in the sandbox.
	rules.Hidden = append(rules.Hidden, private)
	p, err := s.ownProfile()
	if err != nil {
		return nil, err
	}
	for path, access := range p.grants {
		within := func(dir string) bool { return paths.Within(paths.Real("/", path), dir) }
		if slices.ContainsFunc(rules.Hidden, within) && !within(s.layers[0].workspace) {
			p.grants[path] = deny
		} else if access == write && (!writes || s.isReadOnly()) {
			delete(p.grants, path)
			p.keepReadable(path)
		}
	}
	for _, place := range rules.Writable {
		// Codex fails to start any command if a writable path is a file.
		if p.open && paths.IsDir(place) && !p.restricts(place) && !s.excludes(place) {
			p.makeWritable(place)
		}
	}
	// The workspace may lie in a temporary folder that the user has closed.
	if p.open && writes && !p.restricts(s.workspace) && !p.isWritable(s.workspace) {
		p.makeWritable(s.workspace)
	}
	for _, path := range rules.ReadOnly {
		p.grants.protect(path)
	}
	for _, path := range rules.Hidden {
		p.grants[path] = deny
	}
	p.grants.dropNestedDenials()
	return p, nil
}

func (p *profile) network() table {
	network, _ := p.rest["network"].(table)
	return network
}

// keepReadable adds no entry where one above gives the same, since that entry would count as a restriction.
func (p *profile) keepReadable(path string) {
	if access, _ := p.grants.at(path); access != read {
		p.grants[path] = read
	}
}

func (p *profile) isWritable(path string) bool {
	access, _ := p.grants.at(path)
	return access == write
}

// makeWritable also opens .git, which Codex would keep read-only, and would put an empty folder in place of if there
// is none. Git's settings and hooks are among the rules' read-only paths.
func (p *profile) makeWritable(dir string) {
	p.grants.add(dir, write)
	if git := filepath.Join(dir, ".git"); paths.Real("/", git) == git && !paths.IsFile(git) {
		p.grants.add(git, write)
	}
}

// excludes reports whether the user has closed this temporary folder.
func (s *settings) excludes(dir string) bool {
	is := func(name string) bool { return s.absolute(name) != "" && paths.Real("/", s.absolute(name)) == dir }
	return (s.WorkspaceWrite.ExcludeSlashTmp && is(":slash_tmp")) || (s.WorkspaceWrite.ExcludeTmpdir && is(":tmpdir"))
}

// table returns the profile as config.toml has it.
func (p *profile) table() table {
	entries := maps.Clone(p.filesystem)
	for path, access := range p.grants {
		if path == "/" {
			path = ":root"
		}
		// In this form, Codex takes no character of the path for a wildcard.
		entries[path] = table{".": access}
	}
	for _, glob := range p.deniedGlobs {
		if !p.grants.deniesAllOf(glob) {
			entries[glob] = deny
		}
	}
	whole := maps.Clone(p.rest)
	whole["filesystem"] = entries
	return whole
}
