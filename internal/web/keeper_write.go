package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/keeper"
)

func (k keeperAPI) save(w http.ResponseWriter, r *http.Request) error {
	return k.write(w, r, http.StatusCreated, k.notes.Save)
}

func (k keeperAPI) append(w http.ResponseWriter, r *http.Request) error {
	return k.write(w, r, http.StatusOK, k.notes.Append)
}

func (k keeperAPI) write(w http.ResponseWriter, r *http.Request, status int, store func(context.Context, ops.NoteRequest) (keeper.Note, error)) error {
	var body struct {
		Tag     string `json:"tag"`
		Content string `json:"content"`
	}
	readErr := readJSON(r, &body)
	tag, tagErr := parseTag(body.Tag)
	if err := cmp.Or(readErr, tagErr, checkContent(body.Content)); err != nil {
		return err
	}
	request := ops.NoteRequest{By: httpAuthor, Tag: tag, Text: body.Content}
	note, err := store(r.Context(), request)
	if err != nil {
		return err
	}
	return k.replyStored(w, status, note, request)
}

func (k keeperAPI) update(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Content string `json:"content"`
	}
	readErr := readJSON(r, &body)
	tag, tagErr := parseTag(r.PathValue("tag"))
	revision, revisionErr := ifMatch(r)
	if err := cmp.Or(readErr, tagErr, checkContent(body.Content), revisionErr); err != nil {
		return err
	}
	for {
		note, err := k.notes.Get(r.Context(), tag)
		if err != nil {
			return reword(err, doesNotExist, tag)
		}
		request := ops.NoteRequest{By: httpAuthor, Tag: tag, Text: body.Content, Revision: cmp.Or(revision, note.Revision)}
		note, err = k.notes.Update(r.Context(), request)
		switch {
		case err == nil:
			return k.replyStored(w, http.StatusOK, note, request)
		case revision != 0 || !errors.Is(err, keeper.ErrStale):
			return err
		}
	}
}

func (k keeperAPI) delete(w http.ResponseWriter, r *http.Request) error {
	tag, err := parseTag(r.PathValue("tag"))
	if err != nil {
		return err
	}
	if _, err := k.notes.Delete(r.Context(), ops.NoteRequest{By: httpAuthor, Tag: tag}); err != nil {
		return reword(err, notFound, tag)
	}
	return reply(w, http.StatusOK, okForm{true})
}

func (k keeperAPI) link(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Tag     string `json:"tag"`
		DocPath string `json:"docPath"`
	}
	readErr := readJSON(r, &body)
	tag, tagErr := parseTag(body.Tag)
	if err := cmp.Or(readErr, tagErr, require("Document path", body.DocPath)); err != nil {
		return err
	}
	request := ops.NoteRequest{By: httpAuthor, Tag: tag, Text: body.DocPath}
	note, err := k.notes.Link(r.Context(), request)
	if err != nil {
		return err
	}
	return k.replyStored(w, http.StatusOK, note, request)
}

// unlink shares its path with the notes below #link: without a body, it deletes that note.
func (k keeperAPI) unlink(w http.ResponseWriter, r *http.Request) error {
	var body *struct {
		DocPath string `json:"docPath"`
	}
	if err := readJSON(r, &body); err != nil {
		return err
	}
	if body == nil {
		r.SetPathValue("tag", "link/"+r.PathValue("tag"))
		err := k.delete(w, r)
		if errors.Is(err, bus.ErrNotFound) {
			return errRequired("Document path")
		}
		return err
	}
	tag, err := parseTag(r.PathValue("tag"))
	if err := cmp.Or(err, require("Document path", body.DocPath)); err != nil {
		return err
	}
	// A link that is not there is as good as removed.
	_, err = k.notes.Unlink(r.Context(), ops.NoteRequest{By: httpAuthor, Tag: tag, Text: body.DocPath})
	if err != nil && !errors.Is(err, bus.ErrNotFound) {
		return err
	}
	return reply(w, http.StatusOK, okForm{true})
}

func (k keeperAPI) move(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		OldTag string `json:"oldTag"`
		NewTag string `json:"newTag"`
	}
	readErr := readJSON(r, &body)
	from, fromErr := parseTag(body.OldTag)
	to, toErr := parseTag(body.NewTag)
	if err := cmp.Or(readErr, require("oldTag", body.OldTag), require("newTag", body.NewTag), fromErr, toErr); err != nil {
		return err
	}
	moved, err := k.notes.Move(r.Context(), ops.NoteRequest{By: httpAuthor, Tag: from, Text: to})
	switch {
	case errors.Is(err, bus.ErrInvalid) && strings.HasPrefix(err.Error(), "#"+to+" already exists"):
		return bus.ErrInvalid.With("Memory #%s already exists", to)
	case err != nil:
		return reword(err, doesNotExist, from)
	}
	return replyMeta(w, http.StatusOK, moved[0])
}

// doc ends with its request, so that no model works for a client that has gone.
func (k keeperAPI) doc(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Tag         string           `json:"tag"`
		ChatHistory []keeper.Message `json:"chatHistory"`
		AgentID     string           `json:"agentId"`
		Replace     bool             `json:"replace"`
	}
	readErr := readJSON(r, &body)
	tag, tagErr := parseTag(body.Tag)
	if err := cmp.Or(readErr, tagErr); err != nil {
		return err
	}
	if len(body.ChatHistory) == 0 {
		return errRequired("Chat history")
	}
	model, err := k.modelOf(r.Context(), body.AgentID, tag)
	if err != nil {
		return err
	}
	written, err := k.notes.Document(r.Context(), ops.DocumentRequest{By: httpAuthor, Tag: tag, Conversation: body.ChatHistory, Model: model, Replace: body.Replace})
	if err != nil {
		return err
	}
	if written.Draft != "" {
		problem := "#" + tag + ` has a note, which is kept: save the draft to accept it, or send "replace": true`
		return reply(w, http.StatusConflict, draftForm{errorForm: errorForm{problem}, Draft: written.Draft})
	}
	return replyNote(w, http.StatusCreated, written.Note)
}

func (k keeperAPI) restore(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Tag      string `json:"tag"`
		Revision uint64 `json:"revision"`
	}
	readErr := readJSON(r, &body)
	tag, tagErr := parseTag(body.Tag)
	if err := cmp.Or(readErr, tagErr); err != nil {
		return err
	}
	note, err := k.notes.Restore(r.Context(), ops.NoteRequest{By: httpAuthor, Tag: tag, Revision: body.Revision})
	if err != nil {
		return err
	}
	return replyNote(w, http.StatusOK, note)
}

func (k keeperAPI) modelOf(ctx context.Context, agent, tag string) (keeper.Model, error) {
	if k.model == nil {
		return nil, nil
	}
	return k.model(ctx, agent, tag)
}
