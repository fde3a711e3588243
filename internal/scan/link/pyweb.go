package link

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
)

// prefixOf returns the prefix that a call of FastAPI or Flask gives.
func (f framework) prefixOf(args arguments) (prefix string, given bool) {
	name := "prefix"
	if f == flask {
		name = "url_prefix"
	}
	v, given := args.get(-1, name)
	if !given || v == external("global.None") {
		return "", false
	}
	return text(v), true
}

// takePrefix reads a constructor's arguments.
func (r *router) takePrefix(args arguments) {
	if prefix, given := r.framework.prefixOf(args); given && r.role == part {
		r.prefix = prefix
	}
}

func (m *machine) callPython(r *router, name string, args arguments) value {
	path, given := args.get(0, "path")
	if !given {
		path, _ = args.get(0, "rule")
	}
	switch name {
	case "__init__":
		r.takePrefix(args)
	case "get", "post", "put", "patch", "delete", "head", "options", "trace":
		m.add(r, name, path, args)
	case "route", "api_route", "add_api_route", "add_route", "add_url_rule":
		m.add(r, m.pythonMethods(args), path, args)
	case "include_router", "register_blueprint":
		byName, _ := args.get(-1, "router")
		if child := m.routerOf(best([]value{args.at(0), byName})); child != nil {
			prefix, given := r.framework.prefixOf(args)
			m.mount(child, mount{parent: r, prefix: prefix, replaces: given && r.framework == flask})
		}
	case "mount":
		app, _ := args.get(1, "app")
		if child := m.routerOf(app); child != nil {
			m.mount(child, mount{parent: r, prefix: text(path)})
		}
	}
	return opaque
}

func (m *machine) pythonMethods(args arguments) value {
	if methods, given := args.get(-1, "methods"); given && methods != external("global.None") {
		return methods
	}
	view, _ := args.get(2, "view_func")
	c, isClass := view.(*class)
	if !isClass {
		return "GET"
	}
	if methods, ok := m.member(c, "methods").(*list); ok {
		return methods
	}
	// A MethodView has a method for each.
	methods := &list{}
	for _, name := range []string{"get", "post", "put", "patch", "delete", "head", "options"} {
		if isFunction(m.member(c, name)) {
			methods.items = append(methods.items, name)
		}
	}
	if len(methods.items) == 0 {
		return "GET"
	}
	return methods
}

func isModelBase(e external) bool {
	library, _, _ := strings.Cut(string(e), ".")
	name := e[strings.LastIndexByte(string(e), '.')+1:]
	return (library == "pydantic" && (name == "BaseModel" || name == "RootModel" || name == "GenericModel")) || e == "sqlmodel.SQLModel"
}

// noteModel lists a class that descends from pydantic's, with the fields that it inherits.
func (m *machine) noteModel(c *class) {
	var fields []facts.Field
	isModel := false
	for i := len(c.bases) - 1; i >= 0; i-- {
		if e, ok := c.bases[i].(external); ok && isModelBase(e) {
			isModel = true
		} else if parent, ok := c.bases[i].(*class); ok && parent.model != nil && m.spend(len(*parent.model)) {
			isModel = true
			fields = append(fields, *parent.model...)
		}
	}
	if !isModel {
		return
	}
	for _, field := range c.node.Kid(3).From(0) {
		fields = append(fields, facts.Field{Name: field.Text, Text: field.Kid(1).Text})
	}
	shape := facts.NewShape(fields)
	c.model = &shape
	if c.scope != c.scope.unit.module.scope || strings.HasPrefix(c.node.Text, "_") {
		return
	}
	lines := make([]string, len(shape))
	for i, field := range shape {
		lines[i] = field.Name + ": " + field.Text
	}
	definition := strings.Join(lines, "; ")
	if m.spend(len(definition) / 16) {
		m.result.Types = append(m.result.Types, facts.Type{
			Name: c.node.Text, File: c.scope.unit.Path, Line: int(c.node.Line), Definition: definition, Exported: true, Confidence: 0.95,
		})
	}
}
