package agents

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// runGrant runs one grant to its end. It returns an error only if the outcome could not be reported.
func (d *dispatcher) runGrant(ctx context.Context, from threads.Record, g threads.Grant, steer *steering) error {
	// The coordinator's clock may differ from ours, so never wait longer than it meant.
	wait := min(time.Until(g.NotBefore), g.NotBefore.Sub(from.Time))
	if err := pause.For(ctx, wait); err != nil {
		return err
	}
	actor := from.State.Actor(g)
	if g.Worker == "" && g.Kind == threads.GrantTurn && actor.Fallback == nil {
		if err := d.cooldowns.await(ctx, actor.Name); err != nil {
			return err
		}
	}
	floor, err := d.presence.Take(ctx, from, g.ID)
	if err != nil {
		return err
	}
	stopRecording := d.record(g.ID)
	defer stopRecording()
	if floor.Grant.Kind == threads.GrantCheck {
		return d.check(ctx, floor)
	}
	reply, err := d.answer(ctx, floor, steer)
	switch {
	case err == nil:
		d.cooldowns.record(actor.Name, false)
		// A finished reply has been paid for, so it is committed even if the worker is stopping.
		ctx, cancel := grace.After(ctx)
		defer cancel()
		return floor.Reply(ctx, reply)
	case ctx.Err() != nil, errors.Is(err, threads.ErrRevoked):
		return err
	default:
		d.cooldowns.record(actor.Name, runners.KindOf(err) != runners.FailLimit)
		return floor.FailWith(ctx, failedAttempt(err, reply.Breaches))
	}
}

func failedAttempt(err error, breaches []threads.Breach) threads.FailedAttempt {
	kind := runners.KindOf(err)
	failed := threads.FailedAttempt{Kind: string(kind), Message: err.Error(), Remedy: remedyFor(kind), Breaches: breaches}
	if failure, ok := errors.AsType[*runners.Failure](err); ok {
		failed.RetryAt = failure.RetryAt
		failed.Retried = failure.Retried
	}
	return failed
}

func remedyFor(kind runners.FailureKind) threads.Remedy {
	switch kind {
	case runners.FailAuth, runners.FailPermission, runners.FailInvalid, runners.FailRefusal:
		return threads.GiveUp
	case runners.FailLimit:
		return threads.AwaitLimit
	case runners.FailQuota:
		return threads.AwaitQuota
	case runners.FailOutage, runners.FailRateLimit:
		return threads.AwaitProvider
	default:
		return threads.Retry
	}
}

func (d *dispatcher) assign(floor *threads.Floor, session string) Assignment {
	return Assignment{
		Floor: floor, Session: session, Env: turnEnv(floor), LastingEnv: processEnv(floor),
		Notify: func(text string) {
			d.announce(floor, runners.Event{Kind: runners.EventNotice, Text: d.client.Redact(text)})
		},
	}
}

func (d *dispatcher) run(ctx context.Context, agent Agent, a Assignment, sess *session, again followUp) (string, error) {
	if r, ok := agent.Runner.(runners.Rememberer); ok {
		sess.memory = r.Memory()
	}
	prompt, err := d.prompt(ctx, a.Floor, sess, agent, again)
	if err != nil {
		return "", err
	}
	var model atomic.Pointer[string]
	model.Store(new(""))
	if agent.Price != nil {
		a.Floor.Price = func(used runners.Usage) *float64 { return agent.Price(*model.Load(), used) }
	}
	if agent.GuessPrice != nil {
		a.Floor.GuessPrice = func(used runners.Usage) *float64 { return agent.GuessPrice(*model.Load(), used) }
	}
	log := newTurnLog(agent.Log, a, len(prompt))
	redactor := redact.New(agent.Secrets...)
	progress := newProgressFilter(redactor, func(e runners.Event) { d.announce(a.Floor, e) })
	turn := runners.Turn{
		System:  systemPrompt(&a.Floor.Head.State, a.Floor.Member, agent),
		Prompt:  prompt,
		Env:     slices.Concat(a.Env, agent.Env),
		Session: sess.head.Vendor,
		Tools:   cmp.Or[runners.Tools](agent.Tools, runners.NoTools{}),
		Gate:    cmp.Or[runners.Gate](agent.Gate, runners.NoTools{}),
		MCP:     agent.MCP,
		// A process started with other settings must not be used again.
		Key:        strings.Join([]string{a.Session, a.Floor.Actor.Model, string(a.Floor.Actor.Approval)}, "/"),
		LastingEnv: slices.Concat(a.LastingEnv, agent.Env),
		RetryFor:   a.Floor.Head.State.RetryFor(a.Floor.Grant),
		Journal:    sess,
		Meter:      log,
		Emit: func(e runners.Event) {
			if e.Kind == runners.EventModel {
				model.Store(&e.Text)
				return
			}
			log.event(e)
			progress.pass(e)
		},
	}
	// A follow-up question is not steered, because the reply that it is about has been written already.
	if takesSteering(agent.Runner) && (again.question == "" || len(again.messages) > 0) {
		turn.Steering = sess.steering.open(sess.prompted, sess.steer)
		defer sess.steering.close()
	}
	sess.tell(ctx, turn, agent.Context, func(text string) string { return redactor.String(d.client.Redact(text)) })
	placeContext(&turn, agent.Context, sess)
	reply, err := agent.Runner.Run(ctx, turn)
	progress.flush()
	err = cmp.Or(err, sess.awaitTold())
	log.ended(reply, err)
	if err == nil {
		sess.promptArrived()
	}
	return reply, err
}

