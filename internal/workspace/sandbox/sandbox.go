// Package sandbox confines what a command may write and read.
//
// A [Policy] describes that once, for every command that a model can start or influence. The command
// starts as the current executable, which this package's init function recognises. That restricts itself
// and becomes the command. The network, signals and the modes and times of files are not confined.
package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/proc"
)

// Options describe a [Policy]. Paths are absolute, relative to Root, or start with "~/".
type Options struct {
	// Root is the workspace, as an absolute path.
	Root string
	// Top, if set, is a folder around Root that counts as the workspace.
	Top string
	// GitDir is the workspace's git folder. If it is empty, git is asked.
	GitDir string
	// Hidden cannot be read, like the user's SSH and cloud keys.
	Hidden []string
	// Logins are hidden too, unless Readable or Writable names them.
	Logins []string
	// Homes has the variables that move such logins, each with the folder that it stands for, from the home folder.
	Homes map[string]string
	// Protected lie in the workspace and still cannot be changed, like git's settings and hooks. A folder whose name
	// ends in a slash is created if need be.
	Protected []string
	// Writable names more files and folders. One that is missing is created as a folder.
	Writable []string
	// Readable names keys that are not to be hidden after all: a path, or a variable as $NAME.
	Readable []string
	// KeyVariables are taken out of a command's environment, like those of cloud keys.
	KeyVariables []string
	// Env is the environment that says where the caches, the keys and the temporary folders are.
	Env []string
	// Temp replaces the usual temporary folders, unless it is nil.
	Temp []string
	// Warn, if set, is told before each command of what this system cannot enforce.
	Warn func(string)
}

// A Policy says what commands may do. A nil Policy confines nothing.
type Policy struct {
	options Options
	// These are settled before the first command, which could otherwise redirect them.
	repository func() repository
	places     func() []place
	rewritten  func() []string
	// used is set once the rules have been handed out.
	used *atomic.Bool

	readOnly, unprotected, keepsVariables bool
}

// A place is writable. Landlock cannot name what does not exist, so some are created beforehand.
type place struct {
	path   string
	create bool
}

// New returns the policy for a workspace. It touches no file until it is used.
func New(o Options) *Policy {
	p := &Policy{options: o, repository: sync.OnceValue(o.findRepository), used: new(atomic.Bool)}
	p.rewritten = sync.OnceValue(p.findRewritten)
	p.places = sync.OnceValue(p.findPlaces)
	return p
}

func (p *Policy) changed(change func(*Policy)) *Policy {
	if p == nil {
		return nil
	}
	other := *p
	change(&other)
	return &other
}

// ReadOnly returns the policy under which the workspace cannot be written either.
func (p *Policy) ReadOnly() *Policy {
	return p.changed(func(other *Policy) {
		other.readOnly = true
		other.places = sync.OnceValue(other.findPlaces)
	})
}

// Unprotected returns the policy under which git's and the agents' settings can be written. It is for a command
// that the user has written or approved.
func (p *Policy) Unprotected() *Policy {
	return p.changed(func(other *Policy) { other.unprotected = true })
}

// KeepingVariables returns the policy for a program of the user's that may need its keys.
func (p *Policy) KeepingVariables() *Policy {
	return p.changed(func(other *Policy) { other.keepsVariables = true })
}

func (p *Policy) workspace() []string {
	return append([]string{p.options.top()}, p.repository().dirs...)
}

func (p *Policy) findPlaces() []place {
	o := p.options
	dirs := o.Temp
	if dirs == nil {
		dirs = TempDirs(o.Env)
	}
	if !p.readOnly {
		dirs = slices.Concat(dirs, p.workspace())
	}
	var all []place
	for _, dir := range dirs {
		all = append(all, place{path: dir})
	}
	for _, path := range o.Writable {
		all = append(all, place{path: path, create: true})
	}
	all = append(all, o.caches()...)
	if !p.readOnly {
		all = append(all, o.buildFoldersAbove(p.repository().top)...)
	}
	for i := range all {
		all[i].path = o.resolve(all[i].path)
	}
	if p.readOnly {
		all = slices.DeleteFunc(all, func(other place) bool { return paths.Within(other.path, o.top()) })
	}
	return outermost(all)
}

