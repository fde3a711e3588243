package acp

import (
	"net/http"
	"regexp"
	"strconv"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// Error codes of the protocol.
const (
	codeAuthRequired = -32000
	codeNotFound     = -32002
	codeNoMethod     = -32601
	codeInternal     = -32603
	codeCancelled    = -32800
)

const (
	brokeOffEachTime  = "the model's answer broke off each time that it was asked for"
	reachedTokenLimit = "it reached the model's token limit before it had finished"
	notAnAgent        = "it did not answer as an ACP agent"
	checkCommand      = ": check that the agent's `command` has the arguments that make it speak ACP"
)

// judge names the failure behind an error in answer to method.
func (c *client) judge(method string, e *sdk.RequestError) (runners.FailureKind, string) {
	if c.dialect.failure != nil {
		if kind, cause := c.dialect.failure(method, e); kind != "" {
			return kind, cause
		}
	}
	cause := explain(e)
	kind := headless.Classify(httpStatus(e.Code, cause), cause)
	if kind == runners.FailAuth || kind == runners.FailQuota {
		return kind, cause
	}
	switch method {
	case sdk.AgentMethodInitialize:
		if e.Code == codeNoMethod {
			return runners.FailInvalid, notAnAgent + checkCommand
		}
	case sdk.AgentMethodSessionLoad, sdk.AgentMethodSessionResume:
		// Agents have no common way to say so, and a session that cannot be loaded is as good as lost.
		return runners.FailUnknownSession, "it cannot load its session: " + cause
	case sdk.AgentMethodSessionSetMode:
		return runners.FailPermission, "it cannot be held to the approval mode: " + cause
	case sdk.AgentMethodSessionSetConfigOption, methodSetModel:
		return runners.FailInvalid, "it does not take the model or the effort that is set: " + cause
	}
	return kind, cause
}

// explain adds the error's data, in which many agents put the cause.
func explain(e *sdk.RequestError) string {
	var data struct {
		Details string `json:"details"`
	}
	headless.Decode(e.Data, &data)
	switch {
	case data.Details != "":
		return e.Message + ": " + data.Details
	case len(e.Data) > len("null"):
		return e.Message + " " + string(e.Data)
	}
	return e.Message
}

// httpStatus finds the provider's status in an error's code or its words, or returns zero.
func httpStatus(code int, cause string) int {
	switch {
	case code == codeAuthRequired:
		return http.StatusUnauthorized
	case code >= http.StatusBadRequest && code < 600:
		return code
	}
	found := regexp.MustCompile(`(?i)(?:^|error: |status\w*"?[: ]+|HTTP )([45]\d\d)\b`).FindStringSubmatch(cause)
	if found == nil {
		return 0
	}
	status, _ := strconv.Atoi(found[1])
	return status
}
