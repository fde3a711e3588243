package attach

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/view/advice"
)

// A shownRequest is the approval or the question on the screen. Keys answer this one, and no other.
type shownRequest struct {
	view.Request
	pager
	// place counts from 1 among the total that wait in the selected entry. It is zero if the request waits no longer.
	place, total int
	// armsAt is when keys begin to answer it. It is zero while they cannot, as when the request is out of sight.
	armsAt time.Time
	// answered has the requests that were answered here, and may yet be listed.
	answered map[string]bool
}

// readingTime is how long a request must have been on the screen before a key answers it.
// A key that comes sooner was meant for something else.
const readingTime = 600 * time.Millisecond

// chooseRequest keeps a request on the screen for as long as it waits, or as its answer is being written.
func (m *model) chooseRequest() {
	shown := &m.request
	waiting := slices.DeleteFunc(slices.Clone(m.list.selected().Requests), func(r view.Request) bool { return shown.answered[r.ID] })
	i := slices.IndexFunc(waiting, func(r view.Request) bool { return r.ID == shown.ID })
	isBeingAnswered := m.input != nil && m.input.answers
	if i < 0 && !isBeingAnswered {
		m.noteVanished()
		m.showRequest(append(waiting, view.Request{})[0])
		i = min(0, len(waiting)-1)
	}
	shown.place = i + 1
	shown.total = len(waiting)
}

// noteVanished says what has become of the shown request, if it was not this view that settled it.
func (m *model) noteVanished() {
	id := m.request.ID
	if id == "" || m.request.answered[id] || m.listing.HasRequest(id) {
		return
	}
	m.work.Go(func() {
		if _, err := m.Ops.Approvals.Find(m.life, id); err != nil {
			m.send(m.life, func() { m.tell(alarm, advice.CommandLine(err)) })
		}
	})
}

func (m *model) showRequest(r view.Request) {
	if r.ID == m.request.ID {
		return
	}
	m.request.Request = r
	m.request.armsAt = time.Time{}
	m.request.pager = pager{}
	if r.Kind == asks.Approval {
		m.request.mark = continuationMark
	}
	if r.ID != "" {
		m.request.add(render.Request(paintRequest, r.Request))
	}
}

// paintRequest makes the heading bold instead of yellow, which is hard to read on white.
func paintRequest(style terminal.Style, text string) string {
	if style == terminal.Yellow {
		style = terminal.Bold
	}
	return paint(style, text)
}

func (m *model) showNextRequest() {
	waiting := slices.DeleteFunc(slices.Clone(m.list.selected().Requests), func(r view.Request) bool { return m.request.answered[r.ID] })
	m.showRequest(waiting[m.request.place%len(waiting)])
}

// leastRequestWidth is the width below which nobody could read what they approve.
const leastRequestWidth = 20

// armRequest starts the reading time when the request is in sight, and the keys are its own.
func (m *model) armRequest() {
	shown := &m.request
	hasRoom := m.width >= leastRequestWidth && (shown.height >= 3 || (shown.height > 0 && !shown.overflows()))
	switch {
	case shown.ID == "" || !hasRoom || m.input != nil || m.question != nil || m.help != nil:
		shown.armsAt = time.Time{}
	case shown.armsAt.IsZero():
		m.startReadingTime()
	}
}

func (m *model) startReadingTime() {
	m.request.armsAt = time.Now().Add(readingTime)
	// The hints change then.
	m.after(readingTime, func() {})
}

// distrustKeys follows a key that did nothing. Its user may be writing a message where there is no line for one,
// and the next y in that must not approve anything.
func (m *model) distrustKeys() {
	if !m.request.armsAt.IsZero() {
		m.startReadingTime()
	}
}

func (r *shownRequest) isArmed() bool { return !r.armsAt.IsZero() && !time.Now().Before(r.armsAt) }

// mayAnswer reports whether a key may act on the shown request, and says so if not.
func (m *model) mayAnswer() bool {
	switch {
	case m.request.armsAt.IsZero():
		m.tell(alarm, "The window is too small to show the request.")
	case !m.request.isArmed():
		m.tell(alarm, "That key came too soon. Read the request, and press it again.")
		// A key that is held down must not get through in the end.
		m.startReadingTime()
	default:
		return true
	}
	return false
}

// answer settles the shown request. outcome says what that came to, after the request's id.
func (m *model) answer(answer ops.AnswerRequest, outcome string) {
	answer.ID = m.request.ID
	m.request.answered[answer.ID] = true
	m.act(action{
		do: func(ctx context.Context) (string, error) {
			_, err := m.Ops.Approvals.Answer(ctx, answer)
			return "Request " + answer.ID + " is " + outcome + ".", err
		},
		failed: func() { delete(m.request.answered, answer.ID) },
	})
}

func (m *model) approveOnce() { m.answer(ops.AnswerRequest{Decision: asks.Approve}, "approved") }

func (m *model) approvePattern() {
	m.answer(ops.AnswerRequest{Decision: asks.Approve, Suggested: true}, "approved, and so is "+m.request.Suggestion()+" in this session")
}

func (m *model) approveAlways() {
	m.answer(ops.AnswerRequest{Decision: asks.Approve, Always: true}, "approved, and so is "+m.request.Suggestion()+" from now on in this project")
}

func (m *model) deny() {
	m.openInput(&input{answers: true, mayBeEmpty: true, hint: func() string { return "Enter denies, and tells " + m.request.Agent + " the reason, if you give one." },
		enter: func(reason string, _ bool) { m.answer(ops.AnswerRequest{Decision: asks.Deny, Text: reason}, "denied") },
	}, "reason", "")
}

func (m *model) reply() {
	m.openInput(&input{answers: true, hint: func() string { return "Enter answers " + m.request.Agent + "." },
		enter: func(text string, _ bool) { m.answer(ops.AnswerRequest{Decision: asks.Reply, Text: text}, "answered") },
	}, "answer", "")
}

// requestRule is the line above the request, which says whose it is and whether all of it shows.
func (m *model) requestRule() string {
	shown := &m.request
	title := "Approval"
	if shown.Kind == asks.Question {
		title = "Question"
	}
	if shown.total > 1 && shown.place > 0 {
		title += fmt.Sprintf(" %d of %d", shown.place, shown.total)
	}
	if shown.place == 0 {
		title += ", no longer open"
	}
	more := ""
	if below := shown.linesBelow(); below > 0 {
		more = paint(alarm, "↓ "+plural.Count(below, "more line")+": PgDn")
	} else if shown.overflows() {
		more = "↑ PgUp"
	}
	return m.ruler.rule(" "+paint(alarm, title)+" · "+terminal.Line(shown.From, 200)+" ", more, m.width)
}
