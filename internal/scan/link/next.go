package link

import (
	"path"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
)

// nextRoutes adds the routes that Next.js takes from the names of files.
func (m *machine) nextRoutes() {
	apps := map[string]*router{}
	for _, mod := range m.modules {
		file := mod.files[0].Path
		if mod.language() != facts.Script || mod.scope == nil || (!strings.Contains(file, "/route.") && !strings.Contains(file, "pages/api")) {
			continue
		}
		root, ok := m.nextRoot(file)
		if !ok {
			continue
		}
		if apps[root] == nil {
			apps[root] = &router{framework: nextJS, prefix: m.basePath(root)}
		}
		name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(file, path.Ext(file)), root+"/"), "src/")
		url, methods := nextURL(name)
		for _, export := range methods {
			if line, ok := m.exportLine(mod, export); ok {
				method := strings.Replace(export, "default", facts.AnyMethod, 1)
				m.endpoints = append(m.endpoints, endpoint{router: apps[root], method: method, path: url, file: file, line: line})
			}
		}
	}
}

// nextRoot returns the folder of the Next.js application that a file is in.
func (m *machine) nextRoot(file string) (string, bool) {
	for dir := range upFrom(file) {
		if m.script(path.Join(dir, "next.config")) != nil {
			return dir, true
		}
		if manifest := m.files[path.Join(dir, "package.json")]; manifest != nil {
			return dir, slices.Contains(manifest.Dependencies, "next")
		}
	}
	return "", false
}

// basePath looks for the setting anywhere in the configuration, which plugins often wrap.
func (m *machine) basePath(root string) string {
	config := m.script(path.Join(root, "next.config"))
	if config == nil || config.scope == nil {
		return ""
	}
	if setting := ir.Decode(config.files[0].Code).Find(ir.Field, "basePath"); setting != nil {
		return text(m.eval(setting.Kid(0), config.scope))
	}
	return ""
}

// nextURL returns the path that a file serves, and the exports that would be its handlers.
func nextURL(name string) (url string, exports []string) {
	if rest, ok := strings.CutPrefix(name+"/", "pages/api/"); ok && !strings.HasSuffix(name, ".d") {
		return strings.TrimSuffix("/api/"+rest, "/index/"), []string{"default"}
	}
	if !strings.HasPrefix(name, "app/") || path.Base(name) != "route" {
		return "", nil
	}
	for _, folder := range strings.Split(path.Dir(name), "/")[1:] {
		switch {
		case strings.HasPrefix(folder, "_"): // Private.
			return "", nil
		case strings.HasPrefix(folder, "(") && strings.HasSuffix(folder, ")"), strings.HasPrefix(folder, "@"): // A group or a slot.
		default:
			url += "/" + strings.Replace(folder, "%5F", "_", 1)
		}
	}
	return url, []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"}
}

// exportLine reports whether a module has an export, even one whose value is unknown.
func (m *machine) exportLine(mod *module, name string) (line int, found bool) {
	exports, isObject := m.exportsOf(mod).(*object)
	if !isObject {
		return 1, name == "default"
	}
	if v, ok := exports.fields[name]; ok {
		if l, ok := v.(*lazy); ok {
			return int(l.node.Line), true
		}
		return 1, true
	}
	if name == "default" || mod.searching[name] || !m.spend(1) {
		return 0, false
	}
	mod.searching[name] = true
	defer delete(mod.searching, name)
	for _, star := range mod.stars {
		if other, ok := m.force(star).(*module); ok {
			if _, found := m.exportLine(other, name); found {
				return int(star.(*lazy).node.Line), true
			}
		}
	}
	return 0, false
}
