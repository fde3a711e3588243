package web

import (
	"net/http"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/tools/asks"
)

type requestList struct {
	Requests []asks.Request `json:"requests"`
}

func (c *console) requests(r *http.Request) (list requestList, err error) {
	list.Requests, err = c.Approvals.Pending(r.Context())
	return list, err
}

type answerForm struct {
	Decision asks.Decision `json:"decision"`
	Text     string        `json:"text"`
	Session  bool          `json:"session"`
	Pattern  *string       `json:"pattern"`
}

func (c *console) answer(r *http.Request, f answerForm) (okForm, error) {
	_, err := c.Approvals.Answer(r.Context(), ops.AnswerRequest{
		ID: r.PathValue("id"), Decision: f.Decision, Text: f.Text, Session: f.Session, Pattern: f.Pattern,
	})
	return okForm{true}, err
}
