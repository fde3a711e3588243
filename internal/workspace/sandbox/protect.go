package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// A repository is where git keeps what belongs to the workspace. It is zero outside one.
type repository struct {
	// dirs are git's own folders, which lie outside a workspace that is a linked worktree, a submodule or
	// part of a repository. The last is the common one.
	dirs       []string
	top, hooks string
	// refused is the workspace's .git if git will not use it, as when another user owns it. It is protected all
	// the same, but nothing that it says is followed.
	refused string
}

// guarded returns the git folders whose settings are protected. The last is the common one.
func (r repository) guarded() []string {
	if r.refused != "" {
		return []string{r.refused}
	}
	return r.dirs
}

// git returns the fields that a command prints, and none if it fails.
func (o Options) git(separator string, args ...string) []string {
	out, ok := gitcmd.Ask(o.Root, o.Env, append([]string{"--no-optional-locks", "--literal-pathspecs"}, args...)...)
	if !ok || out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, separator), separator)
}

func (o Options) findRepository() repository {
	if o.GitDir != "" {
		return repository{dirs: []string{o.resolve(o.GitDir)}, top: o.top()}
	}
	found := o.resolveAll(o.git("\n", "rev-parse", "--git-dir", "--git-common-dir", "--show-toplevel", "--git-path", "hooks"))
	if len(found) == 4 {
		return repository{dirs: slices.Compact(found[:2]), top: found[2], hooks: found[3]}
	}
	dir := filepath.Join(o.top(), ".git")
	if o.resolve(dir) == dir && paths.IsFile(filepath.Join(dir, "HEAD")) {
		return repository{refused: dir}
	}
	return repository{}
}

// CoversOnlyPart reports whether commands can write only a part of the repository that the workspace is in.
func (p *Policy) CoversOnlyPart() bool {
	return p.Confines() && p.repository().top != "" && p.folderExposing(p.repository().top) == ""
}

// GitFiles lists the files in a git folder that make git start programs, or look for its settings elsewhere.
func GitFiles(dir string) []string {
	all := []string{filepath.Join(dir, "config"), filepath.Join(dir, "config.worktree"), filepath.Join(dir, "commondir"), filepath.Join(dir, "hooks")}
	for _, group := range []string{"worktrees", "modules"} {
		all = append(all, innerGitFiles(filepath.Join(dir, group))...)
	}
	return all
}

// innerGitFiles descends until it finds git folders, since a submodule's name may have slashes.
func innerGitFiles(dir string) (all []string) {
	if paths.IsFile(filepath.Join(dir, "HEAD")) {
		return GitFiles(dir)
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, innerGitFiles(filepath.Join(dir, entry.Name()))...)
		}
	}
	return all
}

// protectedInGit leaves out a submodule's settings, which `git submodule update` writes each time.
func (p *Policy) protectedInGit() (all []string) {
	if pointer := filepath.Join(p.options.top(), ".git"); paths.IsFile(pointer) {
		all = append(all, pointer)
	}
	for _, dir := range p.repository().guarded() {
		all = append(all, slices.DeleteFunc(GitFiles(dir), func(path string) bool {
			return filepath.Base(path) == "config" && filepath.Dir(path) != dir
		})...)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "rota") {
				all = append(all, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return p.options.resolveAll(all)
}

func (p *Policy) settings() []string {
	return slices.DeleteFunc(p.options.resolveAll(append([]string{p.repository().hooks}, p.options.Protected...)), isMissing)
}

// findRewritten lists those of the settings that a stash or a checkout may have to write. Git would stop half way
// at one that is read-only, with the user's other changes already taken away. A file that is named itself stays
// protected while it is unchanged, since git then seldom touches it.
func (p *Policy) findRewritten() (rewritten []string) {
	top := p.repository().top
	named := slices.DeleteFunc(p.settings(), func(path string) bool { return !paths.Within(path, top) || paths.Within(path, top+"/.git") })
	if len(named) == 0 {
		return nil
	}
	var tracked []string
	list := []string{"ls-files", "-z", "-t", "--full-name", "--cached", "--others", "--exclude-standard", "--"}
	for _, line := range p.options.git("\x00", append(list, named...)...) {
		tag, name, _ := strings.Cut(line, " ")
		path := filepath.Join(top, name)
		if tag != "?" && slices.Contains(named, path) {
			tracked = append(tracked, path)
		} else {
			rewritten = append(rewritten, path)
		}
	}
	// A status may run filters, which a command can have planted where nothing is protected.
	if len(tracked) == 0 || !canNarrow() {
		return rewritten
	}
	for _, line := range p.options.git("\x00", append([]string{"status", "--porcelain", "-z", "--no-renames", "--"}, tracked...)...) {
		rewritten = append(rewritten, filepath.Join(top, line[len("XY "):]))
	}
	return rewritten
}

// protected returns what must not be written, although it may lie in a writable place.
func (p *Policy) protected() []string {
	if p.readOnly {
		return p.workspace()
	}
	if p.unprotected {
		return nil
	}
	o := p.options
	root := o.resolve(".")
	opened := slices.DeleteFunc(o.resolveAll(o.Writable), func(path string) bool { return paths.Within(root, path) })
	all := p.protectedInGit()
	for _, path := range p.settings() {
		rest := paths.AllBut(path, slices.Concat(p.rewritten(), opened))
		if !slices.Equal(rest, []string{path}) {
			rest = append(rest, p.makeFoldersIn(path)...)
		}
		all = append(all, rest...)
	}
	all = slices.DeleteFunc(all, func(path string) bool {
		isOpened := slices.ContainsFunc(opened, func(open string) bool { return paths.Within(path, open) })
		return isOpened || isMissing(path) || p.folderExposing(path) == "" || paths.Within(root, path)
	})
	slices.Sort(all)
	return slices.Compact(all)
}

// makeFoldersIn makes the protected folders in one that cannot be protected as a whole, before a command does.
func (p *Policy) makeFoldersIn(dir string) (made []string) {
	for _, name := range p.options.Protected {
		if !strings.HasSuffix(name, "/") {
			continue
		}
		path := p.options.resolve(name)
		if filepath.Dir(path) == dir && os.Mkdir(path, 0o777) == nil {
			made = append(made, path)
		}
	}
	return made
}

// MayHaveWritten reports whether a command under the policy could have changed a file that is among
// [Options.Protected]. existed says whether the file was there before.
func (p *Policy) MayHaveWritten(name string, existed bool) bool {
	if p == nil || !p.used.Load() {
		return false
	}
	path := p.options.resolve(name)
	return !canNarrow() || !slices.ContainsFunc(p.protected(), func(protected string) bool {
		return paths.Within(path, protected) && (existed || path != protected)
	})
}

// Tidy removes a file with which a command has pointed git at settings of its own. Only a linked worktree
// has that file by right, and what does not exist cannot be made read-only.
func (p *Policy) Tidy() {
	if p == nil || !p.used.Load() || len(p.repository().guarded()) == 0 {
		return
	}
	dirs := p.repository().guarded()
	path := filepath.Join(dirs[len(dirs)-1], "commondir")
	if os.Remove(path) == nil && p.options.Warn != nil {
		p.options.Warn("a command has made " + path + ", which would have git run programs of its choice: it is removed")
	}
}
