package ops

import (
	"context"
	"errors"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/keeper"
)

// A NoteReader reads notes as they are stored.
type NoteReader interface {
	Get(ctx context.Context, tag string) (keeper.Note, error)
	Latest(ctx context.Context, tag string) (keeper.Change, error)
	Pull(ctx context.Context, tags ...string) ([]keeper.Note, error)
	List(ctx context.Context) ([]keeper.Note, error)
	Search(ctx context.Context, query string) ([]keeper.Match, error)
	History(ctx context.Context, tag string) iter.Seq2[keeper.Change, error]
	Lineage(ctx context.Context, tag string) iter.Seq2[keeper.Change, error]
	Deleted(ctx context.Context, query string) ([]keeper.Deletion, error)
	Changes(ctx context.Context) (iter.Seq2[keeper.Change, error], error)
	ChangeIn(entry bus.Entry) (keeper.Change, bool, error)
}

// Notes are the operations on Keeper's notes.
type Notes struct {
	NoteReader

	store *keeper.Store
	files NoteFiles
}

// NoteFiles keeps the notes' files in step. Each function gets canonical tags, and none mean all. Calls may overlap.
type NoteFiles struct {
	// Root is the folder from which the paths of links start.
	Root string
	// TakeIn is called before a change, and Write after it.
	TakeIn, Write func(ctx context.Context, tags ...string)
}

// NewNotes returns the operations on a store.
func NewNotes(store *keeper.Store, files NoteFiles) *Notes {
	return &Notes{NoteReader: store, store: store, files: files}
}

// changed finishes its work even if the caller has gone, because the note is stored.
func (n *Notes) changed(ctx context.Context, tags ...string) {
	if len(tags) == 0 {
		return
	}
	ctx, cancel := grace.After(ctx)
	defer cancel()
	n.files.Write(ctx, tags...)
}

// writer takes in what waits in the file of the request's note, so that the change applies to that text too.
func (n *Notes) writer(ctx context.Context, r NoteRequest) *keeper.Store {
	n.takeIn(ctx, r.Tag)
	return n.store.As(r.By)
}

func (n *Notes) takeIn(ctx context.Context, tag string) {
	if tag, err := keeper.ParseTag(tag); err == nil {
		n.files.TakeIn(ctx, tag)
	}
}

// A NoteRequest changes one note.
type NoteRequest struct {
	By  keeper.Author
	Tag string
	// Text is the content, the document to link or unlink, or the tag to move to.
	Text string
	// Revision is the one that an update replaces. Zero means that the note must not exist yet.
	// For a restore, it is the one to bring back, and for an undo the one to take back.
	Revision uint64
}

// afterWrite reports the change that a write has made, if it has succeeded.
func (n *Notes) afterWrite(ctx context.Context, note keeper.Note, err error) (keeper.Note, error) {
	if err == nil {
		n.changed(ctx, note.Tag)
	}
	return note, err
}

// Save stores a text under a tag, in place of what was there.
func (n *Notes) Save(ctx context.Context, r NoteRequest) (keeper.Note, error) {
	note, err := n.writer(ctx, r).Save(ctx, r.Tag, r.Text)
	return n.afterWrite(ctx, note, err)
}

// Append adds a text to a note, or starts it.
func (n *Notes) Append(ctx context.Context, r NoteRequest) (keeper.Note, error) {
	note, err := n.writer(ctx, r).Append(ctx, r.Tag, r.Text)
	return n.afterWrite(ctx, note, err)
}

// Link relates a note to an address, or to a file that exists.
func (n *Notes) Link(ctx context.Context, r NoteRequest) (keeper.Note, error) {
	document, err := n.findDocument(r.Text)
	if err != nil {
		return keeper.Note{}, err
	}
	note, err := n.writer(ctx, r).Link(ctx, r.Tag, document)
	return n.afterWrite(ctx, note, err)
}

// Unlink removes a note's link to a document.
func (n *Notes) Unlink(ctx context.Context, r NoteRequest) (keeper.Note, error) {
	store := n.writer(ctx, r)
	note, err := store.Unlink(ctx, r.Tag, r.Text)
	if document, findErr := n.findDocument(r.Text); errors.Is(err, bus.ErrNotFound) && findErr == nil {
		// The link may be stored under another spelling than the one that made it.
		note, err = store.Unlink(ctx, r.Tag, document)
	}
	return n.afterWrite(ctx, note, err)
}

// Update replaces a note's text, unless it has changed since the request's revision.
func (n *Notes) Update(ctx context.Context, r NoteRequest) (keeper.Note, error) {
	note, err := n.writer(ctx, r).Update(ctx, r.Tag, r.Text, r.Revision)
	return n.afterWrite(ctx, note, err)
}

// Delete removes a note, and returns what it was.
func (n *Notes) Delete(ctx context.Context, r NoteRequest) (keeper.Note, error) {
	note, _, err := n.remove(ctx, r)
	return note, err
}

func (n *Notes) remove(ctx context.Context, r NoteRequest) (last keeper.Note, revision uint64, err error) {
	last, revision, err = n.writer(ctx, r).Remove(ctx, r.Tag)
	if err == nil {
		n.changed(ctx, last.Tag)
	}
	return last, revision, err
}

// Undo takes back the change that made the request's revision, unless the note has changed since.
func (n *Notes) Undo(ctx context.Context, r NoteRequest) (keeper.Note, error) {
	note, err := n.writer(ctx, r).Undo(ctx, r.Tag, r.Revision)
	return n.afterWrite(ctx, note, err)
}

