package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/threads"
)

const (
	threadURI = "rota://threads/"
	noteURI   = "rota://notes/"
	// A list has the latest mostResources of each kind, and a thread its last mostTurns. The rest can be asked for by name.
	mostResources = 100
	mostTurns     = 200
)

// Resources are a project's threads and notes as one agent may read them.
type Resources struct {
	Name    string
	Threads *ops.Threads
	Notes   *ops.Notes
}

func (s Server) addResources(server *mcp.Server) {
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "thread", URITemplate: threadURI + "{id}", MIMEType: "text/plain"}, s.reader("text/plain", (*Resources).thread))
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "note", URITemplate: noteURI + "{+tag}", MIMEType: "text/markdown"}, s.reader("text/markdown", (*Resources).note))
	// They change all the time, so they are listed when asked for.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			if listed, ok := result.(*mcp.ListResourcesResult); ok && err == nil {
				listed.Resources, err = s.Resources.list(ctx)
			}
			return result, err
		}
	})
}

func (r Resources) list(ctx context.Context) ([]*mcp.Resource, error) {
	heads, err := r.Threads.List(ctx)
	notes, notesErr := r.Notes.List(ctx)
	all := []*mcp.Resource{}
	for _, head := range heads[:min(len(heads), mostResources)] {
		s := &head.State
		all = append(all, &mcp.Resource{URI: threadURI + s.ID, Name: s.ID, Title: s.Subject, Description: s.Standing(), MIMEType: "text/plain"})
	}
	for _, note := range notes[:min(len(notes), mostResources)] {
		all = append(all, &mcp.Resource{URI: noteURI + note.Tag, Name: "#" + note.Tag, MIMEType: "text/markdown"})
	}
	return all, errors.Join(err, notesErr)
}

func (s Server) reader(mimeType string, read func(*Resources, context.Context, string) (string, error)) mcp.ResourceHandler {
	return func(ctx context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		uri := request.Params.URI
		own, err := s.forCaller(request.Params.Meta)
		if err != nil {
			return nil, err
		}
		text, err := read(own.Resources, ctx, uri)
		if errors.Is(err, bus.ErrNotFound) {
			return nil, mcp.ResourceNotFoundError(uri)
		} else if err != nil {
			return nil, err
		}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: mimeType, Text: text}}}, nil
	}
}

func (r Resources) thread(ctx context.Context, uri string) (string, error) {
	head, err := r.Threads.Find(ctx, strings.TrimPrefix(uri, threadURI))
	if err != nil {
		return "", err
	}
	s := &head.State
	self := threads.Speaker{Project: r.Threads.Project().ID, Name: r.Name}
	turns, err := r.Threads.Read(ctx, head, max(0, s.Turns-mostTurns))
	if s.Member(self) != nil {
		turns = slices.DeleteFunc(turns, s.Hidden)
	}
	return fmt.Sprintf("Thread %s, %q, is %s.\n%s", s.ID, s.Subject, s.Standing(), agents.Transcript(s, self, turns)), err
}

func (r Resources) note(ctx context.Context, uri string) (string, error) {
	note, err := r.Notes.Get(ctx, strings.TrimPrefix(uri, noteURI))
	return note.Content, err
}
