package web

import (
	"cmp"
	"net/http"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
)

// A notebook is the console's part that deals with notes.
type notebook struct {
	*console
	writeUps *writeUps
}

func (n notebook) addTo(routes *router) {
	routes.alias("GET /memory", showing(n.console, "memory", "Memory", n.memory))
	routes.alias("GET /memory/{tag...}", n.notePage)
	routes.alias("GET /notes/{tag...}", part("note-text", n.note))

	routes.add("POST /api/commands", changing(n.command))
	routes.add("PUT /api/notes/{tag...}", changing(n.putNote))
	routes.add("GET /api/notes/deleted", reading(n.deleted))
	routes.add("POST /api/notes/undo", changing(n.undoChange))
	routes.add("POST /api/notes/restore", changing(n.restore))
	routes.add("GET /api/history/{tag...}", reading(n.history))
	routes.add("POST /api/notes/link", changing(n.link))
	routes.add("POST /api/notes/unlink", changing(n.unlink))
	routes.add("GET /api/writer", reading(n.planWriteUp))
	routes.add("POST /api/documents", answering(n.document))
	routes.add("GET /api/documents/{id}", reading(n.awaitWriteUp))
	routes.add("DELETE /api/documents/{id}", reading(n.dropWriteUp))
}

type editForm struct {
	Content  string `json:"content"`
	Revision uint64 `json:"revision"`
	// Doc is set if the content is a write-up that the user accepts.
	Doc bool `json:"doc"`
}

type savedForm struct {
	view.Note
	Notice string `json:"notice,omitempty"`
}

// putNote never replaces a text that its client has not seen, even if it takes the note for a new one.
func (n notebook) putNote(r *http.Request, f editForm) (savedForm, error) {
	tag, err := parseTag(r.PathValue("tag"))
	if err := cmp.Or(err, checkContent(f.Content)); err != nil {
		return savedForm{}, err
	}
	store := n.Notes.Update
	if f.Doc {
		store = n.Notes.Accept
	}
	request := ops.NoteRequest{By: httpAuthor, Tag: tag, Text: f.Content, Revision: f.Revision}
	note, err := store(r.Context(), request)
	return savedForm{Note: view.WholeNote(note), Notice: redactionNotice(n.Notes.Redacts(request))}, err
}

type historyForm struct {
	Changes []view.Change `json:"changes"`
}

func (n notebook) history(r *http.Request) (historyForm, error) {
	tag, err := parseTag(r.PathValue("tag"))
	if err != nil {
		return historyForm{}, err
	}
	changes, err := view.Changes(n.Notes.Lineage(r.Context(), tag))
	return historyForm{Changes: changes}, err
}

type deletedList struct {
	Notes []view.DeletedNote `json:"notes"`
}

func (n notebook) deleted(r *http.Request) (deletedList, error) {
	deletions, err := n.Notes.Deleted(r.Context(), r.URL.Query().Get("q"))
	return deletedList{Notes: view.DeletedNotes(deletions)}, err
}

type revisionForm struct {
	Tag      string `json:"tag"`
	Revision uint64 `json:"revision"`
}

func (n notebook) undoChange(r *http.Request, f revisionForm) (outcome, error) {
	if f.Revision == 0 {
		return outcome{}, errRequired("Revision")
	}
	note, err := n.Notes.Undo(r.Context(), ops.NoteRequest{By: httpAuthor, Tag: f.Tag, Revision: f.Revision})
	if note.Content == "" {
		return outcome{Notice: "Deleted #" + note.Tag + "."}, err
	}
	return outcome{Notice: "Restored #" + note.Tag + "."}, err
}

func (n notebook) restore(r *http.Request, f revisionForm) (outcome, error) {
	note, err := n.Notes.Restore(r.Context(), ops.NoteRequest{By: httpAuthor, Tag: f.Tag, Revision: f.Revision})
	return undoable("Restored", note), err
}

type linkForm struct {
	Tag      string `json:"tag"`
	Document string `json:"document"`
}

func (n notebook) link(r *http.Request, f linkForm) (outcome, error) {
	request := ops.NoteRequest{By: httpAuthor, Tag: f.Tag, Text: f.Document}
	note, err := n.Notes.Link(r.Context(), request)
	return outcome{Notice: sentences("Linked #"+note.Tag+".", redactionNotice(n.Notes.Redacts(request)))}, err
}

func (n notebook) unlink(r *http.Request, f linkForm) (outcome, error) {
	note, err := n.Notes.Unlink(r.Context(), ops.NoteRequest{By: httpAuthor, Tag: f.Tag, Text: f.Document})
	return undoable("Unlinked", note), err
}

func undoable(did string, note keeper.Note) outcome {
	return outcome{Notice: did + " #" + note.Tag + ".", Undo: &view.NoteUndo{Tag: note.Tag, Revision: note.Revision}}
}
