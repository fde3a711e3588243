package link

import (
	"iter"
	"path"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
)

// A project knows where imports lead.
type project struct {
	files map[string]*facts.File
	// modules is in the order of files.
	modules []*module
	// byPath has scripts and Python modules by their file, and Go packages by their folder and a slash.
	byPath map[string]*module
	// goModules and npmPackages give the folder for a name.
	goModules, npmPackages map[string]string
	// pythonFolders are those with Python files at any depth, and pythonRoots the folders that have
	// a top-level package of a name.
	pythonFolders map[string]*module
	pythonRoots   map[string][]string
	resolved      map[[2]string]value
}

func newProject(files []facts.File) *project {
	p := &project{
		files: map[string]*facts.File{}, byPath: map[string]*module{}, goModules: map[string]string{}, npmPackages: map[string]string{},
		pythonFolders: map[string]*module{}, pythonRoots: map[string][]string{}, resolved: map[[2]string]value{},
	}
	for i := range files {
		p.files[files[i].Path] = &files[i]
	}
	for i := range files {
		file := &files[i]
		dir := path.Dir(file.Path)
		name := path.Base(file.Path)
		switch {
		case name == "go.mod":
			p.goModules[file.Name] = dir
		case name == "package.json" && file.Name != "":
			p.npmPackages[file.Name] = dir
		case file.Language == facts.Go:
			p.add(dir+"/", file)
		case file.Language == facts.Python:
			p.addPython(file)
		case file.Language == facts.Script:
			p.add(file.Path, file)
		}
	}
	return p
}

func (p *project) add(key string, file *facts.File) *module {
	mod := p.byPath[key]
	if mod == nil {
		mod = &module{}
		p.byPath[key] = mod
		p.modules = append(p.modules, mod)
	}
	mod.files = append(mod.files, file)
	return mod
}

func (p *project) addPython(file *facts.File) {
	mod := p.add(file.Path, file)
	if path.Base(file.Path) == "__init__.py" {
		mod.folder = path.Dir(file.Path)
		if parent := path.Dir(mod.folder); !p.isPythonPackage(parent) {
			p.pythonRoots[path.Base(mod.folder)] = append(p.pythonRoots[path.Base(mod.folder)], parent)
		}
	}
	for dir := range upFrom(file.Path) {
		if p.pythonFolders[dir] == nil {
			p.pythonFolders[dir] = &module{folder: dir}
		}
	}
}

func (p *project) isPythonPackage(dir string) bool {
	return p.files[path.Join(dir, "__init__.py")] != nil
}

// upFrom yields the folders around a file, the nearest first and "." last.
func upFrom(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := path.Dir(file); yield(dir) && dir != "." && dir != "/"; {
			dir = path.Dir(dir)
		}
	}
}

func (p *project) goPackage(importPath string) *module {
	for name := range upFrom(importPath + "/x") {
		if dir, ok := p.goModules[name]; ok {
			return p.byPath[path.Join(dir, strings.TrimPrefix(importPath, name))+"/"]
		}
	}
	return nil
}

// resolve returns the module or the library that an import names.
func (m *machine) resolve(name string, from *unit) value {
	key := [2]string{path.Dir(from.Path) + "/" + path.Ext(from.Path), name}
	v, ok := m.resolved[key]
	if ok {
		return v
	}
	m.spend(20)
	var mod *module
	if from.Language == facts.Python {
		mod = m.pythonImport(name, from.Path)
	} else {
		mod = m.scriptImport(name, from.Path)
	}
	switch {
	case mod != nil:
		v = mod
	case name == "zod" || strings.HasPrefix(name, "zod/"):
		v = external("zod")
	case !strings.HasPrefix(name, "."):
		v = external(strings.TrimPrefix(name, "node:"))
	}
	m.resolved[key] = v
	return v
}

