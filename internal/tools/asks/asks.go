// Package asks carries agents' requests to a person, and the answers back, over the bus.
// Any process of the project may answer, and the first answer stands.
package asks

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// Kind says what a request wants.
type Kind string

// An Approval is answered with Approve or Deny, and a Question with Reply or Deny.
const (
	Approval Kind = "approval"
	Question Kind = "question"
)

// A Request waits for a person.
type Request struct {
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"`
	Worker  string    `json:"worker"`
	Thread  string    `json:"thread"`
	Session string    `json:"session"`
	Agent   string    `json:"agent"`
	// Tool is the name that patterns use. VendorTool is set if the agent's CLI has another, such as Bash for run_shell.
	Tool       string `json:"tool"`
	VendorTool string `json:"vendor_tool,omitempty"`
	// Preview is the command, the diff or the question. It is never redacted, since a person must
	// see exactly what they approve.
	Preview string `json:"preview"`
	// Why is set for an action that needs a person every time.
	Why string `json:"why,omitempty"`
	// Matchable is set if the call has paths or commands that a glob can match.
	Matchable bool `json:"matchable,omitempty"`
	// Suggested are patterns that together would cover the call and its like.
	Suggested []string `json:"suggested,omitempty"`
	// Answer is nil while the request is pending.
	Answer *Answer `json:"answer,omitempty"`
}

// Name is the tool's name as the agent's progress shows it.
func (r Request) Name() string { return cmp.Or(r.VendorTool, r.Tool) }

// Pattern makes an allow pattern for the request's tool from a glob, which may name the tool already.
func (r Request) Pattern(glob string) string {
	if glob == r.Tool || glob == r.Name() {
		return r.Tool
	}
	return r.Tool + " " + strings.TrimPrefix(strings.TrimPrefix(glob, r.Tool+" "), r.Name()+" ")
}

// Suggestion spells the suggested patterns for a person, without the tool's name.
func (r Request) Suggestion() string {
	var globs []string
	for _, pattern := range r.Suggested {
		globs = append(globs, strings.TrimPrefix(pattern, r.Tool+" "))
	}
	return strings.Join(globs, "  and  ")
}

// Decision is the gist of an answer.
type Decision string

// The decisions on a request. Withdrawn means that the turn ended before anyone answered.
const (
	Approve   Decision = "approve"
	Deny      Decision = "deny"
	Reply     Decision = "reply"
	Withdrawn Decision = "withdrawn"
)

// An Answer settles a request.
type Answer struct {
	Decision Decision `json:"decision"`
	// Allow, with Approve, has patterns for calls that need no approval for the rest of the session.
	Allow []string `json:"patterns,omitempty"`
	// Always keeps them for the project instead.
	Always bool `json:"always,omitempty"`
	// Text is the reply, or the reason for a denial.
	Text string `json:"text,omitempty"`
}

// ErrSettled is an answer that came too late.
var ErrSettled = &bus.Error{Code: "settled", Message: "the request is no longer open"}

// errSettled says what became of a request that is not pending.
func (r Request) errSettled() error {
	fate := "the run that asked does not answer"
	switch cmp.Or(r.Answer, &Answer{}).Decision {
	case Approve:
		fate = "it was approved first, so " + r.effect()
	case Deny:
		fate = "it was denied"
	case Reply:
		fate = "it was answered"
	case Withdrawn:
		fate = "its turn ended before anyone answered"
	}
	return ErrSettled.With("request %s is no longer open: %s", r.ID, fate)
}

// effect says what follows from an approval.
func (r Request) effect() string {
	if r.Tool == shellTool {
		return "the command ran or is running"
	}
	return "the call of " + r.Name() + " went ahead"
}

// shellTool is the name of the tool that runs commands.
const shellTool = "run_shell"

// answeredLife keeps an answer long enough for a slow asker, and for a second answerer to be told.
const answeredLife = 24 * time.Hour

// A Queue is where one project's requests are put and answered.
type Queue struct {
	Conn    *bus.Conn
	Project string
}

