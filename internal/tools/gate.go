package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/denials"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/internal/workspace/firewall"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A gate runs the tool calls of one attempt at a turn.
type gate struct {
	Scope
	conn *bus.Conn
	opts *Options

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// calls is by key, so that a repeated request joins the call that is under way.
	calls map[string]*runningCall

	// acting lets one call with effects run at a time, so that a checkpoint holds its changes alone.
	acting sync.Mutex
	asking sync.Mutex
	// refusedSearches counts the searches that would have shown a secret.
	refusedSearches atomic.Int32
}

type runningCall struct {
	done   chan struct{}
	result runners.ToolResult
	err    error
}

func (g *gate) join(r callRequest) (*runningCall, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return nil, threads.ErrRevoked
	}
	call := g.calls[r.Call.Key]
	if call == nil {
		call = &runningCall{done: make(chan struct{})}
		g.calls[r.Call.Key] = call
		g.running.Go(func() {
			defer close(call.done)
			call.result, call.err = g.handle(g.ctx, r)
			call.result.ID = r.Call.ID
			if errors.Is(call.err, bus.ErrUnavailable) {
				// Drop the error's code, which would make the caller retry and get the same stored answer.
				call.err = errors.New(advice.Tool(call.err))
			}
		})
	}
	return call, nil
}

func (g *gate) shut() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
}

// handle returns an error only if the turn cannot go on. All else is a result for the model.
func (g *gate) handle(ctx context.Context, r callRequest) (runners.ToolResult, error) {
	r.Call = unwrap(r.Call)
	j := &journal{conn: g.conn, topic: bus.ToolCall(g.Session, r.Call.Key), entry: journalEntry{Grant: g.Floor.Grant.ID, Tool: r.Call.Name}}
	if r.Permission != nil {
		return g.permit(ctx, *r.Permission, j)
	}
	known := g.known()
	i := slices.IndexFunc(known, func(t tool.Tool) bool { return t.Spec.Name == r.Call.Name })
	if i >= 0 && known[i].Effect == tool.Reads && !r.Recall {
		return g.result(run(ctx, known[i], g.caller(), r.Call)), ctx.Err()
	}

	g.acting.Lock()
	defer g.acting.Unlock()
	switch earlier, err := j.earlier(ctx); {
	case err != nil:
		return runners.ToolResult{}, err
	case earlier != nil && earlier.Result != nil:
		return *earlier.Result, nil
	case earlier != nil:
		return g.result("", errInterrupted), nil
	case r.Recall:
		return g.result("", errNeverRan), nil
	case i < 0:
		return g.result("", fmt.Errorf("there is no tool %.80q; %s", r.Call.Name, names.Hint(r.Call.Name, Names(known)))), nil
	}
	result, err := g.act(ctx, known[i], r.Call, j)
	if err != nil {
		return runners.ToolResult{}, err
	}
	return result, j.finish(ctx, result)
}

var (
	errInterrupted = errors.New("this call was interrupted, and may have taken effect in part or in full. Check before you repeat it")
	errNeverRan    = errors.New("the turn was interrupted before this call had any effect. Call it again if you still need it")
	errReadOnly    = errors.New(denials.Prefix + denials.ReadOnly + ", so you cannot change or run anything. Say what should be done instead")
)

func (g *gate) caller() tool.Caller {
	return tool.Caller{Env: g.Env, Stamps: stamps{conn: g.conn, session: g.Session}, RefusedSearches: &g.refusedSearches, Background: g.Background}
}

// act takes a call with effects through approval, checkpoint and journal, in that order.
func (g *gate) act(ctx context.Context, t tool.Tool, call runners.ToolCall, j *journal) (runners.ToolResult, error) {
	if t.Effect == tool.Talks {
		if err := g.Floor.Check(ctx); err != nil {
			return runners.ToolResult{}, err
		}
		if err := j.begin(ctx); err != nil {
			return runners.ToolResult{}, err
		}
		return g.result(run(ctx, t, g.caller(), call)), ctx.Err()
	}
	if g.Approval == approval.ReadOnly {
		g.noteDenied(t, tool.Action{Preview: gist(call)}, errReadOnly)
		return g.result("", errReadOnly), nil
	}
	action, err := t.Prepare(ctx, g.caller(), call.Arguments)
	if _, hidden := errors.AsType[*firewall.HiddenError](err); hidden || errors.Is(err, tool.ErrRefused) {
		g.noteDenied(t, tool.Action{Preview: gist(call)}, err)
	}
	if err != nil {
		return g.result("", err), ctx.Err()
	}
	j.entry.Approval, err = g.approve(ctx, t, action)
	if refused, ok := errors.AsType[denial](err); ok {
		return g.result("", refused), nil
	}
	if err != nil {
		return runners.ToolResult{}, err
	}

	if j.entry.Approval != onlyReads {
		// A shell line or an MCP call names no paths, so the checkpoint covers everything.
		after, err := g.Checkpoint(ctx, describe(t, action, g.opts.Redactor), action.Paths)
		if err != nil {
			return g.result("", fmt.Errorf("nothing was done: %w", err)), ctx.Err()
		}
		defer after()
	}
	if err := g.Floor.Check(ctx); err != nil {
		return runners.ToolResult{}, err
	}
	if err := j.begin(ctx); err != nil {
		return runners.ToolResult{}, err
	}
	output, err := action.Run(ctx)
	if err != nil && ctx.Err() != nil {
		err = errInterrupted
	}
	return g.result(output, err), nil
}

// gist is what a call is about, for one that has no action to describe it.
func gist(call runners.ToolCall) string {
	var args struct{ Command, Path string }
	_ = json.Unmarshal([]byte(call.Arguments), &args) // Arguments that cannot be read are shown as they are.
	return cmp.Or(args.Command, args.Path, call.Arguments)
}

// describe redacts before it cuts, as a cut key would not be recognised.
func describe(t tool.Tool, action tool.Action, redactor *redact.Redactor) string {
	detail, _, _ := strings.Cut(redactor.String(cmp.Or(strings.Join(action.Paths, ", "), action.Preview)), "\n")
	return fmt.Sprintf("%s %.120s", cmp.Or(t.VendorName, t.Spec.Name), detail)
}

func (g *gate) result(output string, err error) runners.ToolResult {
	return resultOf(output, err, g.opts.Redactor)
}

// resultOf redacts only the error. Output is left exact, since the model may write it back to a file.
func resultOf(output string, err error, redactor *redact.Redactor) runners.ToolResult {
	if err != nil {
		if output != "" && !strings.HasSuffix(output, "\n") {
			output += "\n"
		}
		output += redactor.String(advice.Tool(err))
	}
	output = strings.ToValidUTF8(clip.Middle(output, clip.ToolOutput), "\uFFFD")
	return runners.ToolResult{Output: output, IsError: err != nil}
}

func run(ctx context.Context, t tool.Tool, caller tool.Caller, call runners.ToolCall) (string, error) {
	action, err := t.Prepare(ctx, caller, call.Arguments)
	if err != nil {
		return "", err
	}
	return action.Run(ctx)
}
