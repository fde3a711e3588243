package codex

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/runners/internal/headless"
)

// A message is a line of JSON-RPC from Codex. A request has an id and a method, a notification only a method, and
// an answer only an id. `codex app-server generate-json-schema --experimental` describes them all.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params params          `json:"params"`
	Result result          `json:"result"`
	Error  *rpcError       `json:"error"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// params are those of any notification or request. The method decides which are set.
type params struct {
	Thread string `json:"threadId"`
	TurnID string `json:"turnId"`
	Turn   struct {
		ID     string  `json:"id"`
		Status string  `json:"status"`
		Error  problem `json:"error"`
	} `json:"turn"`
	Item         item   `json:"item"`
	ItemID       string `json:"itemId"`
	Delta        string `json:"delta"`
	SummaryIndex int    `json:"summaryIndex"`

	Usage      tokenUsage `json:"tokenUsage"`
	RateLimits rateLimits `json:"rateLimits"`
	NewModel   string     `json:"toModel"`

	Message   string  `json:"message"`
	Error     problem `json:"error"`
	WillRetry bool    `json:"willRetry"`

	approvalRequest
}

// A result is that of any of rota's requests.
type result struct {
	UserAgent string          `json:"userAgent"`
	Config    effectiveConfig `json:"config"`
	accountState

	Thread struct {
		ID string `json:"id"`
	} `json:"thread"`
	Model string `json:"model"`
	// Policy stays empty if Codex has one that is a mere name, such as "never".
	Policy granularPolicy `json:"approvalPolicy"`
}

// An outgoing is a line of Codex's input.
type outgoing struct {
	ID     any       `json:"id,omitempty"`
	Method string    `json:"method,omitempty"`
	Params any       `json:"params,omitempty"`
	Result any       `json:"result,omitempty"`
	Error  *rpcError `json:"error,omitempty"`
}

// turnParams are those of the requests about a thread that is open.
type turnParams struct {
	Thread       string  `json:"threadId,omitempty"`
	Turn         string  `json:"turnId,omitempty"`
	ExpectedTurn string  `json:"expectedTurnId,omitempty"`
	MessageID    string  `json:"clientUserMessageId,omitempty"`
	Input        []input `json:"input,omitempty"`
}

type input struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textInput(text string) []input { return []input{{Type: "text", Text: text}} }

// request sends a request whose id begins with its method, so that the answer says what it is about.
func (p *parser) request(r *headless.Report, method string, arguments any) {
	p.requests++
	r.Send(outgoing{ID: fmt.Sprint(method, " ", p.requests), Method: method, Params: arguments})
}

// answers returns the method of the request that the message answers.
func (m *message) answers() string {
	var id string
	_ = json.Unmarshal(m.ID, &id) // Any other id is none of rota's.
	method, _, _ := strings.Cut(id, " ")
	return method
}