func takesSteering(runner runners.Runner) bool {
	r, ok := runner.(runners.Steerable)
	return ok && r.TakesSteering()
}

// unseenTurns returns what a prompt is to show of the thread after turn known. That includes the messages which
// the user has written while the turn was waiting to begin.
func (d *dispatcher) unseenTurns(ctx context.Context, sess *session, known int) ([]threads.Turn, error) {
	floor := sess.floor
	turns, err := d.client.Turns(ctx, floor.Head, known)
	if err != nil {
		return nil, err
	}
	for _, t := range turns {
		if t.N > floor.Grant.Sees {
			sess.steering.add(&t)
		}
	}
	turns = slices.DeleteFunc(turns, func(t threads.Turn) bool { return t.N > floor.Grant.Sees || (known > 0 && t.Session == sess.id) })
	turns = append(turns, sess.steering.after(floor.Grant.Sees)...)
	return slices.DeleteFunc(turns, func(t threads.Turn) bool { return t.Author.IsUser() && t.N <= sess.head.Heard }), nil
}

func (d *dispatcher) prompt(ctx context.Context, floor *threads.Floor, sess *session, agent Agent, again followUp) (string, error) {
	if again.question != "" && sess.remembers() {
		sess.notePrompt(again.messages)
		return again.question, nil
	}
	thread := &floor.Head.State
	known := sess.knownTurns()
	repeats := thread.Solo && floor.Grant.Attempt > 1 && sess.memory == runners.VendorMemory
	if repeats {
		// A CLI may have dropped the prompt whose model call failed.
		known = min(known, floor.Grant.Sees-1)
	}
	turns, err := d.unseenTurns(ctx, sess, known)
	if err != nil {
		return "", err
	}
	sess.notePrompt(turns)
	if repeats && len(turns) == 1 {
		return "[The connection to the model failed, so here is my request again. Check what you already did.]\n\n" + turns[0].Whole(), nil
	}
	// A reviewer is shown the files again, since they may have changed while its turn was cut off.
	if sess.interrupted() && sess.memory == runners.JournalMemory && len(turns) == 0 && !agent.ShowsChanges {
		return "", nil
	}
	// A fallback that takes over finds whatever the member had begun.
	cutOff := sess.interrupted() || (floor.Grant.StandIn && floor.Head.Failure != nil)
	material := agent.Material
	if !floor.Member.KnowsChecks || known == 0 || agent.ShowsChanges {
		results, err := d.client.CheckResults(ctx, floor.Head)
		if err != nil {
			return "", err
		}
		material += CheckReport(thread, floor.Member.Speaker, results)
	}
	prompt := turnPrompt(thread, floor.Grant, turns, cutOff, material)
	if again.question != "" {
		prompt += "\nYou have replied:\n" + Enclose("reply", again.reply) + again.question + "\n"
	}
	return prompt, nil
}

func processEnv(floor *threads.Floor) []string {
	return []string{"ROTA_AGENT=" + floor.Member.Name, "ROTA_THREAD=" + floor.Head.State.ID, "ROTA_GRANT=" + floor.Handle()}
}

func turnEnv(floor *threads.Floor) []string {
	return []string{
		"ROTA_AGENT=" + floor.Member.Name,
		"ROTA_THREAD=" + floor.Head.State.ID,
		"ROTA_TURN=" + strconv.Itoa(floor.Head.State.Turns+1),
		"ROTA_ATTEMPT=" + strconv.Itoa(floor.Grant.Attempt),
		"ROTA_GRANT=" + floor.Grant.ID,
	}
}
