package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
)

// An effect is what a command does to a path.
type effect int

const (
	overwrite  effect = iota // the contents or mode of what it leads to
	replace                  // the entry itself, be it a link or a folder
	removeTree               // the entry and all under it
	alterTree                // the mode or owner of all under it
)

// checkFiles knows which of their arguments the common programs change.
func (in *inspector) checkFiles(st *state, c call) {
	switch c.name {
	case "rm", "rmdir", "unlink":
		o := parseOptions(c.args, "")
		in.change(st, choose(c.swept || o.has("-r -R --recursive"), removeTree, replace), o.operands...)
	case "chmod", "chown", "chgrp":
		o := parseOptions(c.args, "--reference --from")
		// In `chmod -w file` the mode looks like a flag.
		modeIsFlag := o.has("--reference") || (c.name == "chmod" && o.has("-r -w -x"))
		in.change(st, choose(c.swept || o.has("-R --recursive"), alterTree, overwrite), o.after(choose(modeIsFlag, 0, 1))...)
	case "tee", "touch", "truncate", "mkdir", "shred", "sponge":
		in.change(st, overwrite, parseOptions(c.args, "-r --reference").operands...)
	case "cp", "mv", "ln", "install", "rsync":
		in.checkCopy(st, c)
	case "sed", "gsed", "perl":
		const programs = "-e -f --expression --file"
		if o := parseOptions(c.args, programs); o.has("-i --in-place") {
			in.change(st, overwrite, o.after(choose(o.has(programs), 0, 1))...)
		}
	case "dd":
		for _, arg := range c.args {
			if path, ok := strings.CutPrefix(arg, "of="); ok {
				in.change(st, overwrite, path)
			}
		}
	case "curl", "wget", "sort":
		output := choose(c.name == "wget", "-O --output-document", "-o --output")
		in.change(st, overwrite, parseOptions(c.args, output).values(output)...)
	}
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func (in *inspector) checkCopy(st *state, c call) {
	folderFlag := choose(c.name == "rsync", "", "-t --target-directory")
	o := parseOptions(c.args, folderFlag+" -m --mode --exclude --include")
	sources := o.operands
	targets := o.values(folderFlag)
	if len(targets) == 0 && len(sources) > 1 {
		targets = sources[len(sources)-1:]
		sources = sources[:len(sources)-1]
	}
	if c.name == "mv" {
		in.change(st, replace, sources...)
	}
	if c.name == "rsync" && o.has("--delete --delete-before --delete-during --delete-after --delete-excluded") {
		in.change(st, removeTree, targets...)
	}
	for _, target := range targets {
		in.change(st, overwrite, target)
		for _, source := range sources {
			if !harmlessDevice.MatchString(target) {
				in.change(st, overwrite, target+"/"+filepath.Base(source))
			}
		}
	}
}

// change checks an effect on paths, from each folder that the shell may be in.
func (in *inspector) change(st *state, e effect, targets ...string) {
	for _, target := range targets {
		for _, dir := range st.dirs {
			if target == "" || !in.spend() || (e == overwrite && harmlessDevice.MatchString(paths.From(dir, target))) {
				continue
			}
			for _, path := range matches(dir, target) {
				in.changePath(e, path)
			}
		}
	}
}

var harmlessDevice = regexp.MustCompile(`^/dev/(null|zero|full|u?random|tty|std(in|out|err)|(fd|tcp|udp)/.*)$`)

var escapeGlob = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`).Replace

func hasGlob(path string) bool { return strings.ContainsAny(path, "*?[") }

// matches returns target as an absolute path, and the files that it names if it is a glob.
func matches(dir, target string) []string {
	prefix := choose(filepath.IsAbs(target), "", dir+"/")
	all := []string{prefix + target}
	if !hasGlob(target) {
		return all
	}
	pattern, slash := strings.CutSuffix(escapeGlob(prefix)+target, "/")
	found, _ := filepath.Glob(pattern)
	for _, path := range found {
		// A shell's glob finds hidden files only if it starts with a dot.
		if !strings.HasPrefix(filepath.Base(path), ".") || strings.HasPrefix(filepath.Base(pattern), ".") {
			all = append(all, path+choose(slash, "/", ""))
		}
	}
	return all
}

func (in *inspector) changePath(e effect, path string) {
	folder, name := filepath.Split(path)
	entry := filepath.Join(paths.Real("/", folder), name)
	reached := entry
	if e == overwrite || e == alterTree {
		reached = paths.Real("/", path)
	}
	if isDevice(reached) && (e != overwrite || !harmlessDevice.MatchString(reached)) {
		in.refuse("writes to the device "+reached, "Write to an ordinary file instead.")
	}
	if e == removeTree || e == alterTree {
		in.checkTree(choose(e == removeTree, "deletes", "changes the mode or owner of"), reached)
	}
	in.checkProtected(entry)
	in.checkProtected(reached)
	if e != overwrite {
		children, _ := os.ReadDir(reached)
		for _, child := range children {
			in.checkProtected(filepath.Join(reached, child.Name()))
		}
	}
}

func isDevice(path string) bool {
	return (strings.HasPrefix(path, "/dev/") && !paths.Within(path, "/dev/shm")) || path == "/proc/sysrq-trigger"
}

// checkTree refuses a recursive change, unless it is to a part of the workspace or of a temporary folder.
func (in *inspector) checkTree(verb, path string) {
	if strings.Trim(filepath.Base(path), "*") == "" {
		path = filepath.Dir(path)
	}
	var what string
	switch {
	case path == "/":
		what = "the whole file system"
	case path == in.root:
		what = "the whole workspace"
	case paths.Within(in.home, path):
		what = "the home folder"
	case paths.Within(in.root, path):
		what = path + ", which holds the workspace"
	case paths.Within(path, in.root) || in.isTemporary(path):
		return
	default:
		what = path + ", which is outside the workspace"
	}
	in.refuse(fmt.Sprintf("recursively %s %s", verb, what),
		"Name the files or folders that you mean, inside the workspace or a temporary folder, or ask the user to run it.")
}

// isTemporary does not count the files of a home that itself lies in a temporary folder.
func (in *inspector) isTemporary(path string) bool {
	return !slices.Contains(in.temp, path) && slices.ContainsFunc(in.temp, func(temp string) bool {
		return paths.Within(path, temp) && (!paths.Within(path, in.home) || paths.Within(temp, in.home))
	})
}

func (in *inspector) checkProtected(path string) {
	base := choose(paths.Within(path, in.root), in.root, in.home)
	if in.protected == nil || path == base || !paths.Within(path, base) {
		return
	}
	rel := strings.TrimPrefix(strings.TrimPrefix(path, base), "/")
	if why := in.protected(rel); why != "" {
		in.askPerson(fmt.Sprintf("the command changes %s%s: %s", choose(base == in.root, "", "~/"), rel, why))
	}
}
