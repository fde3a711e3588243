package link

import (
	"path"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/golang"
	"github.com/rota-agents/rota/internal/scan/ir"
)

// A module is a script, a Python module or package, or all the files of a Go package.
type module struct {
	// files is empty for a Python package without __init__.py.
	files []*facts.File
	// folder is set for a Python package.
	folder string
	// scope is nil until the module is loaded.
	scope *scope
	// commonJS is a script's variable "module", and stars are the modules that it exports whole.
	commonJS *object
	stars    []value
	// searching has the names being looked for, to stop cycles of stars.
	searching map[string]bool
}

func (mod *module) language() facts.Language {
	if len(mod.files) == 0 {
		return facts.Python
	}
	return mod.files[0].Language
}

func (m *machine) load(mod *module) {
	if mod.scope != nil {
		return
	}
	mod.scope = &scope{}
	mod.searching = map[string]bool{}
	if len(mod.files) == 0 {
		return
	}
	mod.scope.unit = &unit{File: mod.files[0], module: mod}
	m.atTopLevel(func() {
		switch mod.language() {
		case facts.Go:
			m.loadPackage(mod)
			return
		case facts.Script:
			exports := &object{}
			mod.commonJS = &object{}
			mod.commonJS.set("exports", exports)
			mod.scope.declare("module", mod.commonJS)
			mod.scope.declare("exports", exports)
		}
		m.eval(ir.Decode(mod.files[0].Code), mod.scope)
	})
}

// loadPackage declares everything before it works anything out, since Go does not mind the order.
func (m *machine) loadPackage(mod *module) {
	var methods, starts []func()
	for _, file := range mod.files {
		s := &scope{parent: mod.scope, unit: &unit{File: file, module: mod}}
		for _, n := range ir.Decode(file.Code).From(0) {
			switch {
			case n.Is(ir.Import):
				m.importPackage(n, s)
			case n.Is(ir.Method):
				methods = append(methods, func() {
					if c, ok := m.lookUp(n.Text, s).(*class); ok {
						m.addMethod(c, n.Kid(0), s).receiver = n.Kid(1).Text
					}
				})
			case n.Is(ir.Lazy):
				variable := &lazy{node: n, scope: s}
				mod.scope.declare(n.Text, variable)
				starts = append(starts, func() { m.force(variable) })
			case n.Is(ir.Declare):
				fn := m.closure(n.Kid(0), s)
				mod.scope.declare(n.Text, fn)
				if n.Text == "init" {
					starts = append(starts, func() { m.invoke(fn, arguments{}) })
				}
			}
		}
	}
	for _, step := range append(methods, starts...) {
		step()
	}
}

func (m *machine) importPackage(n *ir.Node, s *scope) {
	var imported value = external(golang.WithoutVersion(n.Text))
	name := golang.PackageName(n.Text)
	if mod := m.goPackage(n.Text); mod != nil {
		imported = mod
		name = mod.files[0].Name
	}
	if alias := n.Kid(0); alias != nil {
		name = alias.Text
	}
	if name == "." {
		s.stars = append(s.stars, imported)
	} else {
		s.declare(name, imported)
	}
}

func (m *machine) export(n *ir.Node, s *scope) {
	mod := s.unit.module
	if n.Text == "*" {
		mod.stars = append(mod.stars, &lazy{node: n, scope: s})
	} else if exports, ok := m.exportsOf(mod).(*object); ok {
		exports.set(n.Text, &lazy{node: n, scope: s})
	}
}

func (m *machine) exportsOf(mod *module) value {
	m.load(mod)
	if mod.commonJS == nil {
		return nil
	}
	return mod.commonJS.fields["exports"]
}

func (m *machine) moduleMember(mod *module, name string) value {
	m.load(mod)
	var found value
	if !mod.searching[name] {
		mod.searching[name] = true
		found = m.exported(mod, name)
		delete(mod.searching, name)
	}
	if found == nil && mod.folder != "" {
		if below := m.pythonModule(path.Join(mod.folder, name)); below != nil {
			return below
		}
	}
	return found
}

func (m *machine) exported(mod *module, name string) value {
	if mod.language() != facts.Script {
		if v, ok := mod.scope.vars[name]; ok {
			return m.force(v)
		}
		return m.fromStars(mod.scope.stars, name)
	}
	found := m.ownMember(m.exportsOf(mod), name)
	if _, missing := found.(builtin); !missing && found != nil {
		return found
	}
	if r, ok := m.exportsOf(mod).(*router); ok && name != "default" {
		return r.member(name)
	}
	if name == "default" {
		return nil
	}
	return m.fromStars(mod.stars, name)
}

// fromStars looks for a name in modules that were imported whole. A library is taken to have the
// name only if it is one that matters here.
func (m *machine) fromStars(stars []value, name string) value {
	for _, star := range stars {
		v := m.member(m.force(star), name)
		if e, isExternal := v.(external); known(v) || (isExternal && (constructed(e) != nil || isModelBase(e) || e == "zod" || strings.HasPrefix(string(e), "@nestjs/common."))) {
			return v
		}
	}
	return nil
}

// require imports by a computed name.
func (m *machine) require(args arguments) value {
	if args.unit == nil {
		return nil
	}
	name := text(args.at(0))
	if rest, ok := strings.CutPrefix(name, hole+"/"); ok { // Most likely __dirname.
		name = "./" + rest
	}
	if strings.Contains(name, hole) {
		return nil
	}
	return m.resolve(name, args.unit)
}
