package agents

import (
	"context"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/directive"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// An Observer is a [Roster] that can take snapshots of a thread's files.
type Observer interface {
	// Observe returns the files as they are now. The worker calls it before it submits a reply that was stored
	// before a crash.
	Observe(ctx context.Context, a Assignment) ([]threads.Observation, error)
}

func (d *dispatcher) answer(ctx context.Context, floor *threads.Floor, steer *steering) (threads.Reply, error) {
	sess, err := d.openSession(ctx, floor)
	if err != nil {
		return threads.Reply{}, err
	}
	sess.steering = steer
	assignment := d.assign(floor, sess.id)
	sess.notify = assignment.Notify
	stored, found := sess.uncommittedReply()
	_, observes := d.roster.(Observer)
	// A verdict that was stored without its snapshot could be about any files.
	unbound := observes && floor.Member.Votes && stored.Before == nil
	if found && !unbound {
		return d.resubmit(ctx, assignment, stored)
	}
	agent, err := d.roster.Staff(ctx, assignment)
	if err != nil {
		return threads.Reply{}, err
	}
	reply, err := d.obtainReply(ctx, agent, assignment, sess)
	if agent.Release != nil {
		reply.Effects = agent.Release()
	}
	if err == nil && agent.Inspect != nil {
		err = agent.Inspect()
	}
	if err != nil && len(reply.Files) > 0 {
		recordPartialTurn(ctx, assignment, reply.Files)
	}
	return reply, err
}

// recordPartialTurn leaves a trace of an attempt that has changed files. The attempt has failed already, so
// trouble is only a notice.
func recordPartialTurn(ctx context.Context, a Assignment, files []string) {
	ctx, cancel := grace.After(ctx)
	defer cancel()
	if err := a.Floor.Partial(ctx, a.Session, files); err != nil {
		a.Notify("the files that it has changed are not recorded in the thread: " + err.Error())
	}
}

// resubmit completes a reply that an earlier attempt stored. The files may have changed since.
func (d *dispatcher) resubmit(ctx context.Context, a Assignment, reply threads.Reply) (threads.Reply, error) {
	observer, observes := d.roster.(Observer)
	if !observes {
		return reply, nil
	}
	var err error
	reply.After, err = observer.Observe(ctx, a)
	return reply, err
}

// obtainReply runs the agent until it has replied with the user's messages in sight, and stores the result in its session.
func (d *dispatcher) obtainReply(ctx context.Context, agent Agent, a Assignment, sess *session) (threads.Reply, error) {
	reply := threads.Reply{Before: agent.Before, ShownChanges: agent.ShowsChanges}
	if agent.Signals != nil {
		sess.voidSignals = func() { agent.Signals("") }
	}
	text, err := d.runOnce(ctx, agent, a, sess, followUp{})
	for err == nil {
		// A message that came during the last model call, or during a question, is still due before the next call.
		if late := sess.unheard(); len(late) > 0 && takesSteering(agent.Runner) && sess.remembers() {
			text, err = d.runWithMessages(ctx, agent, a, sess, text, late)
			reply.Asked = false
			continue
		}
		question := a.Floor.Head.State.Question(a.Floor.Member.Speaker, text)
		if question == "" || reply.Asked {
			break
		}
		a.Notify("its reply is unclear, so it is asked once more")
		var answer string
		answer, err = d.runOnce(ctx, agent, a, sess, followUp{reply: text, question: question})
		text = extend(text, directive.AnswerHeading, answer)
		reply.Asked = true
	}
	if err != nil {
		return threads.Reply{}, err
	}
	if len(text) > threads.MaxTurnSize {
		return threads.Reply{}, runners.Failf(runners.FailInvalid, "its reply is over the limit of %d MiB for a turn", threads.MaxTurnSize>>20)
	}
	reply.Text = d.client.Redact(text)
	sess.head.Context = fingerprint(agent.Context)
	reply, err = sess.storeReply(ctx, reply)
	if err == nil && !d.claims {
		d.replied.Store(new(time.Now()))
		d.sessionEnds.Store(sess.id, sessionEnd{seq: sess.seq, head: sess.head, grant: a.Floor.Grant.ID})
	}
	return reply, err
}

// A followUp is a question about the reply that an agent has just given.
type followUp struct {
	reply, question string
	// messages are those of the user's that the question holds.
	messages []threads.Turn
}

// runWithMessages shows an agent the messages that came too late for its reply, and returns the reply that replaces it.
func (d *dispatcher) runWithMessages(ctx context.Context, agent Agent, a Assignment, sess *session, reply string, late []threads.Turn) (string, error) {
	text, err := d.runOnce(ctx, agent, a, sess, followUp{reply: reply, question: steerText(a.Floor, late), messages: late})
	// An agent with nothing to add stands by its reply. A verdict has to be given again in any case.
	if strings.TrimSpace(text) == "PASS" && !a.Floor.Member.Votes {
		return reply, err
	}
	return text, err
}

// runOnce runs the agent once, and returns its text with whatever it signalled through a tool.
func (d *dispatcher) runOnce(ctx context.Context, agent Agent, a Assignment, sess *session, again followUp) (string, error) {
	text, err := d.run(ctx, agent, a, sess, again)
	if runners.KindOf(err) == runners.FailUnknownSession && sess.head.Vendor.ID != "" {
		a.Notify("its session is gone, so it starts a new one from the whole thread")
		sess.head.Vendor = runners.Session{}
		text, err = d.run(ctx, agent, a, sess, again)
	}
	if err != nil {
		return "", err
	}
	text = strings.TrimRight(strings.TrimLeft(text, "\r\n"), " \t\r\n")
	if agent.Signals != nil {
		text = extend(text, "Signalled with a tool:", agent.Signals(text))
	}
	switch {
	case text != "":
		return text, nil
	case sess.memory == runners.JournalMemory && again.question != askForReply:
		// Claude may end its turn without a word once a tool has done the work. Only a new message gets it to speak.
		return d.runOnce(ctx, agent, a, sess, followUp{question: askForReply})
	}
	return "", runners.Failf(runners.FailCrash, "its reply was empty; an agent with nothing to add replies PASS")
}

const askForReply = "[Your turn ended without a reply. Give it now: say briefly what you did or found.]"

// extend adds more of an agent's words to its reply, under a heading.
func extend(reply, heading, more string) string {
	says := func(text string) bool { return text != "" && strings.TrimSpace(text) != "PASS" }
	switch {
	case !says(more) && reply != "":
		return reply
	case !says(reply):
		return more
	}
	// A code block that was left open would swallow what follows.
	var fence markdown.Fence
	for line := range strings.Lines(reply) {
		fence.Code(line)
	}
	return markdown.Paragraphs(strings.TrimRight(reply+"\n"+fence.Opener, "\n"), heading, more)
}
