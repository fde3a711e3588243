package link

import (
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
)

// nestProject collects what NestJS puts together only when it starts.
type nestProject struct {
	controllers []nestController
	apps        []*nestApp
	// moduleOf gives the module that lists a controller, and modulePaths what RouterModule says of one.
	moduleOf    map[*class]*class
	modulePaths map[*class]string
}

// A decorator is a call of one of @nestjs/common's.
type decorator struct {
	name string
	args arguments
}

type nestController struct {
	class           *class
	paths, versions value
}

type nestHandler struct {
	name     string
	route    decorator
	versions value
}

// A nestApp is the settings that one file gives its application.
type nestApp struct {
	file, prefix string
	excluded     []value
	versioned    bool
	// versionPrefix goes before the version in a path.
	versionPrefix  string
	defaultVersion value
}

func (m *machine) callNest(name string, args arguments) value {
	switch name {
	case "common.applyDecorators":
		return &list{args.values}
	case "core.RouterModule.register":
		m.noteModulePaths(args.at(0), "")
	case "common.Controller", "common.Module", "common.Version", "common.Get", "common.Post", "common.Put", "common.Patch", "common.Delete",
		"common.Head", "common.Options", "common.All", "common.Sse":
		m.touches++
		return &decorator{name: strings.TrimPrefix(name, "common."), args: args}
	}
	return opaque
}

func decorators(values []value) (found []*decorator) {
	for _, v := range values {
		for _, item := range several(v) {
			if d, ok := item.(*decorator); ok && d.args.unit != nil {
				found = append(found, d)
			}
		}
	}
	return found
}

func (m *machine) noteHandler(c *class, name string, values []value) {
	h := nestHandler{name: name}
	for _, d := range decorators(values) {
		if d.name == "Version" {
			h.versions = d.args.at(0)
		} else {
			h.route = *d
		}
	}
	if h.route.name != "" {
		c.handlers = append(c.handlers, h)
	}
}

func (m *machine) noteDecorated(c *class, values []value) {
	for _, d := range decorators(values) {
		switch d.name {
		case "Controller":
			controller := nestController{class: c, paths: pathsOf(d.args)}
			if options, ok := d.args.at(0).(*object); ok {
				controller.paths = m.option(options, "path")
				controller.versions = options.fields["version"]
				if paths, ok := options.fields["path"].(*list); ok {
					controller.paths = paths
				}
			}
			m.nest.controllers = append(m.nest.controllers, controller)
		case "Module":
			for _, v := range several(m.member(d.args.at(0), "controllers")) {
				if controller, ok := v.(*class); ok {
					m.nest.moduleOf[controller] = c
				}
			}
		}
	}
}

func pathsOf(args arguments) value {
	if len(args.values) == 0 {
		return ""
	}
	return args.at(0)
}

func (m *machine) noteModulePaths(routes value, prefix string) {
	if !m.enter() {
		return
	}
	defer m.leave()
	switch v := routes.(type) {
	case *class:
		m.nest.modulePaths[v] = prefix
	case *list:
		for _, item := range v.items {
			m.noteModulePaths(item, prefix)
		}
	case *object:
		prefix = text(prefix + "/" + m.option(v, "path"))
		m.noteModulePaths(v.fields["module"], prefix)
		m.noteModulePaths(v.fields["children"], prefix)
	}
}

func (m *machine) callNestApp(r *router, name string, args arguments) value {
	if name != "setGlobalPrefix" && name != "enableVersioning" && name != "listen" {
		return chained(r, name)
	}
	m.touches++
	app, _ := r.pinned.(*nestApp)
	if app == nil {
		app = &nestApp{file: args.unit.Path}
		r.pinned = app
		m.nest.apps = append(m.nest.apps, app)
	}
	options := args.at(0)
	switch name {
	case "setGlobalPrefix":
		app.prefix = text(args.at(0))
		app.excluded = several(m.member(args.at(1), "exclude"))
	case "enableVersioning":
		kind, isSet := m.member(options, "type").(external)
		app.versioned = !isSet || strings.HasSuffix(string(kind), ".URI")
		app.versionPrefix = "v"
		app.defaultVersion = m.member(options, "defaultVersion")
		if prefix := m.member(options, "prefix"); prefix == false {
			app.versionPrefix = ""
		} else if known(prefix) {
			app.versionPrefix = text(prefix)
		}
	}
	return r
}

