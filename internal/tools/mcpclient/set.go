package mcpclient

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/runners"
)

// Options say what to connect to.
type Options struct {
	// Servers are used as they are: see [Expand].
	Servers []Server
	// Dir and Env are the folder and environment of stdio servers, whose own Env is added.
	Dir string
	Env []string
	// Taken are the names of other tools.
	Taken []string
	// Protected says why only a person may approve a write to a path from Dir, or returns "". It may be nil.
	Protected func(rel string) (why string)
	// Warn is told of each server that is skipped, before Connect returns. It may be nil.
	Warn func(string)
	// StartTimeout is 30 seconds when zero, and CallTimeout 10 minutes.
	StartTimeout, CallTimeout time.Duration
}

// A Set is the servers that started. It is safe for concurrent use.
type Set struct {
	clients []*client
	shut    func()

	// listing guards names and the clients' tools.
	listing sync.Mutex
	names   namer
	// tools is replaced whole, so that a call never waits for a server's list.
	tools atomic.Pointer[[]tool.Tool]
}

// An offer is one server's tool.
type offer struct {
	client *client
	*sdk.Tool
}

// Connect starts all the servers at once, and skips those that fail. The context bounds only
// the start: the servers run until [Set.Close].
func Connect(ctx context.Context, o Options) *Set {
	o.StartTimeout = cmp.Or(o.StartTimeout, 30*time.Second)
	o.CallTimeout = cmp.Or(o.CallTimeout, 10*time.Minute)
	open, shut := context.WithCancel(context.Background())
	servers := Merge(o.Servers)
	started := make([]struct {
		client *client
		kept   bool
		err    error
	}, len(servers))
	var starting sync.WaitGroup
	for i, server := range servers {
		s := &started[i]
		s.client = &client{server: server, options: o, open: open, slot: make(chan *session, 1)}
		starting.Go(func() { s.kept, s.err = s.client.start(ctx) })
	}
	starting.Wait()

	set := &Set{shut: shut, names: newNamer(o.Taken)}
	for _, s := range started {
		if s.err != nil && o.Warn != nil {
			o.Warn(fmt.Sprintf("skipped %s: %s", s.client.server, s.client.explain(s.err)))
		}
		if s.kept {
			set.clients = append(set.clients, s.client)
		}
	}
	set.defineTools()
	return set
}

// Tools returns the servers' tools, in the same order on every run.
func (s *Set) Tools() []tool.Tool { return slices.Clone(*s.tools.Load()) }

// Refresh asks the servers whose tools may have changed. One that does not answer keeps those that it had.
func (s *Set) Refresh(ctx context.Context) {
	s.listing.Lock()
	defer s.listing.Unlock()
	var asking sync.WaitGroup
	anyAsked := false
	for _, c := range s.clients {
		if !c.needsRelisting() {
			continue
		}
		anyAsked = true
		asking.Go(func() {
			if tools, err := c.relist(ctx); err == nil {
				c.tools = tools
			}
		})
	}
	asking.Wait()
	if anyAsked {
		s.defineTools()
	}
}

func (s *Set) defineTools() {
	var offers []offer
	for _, c := range s.clients {
		offers = append(offers, c.offers()...)
	}
	s.names.name(offers)
	var tools []tool.Tool
	for _, o := range offers {
		tools = append(tools, o.define(s.names.given[o.origin()]))
	}
	s.tools.Store(&tools)
}

// offers returns the server's tools by name, without those that the user has denied.
func (c *client) offers() (offers []offer) {
	sorted := slices.SortedStableFunc(slices.Values(c.tools), func(a, b *sdk.Tool) int { return cmp.Compare(a.Name, b.Name) })
	for _, t := range slices.CompactFunc(sorted, func(a, b *sdk.Tool) bool { return a.Name == b.Name }) {
		offered := offer{client: c, Tool: t}
		if !offered.isDenied() {
			offers = append(offers, offered)
		}
	}
	return offers
}

// Close abandons the calls in progress, and returns when the servers are gone. It may be repeated.
func (s *Set) Close() {
	s.shut()
	var closing sync.WaitGroup
	for _, c := range s.clients {
		closing.Go(c.close)
	}
	closing.Wait()
}

func (o offer) define(name string) tool.Tool {
	schema, originals := portableSchema(o.InputSchema)
	effect := tool.Acts
	readOnly := o.Annotations != nil && o.Annotations.ReadOnlyHint
	// The gate asks nobody about a tool that only reads.
	if readOnly && o.askingRule() == "" {
		effect = tool.Reads
	}
	origin := fmt.Sprintf("MCP server %q, tool %q", o.client.server.Name, o.Name)
	description := cmp.Or(o.Description, o.Title, origin)
	if name != o.Name && description != origin {
		description += "\n(" + origin + ")"
	}
	return tool.Tool{
		Spec:   runners.ToolSpec{Name: name, Description: description, Schema: schema, ReadOnly: effect == tool.Reads},
		Effect: effect,
		Prepare: func(ctx context.Context, _ tool.Caller, text string) (tool.Action, error) {
			arguments, err := readArguments(tool.Coerce(schema, text), schema, originals)
			if err != nil {
				return tool.Action{}, fmt.Errorf("invalid arguments for %s: %w\nCall it again with JSON that fits this schema: %s", name, err, schema)
			}
			arguments, needsPerson, err := o.guarded(ctx, effect, arguments)
			if err != nil {
				return tool.Action{}, err
			}
			action := tool.Action{
				Preview: origin + "\n" + string(arguments),
				Run:     func(ctx context.Context) (string, error) { return o.client.call(ctx, o.Name, arguments) },
			}
			if effect != tool.Reads {
				action.NeedsPerson = cmp.Or(needsPerson, o.client.options.protection(arguments))
			}
			return action, nil
		},
	}
}
