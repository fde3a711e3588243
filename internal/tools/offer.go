package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/runners"
)

// mostOffered is the most tools that OpenAI's Chat Completions takes in a request. Where servers bring more,
// a model finds the rest with one tool, and calls them through another.
const mostOffered = 128

const (
	findToolsName = "find_tools"
	callToolName  = "call_tool"
)

// ReservedNames are those that no server's tool may have, besides the [Names] of rota's own.
func ReservedNames() []string { return []string{findToolsName, callToolName} }

func (g *gate) hasServers() bool { return g.Shared && g.Toolset.Servers != nil }

func (g *gate) refreshTools(ctx context.Context) {
	if g.hasServers() {
		g.Toolset.Servers.Refresh(ctx)
	}
}

// sources returns rota's tools for the folder, the servers' tools, and those for this turn alone.
func (g *gate) sources() (shared, served, own []tool.Tool) {
	if g.Shared {
		shared = g.Toolset.Tools
	}
	if g.hasServers() {
		served = g.Toolset.Servers.Tools()
	}
	return shared, served, append(slices.Clip(g.Own), askHuman(g.question))
}

// known returns every tool that a call may name.
func (g *gate) known() []tool.Tool {
	shared, served, own := g.sources()
	if len(shared)+len(served)+len(own) > mostOffered {
		own = append(own, indirectTools(g.usable(served))...)
	}
	return slices.Concat(shared, served, own)
}

// offered returns the tools that a model is told of. Only servers' tools are left out for lack of room.
func (g *gate) offered() []tool.Tool {
	shared, served, own := g.sources()
	shared = g.usable(shared)
	served = g.usable(served)
	own = g.usable(own)
	room := mostOffered - len(shared) - len(own)
	if len(served) <= room {
		return slices.Concat(shared, served, own)
	}
	room -= len(ReservedNames())
	return slices.Concat(shared, served[:room], own, indirectTools(served[room:]))
}

// usable leaves out the tools that the approval mode always refuses.
func (g *gate) usable(tools []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool {
		return t.Effect.NeedsApproval() && g.Approval == approval.ReadOnly
	})
}

type findArgs struct {
	Query string `json:"query,omitempty" jsonschema:"Words to look for in the tools' names and descriptions. Leave it out to list all names."`
}

// callArgs has the arguments as text, because some providers refuse an object whose properties are not described.
type callArgs struct {
	Name      string `json:"name" jsonschema:"The tool's name."`
	Arguments string `json:"arguments,omitempty" jsonschema:"The tool's arguments, as a JSON object."`
}

// indirectTools returns the two tools through which others are reached.
func indirectTools(others []tool.Tool) []tool.Tool {
	// Some providers refuse a description of over 1,024 characters.
	about := fmt.Sprintf("Find MCP tools that are not listed here, with their arguments. Run one with %s. There are %d: %s",
		callToolName, len(others), clip.Ellipsis(nameList(others), 800))
	find := func(_ context.Context, _ tool.Caller, args findArgs) (tool.Action, error) {
		return tool.Action{Run: func(context.Context) (string, error) { return describeMatches(others, args.Query), nil }}, nil
	}
	// The gate unwraps every call that names a tool, so this one sees only the others.
	call := func(context.Context, tool.Caller, callArgs) (tool.Action, error) {
		return tool.Action{}, errors.New("name is not that of a tool: take one from " + findToolsName)
	}
	return []tool.Tool{
		tool.Define(findToolsName, about, tool.Reads, find),
		tool.Define(callToolName, "Run a tool that "+findToolsName+" has shown.", tool.Talks, call),
	}
}

// unwrap returns the call that a call of call_tool stands for, so that it is approved and recorded as itself.
func unwrap(call runners.ToolCall) runners.ToolCall {
	var args struct {
		Name      string
		Arguments json.RawMessage
	}
	if call.Name != callToolName || json.Unmarshal([]byte(call.Arguments), &args) != nil || args.Name == "" {
		return call
	}
	call.Name = args.Name
	call.Arguments = ""
	if json.Unmarshal(args.Arguments, &call.Arguments) != nil {
		call.Arguments = string(args.Arguments)
	}
	return call
}

func nameList(tools []tool.Tool) string {
	var names []string
	for _, t := range tools {
		names = append(names, t.Spec.Name)
	}
	return strings.Join(names, ", ")
}

// describeMatches shows the best matches in full, and names the others.
func describeMatches(tools []tool.Tool, query string) string {
	const mostShown = 5
	scores := map[string]int{}
	for _, t := range tools {
		scores[t.Spec.Name] = matchScore(t.Spec, query)
	}
	matches := slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool { return scores[t.Spec.Name] == 0 })
	if len(matches) == 0 {
		return "Give one of these names as the query, to see its arguments: " + nameList(tools)
	}
	slices.SortStableFunc(matches, func(a, b tool.Tool) int { return scores[b.Spec.Name] - scores[a.Spec.Name] })
	var text strings.Builder
	for i, t := range matches {
		entry := fmt.Sprintf("%s: %s\nArguments: %s\n\n", t.Spec.Name, t.Spec.Description, t.Spec.Schema)
		// A result that is too long loses its middle, which would break a schema.
		if i == mostShown || (i > 0 && text.Len()+len(entry) > clip.ToolOutput/2) {
			text.WriteString("These match too: " + clip.Ellipsis(nameList(matches[i:]), clip.ToolOutput/10))
			break
		}
		text.WriteString(entry)
	}
	return text.String()
}

func matchScore(spec runners.ToolSpec, query string) (score int) {
	name := strings.ToLower(spec.Name)
	description := strings.ToLower(spec.Description)
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(query, ",", " "))) {
		switch {
		case name == word:
			score += 100
		case strings.Contains(name, word):
			score += 3
		case strings.Contains(description, word):
			score++
		}
	}
	return score
}
