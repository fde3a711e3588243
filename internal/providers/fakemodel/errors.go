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
	return apiError{status: status, Type: "invalid_request_error", Message: why}
}

// errorFor returns the HTTP error that stands for fault, with status 0 if the reply is streamed.
// Vendor CLIs classify errors by their words, so these keep the phrases that they look for.
func errorFor(api API, fault Fault, request Request) apiError {
	if fault == UsageLimit && (api == Anthropic || api == Gemini) {
		fault = RateLimited
	}
	if api == Anthropic {
		return map[Fault]apiError{
			Unauthorized: {status: 401, Type: "authentication_error", Message: "invalid x-api-key"},
			NoQuota: {
				status:  400,
				Type:    "invalid_request_error",
				Message: "Your credit balance is too low to access the Anthropic API.",
			},
			RateLimited:  {status: 429, Type: "rate_limit_error", Message: "This request would exceed your rate limit."},
			Overloaded:   {status: 529, Type: "overloaded_error", Message: "Overloaded"},
			ServerError:  {status: 500, Type: "api_error", Message: "Internal server error"},
			UnknownModel: {status: 404, Type: "not_found_error", Message: "model: " + request.Model},
		}[fault]
	}
	if api == Gemini {
		return map[Fault]apiError{
			Unauthorized: {status: 401, Type: "UNAUTHENTICATED", Message: "Request had invalid authentication credentials."},
			NoQuota: {
				status:  429,
				Type:    "RESOURCE_EXHAUSTED",
				Code:    "GenerateRequestsPerDayPerProjectPerModel",
				Message: "You exceeded your current quota.",
			},
			RateLimited:  {status: 429, Type: "RESOURCE_EXHAUSTED", Message: "Resource has been exhausted (e.g. check quota)."},
			Overloaded:   {status: 503, Type: "UNAVAILABLE", Message: "The model is overloaded. Please try again later."},
			ServerError:  {status: 500, Type: "INTERNAL", Message: "An internal error has occurred."},
			UnknownModel: {status: 404, Type: "NOT_FOUND", Message: "models/" + request.Model + " is not found for API version v1beta."},
		}[fault]
	}
	return map[Fault]apiError{
		Unauthorized: {
			status:  401,
			Type:    "invalid_request_error",
			Code:    "invalid_api_key",
			Message: "Incorrect API key provided: " + request.Key,
		},
		NoQuota:     {status: 429, Type: "insufficient_quota", Code: "insufficient_quota", Message: "You exceeded your current quota."},
		UsageLimit:  {status: 429, Type: "usage_limit_reached", Message: "The usage limit has been reached"},
		RateLimited: {status: 429, Type: "requests", Code: "rate_limit_exceeded", Message: "Rate limit reached for requests."},
		Overloaded:  {status: 503, Type: "server_error", Code: "server_is_overloaded", Message: "The engine is currently overloaded."},
		ServerError: {
			status:  500,
			Type:    "server_error",
			Code:    "server_error",
			Message: "The server had an error while processing your request.",
		},
		UnknownModel: {
			status:  404,
			Type:    "invalid_request_error",
			Code:    "model_not_found",
			Message: "The model `" + request.Model + "` does not exist.",
		},
	}[fault]
}

func tooLong(request Request, window int) apiError {
	size := max(request.Tokens(), window+1)
	e := apiError{status: 400, Type: "invalid_request_error", Code: "context_length_exceeded"}
	switch request.API {
	case Anthropic:
		e.Code = ""
		e.Message = fmt.Sprintf("prompt is too long: %d tokens > %d maximum", size, window)
	case Chat:
		e.Message = fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", window, size)
	case Gemini:
		e.Code = ""
		e.Message = fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", size, window)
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
