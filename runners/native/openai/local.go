package openai

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rota-agents/rota/runners/native"
)

// glanceTimeout bounds a question that a server answers without loading a model.
const glanceTimeout = 5 * time.Second

// A LocalDriver is a [native.Driver] and a [native.WindowReporter] for a server of the user's own.
// It asks Ollama, llama.cpp, vLLM and LM Studio for their context windows.
//
// It speaks Chat Completions, except to Ollama. That drops the start of a long prompt without a
// word, and only its own API can forbid it.
type LocalDriver struct {
	chat *Driver
	// isOllama is nil until the server has answered.
	isOllama atomic.Pointer[bool]
}

// NewLocal returns a driver. It asks the server nothing until it is used.
func NewLocal(options Options) *LocalDriver { return &LocalDriver{chat: New(options)} }

// Stream makes one model call.
func (d *LocalDriver) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	// If the server is away, the call itself says so.
	if isOllama, _ := d.findOllama(ctx); isOllama {
		return d.chat.learned.negotiate(ctx, request, ollamaRemedies, d.streamOllama)
	}
	return d.chat.Stream(ctx, request)
}

// Window returns the context window with which the server runs a model, and loads the model if only that tells.
func (d *LocalDriver) Window(ctx context.Context, model string) (native.Window, error) {
	isOllama, err := d.findOllama(ctx)
	if err != nil {
		return native.Window{}, err
	}
	if isOllama {
		return d.ollamaWindow(ctx, model)
	}
	for _, ask := range []func(context.Context, string) (native.Window, error){d.vllmWindow, d.llamaWindow, d.studioWindow} {
		window, err := ask(ctx, model)
		if err != nil || window.Tokens > 0 {
			return window, err
		}
	}
	return native.Window{}, nil
}

// findOllama goes by Ollama's greeting, because other servers imitate parts of its API.
func (d *LocalDriver) findOllama(ctx context.Context) (bool, error) {
	if known := d.isOllama.Load(); known != nil {
		return *known, nil
	}
	if d.isOllamaCloud() {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	request, err := d.chat.endpoint.NewRequest(ctx, d.path("/"), nil)
	if err != nil {
		return false, err
	}
	greeting, err := d.chat.endpoint.Ask(request)
	if err != nil {
		return false, err
	}
	isOllama := string(greeting) == "Ollama is running"
	d.isOllama.Store(&isOllama)
	return isOllama, nil
}

// path places a path of the server's own API beside /v1.
func (d *LocalDriver) path(own string) string {
	return strings.TrimSuffix(d.chat.endpoint.Path(), "/v1") + own
}

// A question is a request to a server's own API. It is a GET unless it has a body.
type question struct {
	path  string
	query url.Values
	body  any
	// loads is true if the server may load a model before it answers.
	loads bool
}

// ask decodes the answer into answer. It leaves that alone if the server does not know the question.
func (d *LocalDriver) ask(ctx context.Context, q question, answer any) error {
	if !q.loads {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, glanceTimeout)
		defer cancel()
	}
	request, err := d.chat.endpoint.NewRequest(ctx, d.path(q.path), q.body)
	if err != nil {
		return err
	}
	request.URL.RawQuery = q.query.Encode()
	text, err := d.chat.endpoint.Ask(request)
	_ = json.Unmarshal(text, answer) // a server of another kind may answer anything
	return err
}