// appFor returns the application whose file is nearest to a controller's.
func (m *machine) appFor(file string) *nestApp {
	for dir := range upFrom(file) {
		var found *nestApp
		for _, app := range m.nest.apps {
			inside := dir == "." || strings.HasPrefix(app.file, dir+"/")
			if m.spend(1) && inside && (found == nil || (found.prefix == "" && !found.versioned)) {
				found = app
			}
		}
		if found != nil {
			return found
		}
	}
	return &nestApp{}
}

func (m *machine) nestRoutes() {
	for _, c := range m.nest.controllers {
		app := m.appFor(c.class.scope.unit.Path)
		modulePath := m.nest.modulePaths[m.nest.moduleOf[c.class]]
		handlers := m.handlersOf(c.class)
		for _, name := range slices.Sorted(maps.Keys(handlers)) {
			for _, base := range several(c.paths) {
				m.addHandler(app, modulePath+"/"+text(base), handlers[name], c.versions)
			}
		}
	}
}

func (m *machine) handlersOf(c *class) map[string]nestHandler {
	handlers := map[string]nestHandler{}
	for seen := map[string]bool{}; c != nil && m.spend(1+len(c.methods)); {
		for _, h := range c.handlers {
			if !seen[h.name] {
				handlers[h.name] = h
			}
		}
		for name := range c.methods {
			seen[name] = true
		}
		c, _ = arguments{values: c.bases}.at(0).(*class)
	}
	return handlers
}

func (m *machine) addHandler(app *nestApp, base string, h nestHandler, versions value) {
	method := strings.Replace(strings.ToUpper(h.route.name), "SSE", "GET", 1)
	for _, own := range []value{h.versions, versions, app.defaultVersion} {
		if _, absent := own.(builtin); own != nil && !absent {
			versions = own
			break
		}
	}
	if !app.versioned {
		versions = nil
	}
	for _, path := range several(pathsOf(h.route.args)) {
		for _, version := range several(versions) {
			if !m.spend(1 + len(app.excluded)) {
				return
			}
			prefix := app.prefix
			if slices.ContainsFunc(app.excluded, func(rule value) bool { return m.excludes(rule, method, base+"/"+text(path)) }) {
				prefix = ""
			}
			if version != nil && version != external("@nestjs/common.VERSION_NEUTRAL") {
				prefix += "/" + app.versionPrefix + text(version)
			}
			m.add(&router{framework: nestJS, prefix: prefix + "/" + base}, method, path, h.route.args)
		}
	}
}

// excludes reports whether a rule of setGlobalPrefix takes the prefix from a route.
func (m *machine) excludes(rule value, method, path string) bool {
	if o, ok := rule.(*object); ok {
		only, _ := o.fields["method"].(external)
		if only != "" && !strings.HasSuffix(string(only), "."+method) && !strings.HasSuffix(string(only), ".ALL") {
			return false
		}
		rule = o.fields["path"]
	}
	pattern, ok := whole(rule)
	pattern = strings.Replace(pattern, "{/", "/{", 1) // So that pl{/*rest} does not take in /platform.
	path = facts.NewRoute("", path+"/", facts.Colons).Path
	if i := strings.IndexAny(pattern, "*({"); ok && i >= 0 {
		return strings.HasPrefix(path, facts.NewRoute("", pattern[:i], facts.Colons).Path)
	}
	return ok && path == facts.NewRoute("", pattern+"/", facts.Colons).Path
}
