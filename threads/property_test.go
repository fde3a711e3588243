package threads

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/domain/approval"
)

// memoryStore holds one family, and can crash at each step of a commit.
type memoryStore struct {
	log   []Record
	keys  map[string]uint64
	crash string
}

var errCrash = errors.New("crash")

func (m *memoryStore) family(context.Context, string, family) (family, error) {
	var f family
	for _, r := range m.log {
		f.accept(r)
	}
	return f, nil
}

func (m *memoryStore) append(_ context.Context, r *Record, after uint64) (uint64, error) {
	if m.crash == "before append" {
		return 0, errCrash
	}
	if after != uint64(len(m.log)) {
		return 0, bus.ErrConflict
	}
	// Through JSON, so that state which is not stored cannot help.
	var stored Record
	data, err := json.Marshal(r)
	if err := errors.Join(err, json.Unmarshal(data, &stored)); err != nil {
		return 0, err
	}
	stored.Seq = after + 1
	if m.log = append(m.log, stored); m.crash == "after append" {
		return 0, errCrash
	}
	return stored.Seq, nil
}

func (m *memoryStore) record(_ context.Context, seq uint64) (Record, error) { return m.log[seq-1], nil }

func (m *memoryStore) index(_ context.Context, r *Record) error {
	if m.crash == "before index" {
		return errCrash
	}
	m.keys[r.State.ID+r.Key.ID] = r.Seq
	return nil
}

func (m *memoryStore) lookUp(_ context.Context, thread string, key commandKey) (uint64, error) {
	if seq, ok := m.keys[thread+key.ID]; ok {
		return seq, nil
	}
	return 0, bus.ErrNotFound
}

const (
	rootID    = "root0000"
	projectID = "p"
)

// simulation sends random commands to two rival coordinators of one family.
type simulation struct {
	store   *memoryStore
	ledgers [2]*ledger
	now     time.Time
	serial  int

	sent []command
	// causes has the command behind each record of the log.
	causes []command
	// acknowledged has the texts whose senders were told that they are stored.
	acknowledged map[string]bool
}

func (sim *simulation) restart(i int) {
	sim.ledgers[i] = &ledger{store: sim.store, root: rootID, now: func() (time.Time, awake.Gaps) { return sim.now, nil }}
}

func (sim *simulation) send(t *rapid.T, cmd command) {
	sim.store.crash = pick(t, "", "", "", "", "", "", "", "before append", "after append", "before index")
	sim.sent = append(sim.sent, cmd)
	sim.deliver(t, sim.ledgers[pick(t, 0, 0, 0, 0, 1)], cmd)
}

