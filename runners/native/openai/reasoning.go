package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3/packages/respjson"
)

// reasoning gathers what a server streams beside the text.
type reasoning struct {
	// field is the name that the text came under, or empty if none came.
	field   string
	text    strings.Builder
	details []*partialDetail
}

// A detail is one of OpenRouter's reasoning_details. All its fields go back, known or not.
type detail map[string]json.RawMessage

type partialDetail struct {
	fields detail
	prose  strings.Builder
}

// add takes the extra fields of a delta and returns the text to show, which may be in several of them.
func (r *reasoning) add(fields map[string]respjson.Field) string {
	var piece, fromDetails string
	for _, field := range []string{reasoningField, shortReasoningField} {
		if piece == "" && json.Unmarshal(extension(fields, field), &piece) == nil {
			r.field = cmp.Or(r.field, field)
		}
	}
	r.text.WriteString(piece)

	var details []detail
	if json.Unmarshal(extension(fields, detailsField), &details) == nil {
		for _, d := range details {
			fromDetails += r.addDetail(d)
		}
	}
	return cmp.Or(piece, fromDetails)
}

// addDetail joins the pieces of a block, because its signature is over the whole.
func (r *reasoning) addDetail(d detail) (prose string) {
	if len(d) == 0 {
		return ""
	}
	if n := len(r.details); n == 0 || !d.continues(r.details[n-1].fields) {
		r.details = append(r.details, &partialDetail{fields: detail{}})
	}
	last := r.details[len(r.details)-1]
	for field, value := range d {
		if last.fields[field] == nil || (string(value) != "null" && string(value) != `""`) {
			last.fields[field] = value
		}
	}
	_ = json.Unmarshal(d[d.proseField()], &prose) // a piece may hold only the signature
	last.prose.WriteString(prose)
	return prose
}

func (d detail) continues(earlier detail) bool {
	return d.proseField() != "" && d.proseField() == earlier.proseField() && bytes.Equal(d["index"], earlier["index"])
}

// proseField is empty for a detail that arrives whole, such as an encrypted one.
func (d detail) proseField() string {
	switch string(d["type"]) {
	case `"reasoning.text"`:
		return "text"
	case `"reasoning.summary"`:
		return "summary"
	}
	return ""
}

func (r *reasoning) kept() (e extensions) {
	if r.field != "" {
		e.Reasoning = new(r.text.String())
	}
	if r.field != reasoningField {
		e.Field = r.field
	}
	for _, d := range r.details {
		if d.prose.Len() > 0 {
			d.fields[d.fields.proseField()], _ = json.Marshal(d.prose.String()) // a string always marshals
		}
		e.Details = append(e.Details, d.fields)
	}
	return e
}
