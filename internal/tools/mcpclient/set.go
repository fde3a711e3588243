package mcpclient

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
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
	tools   []tool.Tool
	clients []*client
	shut    func()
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
		tools  []*sdk.Tool
		err    error
	}, len(servers))
	var starting sync.WaitGroup
	for i, server := range servers {
		s := &started[i]
		s.client = &client{server: server, options: o, open: open, slot: make(chan *session, 1)}
		starting.Go(func() { s.tools, s.err = s.client.start(ctx) })
	}
	starting.Wait()

	set := &Set{shut: shut}
	var offers []offer
	for _, s := range started {
		if s.err != nil && o.Warn != nil {
			o.Warn(fmt.Sprintf("skipped %s: %s", s.client.server, s.client.explain(s.err)))
		}
		if len(s.tools) > 0 {
			set.clients = append(set.clients, s.client)
		}
		slices.SortStableFunc(s.tools, func(a, b *sdk.Tool) int { return cmp.Compare(a.Name, b.Name) })
		for _, t := range slices.CompactFunc(s.tools, func(a, b *sdk.Tool) bool { return a.Name == b.Name }) {
			offered := offer{client: s.client, Tool: t}
			if !offered.isDenied() {
				offers = append(offers, offered)
			}
		}
	}
	for i, name := range toolNames(offers, o.Taken) {
		set.tools = append(set.tools, offers[i].define(name))
	}
	return set
}

// Tools returns the servers' tools, in the same order on every run.
func (s *Set) Tools() []tool.Tool { return slices.Clone(s.tools) }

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
