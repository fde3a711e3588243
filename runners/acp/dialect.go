package acp

import (
	"encoding/json"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
)

// A dialect is how to start one process, and where it departs from the protocol. Every field is
// optional. Calls to its functions do not overlap.
type dialect struct {
	args, env []string
	// linger is how long the CLI has to exit after the end of its input, before it is signalled.
	linger time.Duration
	// unproven is set for a program that may not speak ACP at all, so that starting it again will not help.
	unproven bool
	// briefed is set if args and env carry the system prompt. Otherwise the first prompt does.
	briefed bool
	// limited is set if the dialect enforces MaxTurns. Otherwise a notice says that nothing does.
	limited bool
	// literal is set for a CLI that inlines no file for an @path in a prompt.
	literal bool
	// halts is set for a CLI that ends its turn at a refusal. It is told the reason, and to go on.
	halts bool
	// startsAfresh is set for a CLI that asks for the whole message again after a stream has broken off.
	startsAfresh bool
	// delegates has the CLI read and write files and run commands through rota, which puts each to the gate.
	delegates bool
	// qualifiesModel is set for a CLI whose name for a model includes the provider, and so tells the price best.
	qualifiesModel bool
	// statesCost is set for a CLI that tells a turn's cost at its end.
	statesCost bool
	// retryMark begins a thought in which the CLI says that it tries a call again. Such a thought is no progress.
	retryMark string
	// free names tools that show no file and change nothing. They are allowed without the gate.
	free []string

	// mode, model and effort are chosen over the protocol after a session is made or loaded.
	mode, model, effort string

	// prompting is called just before each prompt is sent.
	prompting func(c *client)
	// calling is called before the limits are looked at for a model call that the probe holds back.
	calling func(c *client)
	// update sees each update of the turn after the client has, and none of a replayed history.
	update func(c *client, u update)
	// stderr sees each line of standard error.
	stderr func(c *client, line string)
	// describe corrects what is known of a call, after each update and before it is judged.
	describe func(call *toolCall)
	// team reports whether a call is of one of the server's tools. The default goes by its Name.
	team func(call toolCall, server *runners.MCPServer) bool
	// vet sees a call before the gate does. It calls then once, now or later.
	vet func(c *client, call *toolCall, then func(objection))
	// permission corrects what the gate is asked about a call.
	permission func(call toolCall, p *runners.Permission)
	// allowed is called when the gate has allowed a call, before the CLI is told.
	allowed func(call toolCall) error
	// settle sees the answer to a prompt before it is judged. It states the usage, and may correct
	// the answer or call fail. The default states the answer's usage.
	settle func(c *client, a *answer)
	// failure judges an error in answer to method. An empty kind leaves it to the default.
	failure func(method string, e *sdk.RequestError) (runners.FailureKind, string)
	// end sees the end of standard error after a turn has failed and the process is gone.
	end func(c *client, stderr string)
}

// An objection is what a dialect has against a call. The zero value is none.
type objection struct {
	// refusal is the reason for refusing the call, and needsPerson that for asking someone.
	refusal, needsPerson string
}

// An answer is how a prompt ended.
type answer struct {
	StopReason sdk.StopReason  `json:"stopReason"`
	Usage      *sdk.Usage      `json:"usage"`
	Meta       json.RawMessage `json:"_meta"`
	// Error is set in place of the rest.
	Error *sdk.RequestError `json:"-"`
	// Reply is the agent's last message.
	Reply string `json:"-"`
}
