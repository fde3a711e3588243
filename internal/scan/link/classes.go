package link

import (
	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
)

// A class is also a named type of Go. Of its members, a Func is a method, a Declare a field of each
// instance, and a Field belongs to the class.
type class struct {
	node  *ir.Node
	scope *scope
	// bases is empty in Go, which embeds instead.
	bases   []value
	methods map[string]*function
	fields  map[string]*ir.Node
	statics object
	latest  *object
	// searching stops a cycle of embedded types, and building a field that makes its own class.
	searching, building bool

	// routerBase is the framework's router that the class descends from, if any.
	routerBase external
	// model has the fields of a pydantic model.
	model    *facts.Shape
	handlers []nestHandler
}

// super looks up members in the bases of a class.
type super struct {
	class *class
	this  value
}

func (c *class) isStruct() bool { return c.scope.unit.Language == facts.Go }

func (m *machine) defineClass(n *ir.Node, s *scope) *class {
	c := &class{node: n, scope: s, methods: map[string]*function{}, fields: map[string]*ir.Node{}}
	if !c.isStruct() {
		c.bases = m.items(n.Kid(0).From(0), s)
	}
	for _, base := range c.bases {
		if parent, ok := base.(*class); ok && parent.routerBase != "" {
			c.routerBase = parent.routerBase
		} else if e, ok := base.(external); ok && constructed(e) != nil {
			c.routerBase = e
		}
	}
	body := s.child()
	body.declare(n.Text, c)
	for _, member := range n.Kid(1).From(0) {
		switch {
		case member.Is(ir.Func):
			m.noteHandler(c, member.Text, m.decorate(m.addMethod(c, member, s), body))
		case member.Is(ir.Declare):
			c.fields[member.Text] = member
		case member.Is(ir.Field):
			v := m.eval(member.Kid(0), body)
			c.statics.set(member.Text, v)
			if s.unit.Language == facts.Python {
				body.declare(member.Text, v)
			}
		}
	}
	m.noteDecorated(c, m.items(n.Kid(2).From(0), s))
	m.noteModel(c)
	return c
}

func (m *machine) addMethod(c *class, n *ir.Node, s *scope) *function {
	fn := &function{node: n, scope: s, owner: c, run: m.run, properties: &object{}}
	c.methods[n.Text] = fn
	m.remember(fn)
	return fn
}

func (m *machine) classMember(c *class, this value, name string) value {
	if c.searching || !m.enter() {
		return nil
	}
	defer m.leave()
	if fn := c.methods[name]; fn != nil {
		return fn.boundTo(this)
	}
	if v, ok := c.statics.fields[name]; ok {
		return v
	}
	instance, isInstance := this.(*object)
	if field := c.fields[name]; field != nil && isInstance {
		v := m.typed(instance.fields[name], field.Kid(1), c.scope)
		if _, isRouter := v.(*router); isRouter {
			instance.set(name, v)
		}
		return v
	}
	if !c.isStruct() || !isInstance {
		return m.inherited(c, this, name)
	}
	parts := m.embedded(instance)
	c.searching = true
	defer func() { c.searching = false }()
	var found []value
	for _, part := range parts {
		found = append(found, m.member(part, name))
	}
	return best(found)
}

// embedded returns the values that a struct embeds.
func (m *machine) embedded(o *object) (parts []value) {
	for _, base := range o.class.node.Kid(0).From(0) {
		if o.class.fields[base.Text] != nil {
			parts = append(parts, m.member(o, base.Text))
		}
	}
	return parts
}

func (m *machine) inherited(c *class, this value, name string) value {
	for _, base := range c.bases {
		if parent, ok := base.(*class); ok {
			if v := m.classMember(parent, this, name); v != nil {
				return v
			}
		}
	}
	if o, ok := this.(*object); ok && o.router != nil {
		return o.router.member(name)
	}
	return nil
}

func (m *machine) construct(c *class, args arguments) value {
	if c.isStruct() {
		return args.at(0) // A conversion.
	}
	o := &object{class: c}
	c.latest = o
	if c.routerBase != "" {
		o.router = m.newRouter(c.routerBase, args)
	}
	m.initFields(c, o)
	name := "constructor"
	if c.scope.unit.Language == facts.Python {
		name = "__init__"
	}
	if constructor, ok := m.classMember(c, o, name).(*function); ok {
		m.invoke(constructor, args)
	} else if args.named != nil { // A dataclass or a model.
		m.copyFields(o, args.named)
	}
	return o
}

func (m *machine) initFields(c *class, o *object) {
	if c.building || !m.enter() {
		return
	}
	defer m.leave()
	c.building = true
	defer func() { c.building = false }()
	for _, base := range c.bases {
		if parent, ok := base.(*class); ok {
			m.initFields(parent, o)
		}
	}
	s := c.scope.child()
	s.declare("this", o)
	for _, member := range c.node.Kid(1).From(0) {
		if member.Is(ir.Declare) && member.Kid(0) != nil {
			o.set(member.Text, m.eval(member.Kid(0), s))
		}
	}
}

// callSuper is super(...) in JavaScript, and super() in Python.
func (m *machine) callSuper(s super, args arguments) value {
	if constructor, ok := m.inherited(s.class, s.this, "constructor").(*function); ok {
		m.invoke(constructor, args)
	}
	return s
}
