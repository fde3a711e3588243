package web

import (
	"net/http"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/tools/asks"
)

type requestList struct {
	Requests []asks.Request `json:"requests"`
}

func (c *console) requests(r *http.Request) (list requestList, err error) {
	list.Requests, err = c.Desk().Pending(r.Context())
	return list, err
}

type answerForm struct {
	Decision asks.Decision `json:"decision"`
	Text     string        `json:"text"`
	Session  bool          `json:"session"`
	Pattern  *string       `json:"pattern"`
}

func (c *console) answer(r *http.Request, f answerForm) (okForm, error) {
	request, err := c.Desk().Find(r.Context(), r.PathValue("id"))
	answer := asks.Answer{Decision: f.Decision, Text: f.Text}
	switch {
	case err != nil:
	case f.Decision == asks.Approve:
		answer, err = app.Approval(request, f.Session, f.Pattern)
	case f.Decision != asks.Reply && f.Decision != asks.Deny:
		err = bus.ErrInvalid.With("decision must be approve, deny or reply, not %.40q", f.Decision)
	}
	if err == nil {
		err = c.Desk().Answer(r.Context(), request.ID, answer)
	}
	return okForm{true}, err
}