// TempDirs returns the temporary folders of a program that has the environment env.
func TempDirs(env []string) []string {
	dirs := []string{paths.Real("/", "tmp"), paths.Real("/", "var/tmp"), paths.Real("/", "dev/shm")}
	if dir := proc.Getenv(env, "TMPDIR"); filepath.IsAbs(dir) {
		dirs = append(dirs, paths.Real("/", dir))
	}
	return dirs
}

// outermost drops the places that lie in others, where a command could swap them for links.
func outermost(all []place) []place {
	slices.SortStableFunc(all, func(a, b place) int { return strings.Compare(a.path, b.path) })
	var kept []place
	for _, p := range all {
		if i := slices.IndexFunc(kept, func(outer place) bool { return paths.Within(p.path, outer.path) }); i >= 0 {
			kept[i].create = kept[i].create || p.create
		} else {
			kept = append(kept, p)
		}
	}
	return kept
}

func (o Options) getenv(name string) string { return proc.Getenv(o.Env, name) }

func (o Options) expandHome(path string) string {
	if home := o.getenv("HOME"); filepath.IsAbs(home) && strings.HasPrefix(path+"/", "~/") {
		return home + path[1:]
	}
	return path
}

func (o Options) resolve(path string) string { return paths.Real(o.Root, o.expandHome(path)) }

func (o Options) top() string { return o.resolve(cmp.Or(o.Top, ".")) }

// resolveAll reads the way to the workspace and to the home folder once, since hundreds of names start there.
func (o Options) resolveAll(names []string) []string {
	root := sync.OnceValue(func() string { return o.resolve(".") })
	home := sync.OnceValue(func() string { return o.resolve("~") })
	var resolved []string
	for _, name := range names {
		switch {
		case name == "":
		case filepath.IsAbs(name):
			resolved = append(resolved, o.resolve(name))
		case strings.HasPrefix(name+"/", "~/"):
			resolved = append(resolved, paths.RealUnder(home(), name[1:]))
		default:
			resolved = append(resolved, paths.RealUnder(root(), name))
		}
	}
	return resolved
}

// Confines reports whether commands run under the policy: it is on, and the system can enforce it.
func (p *Policy) Confines() bool { return p != nil && !Status().absent }

// Rules returns the policy as it applies to the files that there are now, and creates the writable folders.
func (p *Policy) Rules() Rules {
	p.used.Store(true)
	r := Rules{Hidden: p.hidden(), ReadOnly: p.protected()}
	if !p.keepsVariables {
		r.Unset = p.options.keyVariables()
	}
	for _, place := range p.places() {
		if place.create {
			_ = os.MkdirAll(place.path, 0o700) // A command that needs the folder will report it.
		}
		r.Writable = append(r.Writable, place.path)
	}
	r.Writable = slices.DeleteFunc(r.Writable, isMissing)
	return r
}

func isMissing(path string) bool { return !paths.Exists(path) }

// Wrap returns the command line that runs argv under the policy. That is argv itself where
// [Policy.Confines] is false. A command that cannot be confined is not run, and exits with 126.
func (p *Policy) Wrap(argv []string) []string {
	rules, confined := p.rulesToEnforce()
	if !confined {
		return argv
	}
	return rules.command(self(), argv)
}

// WrapReader is [Policy.Wrap] for a vendor's CLI in read_only. It keeps the whole process from writing in the
// workspace, as far as the system can, and leaves it free to keep its own state and to start a sandbox of its own.
func (p *Policy) WrapReader(argv []string) []string {
	if !p.Confines() || paths.Within(p.options.resolve("~"), p.options.resolve(".")) {
		return argv
	}
	return Rules{ReadOnly: p.workspace()}.command(self(), argv)
}

// Hides reports whether commands cannot read a path that is among [Options.Hidden].
func (p *Policy) Hides(path string) bool {
	return p.Confines() && (p.folderExposing(p.options.resolve(path)) == "" || canNarrow())
}

// folderExposing returns the writable folder that path lies in, or "".
func (p *Policy) folderExposing(path string) string {
	for _, place := range p.places() {
		if paths.Within(path, place.path) {
			return place.path
		}
	}
	return ""
}
