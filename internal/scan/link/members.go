package link

import (
	"strconv"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
)

func (m *machine) member(owner value, name string) value {
	if owner == nil || !m.enter() {
		return nil
	}
	defer m.leave()
	found := m.ownMember(owner, name)
	// The default export of a CommonJS module is the module.
	if _, isMethod := found.(builtin); name == "default" && (found == nil || isMethod) {
		if mod, ok := owner.(*module); ok {
			return m.exportsOf(mod)
		}
		if _, isSchema := owner.(*schema); !isSchema {
			return owner
		}
	}
	return found
}

func (m *machine) ownMember(owner value, name string) value {
	switch o := owner.(type) {
	case external:
		return o.member(name)
	case *module:
		return m.moduleMember(o, name)
	case *object:
		return m.objectMember(o, name)
	case *class:
		if name == "as_view" { // Flask's view of a class.
			return builtin{owner: o, name: name}
		}
		return m.classMember(o, o, name)
	case super:
		return m.inherited(o.class, o.this, name)
	case *router:
		return o.member(name)
	case *schema:
		if name == "shape" {
			return o.asObject()
		}
	case *list:
		if i, err := strconv.Atoi(name); err == nil {
			return arguments{values: o.items}.at(i)
		}
	case string:
		if name == "value" { // A member of a Python enum.
			return o
		}
	case *function:
		return o.properties.fields[name]
	default:
		return nil
	}
	return builtin{owner: owner, name: name}
}

func (m *machine) objectMember(o *object, name string) value {
	v, isField := o.fields[name]
	v = m.force(v)
	if fn, ok := v.(*function); ok && fn.scope.unit.Language == facts.Script {
		return fn.boundTo(o)
	}
	if known(v) || (isField && o.class == nil) {
		return v
	}
	if o.class == nil {
		return builtin{owner: o, name: name}
	}
	if found := m.classMember(o.class, o, name); found != nil {
		return found
	}
	if o.router != nil && !isField {
		return o.router.member(name)
	}
	return v
}

func (e external) member(name string) value {
	const longest = 100
	switch path := string(e) + "." + name; {
	case e == opaque || len(path) > longest:
		return opaque
	case name == "default":
		return e
	case path == "zod.z" || path == "@hono/zod-openapi.z":
		return external("zod")
	case e == "global.process.env":
		return hole
	case (e == "net/http" || e == "github.com/labstack/echo") && facts.IsMethod(strings.ToUpper(strings.TrimPrefix(name, "Method"))) &&
		(strings.HasPrefix(name, "Method") || facts.IsMethod(name)):
		return strings.ToUpper(strings.TrimPrefix(name, "Method"))
	default:
		return external(path)
	}
}

func (m *machine) index(owner, key value) value {
	switch owner.(type) {
	case *class, *function:
		return owner // Type arguments.
	case string:
		return nil
	}
	if name, ok := whole(key); ok {
		return m.member(owner, name)
	}
	if e, ok := owner.(external); ok && isModelBase(e) {
		return e
	}
	return nil
}

func (m *machine) assign(target *ir.Node, v value, s *scope) {
	switch {
	case target.Is(ir.Name):
		holder := s.holder(target.Text)
		if holder == nil {
			holder = s
		}
		holder.declare(target.Text, v)
	case target.Is(ir.Member):
		m.setMember(m.eval(target.Kid(0), s), target.Text, v)
	case target.Is(ir.Index):
		if name, ok := whole(m.eval(target.Kid(1), s)); ok {
			m.setMember(m.eval(target.Kid(0), s), name, v)
		}
	}
}

func (m *machine) setMember(owner value, name string, v value) {
	switch o := owner.(type) {
	case *object:
		o.set(name, v)
	case *class:
		o.statics.set(name, v)
	case *function:
		o.properties.set(name, v)
	case *router:
		o.properties.set(name, v)
	case *module:
		m.load(o)
		if o.language() == facts.Script {
			m.setMember(m.exportsOf(o), name, v)
		} else {
			o.scope.declare(name, v)
		}
	}
}

// typed returns what a declared type says about a value that is otherwise unknown.
func (m *machine) typed(v value, kind *ir.Node, s *scope) value {
	fn, isFunction := v.(*function)
	if kind == nil || (known(v) && !isFunction) {
		return v
	}
	switch t := m.eval(kind, s).(type) {
	case external:
		if isFunction {
			fn.plugin = fn.plugin || strings.Contains(string(t), ".FastifyPlugin")
		} else if r := standIn(t); r != nil {
			return r
		}
	case *class:
		if isFunction {
			break
		}
		// Most types that hold a router have one instance.
		if t.latest == nil && t.isStruct() {
			t.latest = &object{class: t}
		}
		if t.latest != nil {
			return t.latest
		}
	}
	return v
}
