package link

import (
	"strconv"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
)

func (m *machine) eval(n *ir.Node, s *scope) value {
	if n == nil || !m.enter() {
		return nil
	}
	defer m.leave()
	switch n.Op {
	case ir.String:
		return n.Text
	case ir.Name:
		return m.lookUp(n.Text, s)
	case ir.Member:
		return m.member(m.eval(n.Kid(0), s), n.Text)
	case ir.Index:
		return m.index(m.eval(n.Kid(0), s), m.eval(n.Kid(1), s))
	case ir.Call:
		return m.call(n, s)
	case ir.Concat:
		return m.concat(m.items(n.Kids, s))
	case ir.Either:
		return best(m.items(n.Kids, s))
	case ir.List:
		return &list{m.items(n.Kids, s)}
	case ir.Object:
		return m.object(n, s)
	case ir.Func:
		return m.closure(n, s)
	case ir.Class:
		return m.defineClass(n, s)
	case ir.Import:
		return m.resolve(n.Text, s.unit)
	case ir.Equal:
		return sameMethod(m.items(n.Kids, s))
	case ir.Assign:
		v := m.eval(n.Kid(1), s)
		m.assign(n.Kid(0), v, s)
		return v
	}
	m.execute(n, s)
	return nil
}

func (m *machine) execute(n *ir.Node, s *scope) {
	switch n.Op {
	case ir.Declare:
		v := m.typed(m.eval(n.Kid(0), s), n.Kid(1), s)
		s.declare(n.Text, v)
		m.noteSchema(n, v, s)
	case ir.Lazy:
		if n.Text == "*" {
			s.stars = append(s.stars, &lazy{node: n, scope: s})
		} else {
			s.declare(n.Text, &lazy{node: n, scope: s})
		}
	case ir.Export:
		m.export(n, s)
	case ir.Return:
		// The last return is the usual way out, and those before it are special cases.
		if v := m.eval(n.Kid(0), s); m.frame != nil && worth(v) >= worth(m.frame.result) {
			m.frame.result = v
		}
	case ir.If:
		verdict := m.eval(n.Kid(0), s)
		if verdict != false {
			m.eval(n.Kid(1), s)
		}
		if verdict != true {
			m.eval(n.Kid(2), s)
		}
	case ir.Loop:
		for _, item := range m.iterate(m.eval(n.Kid(0), s), n.Text == "pairs") {
			if !m.spend(1) {
				break
			}
			inner := s.child()
			inner.declare(ir.Item, item)
			m.eval(n.Kid(1), inner)
		}
	case ir.Block:
		s = s.child()
		fallthrough
	default:
		for _, kid := range n.Kids {
			m.eval(kid, s)
		}
	}
}

func (m *machine) lookUp(name string, s *scope) value {
	if holder := s.holder(name); holder != nil {
		return m.force(holder.vars[name])
	}
	for outer := s; outer != nil; outer = outer.parent {
		if v := m.fromStars(outer.stars, name); v != nil {
			return v
		}
	}
	switch {
	case name == "false":
		return false
	case s.unit.Language == facts.Go:
		return nil
	}
	return external("global." + name)
}

func (m *machine) force(v value) value {
	l, ok := v.(*lazy)
	switch {
	case !ok:
		return v
	case l.value == nil && !l.busy:
		l.busy = true
		m.atTopLevel(func() { l.value = m.typed(m.eval(l.node.Kid(0), l.scope), l.node.Kid(1), l.scope) })
		// An import that a cycle left unknown may be known later. A Go variable is set once.
		l.busy = l.scope.unit.Language == facts.Go
	}
	return l.value
}

func (m *machine) items(nodes []*ir.Node, s *scope) []value {
	items := make([]value, 0, len(nodes))
	for _, n := range nodes {
		if !n.Is(ir.Spread) {
			items = append(items, m.eval(n, s))
		} else if l, ok := m.eval(n.Kid(0), s).(*list); ok {
			items = m.extend(items, l.items)
		}
	}
	return items
}

func (m *machine) extend(items, more []value) []value {
	if len(items)+len(more) > longestList || !m.spend(len(more)/8) {
		return items
	}
	return append(items, more...)
}

func (m *machine) concat(parts []value) value {
	if len(parts) == 2 {
		left, isList := parts[0].(*list)
		if right, ok := parts[1].(*list); ok && isList {
			return &list{m.extend(m.extend(nil, left.items), right.items)}
		}
	}
	joined := ""
	anyText := false
	for _, part := range parts {
		_, isText := part.(string)
		joined = text(joined + text(part))
		anyText = anyText || isText
	}
	if !anyText {
		return nil
	}
	return joined
}

func best(options []value) (chosen value) {
	for _, option := range options {
		if worth(option) > worth(chosen) {
			chosen = option
		}
	}
	return chosen
}

// sameMethod returns whether the first value is one of the others, or nil if that is not known.
func sameMethod(values []value) value {
	same := false
	for i, v := range values {
		method, ok := whole(v)
		if !ok || (i == 0 && !facts.IsMethod(strings.ToUpper(method))) {
			return nil
		}
		same = same || (i > 0 && strings.EqualFold(method, text(values[0])))
	}
	return same
}

func (m *machine) object(n *ir.Node, s *scope) value {
	o := &object{}
	o.class, _ = m.eval(n.Kid(0), s).(*class)
	var unnamed []value
	for _, kid := range n.From(1) {
		switch {
		case kid.Is(ir.Field):
			m.setField(o, kid, s)
		case kid.Is(ir.Spread):
			m.copyFields(o, m.eval(kid.Kid(0), s))
		default:
			unnamed = append(unnamed, m.eval(kid, s))
		}
	}
	if o.class != nil {
		members := o.class.node.Kid(1).From(0)
		if len(members) == 0 && len(unnamed) > 0 {
			return &list{unnamed} // A named slice type.
		}
		for i, v := range unnamed[:min(len(unnamed), len(members))] {
			o.set(members[i].Text, v)
		}
		o.class.latest = o
	}
	return o
}

func (m *machine) setField(o *object, field *ir.Node, s *scope) {
	name := field.Text
	ok := true
	if key := field.Kid(2); key != nil || name == "" {
		name, ok = whole(m.eval(key, s))
	}
	v := m.eval(field.Kid(0), s)
	if !ok {
		return
	}
	o.set(name, v)
	if source := field.Kid(1); source != nil {
		o.setSource(name, source.Text)
	}
}

func (m *machine) copyFields(to *object, from value) {
	if mod, ok := from.(*module); ok {
		from = m.exportsOf(mod)
	}
	if from, ok := from.(*object); ok && m.spend(len(from.keys)) {
		for _, key := range from.keys {
			to.set(key, m.force(from.fields[key]))
			if source, ok := from.sources[key]; ok {
				to.setSource(key, source)
			}
		}
	}
}

// iterate returns what a loop sees. An unknown collection has one unknown item.
func (m *machine) iterate(collection value, pairs bool) []value {
	var items []value
	switch c := collection.(type) {
	case *list:
		items = c.items
		if pairs && m.spend(len(items)) {
			items = make([]value, len(c.items))
			for i, item := range c.items {
				items[i] = &list{[]value{strconv.Itoa(i), item}}
			}
		}
	case *object:
		view := "keys"
		if pairs {
			view = "entries"
		}
		items = m.view(c, view)
	}
	if len(items) == 0 {
		return []value{nil}
	}
	return items
}
