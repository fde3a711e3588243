package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/textfile"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/keeper"
)

const jsonType = "application/json; charset=utf-8"

// readJSON takes an empty body for an empty object. It ignores Content-Type, which `curl -d` gets wrong.
func readJSON(r *http.Request, v any) error {
	data, err := io.ReadAll(r.Body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errBodySize(tooLarge.Limit)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, "the body came too slowly: send it all at once")
	case err != nil:
		return refuse(http.StatusBadRequest, "the body was cut short: %v", err)
	}
	text, err := textfile.Decode(data)
	if err == nil && strings.TrimSpace(text) != "" {
		err = json.Unmarshal([]byte(text), v)
	}
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return nil
	case !isMistyped:
		return refuse(http.StatusBadRequest, "the body is not JSON: %v", err)
	case mistyped.Field == "":
		return refuse(http.StatusBadRequest, "the body must be a JSON object")
	}
	return refuse(http.StatusBadRequest, "%q has a JSON %s where %s belongs", mistyped.Field, mistyped.Value, jsonKind(mistyped.Type))
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "an array"
	case reflect.Struct:
		return "an object"
	case reflect.Int, reflect.Int64, reflect.Uint64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	}
	return "a " + t.Kind().String()
}

func reply(w http.ResponseWriter, status int, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	// If this fails the client has gone, and nobody is left to tell.
	_, _ = w.Write(append(body, '\n'))
	return nil
}

// A refusal is an error with a status of its own.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, text: fmt.Sprintf(format, args...)}
}

func errBodySize(limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB: put the text in a file and link to that", limit>>20)
}

func replyError(w http.ResponseWriter, err error) { replyErrorAs(w, err, advice.HTTP(err)) }

func replyErrorAs(w http.ResponseWriter, err error, text string) {
	status := statusOf(err)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = reply(w, status, errorForm{text})
}

func statusOf(err error) int {
	switch refused, ok := errors.AsType[*refusal](err); {
	case ok:
		return refused.status
	case ops.IsUsage(err):
		return http.StatusBadRequest
	case errors.Is(err, bus.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, keeper.ErrStale):
		return http.StatusPreconditionFailed
	case ops.IsConflict(err):
		return http.StatusConflict
	case errors.Is(err, keeper.ErrModel):
		return http.StatusBadGateway
	case errors.Is(err, bus.ErrUnavailable):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
