package link

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
)

type framework string

const (
	express framework = "express"
	fastify framework = "fastify"
	hono    framework = "hono"
	nestJS  framework = "nestjs"
	nextJS  framework = "next"
	netHTTP framework = "net/http"
	chi     framework = "chi"
	gin     framework = "gin"
	echo    framework = "echo"
	fastAPI framework = "fastapi"
	flask   framework = "flask"
)

// A role says what it means that a router is mounted nowhere. Without one, it serves from the root.
type role int

const (
	// A part is meant to be mounted, so its prefix is unknown.
	part role = iota + 1
	// either can be both.
	either
)

type router struct {
	framework framework
	role      role
	// standIn marks a router that is known only by its declared type.
	standIn bool
	// served marks one that was handed to a library, such as a server.
	served bool
	prefix string
	// group is the router that this one is a view of, with its prefix added.
	group  *router
	mounts []mount
	// pinned is the path for calls that give none.
	pinned     value
	properties object

	// prefixes remembers where the router ends up.
	prefixes []string
	visiting bool
}

type mount struct {
	parent *router
	prefix string
	// replaces is for a prefix that takes the place of the router's own.
	replaces bool
	run      *run
}

// An endpoint is a route as it was registered, without its prefixes.
type endpoint struct {
	router       *router
	method, path string
	file         string
	line         int
	run          *run
}

type place struct {
	file string
	line int
}

// constructed returns the router that a library's function makes, or nil.
func constructed(callee external) *router {
	switch callee {
	case "express":
		return &router{framework: express}
	case "express.Router", "express-promise-router":
		return &router{framework: express, role: part}
	case "fastify", "fastify.fastify":
		return &router{framework: fastify}
	case "hono.Hono", "hono/tiny.Hono", "hono/quick.Hono", "@hono/zod-openapi.OpenAPIHono":
		return &router{framework: hono, role: either}
	case "@nestjs/core.NestFactory.create":
		return &router{framework: nestJS}
	case "net/http.NewServeMux":
		return &router{framework: netHTTP, role: either}
	case "github.com/go-chi/chi.NewRouter", "github.com/go-chi/chi.NewMux":
		return &router{framework: chi, role: either}
	case "github.com/gin-gonic/gin.New", "github.com/gin-gonic/gin.Default":
		return &router{framework: gin}
	case "github.com/labstack/echo.New":
		return &router{framework: echo}
	case "fastapi.FastAPI", "fastapi.applications.FastAPI":
		return &router{framework: fastAPI}
	case "fastapi.APIRouter", "fastapi.routing.APIRouter":
		return &router{framework: fastAPI, role: part}
	case "flask.Flask", "flask.app.Flask":
		return &router{framework: flask}
	case "flask.Blueprint", "flask.blueprints.Blueprint":
		return &router{framework: flask, role: part}
	}
	return nil
}

// standIn returns a router for an unknown value of a library's type, or nil.
func standIn(kind external) *router {
	var r *router
	switch kind {
	case "express.Express", "express.Application":
		r = &router{framework: express}
	case "express.IRouter":
		r = &router{framework: express, role: part}
	case "fastify.FastifyInstance":
		r = &router{framework: fastify, role: part}
	case "@nestjs/common.INestApplication", "@nestjs/platform-express.NestExpressApplication", "@nestjs/platform-fastify.NestFastifyApplication":
		r = &router{framework: nestJS}
	case "net/http.ServeMux":
		r = &router{framework: netHTTP, role: part}
	case "github.com/go-chi/chi.Router", "github.com/go-chi/chi.Mux":
		r = &router{framework: chi, role: part}
	case "github.com/gin-gonic/gin.Engine":
		r = &router{framework: gin}
	case "github.com/gin-gonic/gin.RouterGroup", "github.com/gin-gonic/gin.IRouter", "github.com/gin-gonic/gin.IRoutes":
		r = &router{framework: gin, role: part}
	case "github.com/labstack/echo.Echo":
		r = &router{framework: echo}
	case "github.com/labstack/echo.Group":
		r = &router{framework: echo, role: part}
	default:
		r = constructed(kind)
		if r == nil {
			return nil
		}
		if r.role == either {
			r.role = part
		}
	}
	r.standIn = true
	return r
}

