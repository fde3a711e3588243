package link

import (
	"path"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
)

// callExternal knows the frameworks' constructors, and the library functions that paths go through.
func (m *machine) callExternal(callee external, args arguments) value {
	if r := m.newRouter(callee, args); r != nil {
		return r
	}
	if name, ok := strings.CutPrefix(string(callee), "@nestjs/"); ok {
		return m.callNest(name, args)
	}
	switch callee {
	case "global.require", "importlib.import_module":
		return m.require(args)
	case "zod.object", "zod.strictObject", "zod.looseObject":
		return m.extended(nil, args.at(0))
	case "fastify-plugin", "fastify-plugin.fastifyPlugin":
		if fn, ok := args.at(0).(*function); ok {
			fn.plugin = true
			fn.shared = m.member(args.at(1), "encapsulate") != external("global.true")
		}
		return args.at(0)
	case "@hono/zod-openapi.createRoute", "global.Object.freeze", "global.String", "global.str", "global.list", "global.tuple",
		"global.sorted", "global.Promise.resolve", "global.Promise.all":
		return args.at(0)
	case "global.Object.entries", "global.Object.values", "global.Object.keys":
		o := &object{}
		m.copyFields(o, args.at(0))
		return &list{m.view(o, strings.TrimPrefix(string(callee), "global.Object."))}
	case "global.getattr":
		return m.index(args.at(0), args.at(1))
	case "global.dict":
		if args.named != nil {
			return args.named
		}
	case "net/http.Handle", "net/http.HandleFunc":
		return m.callRouter(m.theDefaultMux(), "Handle", args)
	case "net/http.StripPrefix":
		return m.stripPrefix(args)
	}
	if s := textFunction(callee, args); s != nil {
		return s
	}
	return m.wrapHandler(opaque, args)
}

func textFunction(callee external, args arguments) value {
	switch callee {
	case "fmt.Sprintf":
		return format(text(args.at(0)), args.from(1))
	case "path.Join", "path.join", "path.resolve", "path.posix.join", "net/url.JoinPath", "os.path.join", "posixpath.join":
		return tidy(joined(args.values, "/"))
	case "strings.Join":
		return joined(several(args.at(0)), text(args.at(1)))
	case "strings.TrimSuffix", "strings.TrimRight", "strings.TrimPrefix", "strings.TrimLeft", "strings.Trim", "strings.ToUpper", "strings.ToLower":
		return textMethod(text(args.at(0)), strings.TrimPrefix(string(callee), "strings."), args.with(args.from(1)...))
	case "cmp.Or":
		return best(args.values)
	case "os.getenv", "os.environ.get":
		fallback, _ := args.get(1, "default")
		return fallback
	case "pydantic.Field":
		fallback, _ := args.get(0, "default")
		return fallback
	}
	return nil
}

// tidy cleans a path, but lets no .. cancel a hole.
func tidy(s string) string {
	if s == "" || strings.Contains(s, hole) {
		return s
	}
	return path.Clean(s)
}

func joined(parts []value, separator string) (all string) {
	for i, part := range parts[:min(len(parts), longestText)] {
		if i > 0 {
			all += separator
		}
		all = text(all + text(part))
	}
	return all
}

// format fills in %s, %v and %d.
func format(pattern string, values []value) (out string) {
	for {
		before, after, found := strings.Cut(pattern, "%")
		out += before
		if !found || after == "" {
			return out
		}
		pattern = after[1:]
		if after[0] == '%' {
			out += "%"
			continue
		}
		if len(values) == 0 || strings.IndexByte("svd", after[0]) < 0 {
			return out + hole
		}
		out = text(out + text(values[0]))
		values = values[1:]
	}
}

func textMethod(s, name string, args arguments) value {
	arg := text(args.at(0))
	switch name {
	case "toLowerCase", "lower", "ToLower":
		return strings.ToLower(s)
	case "toUpperCase", "upper", "ToUpper":
		return strings.ToUpper(s)
	case "toString", "trim":
		return s
	case "TrimSuffix", "removesuffix":
		return strings.TrimSuffix(s, arg)
	case "TrimPrefix", "removeprefix":
		return strings.TrimPrefix(s, arg)
	case "TrimRight", "rstrip":
		return strings.TrimRight(s, strings.Trim(arg, hole))
	case "TrimLeft", "lstrip":
		return strings.TrimLeft(s, strings.Trim(arg, hole))
	case "Trim", "strip":
		return strings.Trim(s, strings.Trim(arg, hole))
	case "join":
		return joined(several(args.at(0)), s)
	case "__mod__":
		return format(s, several(args.at(0)))
	case "format":
		return formatBraces(s, args)
	}
	return nil
}

// formatBraces is Python's str.format.
func formatBraces(pattern string, args arguments) (out string) {
	for position := 0; pattern != ""; {
		name, rest, closed := strings.Cut(pattern[1:], "}")
		switch {
		case strings.HasPrefix(pattern, "{{") || strings.HasPrefix(pattern, "}}"):
			out += pattern[:1]
			pattern = pattern[2:]
		case pattern[0] != '{' || !closed:
			out += pattern[:1]
			pattern = pattern[1:]
		case name == "":
			out = text(out + text(args.at(position)))
			pattern = rest
			position++
		default:
			v, _ := args.get(strings.Index("0123456789", name), name)
			out = text(out + text(v))
			pattern = rest
		}
	}
	return out
}

func (m *machine) callBuiltin(b builtin, args arguments) value {
	switch owner := b.owner.(type) {
	case *router:
		return m.callRouter(owner, b.name, args)
	case *schema:
		return m.callSchema(owner, b.name, args)
	case *class:
		return owner
	case *list:
		return m.callList(owner, b.name, args)
	case string:
		m.spend(len(owner) / 8)
		return textMethod(text(owner), b.name, args)
	case *object:
		switch b.name {
		case "items", "keys", "values":
			return &list{m.view(owner, b.name)}
		case "get":
			return best([]value{m.force(owner.fields[text(args.at(0))]), args.at(1)})
		}
	}
	return nil
}

// view lists an object's keys, its values, or else both as pairs.
func (m *machine) view(o *object, name string) (items []value) {
	if !m.spend(len(o.keys)) {
		return nil
	}
	for _, key := range o.keys {
		v := m.force(o.fields[key])
		switch name {
		case "keys":
			items = append(items, key)
		case "values":
			items = append(items, v)
		default:
			items = append(items, &list{[]value{key, v}})
		}
	}
	return items
}

func (m *machine) callList(l *list, name string, args arguments) value {
	switch name {
	case "push", "append", "unshift":
		l.items = m.extend(l.items, args.values)
	case "extend":
		l.items = m.extend(l.items, several(args.at(0)))
	case "concat":
		all := m.extend(nil, l.items)
		for _, more := range args.values {
			all = m.extend(all, several(more))
		}
		return &list{all}
	case "filter", "sort", "reverse":
		return l
	case "join":
		if args.unit != nil && args.unit.Language == facts.Script && m.spend(len(l.items)) {
			return joined(l.items, text(args.at(0)))
		}
	case "forEach", "map":
		results := &list{}
		for _, item := range l.items {
			if !m.spend(1) {
				break
			}
			results.items = append(results.items, m.apply(args.at(0), args.with(item)))
		}
		return results
	}
	return nil
}
