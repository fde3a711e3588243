package web

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/keeper"
)

// keeperAPI is the routes under /api/keeper. Errors that start with a capital have the words of
// groove's API, which its clients may look for.
type keeperAPI struct {
	notes *ops.Notes
	model func(ctx context.Context, agent, tag string) (keeper.Model, error)
}

func (k keeperAPI) addTo(routes *router) {
	routes.add("GET /api/keeper", k.list)
	routes.add("GET /api/keeper/tree", k.tree)
	routes.add("GET /api/keeper/search", k.search)
	routes.add("GET /api/keeper/commands", commands)
	routes.add("GET /api/keeper/{tag...}", k.get)
	routes.add("POST /api/keeper", unconditional(finishing(k.save)))
	routes.add("POST /api/keeper/append", unconditional(finishing(k.append)))
	routes.add("POST /api/keeper/pull", k.pull)
	routes.add("POST /api/keeper/doc", unconditional(k.doc))
	routes.add("POST /api/keeper/link", unconditional(finishing(k.link)))
	routes.add("POST /api/keeper/parse", parse)
	routes.add("POST /api/keeper/move", unconditional(finishing(k.move)))
	routes.add("POST /api/keeper/restore", unconditional(finishing(k.restore)))
	routes.add("PATCH /api/keeper/{tag...}", finishing(k.update))
	routes.add("DELETE /api/keeper/link/{tag...}", unconditional(finishing(k.unlink)))
	routes.add("DELETE /api/keeper/{tag...}", unconditional(finishing(k.delete)))

	routes.alias("GET /api/keeper/{$}", k.list)
	routes.alias("POST /api/keeper/{$}", unconditional(finishing(k.save)))
	// The mux would redirect these three to the same path with a slash.
	routes.alias("PATCH /api/keeper", k.update)
	routes.alias("DELETE /api/keeper", k.delete)
	routes.alias("DELETE /api/keeper/link", unconditional(finishing(func(w http.ResponseWriter, r *http.Request) error {
		r.SetPathValue("tag", "link")
		return k.delete(w, r)
	})))
}

// unconditional refuses a condition that the change would ignore.
func unconditional(change handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if len(r.Header.Values("If-Match")) > 0 {
			return bus.ErrInvalid.With("If-Match works only with PATCH: use that, or leave the header out")
		}
		return change(w, r)
	}
}

// finishing keeps a change from being left half done when its client goes away.
func finishing(change handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		ctx, cancel := grace.After(r.Context())
		defer cancel()
		return change(w, r.WithContext(ctx))
	}
}

// httpAuthor is who changes a note through the API.
var httpAuthor = keeper.Author{Name: names.User, Via: "http"}

func replyMeta(w http.ResponseWriter, status int, note keeper.Note) error {
	setETag(w, note)
	return reply(w, status, metaOf(note))
}

// replyStored is replyMeta for a request with a text, and says if that was not stored as it came.
func (k keeperAPI) replyStored(w http.ResponseWriter, status int, note keeper.Note, request ops.NoteRequest) error {
	setETag(w, note)
	return reply(w, status, storedForm{metaForm: metaOf(note), Notice: redactionNotice(k.notes.Redacts(request))})
}

func replyNote(w http.ResponseWriter, status int, note keeper.Note) error {
	setETag(w, note)
	return reply(w, status, noteForm{metaForm: metaOf(note), Content: note.Content})
}

func setETag(w http.ResponseWriter, note keeper.Note) {
	w.Header().Set("ETag", `"`+strconv.FormatUint(note.Revision, 10)+`"`)
}

// ifMatch returns the revision that the client read, or zero if any will do.
func ifMatch(r *http.Request) (uint64, error) {
	values := r.Header.Values("If-Match")
	etag := strings.Join(values, ",")
	if len(values) == 0 || etag == "*" {
		return 0, nil
	}
	revision, err := strconv.ParseUint(strings.Trim(strings.TrimPrefix(etag, "W/"), `"`), 10, 64)
	if err != nil || revision == 0 {
		return 0, bus.ErrInvalid.With("If-Match must be the one ETag that came with the note, not %.80q", etag)
	}
	return revision, nil
}

func parseTag(text string) (string, error) {
	if err := require("Tag", text); err != nil {
		return "", err
	}
	tag, err := keeper.ParseTag(text)
	if err != nil {
		return "", bus.ErrInvalid.With("Invalid tag name: %v", err)
	}
	return tag, nil
}

func require(name, value string) error {
	if strings.TrimSpace(value) == "" {
		return errRequired(name)
	}
	return nil
}

func errRequired(name string) error { return bus.ErrInvalid.With("%s is required", name) }

func checkContent(content string) error {
	if len(content) > keeper.MaxSize {
		return refuse(http.StatusRequestEntityTooLarge, "the text is over the limit of %d MiB for a note: put it in a file and link to that", keeper.MaxSize>>20)
	}
	return require("Content", content)
}

// The two ways to say that a note is missing.
const (
	notFound     = "Memory #%s not found"
	doesNotExist = "Memory #%s does not exist"
)

// reword gives a missing note's error these words, and leaves any other as it is.
func reword(err error, words, tag string) error {
	if errors.Is(err, bus.ErrNotFound) {
		return bus.ErrNotFound.With(words, tag)
	}
	return err
}
