package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
)

// longestAnswer leaves room for a list of hundreds of models.
const longestAnswer = 8 << 20

// NewRequest returns a request for a path that no SDK knows, with the key. It is a GET if body is
// nil, and otherwise a POST of body as JSON.
func (e *Endpoint) NewRequest(ctx context.Context, path string, body any) (*http.Request, error) {
	if e.invalid != nil {
		return nil, e.invalid
	}
	method := http.MethodGet
	var encoded bytes.Buffer
	if body != nil {
		method = http.MethodPost
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, e.URL(path), &encoded)
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	}
	return request, nil
}

// Ask sends a request that is no model call, and returns the answer. That is nil if the server
// declines the request. An error means that the server is away or not ready.
func (e *Endpoint) Ask(request *http.Request) ([]byte, error) {
	request.URL.RawQuery = cmp.Or(e.base.RawQuery, request.URL.RawQuery)
	maps.Copy(request.Header, e.header)
	response, err := e.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s did not answer", e)
	}
	e.answered.Store(true)
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return nil, fmt.Errorf("%s is not ready (HTTP %d)", e, response.StatusCode)
	}
	return nil, nil
}
