package anthropic

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/sjson"
)

// forVertex moves the model into the path and the version into the body, as the SDK's own package for
// Vertex AI does. That package would link in gRPC, and slow every start of the program.
func forVertex(model string) []option.RequestOption {
	return []option.RequestOption{
		option.WithJSONDel("model"),
		option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			if err := moveVersionToBody(r); err != nil {
				return nil, err
			}
			pathOf := func(base, model string) string {
				return strings.TrimSuffix(base, "/v1/messages") + "/publishers/anthropic/models/" + model + ":streamRawPredict"
			}
			r.URL.RawPath = pathOf(r.URL.EscapedPath(), url.PathEscape(model))
			r.URL.Path = pathOf(r.URL.Path, model)
			return next(r)
		}),
	}
}

// moveVersionToBody keeps the SDK's version of the API, since the SDK writes and reads only that version's forms.
func moveVersionToBody(r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	body, err = sjson.SetBytes(body, "anthropic_version", r.Header.Get("Anthropic-Version"))
	if err != nil {
		return err
	}
	r.Header.Del("Anthropic-Version")
	r.ContentLength = int64(len(body))
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return nil
}
