package link

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
)

// A value is nil if nothing is known about it. Otherwise it is a string, a bool, or one of the
// types of this package.
type value any

// hole stands for an unknown part of a string.
const hole = "\x00"

// An external names something outside the project, such as "express.Router".
type external string

// opaque is what a library returns. Unlike nil, it cannot be one of the project's routers.
const opaque external = "?"

type list struct{ items []value }

type object struct {
	class  *class
	keys   []string
	fields map[string]value
	// sources has the text of fields that a schema may need.
	sources map[string]string
	// router is what an instance of a subclass of a router inherits.
	router *router
}

// A builtin is a method of a string, list, object, schema or router.
type builtin struct {
	owner value
	name  string
}

// A lazy is worked out when first needed, so that order and import cycles do not matter.
type lazy struct {
	node  *ir.Node
	scope *scope
	busy  bool
	value value
}

func (o *object) set(name string, v value) {
	old, exists := o.fields[name]
	if o.fields == nil {
		o.fields = map[string]value{}
	}
	if !exists {
		o.keys = append(o.keys, name)
	}
	o.fields[name] = replace(old, v)
}

// replace keeps a router or the like when another branch merely clears it.
func replace(old, next value) value {
	if _, isText := old.(string); next == nil && !isText {
		return old
	}
	return next
}

// worth orders values by how much they can tell about routes.
func worth(v value) int {
	switch v := v.(type) {
	case nil:
		return 0
	case external, builtin, bool:
		return 1
	case string:
		if strings.Contains(v, hole) {
			return 2
		}
		return 3
	case *router:
		if v.standIn {
			return 4
		}
		return 5
	}
	return 4
}

func known(v value) bool { return worth(v) > 1 }

// text returns a value as a string, with a hole if it is not one.
func text(v value) string {
	if s, ok := v.(string); ok && len(s) <= longestText {
		return s
	}
	return hole
}

// whole returns a string that has no hole.
func whole(v value) (string, bool) {
	s := text(v)
	return s, !strings.Contains(s, hole)
}

// several returns a list's items, or the value alone.
func several(v value) []value {
	if l, ok := v.(*list); ok {
		return l.items
	}
	return []value{v}
}

// A unit is a source file.
type unit struct {
	*facts.File
	module *module
}

type scope struct {
	parent *scope
	unit   *unit
	vars   map[string]value
	// stars are modules whose names are all visible here.
	stars []value
}

func (s *scope) child() *scope { return &scope{parent: s, unit: s.unit} }

func (s *scope) declare(name string, v value) {
	if s.vars == nil {
		s.vars = map[string]value{}
	}
	s.vars[name] = replace(s.vars[name], v)
}

// holder returns the scope that declares a name, or nil.
func (s *scope) holder(name string) *scope {
	for ; s != nil; s = s.parent {
		if _, ok := s.vars[name]; ok {
			return s
		}
	}
	return nil
}

// arguments are those of one call.
type arguments struct {
	values []value
	named  *object
	// node is the Call, and unit its file.
	node *ir.Node
	unit *unit
}

func (a arguments) at(i int) value {
	if i < 0 || i >= len(a.values) {
		return nil
	}
	return a.values[i]
}

func (a arguments) from(i int) []value { return a.values[min(i, len(a.values)):] }

// get returns a Python argument by name or position, and whether it was given.
func (a arguments) get(i int, name string) (value, bool) {
	if a.named != nil {
		if v, ok := a.named.fields[name]; ok {
			return v, true
		}
	}
	return a.at(i), i >= 0 && i < len(a.values)
}

// with returns a call from the same place with other values.
func (a arguments) with(values ...value) arguments {
	return arguments{values: values, node: a.node, unit: a.unit}
}
