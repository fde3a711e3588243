package web

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"sync"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/view/advice"
)

//go:embed pages assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(templateFuncs()).Funcs(threadFuncs()).Funcs(planFuncs()).ParseFS(files, "pages/*.html"))
})

const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// render sends nothing unless all of it can be made.
func render(w http.ResponseWriter, status int, name string, data any) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", pagePolicy)
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
	return nil
}

// A shell is what surrounds every page.
type shell struct {
	Name, Title, Project string
	// Seq is from before the page was read, so the events after it leave no gap.
	Seq     uint64
	Pending int
	Body    template.HTML
}

// show renders the page with this name. read returns its title and data.
func (c *console) show(w http.ResponseWriter, r *http.Request, name string, read func() (string, any, error)) error {
	seq, err := c.Bus.End(r.Context(), bus.Events())
	if err != nil {
		return err
	}
	title, data, readErr := read()
	pending, pendingErr := c.Approvals.Pending(r.Context())
	if err := cmp.Or(readErr, pendingErr); err != nil {
		return err
	}
	others, _, _ := c.tally.read()
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name, data); err != nil {
		return err
	}
	return render(w, http.StatusOK, "shell", shell{
		Name:    name,
		Title:   title,
		Project: c.App.Config.Name,
		Seq:     seq,
		Pending: len(pending) + others,
		Body:    template.HTML(body.String()),
	})
}

func showing[Data any](c *console, name, title string, read func(*http.Request) (Data, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		return c.show(w, r, name, func() (string, any, error) {
			data, err := read(r)
			return title, data, err
		})
	}
}

// themeOf reads a cookie, so that the theme outlasts the port, which is usually new at each start.
func themeOf(r *http.Request) string {
	if cookie, err := r.Cookie("rota-theme"); err == nil {
		return cookie.Value
	}
	return ""
}

type errorPage struct {
	Title, Text string
	// Admitted is false for a browser that can see no other page either.
	Admitted bool
}

// frontHeader is set by the console's scripts, whose errors a person reads.
const frontHeader = "Rota-Console"

// replyErrorTo is [replyError], in the console's words if that has asked, and as a page if a browser is opening one.
func replyErrorTo(w http.ResponseWriter, r *http.Request, err error) {
	if !wantsPage(r) && r.Header.Get(frontHeader) == "" {
		replyError(w, err)
		return
	}
	status := statusOf(err)
	page := errorPage{
		Title:    http.StatusText(status),
		Text:     advice.Console(err),
		Admitted: status != http.StatusUnauthorized && status != http.StatusForbidden,
	}
	if status == http.StatusUnauthorized {
		page.Text = "Open the address that rota printed. Its token is new at each start."
	}
	if !wantsPage(r) || render(w, status, "error", page) != nil {
		replyErrorAs(w, err, page.Text)
	}
}
