package tools

import (
	"context"
	"errors"
	"strings"

	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/threads"
)

// ask waits for a person, with the turn's clocks stopped.
func (g *gate) ask(ctx context.Context, r asks.Request) (answer asks.Answer, err error) {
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
	err = g.Floor.SuspendFor(ctx, obstacle, func() (err error) {
		answer, err = g.opts.Queue.Ask(ctx, r)
		return err
	})
	return answer, err
}

const askHumanName = "ask_human"

type questionArgs struct {
	Question string `json:"question"`
}

func (g *gate) question(ctx context.Context, r asks.Request) (asks.Answer, error) {
	if g.opts.unattended() {
		return asks.Answer{}, errors.New("nobody is there to ask. Use your best judgement, and state the question and your assumption in your reply")
	}
	return g.ask(ctx, r)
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