// Move renames a tag and all below it, and returns the notes under their new tags.
func (n *Notes) Move(ctx context.Context, r NoteRequest) ([]keeper.Note, error) {
	n.files.TakeIn(ctx)
	moved, err := n.store.As(r.By).Move(ctx, r.Tag, r.Text)
	// A move that failed may have moved some, and then both tags are valid.
	from, _ := keeper.ParseTag(r.Tag)
	to, _ := keeper.ParseTag(r.Text)
	var tags []string
	for _, note := range moved {
		tags = append(tags, from+strings.TrimPrefix(note.Tag, to), note.Tag)
	}
	n.changed(ctx, tags...)
	return moved, err
}

// Restore brings back the text that a note had at the request's revision, or with none, before its last change.
func (n *Notes) Restore(ctx context.Context, r NoteRequest) (keeper.Note, error) {
	note, err := n.writer(ctx, r).Restore(ctx, r.Tag, r.Revision)
	return n.afterWrite(ctx, note, err)
}

// Redacts reports whether the request's text holds a key, which would not be stored.
func (n *Notes) Redacts(r NoteRequest) bool { return n.store.As(r.By).Redact(r.Text) != r.Text }

// RedactionNotice is how a front says that a text was not stored as it was written.
const RedactionNotice = "What looked like a key was replaced with " + redact.Marker + "."

// A DocumentRequest has a model write up a conversation.
type DocumentRequest struct {
	By           keeper.Author
	Tag          string
	Conversation []keeper.Message
	// Model may be nil, and then the write-up is the transcript as it is.
	Model keeper.Model
	// Replace accepts the write-up, unseen, in place of any note that is there.
	Replace bool
}

// A WriteUp is what came of a [DocumentRequest].
type WriteUp struct {
	// Note is what the tag holds now.
	Note keeper.Note
	// Draft is set if the write-up is not stored, because the tag has a note. [Notes.Accept] stores it.
	Draft string
}

// Document writes up a conversation, and stores that unless it would replace a note.
func (n *Notes) Document(ctx context.Context, r DocumentRequest) (WriteUp, error) {
	draft, err := n.store.Draft(ctx, r.Tag, r.Conversation, r.Model)
	if err != nil {
		return WriteUp{}, err
	}
	n.takeIn(ctx, r.Tag)
	for {
		latest, err := n.store.Latest(ctx, r.Tag)
		if err != nil {
			return WriteUp{}, err
		}
		if latest.Exists() && !r.Replace {
			return WriteUp{Note: latest.Note, Draft: draft}, nil
		}
		request := NoteRequest{By: r.By, Tag: r.Tag, Text: draft}
		if latest.Exists() {
			request.Revision = latest.Note.Revision
		}
		if note, err := n.Accept(ctx, request); !errors.Is(err, keeper.ErrStale) {
			return WriteUp{Note: note}, err
		}
	}
}

// Accept stores a write-up, unless the note has changed since the request's revision.
func (n *Notes) Accept(ctx context.Context, r NoteRequest) (keeper.Note, error) {
	note, err := n.writer(ctx, r).SaveDraft(ctx, r.Tag, r.Text, r.Revision)
	return n.afterWrite(ctx, note, err)
}

// A ReadResult is the notes under some tags. Found and Missing are the tags that have some, and none.
type ReadResult struct {
	Notes          []keeper.Note
	Found, Missing []string
	// Warning names the missing tags, and any that are spelled much like them. It is empty if none is missing.
	Warning string
}

// Read returns the notes under these tags and all below them. It is [bus.ErrNotFound] if there is none.
func (n *Notes) Read(ctx context.Context, tags []string) (ReadResult, error) {
	notes, err := n.store.Pull(ctx, tags...)
	if err != nil {
		return ReadResult{}, err
	}
	missing := missingTags(tags, notes)
	warning, err := n.describeMissing(ctx, missing)
	if err != nil {
		return ReadResult{}, err
	}
	if len(notes) == 0 {
		return ReadResult{Missing: missing, Warning: warning}, bus.ErrNotFound.Advising(bus.Advice{Kind: nextstep.ListNotes}, "%s", warning)
	}
	found := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return slices.Contains(missing, tag) })
	return ReadResult{Notes: notes, Found: found, Missing: missing, Warning: warning}, nil
}

func (n *Notes) describeMissing(ctx context.Context, missing []string) (string, error) {
	if len(missing) == 0 {
		return "", nil
	}
	notes, err := n.store.Catalog(ctx)
	known := map[string]bool{}
	for _, note := range notes {
		for tag := note.Tag; tag != "."; tag = path.Dir(tag) {
			known[tag] = true
		}
	}
	tags := slices.Sorted(maps.Keys(known))
	var meant []string
	for _, tag := range missing {
		near := names.Near(strings.TrimPrefix(tag, "#"), tags)
		meant = append(meant, near[:min(1, len(near))]...)
	}
	words := "no memories found under " + Hashtags(missing)
	if len(meant) > 0 {
		words += " (did you mean " + Hashtags(meant) + "?)"
	}
	return words, err
}

func missingTags(tags []string, notes []keeper.Note) []string {
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		tag, _ = keeper.ParseTag(tag)
		return slices.ContainsFunc(notes, func(n keeper.Note) bool { return strings.HasPrefix(n.Tag+"/", tag+"/") })
	})
}

// Hashtags writes tags as a list, each with its #.
func Hashtags(tags []string) string {
	return strings.ReplaceAll("#"+strings.Join(tags, ", #"), "##", "#")
}