func (m *machine) newRouter(callee external, args arguments) *router {
	r := constructed(callee)
	if r != nil {
		m.touches++
		r.takePrefix(args)
	}
	return r
}

func (r *router) member(name string) value {
	if v := r.properties.fields[name]; v != nil {
		return v
	}
	switch {
	case name == "router" && r.framework == fastAPI, name == "RouterGroup" && r.framework == gin:
		return r
	case name == "ServeHTTP":
		return handler{router: r}
	}
	return builtin{owner: r, name: name}
}

// below returns a view of the router with a longer prefix.
func (r *router) below(prefix string) *router {
	return &router{framework: r.framework, group: r, prefix: prefix}
}

// base returns the router that a view belongs to.
func (r *router) base() *router {
	for r.group != nil {
		r = r.group
	}
	return r
}

// routerOf returns the router that a value is, exports, inherits or embeds.
func (m *machine) routerOf(v value) *router {
	switch v := v.(type) {
	case *router:
		return v
	case *module:
		r, _ := m.member(v, "default").(*router)
		return r
	case *object:
		if v.class == nil || !v.class.isStruct() {
			return v.router
		}
		return arguments{values: m.embedded(v)}.router()
	}
	return nil
}

func (m *machine) callRouter(r *router, name string, args arguments) value {
	if args.unit == nil {
		return nil
	}
	switch r.framework {
	case express:
		return m.callExpress(r, name, args)
	case fastify:
		return m.callFastify(r, name, args)
	case hono:
		return m.callHono(r, name, args)
	case nestJS:
		return m.callNestApp(r, name, args)
	case fastAPI, flask:
		return m.callPython(r, name, args)
	case gin, echo:
		return m.callGinOrEcho(r, name, args)
	}
	return m.callMux(r, name, args)
}

func (m *machine) mount(child *router, at mount) {
	m.touches++
	at.run = m.run
	child = child.base()
	child.mounts = append(child.mounts, at)
}

// add registers each method for each path. Either may be a list.
func (m *machine) add(r *router, methods, paths value, args arguments) {
	m.touches++
	for _, p := range several(paths) {
		// Only the start of a path may be unknown.
		path := text(p)
		if rest := strings.TrimLeft(path, hole+"/"); strings.Contains(rest, hole) || (rest == "" && strings.Contains(path, hole) && !strings.HasSuffix(path, "/")) {
			m.pathless = append(m.pathless, endpoint{file: args.unit.Path, line: int(args.node.Line), run: m.run})
			continue
		}
		site := m.site(path, args)
		m.understood[place{file: args.unit.Path, line: int(args.node.Line)}] = true
		for _, v := range several(methods) {
			method, ok := whole(v)
			method = strings.ToUpper(method)
			if !ok || method == "ANY" {
				method = facts.AnyMethod
			}
			if !m.spend(1) {
				return
			}
			if facts.IsMethod(method) || method == facts.AnyMethod {
				m.endpoints = append(m.endpoints, endpoint{
					router: r, method: method, path: path, file: site.unit.Path, line: int(site.node.Line), run: m.run,
				})
			}
		}
	}
}

// site returns the call that spells the path: a helper's caller is of more use than the helper.
func (m *machine) site(path string, site arguments) arguments {
	for f := m.frame; f != nil && f.args.unit != nil; f = f.caller {
		passed := false
		for _, v := range f.args.values {
			s, ok := v.(string)
			passed = passed || (ok && s != "" && ((len(s) > 1 && strings.HasSuffix(path, s)) || strings.HasSuffix(" "+s, " "+path)))
		}
		if !passed {
			break
		}
		site = f.args
	}
	return site
}