// Ask puts a request and waits for its answer. If ctx ends first, the request is withdrawn.
func (q Queue) Ask(ctx context.Context, r Request) (Answer, error) {
	r.ID = names.NewID(6)
	r.Time = time.Now().UTC()
	topic := bus.Ask(q.Project, r.ID, 0)
	seq, err := q.Conn.Append(ctx, topic, 0, r)
	if err != nil {
		return Answer{}, err
	}
	for answered, err := range decodeAll(q.Conn.Follow(ctx, topic, seq)) {
		if err != nil {
			ctx, cancel := grace.After(ctx)
			defer cancel()
			// If this fails, Pending notices later that the worker has gone.
			_ = q.Answer(ctx, r.ID, Answer{Decision: Withdrawn})
			return Answer{}, err
		}
		if answered.Answer != nil {
			return *answered.Answer, nil
		}
	}
	return Answer{}, context.Cause(ctx)
}

// Answer settles the request with exactly this id, or returns [ErrSettled].
func (q Queue) Answer(ctx context.Context, id string, a Answer) error {
	topic := bus.Ask(q.Project, id, answeredLife)
	entry, err := q.Conn.Last(ctx, topic)
	r, err := decode(entry, err)
	switch {
	case err != nil:
		return err
	case r.Answer != nil:
		return r.errSettled()
	case r.Kind == Question && a.Decision == Approve:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ReplyToQuestion, Name: id}, "%s is a question", id)
	case r.Kind == Approval && a.Decision == Reply:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ApproveOrDeny, Name: id}, "%s asks for approval", id)
	case a.Decision == Reply && strings.TrimSpace(a.Text) == "":
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.AnswerOrDecline, Name: id}, "the answer is empty")
	}
	r.Answer = &a
	if _, err = q.Conn.Append(ctx, topic, entry.Seq, r); errors.Is(err, bus.ErrConflict) {
		// Another answer has got in first, and a second try says which.
		return q.Answer(ctx, id, a)
	}
	return err
}

// Pending returns the requests that a live worker is waiting on, oldest first.
func (q Queue) Pending(ctx context.Context) ([]Request, error) {
	pending, _, err := q.Unanswered(ctx)
	return pending, err
}

// Unanswered is [Queue.Pending] with the number of all requests that have no answer, whether or not their worker lives.
func (q Queue) Unanswered(ctx context.Context) (pending []Request, all int, _ error) {
	pending = []Request{}
	for r, err := range decodeAll(q.Conn.Heads(ctx, bus.Asks(q.Project))) {
		if err != nil {
			return nil, 0, err
		}
		if r.Answer != nil {
			continue
		}
		all++
		if q.Conn.Answers(ctx, bus.WorkerPing(r.Worker), 3*time.Second) {
			pending = append(pending, r)
		}
	}
	slices.SortFunc(pending, func(a, b Request) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return pending, all, nil
}

// Find returns the pending request whose id starts with prefix.
func (q Queue) Find(ctx context.Context, prefix string) (Request, error) {
	prefix = strings.ToLower(prefix)
	pending, err := q.Pending(ctx)
	if err != nil {
		return Request{}, err
	}
	var ids []string
	for _, r := range pending {
		ids = append(ids, r.ID)
	}
	id, unknown := names.ByPrefix("open request", prefix, ids)
	if unknown == nil {
		return pending[slices.Index(ids, id)], nil
	}
	if settled, err := decode(q.Conn.Last(ctx, bus.Ask(q.Project, prefix, 0))); err == nil {
		return Request{}, settled.errSettled()
	}
	return Request{}, bus.ErrNotFound.With("%v", unknown)
}

// Follow yields each request of the project that is stored now or later, and again when it is
// answered. It ends only with an error, which is its last item.
func (q Queue) Follow(ctx context.Context) iter.Seq2[Request, error] {
	return decodeAll(q.Conn.Follow(ctx, bus.Asks(q.Project), 0))
}

func decode(entry bus.Entry, err error) (r Request, _ error) {
	if err == nil {
		err = entry.Decode(&r)
	}
	return r, err
}

func decodeAll(entries iter.Seq2[bus.Entry, error]) iter.Seq2[Request, error] {
	return func(yield func(Request, error) bool) {
		for entry, err := range entries {
			if r, err := decode(entry, err); !yield(r, err) || err != nil {
				return
			}
		}
	}
}
