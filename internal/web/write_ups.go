package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
)

// A writeUp outlasts the request that began it, so that leaving a page loses nothing that is paid for.
type writeUp struct {
	id, tag string
	cancel  context.CancelCauseFunc
	// done is closed once out and err are set.
	done chan struct{}
	out  outcome
	err  error
}

func (w *writeUp) isDone() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

func (w *writeUp) await(ctx context.Context) (outcome, error) {
	select {
	case <-w.done:
		return w.out, w.err
	case <-ctx.Done():
		return outcome{}, context.Cause(ctx)
	}
}

// writeUps has those under way, and the latest that have ended.
type writeUps struct {
	mu  sync.Mutex
	all []*writeUp
}

const mostWriteUpsKept = 50

// add returns the write-up that has the id already, or else this one.
func (ws *writeUps) add(w *writeUp) *writeUp {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if i := ws.index(w.id); i >= 0 {
		return ws.all[i]
	}
	if oldest := slices.IndexFunc(ws.all, (*writeUp).isDone); oldest >= 0 && len(ws.all) >= mostWriteUpsKept {
		ws.all = slices.Delete(ws.all, oldest, oldest+1)
	}
	ws.all = append(ws.all, w)
	return w
}

func (ws *writeUps) index(id string) int {
	return slices.IndexFunc(ws.all, func(w *writeUp) bool { return w.id == id })
}

func (ws *writeUps) find(id string) (*writeUp, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if i := ws.index(id); i >= 0 {
		return ws.all[i], nil
	}
	return nil, bus.ErrNotFound.With("that write-up is no longer here: if a model has answered, the text is in its session")
}

func (ws *writeUps) remove(w *writeUp) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.all = slices.DeleteFunc(ws.all, func(other *writeUp) bool { return other == w })
}

// A writeUpRow is a write-up that is under way, that waits for a review, or that has failed.
type writeUpRow struct {
	ID, Tag  string
	UnderWay bool
	Problem  string
}

func (ws *writeUps) rows() (rows []writeUpRow) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.all {
		row := writeUpRow{ID: w.id, Tag: w.tag, UnderWay: !w.isDone()}
		if !row.UnderWay && w.err != nil {
			row.Problem = w.err.Error()
		}
		if row.UnderWay || w.err != nil || w.out.Draft != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

// lifeKey is for the value in a request's context that ends when the server stops.
type lifeKey struct{}

// outlasting returns a context that goes on when the request's client has left, until the server stops.
func outlasting(r *http.Request) (context.Context, context.CancelCauseFunc) {
	life, ok := r.Context().Value(lifeKey{}).(context.Context)
	if !ok {
		life = r.Context()
	}
	return context.WithCancelCause(life)
}

type conversationForm struct {
	Thread  string `json:"thread,omitempty"`
	Session string `json:"session,omitempty"`
}

type writerForm struct {
	conversationForm
	// Writer is missing if no model is available.
	Writer      string `json:"writer,omitempty"`
	Description string `json:"description"`
}

// planWriteUp names the conversation exactly, so that what the user agrees to is what is sent.
func (n notebook) planWriteUp(r *http.Request) (writerForm, error) {
	query := r.URL.Query()
	plan, err := n.WriteUps.Plan(r.Context(), ops.WriteUpSource{Thread: query.Get("thread"), Session: query.Get("session")})
	if err != nil {
		return writerForm{}, err
	}
	form := writerForm{Description: plan.Describe()}
	switch head := &plan.Head.State; {
	case head.Turns == 0:
		return writerForm{}, bus.ErrInvalid.With("there is no conversation to write up yet")
	case head.Solo || plan.Session != "":
		form.Session = cmp.Or(plan.Session, head.ID)
	default:
		form.Thread = head.ID
	}
	if plan.Writer != nil {
		form.Writer = plan.Writer.Label
	}
	return form, nil
}

type documentForm struct {
	conversationForm
	ID  string `json:"id"`
	Tag string `json:"tag"`
}

func (n notebook) document(r *http.Request, f documentForm) (outcome, error) {
	tag, err := parseTag(f.Tag)
	if err != nil {
		return outcome{}, err
	}
	ctx, cancel := outlasting(r)
	defer cancel(nil)
	w := &writeUp{id: cmp.Or(f.ID, rand.Text()), tag: tag, cancel: cancel, done: make(chan struct{})}
	if first := n.writeUps.add(w); first != w {
		return first.await(r.Context())
	}
	defer close(w.done)
	w.out, w.err = n.writeUp(ctx, tag, ops.WriteUpSource{Thread: f.Thread, Session: f.Session})
	if f.ID == "" && r.Context().Err() == nil {
		// Its client has the outcome, and no id with which to drop it.
		n.writeUps.remove(w)
	}
	return w.out, w.err
}

func (n notebook) writeUp(ctx context.Context, tag string, source ops.WriteUpSource) (outcome, error) {
	plan, err := n.WriteUps.Plan(ctx, source)
	if err != nil {
		return outcome{}, err
	}
	conversation, err := n.Threads.Conversation(ctx, plan.Head)
	if err != nil {
		return outcome{}, err
	}
	writing := n.WriteUps.Writing(plan.Writer, tag)
	written, err := n.Notes.Document(ctx, ops.DocumentRequest{By: httpAuthor, Tag: tag, Conversation: conversation, Model: writing.Model})
	if err != nil {
		return outcome{}, err
	}
	out := outcome{Show: keeper.VerbUpdate, Note: new(view.WholeNote(written.Note)), Draft: written.Draft}
	out.Notice = "No model is available, so the write-up is the transcript as it is."
	if plan.Writer != nil {
		out.Notice = sentences("Written by "+plan.Writer.Label+".", writing.Account())
	}
	return out, nil
}

func (n notebook) awaitWriteUp(r *http.Request) (outcome, error) {
	w, err := n.writeUps.find(r.PathValue("id"))
	if err != nil {
		return outcome{}, err
	}
	return w.await(r.Context())
}

// dropWriteUp cancels a write-up that is under way, and forgets any other.
func (n notebook) dropWriteUp(r *http.Request) (okForm, error) {
	w, err := n.writeUps.find(r.PathValue("id"))
	if err != nil {
		return okForm{}, err
	}
	w.cancel(refuse(http.StatusGone, "the write-up for #%s was cancelled", w.tag))
	n.writeUps.remove(w)
	return okForm{OK: true}, nil
}