func (sim *simulation) deliver(t *rapid.T, l *ledger, cmd command) {
	before := len(sim.store.log)
	_, err := l.submit(context.Background(), cmd)
	_, refused := errors.AsType[*bus.Error](err)
	switch written := len(sim.store.log) - before; {
	case err != nil && !refused && !errors.Is(err, errCrash):
		t.Fatalf("%#v: %v", cmd, err)
	case written > 1, written == 1 && refused:
		t.Fatalf("%#v stored %d records, with the answer %v", cmd, written, err)
	case written == 1:
		sim.causes = append(sim.causes, cmd)
	}
	if post, ok := cmd.(postCommand); ok && err == nil && post.Text != "PASS" {
		sim.acknowledged[post.Text] = true
	}
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

func (sim *simulation) unique() string {
	sim.serial++
	return fmt.Sprintf("u%07d", sim.serial)
}

func (sim *simulation) anyThread(t *rapid.T) State {
	id := pick(t, sim.store.log...).State.ID
	f, _ := sim.store.family(context.Background(), rootID, family{})
	return f.heads[id].State
}

// anyTicket is mostly for a grant that stands, and sometimes a stale one or another worker's.
func (sim *simulation) anyTicket(t *rapid.T) ticket {
	s := sim.anyThread(t)
	if pick(t, false, false, false, false, true) {
		s = pick(t, sim.store.log...).State
	}
	if len(s.Grants) == 0 {
		t.Skip("no grant")
	}
	g := pick(t, s.Grants...)
	return ticket{g.ID, pick(t, g.Worker, g.Worker, g.Worker, g.Worker, "w1", "w2")}
}

func (sim *simulation) envelope(thread, by string) envelope {
	return envelope{Thread: thread, Key: commandKey{ID: sim.unique()}, By: Speaker{projectID, by}}
}

func anyLimits(t *rapid.T) Limits {
	return Limits{
		Rounds: pick(t, 0, 1, 2, 6), MaxTokens: pick[int64](t, 0, 0, 300, 2000), MaxCost: pick(t, 0, 0, 0, 1.5), Timeout: pick(t, 0, 0, time.Minute, time.Hour),
		WaitForQuota: pick(t, 0, Never, 4*time.Minute, time.Hour), RetryFor: pick(t, 0, 0, Never, 5*time.Minute),
	}
}

func anyFailure(t *rapid.T, now time.Time) FailedAttempt {
	return FailedAttempt{
		Kind: "crash", Message: "boom", Remedy: pick(t, Retry, Retry, AwaitQuota, AwaitQuota, AwaitProvider, GiveUp),
		RetryAt: now.Add(pick(t, -time.Hour, -time.Hour, 0, 5*time.Second, 2*time.Minute, 10*time.Minute)), Retried: pick(t, 0, briefRetries, 2*time.Minute),
	}
}

func (sim *simulation) create(t *rapid.T, id, by string) createCommand {
	spec := Spec{
		Subject: "s", Text: sim.unique(), Policy: pick(t, Policies()...), Worker: pick(t, "w1", "w1", ""),
		Until: pick(t, "", "make test"), Verdict: pick(t, false, false, true), Isolate: pick(t, false, false, true),
	}
	for i, name := range []string{"a", "b", "c"}[:pick(t, 1, 2, 3)] {
		agent := Agent{Speaker: Speaker{Name: name}, Runner: "script", Approval: approval.Ask, Timeout: pick(t, 0, 2*time.Minute), Vendor: pick(t, "x", "y")}
		if i > 0 {
			agent.Runner, agent.Approval = pick(t, "script", "script", External), pick(t, approval.Ask, approval.ReadOnly)
		}
		spec.Agents = append(spec.Agents, agent)
	}
	if pick(t, false, false, true) || spec.Verdict && spec.Agents[len(spec.Agents)-1].Approval != approval.ReadOnly {
		spec.Agents = append(spec.Agents, Agent{Speaker: Speaker{Name: "judge"}, Runner: "script", Approval: approval.ReadOnly, Judge: true})
	}
	if pick(t, false, true) {
		spec.Agents[0].Fallback = &Agent{Speaker: Speaker{Name: "spare"}, Runner: "script", Approval: approval.FullAuto, Vendor: pick(t, "x", "z", "z")}
	}
	return createCommand{sim.envelope(id, by), spec, []Project{{projectID, "shop"}}, nil}
}

func (sim *simulation) text(t *rapid.T) string {
	ending := pick(t, "", "", "NEXT: a", "NEXT: b", "NEXT: user", "ask @b and @c", "VERDICT: approve", "VERDICT: approve", "VERDICT: block", "BEST: b\nVERDICT: approve", "DONE")
	return pick(t, sim.unique()+"\n"+ending, sim.unique()+"\n"+ending, "PASS")
}

func (sim *simulation) answer(t *rapid.T, ticket ticket) command {
	f, _ := sim.store.family(context.Background(), rootID, family{})
	if g := new(f.heads[ticket.thread()].State).Grant(ticket.Grant); g != nil && g.Kind == GrantCheck {
		return checkedCommand{ticket, CheckResult{ExitCode: pick(t, 0, 1, 1)}}
	}
	return replyCommand{ticket, Reply{Text: sim.text(t), Saw: pick(t, 1000, 1000, 1), Heard: pick(t, 0, 0, 1000)}}
}

// finish lets workers answer whatever they are granted, and time end the waits, and fails if that does not come to an end.
func (sim *simulation) finish(t *rapid.T) {
	sim.store.crash = ""
	sim.restart(0)
	for range 2000 {
		f, _ := sim.store.family(context.Background(), rootID, family{})
		var due []ticket
		var sleeper *State
		for _, id := range slices.Sorted(maps.Keys(f.heads)) {
			s := f.heads[id].State
			if len(s.Waits) > 0 {
				sleeper = &s
			}
			for _, g := range s.Grants {
				if !s.answeredByPost(g) {
					due = append(due, ticket{g.ID, g.Worker})
				}
			}
		}
		if len(due) == 0 && sleeper == nil {
			return
		}
		if len(due) == 0 {
			sim.now = later(sim.now, sleeper.due(f.latest.Budget))
			sim.deliver(t, sim.ledgers[0], deadlineCommand{sleeper.ID})
			continue
		}
		if next := pick(t, due...); next.Worker == "" {
			sim.deliver(t, sim.ledgers[0], claimCommand{ticket{next.Grant, "w1"}})
		} else {
			sim.deliver(t, sim.ledgers[0], sim.answer(t, next))
		}
	}
	t.Fatal("the agents never stop")
}

func (sim *simulation) actions() map[string]func(*rapid.T) {
	control := func(t *rapid.T) envelope { return sim.envelope(sim.anyThread(t).ID, "user") }
	reply := func(t *rapid.T) command { return sim.answer(t, sim.anyTicket(t)) }
	resume := func(t *rapid.T) command {
		return resumeCommand{
			envelope: control(t), Add: pick(t, Limits{}, Limits{Rounds: 1}, anyLimits(t)), Reopen: pick(t, true, false),
			Worker: pick(t, "w1", "w2", ""), takeover: takeover{silent: pick(t, "", "w1")},
		}
	}
	commands := map[string]func(*rapid.T) command{
		"reply": reply, "reply again": reply, "resume": resume, "resume again": resume,
		"post": func(t *rapid.T) command {
			return postCommand{envelope: sim.envelope(sim.anyThread(t).ID, pick(t, "user", "a", "b", "c", "stranger")), Text: sim.text(t)}
		},
		"interrupt": func(t *rapid.T) command {
			return postCommand{envelope: sim.envelope(sim.anyThread(t).ID, pick(t, "user", "user", "a")), Text: sim.text(t), Interrupt: true}
		},
		"claim success": func(t *rapid.T) command {
			ticket := sim.anyTicket(t)
			cmd := resolveCommand{envelope: sim.envelope(ticket.thread(), "a")}
			cmd.Under = pick(t, ticket.Grant, "")
			return cmd
		},
		"child": func(t *rapid.T) command {
			cmd := sim.create(t, sim.unique(), "a")
			cmd.Under = sim.anyTicket(t).Grant
			return cmd
		},
		"close": func(t *rapid.T) command {
			return pick[command](t, pauseCommand{envelope: control(t)}, stopCommand{control(t)}, resolveCommand{envelope: control(t)},
				leaveCommand{Thread: sim.anyThread(t).ID, Worker: pick(t, "w1", "w2"), Lost: pick(t, true, false)})
		},
		"claim": func(t *rapid.T) command { return claimCommand{ticket{sim.anyTicket(t).Grant, pick(t, "w1", "w2")}} },
		"fail": func(t *rapid.T) command {
			return failCommand{sim.anyTicket(t), anyFailure(t, sim.now)}
		},
		"admit": func(t *rapid.T) command {
			sim.serial++
			return admitCommand{sim.anyTicket(t), sim.serial, pick[int64](t, 10, 200), pick(t, 0, 0.25)}
		},
		"spend": func(t *rapid.T) command {
			sim.serial++
			used := Usage{InputTokens: pick[int64](t, 0, 100, 400), CostUSD: pick(t, nil, new(0.1), new(0.7))}
			return spendCommand{sim.anyTicket(t), sim.serial, used, pick[int64](t, 0, 10, 200), pick(t, 0, 0.5), false}
		},
		"deny": func(t *rapid.T) command {
			s := sim.anyThread(t)
			taken := slices.DeleteFunc(slices.Clone(s.Grants), func(g Grant) bool { return g.Worker == "" })
			if len(taken) == 0 {
				t.Skip("no attempt")
			}
			g := pick(t, taken...)
			return deniedCommand{ticket{g.ID, g.Worker}, g.Member, pick(t, "rm", "curl"), Refusal{}}
		},
		"suspend": func(t *rapid.T) command {
			return suspendCommand{sim.anyTicket(t), pick(t, 1, 2, 3, 4), pick(t, true, false), pick(t, ObstacleApproval, ObstacleCheckout), nil}
		},
		"tick":  func(t *rapid.T) command { return deadlineCommand{sim.anyThread(t).ID} },
		"retry": func(t *rapid.T) command { return pick(t, sim.sent[max(0, len(sim.sent)-pick(t, 1, 3, 100)):]...) },
	}
	actions := map[string]func(*rapid.T){
		"restart": func(t *rapid.T) { sim.restart(pick(t, 0, 1)) },
		"sleep":   func(t *rapid.T) { sim.now = sim.now.Add(pick(t, time.Second, 40*time.Second, 3*time.Minute)) },
	}
	for name, draw := range commands {
		actions[name] = func(t *rapid.T) { sim.send(t, draw(t)) }
	}
	return actions
}

// simulate plays one family to its end, after so many spells of random commands, and audits it.
func simulate(t *rapid.T, limits Limits, spells int) {
	sim := &simulation{
		store: &memoryStore{keys: map[string]uint64{}}, acknowledged: map[string]bool{},
		now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	sim.restart(0)
	sim.restart(1)
	root := sim.create(t, rootID, "user")
	root.Limits = limits
	sim.sent = []command{root}
	sim.deliver(t, sim.ledgers[0], root)
	for range spells {
		t.Repeat(sim.actions())
	}
	sim.finish(t)

	audit := newAudit(t)
	for i, r := range sim.store.log {
		audit.check(r, sim.causes[i])
	}
	auditAccounts(t, sim.store.log, sim.causes)
	for text := range sim.acknowledged {
		if !audit.texts[text] {
			t.Fatalf("the acknowledged post %s is not stored", text)
		}
	}
}

func TestTurnsAndLimitsHoldUnderRetriesAndRestarts(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) { simulate(t, anyLimits(t), 5) })
}

// Under random commands, few threads live to reach their goals.
func TestPoliciesAndGoalsHoldInThreadsThatRunUndisturbed(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		for range 15 {
			simulate(t, Limits{Rounds: 4}, 0)
		}
	})
}
