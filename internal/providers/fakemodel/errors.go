package fakemodel

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// An apiError is the error object of any of the protocols.
type apiError struct {
	status  int
	Type    string `json:"type"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message"`
}

func refusal(status int, why string) apiError {
	return apiError{status, "invalid_request_error", "", why}
}

// errorFor returns the HTTP error that stands for fault, with status 0 if the reply is streamed.
// Vendor CLIs classify errors by their words, so these keep the phrases that they look for.
func errorFor(api API, fault Fault, request Request) apiError {
	if api == Anthropic {
		return map[Fault]apiError{
			Unauthorized: {401, "authentication_error", "", "invalid x-api-key"},
			NoQuota:      {400, "invalid_request_error", "", "Your credit balance is too low to access the Anthropic API."},
			RateLimited:  {429, "rate_limit_error", "", "This request would exceed your rate limit."},
			Overloaded:   {529, "overloaded_error", "", "Overloaded"},
			ServerError:  {500, "api_error", "", "Internal server error"},
			UnknownModel: {404, "not_found_error", "", "model: " + request.Model},
		}[fault]
	}
	if api == Gemini {
		return map[Fault]apiError{
			Unauthorized: {401, "UNAUTHENTICATED", "", "Request had invalid authentication credentials."},
			NoQuota:      {429, "RESOURCE_EXHAUSTED", "GenerateRequestsPerDayPerProjectPerModel", "You exceeded your current quota."},
			RateLimited:  {429, "RESOURCE_EXHAUSTED", "", "Resource has been exhausted (e.g. check quota)."},
			Overloaded:   {503, "UNAVAILABLE", "", "The model is overloaded. Please try again later."},
			ServerError:  {500, "INTERNAL", "", "An internal error has occurred."},
			UnknownModel: {404, "NOT_FOUND", "", "models/" + request.Model + " is not found for API version v1beta."},
		}[fault]
	}
	return map[Fault]apiError{
		Unauthorized: {401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided: " + request.Key},
		NoQuota:      {429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."},
		RateLimited:  {429, "requests", "rate_limit_exceeded", "Rate limit reached for requests."},
		Overloaded:   {503, "server_error", "server_is_overloaded", "The engine is currently overloaded."},
		ServerError:  {500, "server_error", "server_error", "The server had an error while processing your request."},
		UnknownModel: {404, "invalid_request_error", "model_not_found", "The model `" + request.Model + "` does not exist."},
	}[fault]
}

func tooLong(request Request, window int) apiError {
	size := max(request.Tokens(), window+1)
	e := apiError{400, "invalid_request_error", "context_length_exceeded", ""}
	switch request.API {
	case Anthropic:
		e.Code, e.Message = "", fmt.Sprintf("prompt is too long: %d tokens > %d maximum", size, window)
	case Chat:
		e.Message = fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", window, size)
	case Gemini:
		e.Code, e.Message = "", fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", size, window)
	case Responses:
		e.Message = "Your input exceeds the context window of this model."
	}
	return e
}

type errorBody struct {
	Type  string   `json:"type,omitempty"`
	Error apiError `json:"error"`
}

// A googleError is the error object of Google's APIs. Its details name the quota that ran out.
type googleError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Status  string          `json:"status"`
	Details json.RawMessage `json:"details,omitempty"`
}

func (e apiError) google() googleError {
	g := googleError{Code: e.status, Message: e.Message, Status: e.Type}
	if e.Type == "invalid_request_error" {
		g.Status = "INVALID_ARGUMENT"
	}
	if e.Code != "" {
		g.Details = fmt.Appendf(nil, `[{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":%q}]}]`, e.Code)
	}
	return g
}

func (e apiError) body(api API) any {
	if api == Gemini {
		return map[string]googleError{"error": e.google()}
	}
	if api == Anthropic {
		return errorBody{Type: "error", Error: e}
	}
	return errorBody{Error: e}
}

func (e apiError) write(w http.ResponseWriter, api API) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.status)
	_ = json.NewEncoder(w).Encode(e.body(api)) // fails only if the client has gone
}