func (p *project) pythonModule(name string) *module {
	if mod := p.byPath[path.Join(name, "__init__.py")]; mod != nil {
		return mod
	}
	if mod := p.byPath[name+".py"]; mod != nil {
		return mod
	}
	return p.pythonFolders[name]
}

// pythonImport does not know sys.path. It tries the folders around the importer that are not
// packages, then other top-level packages, and then the packages around the importer.
func (p *project) pythonImport(name, from string) *module {
	dotted := strings.TrimLeft(name, ".")
	below := strings.ReplaceAll(dotted, ".", "/")
	if dots := len(name) - len(dotted); dots > 0 {
		return p.pythonModule(path.Join(path.Dir(from), strings.Repeat("../", dots-1), below))
	}
	top, _, _ := strings.Cut(dotted, ".")
	switch top {
	case "fastapi", "flask", "pydantic", "sqlmodel", "os", "importlib":
		return nil
	}
	var roots, packages []string
	for dir := range upFrom(from) {
		if p.isPythonPackage(dir) {
			packages = append(packages, dir)
		} else {
			roots = append(roots, dir, path.Join(dir, "src"))
		}
	}
	for _, root := range append(append(roots, p.pythonRoots[top]...), packages...) {
		if mod := p.pythonModule(path.Join(root, below)); mod != nil && (len(mod.files) == 0 || mod.files[0].Path != from || mod.folder != "") {
			return mod
		}
	}
	return nil
}

func (p *project) scriptImport(name, from string) *module {
	if name == "." || name == ".." || strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		return p.script(path.Join(path.Dir(from), name))
	}
	for dir := range upFrom(from) {
		for _, config := range []string{"tsconfig.json", "jsconfig.json", "package.json"} {
			if mod := p.aliased(name, path.Join(dir, config), map[string]bool{}); mod != nil {
				return mod
			}
		}
	}
	for owner := range upFrom(name + "/x") {
		if dir, ok := p.npmPackages[owner]; ok {
			rest := strings.TrimPrefix(name, owner)
			if mod := p.aliased("."+rest, path.Join(dir, "package.json"), map[string]bool{}); mod != nil {
				return mod
			}
			return p.script(path.Join(dir, "src", rest), path.Join(dir, rest))
		}
	}
	// These are often set in a bundler's configuration alone.
	if strings.HasPrefix(name, "@/") || strings.HasPrefix(name, "~/") {
		for dir := range upFrom(from) {
			if p.files[path.Join(dir, "package.json")] != nil {
				return p.script(path.Join(dir, "src", name[2:]), path.Join(dir, name[2:]))
			}
		}
	}
	return nil
}

func (p *project) aliased(name, configPath string, seen map[string]bool) *module {
	config := p.files[configPath]
	if config == nil || seen[configPath] {
		return nil
	}
	seen[configPath] = true
	dir := path.Dir(configPath)
	for _, alias := range config.Aliases {
		prefix, suffix, wild := strings.Cut(alias.From, "*")
		middle, starts := strings.CutPrefix(name, prefix)
		middle, ends := strings.CutSuffix(middle, suffix)
		if starts && ends && (wild || middle == "") {
			if mod := p.script(path.Join(dir, strings.Replace(alias.To, "*", middle, 1))); mod != nil {
				return mod
			}
		}
	}
	for _, parent := range config.Extends {
		if mod := p.aliased(name, path.Join(dir, strings.TrimSuffix(parent, ".json")+".json"), seen); mod != nil {
			return mod
		}
	}
	return nil
}

// script returns the first module that one of the paths can mean.
func (p *project) script(paths ...string) *module {
	for _, name := range paths {
		stem := name
		switch ext := path.Ext(name); ext {
		case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
			stem = strings.TrimSuffix(name, ext)
		}
		for _, base := range []string{stem, path.Join(name, "index")} {
			for _, ext := range []string{".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs"} {
				if mod := p.byPath[base+ext]; mod != nil {
					return mod
				}
			}
		}
	}
	return nil
}
