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
	noMaxTokens
	noCaching
	// wantsAlternation is for a server that takes no message of the user's straight after a tool's result.
	wantsAlternation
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

const uncachedNotice = "the server turned down a request that asked for caching: trying without, so each call pays for the whole context"

var chatRemedies = []remedy{
	{words: []string{"max_tokens", "max_completion_tokens"}, quirk: noMaxTokens},
	{words: []string{"cache", "control"}, quirk: noCaching, notice: uncachedNotice},
	{words: []string{"no endpoints found"}, quirk: noCaching, notice: uncachedNotice},
	{words: []string{"role 'user' after role 'tool'"}, quirk: wantsAlternation},
	{words: []string{"roles must alternate"}, quirk: wantsAlternation},
	{words: []string{"stream_options"}, quirk: noStreamOptions},
	{words: []string{"does not support tools"}, quirk: noTools, notice: "this model cannot use tools, so it answers without them"},
	{words: []string{reasoningField, "passed back"}, quirk: wantsReasoning},
	{words: []string{reasoningField, "missing"}, quirk: wantsReasoning},
	{words: []string{"thought_signature", "missing"}, quirk: wantsSignatures},
	{words: []string{"signature"}, quirk: staleReasoning, notice: replay.ForgetNotice},
	{words: []string{reasoningField}, quirk: noExtensions},
	{words: []string{detailsField}, quirk: noExtensions},
	{words: []string{extraField}, quirk: noExtensions},
	{words: []string{"messages", shortReasoningField}, quirk: noExtensions},
}

var responsesRemedies = []remedy{
	{words: []string{"reasoning.summary"}, quirk: noSummaries},
	{words: []string{"reasoning summaries"}, quirk: noSummaries},
	{words: []string{"encrypted content is not supported"}, quirk: noEncryption},
	{words: []string{"encrypted content"}, quirk: staleReasoning, notice: replay.ForgetNotice},
	{words: []string{"of type 'reasoning'"}, quirk: staleReasoning, notice: replay.ForgetNotice},
}

// learned holds the quirks of each model at one server.
type learned struct {
	// usual are the quirks that every model starts with.
	usual   quirks
	byModel sync.Map
}

type attempt func(context.Context, native.Request, quirks) (native.Response, error)

// negotiate repeats a rejected call, which cost nothing, with each remedy at most once.
func (l *learned) negotiate(ctx context.Context, request native.Request, remedies []remedy, try attempt) (native.Response, error) {
	known, _ := l.byModel.Load(request.Model)
	q, _ := known.(quirks)
	q |= l.usual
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
