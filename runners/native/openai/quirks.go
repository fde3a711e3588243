package openai

import (
	"context"
	"slices"
	"sync"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/endpoint"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

// quirks is a set of ways in which a request must depart from the usual.
type quirks uint

const (
	noStreamOptions quirks = 1 << iota
	noTools
	wantsReasoning
	wantsSignatures
	// noExtensions is for a server that knows none of the fields which another one added.
	noExtensions
	noSummaries
	noEncryption
	// staleReasoning is true of one conversation and not of the model, so it is not remembered.
	staleReasoning
)

func (q quirks) has(some quirks) bool { return q&some != 0 }

// A remedy answers a rejection that has all of its words.
type remedy struct {
	words  []string
	quirk  quirks
	notice string
}

var chatRemedies = []remedy{
	{[]string{"stream_options"}, noStreamOptions, ""},
	{[]string{"does not support tools"}, noTools, "this model cannot use tools, so it answers without them"},
	{[]string{reasoningField, "passed back"}, wantsReasoning, ""},
	{[]string{reasoningField, "missing"}, wantsReasoning, ""},
	{[]string{"thought_signature", "missing"}, wantsSignatures, ""},
	{[]string{"signature"}, staleReasoning, replay.ForgetNotice},
	{[]string{reasoningField}, noExtensions, ""},
	{[]string{detailsField}, noExtensions, ""},
	{[]string{extraField}, noExtensions, ""},
	{[]string{"messages", shortReasoningField}, noExtensions, ""},
}

var responsesRemedies = []remedy{
	{[]string{"reasoning.summary"}, noSummaries, ""},
	{[]string{"reasoning summaries"}, noSummaries, ""},
	{[]string{"encrypted content is not supported"}, noEncryption, ""},
	{[]string{"encrypted content"}, staleReasoning, replay.ForgetNotice},
	{[]string{"of type 'reasoning'"}, staleReasoning, replay.ForgetNotice},
}

// learned holds the quirks of each model at one server.
type learned struct{ byModel sync.Map }

type attempt func(context.Context, native.Request, quirks) (native.Response, error)

// negotiate repeats a rejected call, which cost nothing, with each remedy at most once.
func (l *learned) negotiate(ctx context.Context, request native.Request, remedies []remedy, try attempt) (native.Response, error) {
	known, _ := l.byModel.Load(request.Model)
	q, _ := known.(quirks)
	for {
		if q.has(noExtensions | noEncryption | staleReasoning) {
			request.Messages = replay.Forget(request.Messages)
		}
		response, err := try(ctx, request, q)
		if response.Began {
			l.byModel.Store(request.Model, q&^staleReasoning)
			return response, err
		}
		i := slices.IndexFunc(remedies, func(r remedy) bool { return !q.has(r.quirk) && endpoint.Rejects(err, r.words...) })
		if i < 0 {
			return response, err
		}
		q |= remedies[i].quirk
		if notice := remedies[i].notice; notice != "" {
			request.Emit(runners.Event{Kind: runners.EventNotice, Text: notice})
		}
	}
}
