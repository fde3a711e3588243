package deploy_test

// The checker knows rota only by the JSON that it stores, and imports none of it.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// evidence is the stored history, and what everyone outside rota saw.
type evidence struct {
	records []record
	// jobs is by the subject of the thread.
	jobs map[string]job
	// posts were acknowledged to their senders, and watched were printed by `rota watch`.
	posts, watched []sighting
	// said has the first line of each reply, in the order in which each agent gave them.
	said []string
	// calls has the job of each model call, and passed that of each check that passed.
	calls, passed []string
	// effects are the lines that tool calls wrote, and reported those that a model was told of.
	effects, reported []string
	orphans           []string
}

type sighting struct {
	Thread, Text string
	N            int
	Seq          uint64
}

type (
	record struct {
		seq     uint64
		raw     string
		Turn    *turn
		Failure *struct{}
		State   state
		Budget  budget
	}
	budget struct {
		Elapsed time.Duration
		Tokens  int
	}
	turn struct {
		N      int
		Author speaker
		Text   string
	}
	state struct {
		ID, Subject, Status, Reason string
		Turns                       int
		Grants                      []grant
	}
	grant struct {
		ID, Worker string
		Member     speaker
	}
	speaker struct{ Name string }
)

func readHistory(ctx context.Context, events jetstream.Stream) (records []record, _ error) {
	for seq := uint64(1); ; {
		msg, err := events.GetMsg(ctx, seq, jetstream.WithGetMsgSubject("rota.log.thread.>"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return records, nil
		}
		if err != nil {
			return nil, err
		}
		r := record{seq: msg.Sequence, raw: string(msg.Data)}
		if err := json.Unmarshal(msg.Data, &r); err != nil {
			return nil, err
		}
		records, seq = append(records, r), msg.Sequence+1
	}
}

func byThread(records []record) map[string][]record {
	threads := map[string][]record{}
	for _, r := range records {
		threads[r.State.ID] = append(threads[r.State.ID], r)
	}
	return threads
}

type checker struct {
	evidence
	findings []string
}

func (c *checker) expect(ok bool, format string, args ...any) {
	if !ok {
		c.findings = append(c.findings, fmt.Sprintf(format, args...))
	}
}

// check returns what is wrong. Each finding starts with its kind.
func check(e evidence) []string {
	c := &checker{evidence: e}
	for _, records := range byThread(e.records) {
		c.numbering(records)
		c.floor(records)
		c.limits(records)
		c.ending(records)
	}
	c.acknowledgements()
	c.watching()
	for i, effect := range e.effects {
		c.expect(!slices.Contains(e.effects[:i], effect), "repeated: the tool call %q ran again", effect)
	}
	for _, effect := range e.reported {
		c.expect(slices.Contains(e.effects, effect), "lost: a model was told that %q ran, and it left nothing", effect)
	}
	c.expect(len(e.orphans) == 0, "orphan: the processes %v outlive their turns", e.orphans)
	return c.findings
}

func turnsOf(records []record) (turns []turn) {
	for _, r := range records {
		if r.Turn != nil {
			turns = append(turns, *r.Turn)
		}
	}
	return turns
}

func (c *checker) numbering(records []record) {
	id, count, texts := records[0].State.ID, 0, map[string]bool{}
	for _, r := range records {
		if t := r.Turn; t != nil {
			c.expect(t.N > count, "doubled: record %d of %s is turn %d again", r.seq, id, t.N)
			c.expect(t.N <= count+1, "lost: record %d of %s is turn %d, after turn %d", r.seq, id, t.N, count)
			c.expect(!texts[t.Text], "doubled: %q is twice in %s", t.Text, id)
			count, texts[t.Text] = max(count, t.N), true
		}
		c.expect(r.State.Turns == count, "lost: record %d of %s knows of %d turns out of %d", r.seq, id, r.State.Turns, count)
	}
}

// floor checks that each agent's turn is something that it said, under a grant that it uses up.
func (c *checker) floor(records []record) {
	id, j := records[0].State.ID, c.jobs[records[0].State.Subject]
	ended, lastSaid := map[string]bool{}, map[string]int{}
	for i, r := range records[1:] {
		before, usedUp := records[i].State.Grants, []string(nil)
		for _, g := range r.State.Grants {
			c.expect(!ended[g.ID], "doubled: grant %s is back in record %d", g.ID, r.seq)
		}
		for _, g := range before {
			if !slices.ContainsFunc(r.State.Grants, func(kept grant) bool { return kept.ID == g.ID }) {
				if ended[g.ID] = true; g.Worker != "" {
					usedUp = append(usedUp, g.Member.Name)
				}
			}
		}
		if r.Turn == nil || len(j.members) == 0 {
			continue
		}
		author := r.Turn.Author.Name
		line, _, _ := strings.Cut(r.Turn.Text, "\n")
		at := slices.Index(c.said, line)
		c.expect(slices.Contains(usedUp, author), "order: %s has turn %d of %s without the floor", author, r.Turn.N, id)
		c.expect(at >= 0 && strings.HasPrefix(line, r.State.Subject+" "+author+" "), "invented: %s never said %q in %s", author, line, id)
		c.expect(at < 0 || at >= lastSaid[author], "order: %s said %q before its earlier turn in %s", author, line, id)
		lastSaid[author] = at
	}
}

func (c *checker) limits(records []record) {
	id, label := records[0].State.ID, records[0].State.Subject
	j := c.jobs[label]
	var speakers []string
	for _, t := range turnsOf(records) {
		if slices.Contains(j.members, t.Author.Name) {
			speakers = append(speakers, t.Author.Name)
		}
	}
	// The agents name each other in such a way that all policies but these two go round in order.
	for i, name := range speakers {
		round := speakers[i-i%len(j.members) : i]
		c.expect(j.policy != "panel" || !slices.Contains(round, name), "order: %s answers twice in a round of %s", name, id)
		c.expect(j.policy == "panel" || j.policy == "open" || name == j.members[len(round)], "order: answer %d of %s is by %s", i+1, id, name)
	}
	allowed := j.rounds * len(j.members)
	c.expect(len(speakers) <= allowed, "limit: %s has %d answers, and its rounds allow %d", id, len(speakers), allowed)
	c.expect(records[len(records)-1].State.Reason != "rounds" || len(speakers) >= allowed, "lost: %s ran its rounds with %d answers of %d", id, len(speakers), allowed)

	calls := len(slices.DeleteFunc(slices.Clone(c.calls), func(of string) bool { return of != label }))
	c.expect(j.calls == 0 || calls <= j.calls, "limit: %s made %d model calls, and its budget allows %d", id, calls, j.calls)
	for i, r := range records[1:] {
		for _, g := range r.State.Grants {
			starts := g.Worker != "" && !slices.Contains(records[i].State.Grants, g)
			c.expect(j.timeout == 0 || !starts || r.Budget.Elapsed < j.timeout, "limit: grant %s starts after %s", g.ID, r.Budget.Elapsed)
		}
	}
}

func (c *checker) ending(records []record) {
	head := records[len(records)-1].State
	j := c.jobs[head.Subject]
	due := map[string]bool{
		"rounds": true, "budget": j.calls > 0, "timeout": j.timeout > 0, "check": j.until, "approved": j.verdict, "resolved": len(j.members) == 0,
	}
	// A thread that a fault has cut off cannot be resumed if it has nothing left to spend.
	spent := records[len(records)-1].Budget
	due["interrupted"] = j.timeout > 0 && spent.Elapsed >= j.timeout || j.calls > 0 && spent.Tokens >= j.calls*tokensPerCall
	due["failed"] = due["interrupted"]
	c.expect(due[head.Reason] && len(head.Grants) == 0, "orphan: %s is left %s (%s) with the grants %v", head.ID, head.Status, head.Reason, head.Grants)
	if head.Status != "resolved" {
		return
	}
	verdict := ""
	for _, t := range turnsOf(records) {
		if _, given, ok := strings.Cut(t.Text, "VERDICT: "); ok {
			verdict = given
		}
	}
	c.expect(!j.until || slices.Contains(c.passed, head.Subject), "invented: %s is resolved, and its check never passed", head.ID)
	c.expect(!j.verdict || verdict == "approve", "invented: %s is resolved, and its verdict is %q", head.ID, verdict)
}

func (c *checker) acknowledgements() {
	threads := byThread(c.records)
	for _, s := range slices.Concat(c.posts, c.watched) {
		stored := slices.ContainsFunc(turnsOf(threads[s.Thread]), func(t turn) bool { return t.N == s.N && t.Text == s.Text })
		c.expect(stored, "lost: %q was acknowledged as turn %d of %s", s.Text, s.N, s.Thread)
	}
	latest := map[string]int{}
	for _, s := range c.posts {
		// A sender waits for each acknowledgement, and its texts differ only in the last word.
		if cut := strings.LastIndexByte(s.Text, ' '); cut > 0 {
			c.expect(s.N > latest[s.Text[:cut]], "order: %q is turn %d, before its sender's earlier post", s.Text, s.N)
			latest[s.Text[:cut]] = s.N
		}
	}
}

// watching allows an event to come again after a crash, but none to come late.
func (c *checker) watching() {
	var latest uint64
	seen := map[uint64]bool{}
	for _, s := range c.watched {
		c.expect(seen[s.Seq] || s.Seq > latest, "order: the watcher got event %d after %d", s.Seq, latest)
		seen[s.Seq], latest = true, max(latest, s.Seq)
	}
	missed := unwatched(c.evidence)
	c.expect(len(missed) == 0, "lost: the watcher never got the events %v", missed)
}

func unwatched(e evidence) (missed []uint64) {
	for _, r := range e.records {
		if r.Turn != nil && !slices.ContainsFunc(e.watched, func(s sighting) bool { return s.Seq == r.seq }) {
			missed = append(missed, r.seq)
		}
	}
	return missed
}
