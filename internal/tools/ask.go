package tools

import (
	"context"
	"errors"
	"strings"

	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/threads"
)

// unattended reports whether there is nobody to ask, now or later.
func (g *gate) unattended() bool {
	if g.opts.Queue == nil {
		return true
	}
	return g.opts.Present != nil && !g.opts.Present() && !g.Floor.Head.State.WaitsForUser
}

// ask waits for a person, with the turn's clocks stopped. The thread keeps the answer, and asked as what it was to.
func (g *gate) ask(ctx context.Context, r asks.Request, asked string) (answer asks.Answer, err error) {
	g.asking.Lock()
	defer g.asking.Unlock()
	r.Worker = g.opts.Worker
	r.Thread = g.Floor.Head.State.ID
	r.Session = g.Session
	r.Agent = g.Floor.Member.Name
	obstacle := threads.ObstacleApproval
	if r.Kind == asks.Question {
		obstacle = threads.ObstacleQuestion
	}
	err = g.Floor.AwaitPerson(ctx, obstacle, func() (exchange *threads.Exchange, err error) {
		answer, err = g.opts.Queue.Ask(ctx, r)
		// A call that the person has refused is stored as any other denial is.
		isDenial := r.Kind == asks.Approval && answer.Decision != asks.Approve
		if err == nil && !isDenial {
			exchange = &threads.Exchange{Asked: asked, Answer: answer.Text, Declined: answer.Decision == asks.Deny}
		}
		return exchange, err
	})
	return answer, err
}

const askHumanName = "ask_human"

type questionArgs struct {
	Question string `json:"question"`
}

func (g *gate) question(ctx context.Context, r asks.Request) (asks.Answer, error) {
	if g.unattended() {
		return asks.Answer{}, errors.New("nobody is there to ask. Use your best judgement, and state the question and your assumption in your reply")
	}
	return g.ask(ctx, r, r.Preview)
}

func askHuman(ask func(context.Context, asks.Request) (asks.Answer, error)) tool.Tool {
	const description = "Ask the user what you cannot find out or decide yourself."
	t := tool.Define(askHumanName, description, tool.Reads, func(_ context.Context, _ tool.Caller, args questionArgs) (tool.Action, error) {
		if strings.TrimSpace(args.Question) == "" {
			return tool.Action{}, errors.New("the question is empty")
		}
		return tool.Action{Run: func(ctx context.Context) (string, error) {
			answer, err := ask(ctx, asks.Request{Kind: asks.Question, Tool: askHumanName, Preview: args.Question})
			if err == nil && answer.Decision != asks.Reply {
				return answer.Text, errors.New("the user chose not to answer. Use your best judgement")
			}
			return answer.Text, err
		}}, nil
	})
	// A question changes nothing, but later calls may depend on its answer, so they must wait for it.
	t.Spec.ReadOnly = false
	return t
}
