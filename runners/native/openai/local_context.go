package openai

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/rota-agents/rota/runners/native"
)

// vllmWindow reads the field that vLLM adds to the list of models.
func (d *LocalDriver) vllmWindow(ctx context.Context, model string) (native.Window, error) {
	var list struct {
		Data []struct {
			ID     string `json:"id"`
			Window int    `json:"max_model_len"`
		} `json:"data"`
	}
	err := d.ask(ctx, question{path: "/v1/models"}, &list)
	for _, listed := range list.Data {
		if listed.ID == model {
			return native.Window{Tokens: listed.Window, Fix: "start the server with a larger --max-model-len"}, nil
		}
	}
	return native.Window{}, err
}

// llamaWindow returns the window of one of llama-server's slots. A server of several models loads the one that is named.
func (d *LocalDriver) llamaWindow(ctx context.Context, model string) (native.Window, error) {
	var props struct {
		Slot struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	err := d.ask(ctx, question{path: "/props", query: url.Values{"model": {model}}, loads: true}, &props)
	return native.Window{Tokens: props.Slot.Window, Fix: "start llama-server with a larger --ctx-size"}, err
}

// studioWindow asks LM Studio, which knows a model's window only once it has loaded it.
func (d *LocalDriver) studioWindow(ctx context.Context, model string) (native.Window, error) {
	window, listed, err := d.studioListing(ctx, model)
	if err != nil || !listed || window.Tokens > 0 {
		return window, err
	}
	// A call for one token loads the model as the user's settings say, also for how long. The API's own way would not.
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	call := struct {
		Model     string    `json:"model"`
		Messages  []message `json:"messages"`
		MaxTokens int       `json:"max_tokens"`
	}{Model: model, Messages: []message{{Role: "user", Content: "Hi"}}, MaxTokens: 1}
	if err := d.ask(ctx, question{path: "/v1/chat/completions", body: call, loads: true}, new(struct{})); err != nil {
		return native.Window{}, err
	}
	window, _, err = d.studioListing(ctx, model)
	return window, err
}

// studioListing uses version 0 of the API, which every LM Studio since 0.3.6 has.
func (d *LocalDriver) studioListing(ctx context.Context, model string) (window native.Window, listed bool, err error) {
	var list struct {
		Data []struct {
			ID     string `json:"id"`
			State  string `json:"state"`
			Window int    `json:"loaded_context_length"`
		} `json:"data"`
	}
	err = d.ask(ctx, question{path: "/api/v0/models"}, &list)
	for _, m := range list.Data {
		if m.ID == model && m.State != "" {
			return native.Window{Tokens: m.Window, Fix: "load the model in LM Studio with a larger context length"}, true, nil
		}
	}
	return native.Window{}, false, err
}

func (d *LocalDriver) isOllamaCloud() bool {
	return strings.HasPrefix(d.chat.endpoint.String()+"/", "https://ollama.com/")
}

// ollamaWindow loads the model first. Ollama chooses the window then, and a model that is running may have
// been loaded with another client's window, which rota's call would replace.
func (d *LocalDriver) ollamaWindow(ctx context.Context, model string) (native.Window, error) {
	_, tag, _ := strings.Cut(strings.ToLower(model), ":")
	if d.isOllamaCloud() || tag == "cloud" || strings.HasSuffix(tag, "-cloud") || strings.HasSuffix(tag, ":cloud") {
		return d.ollamaCloudWindow(ctx, model)
	}
	var loaded struct {
		Done       bool   `json:"done"`
		RemoteHost string `json:"remote_host"`
	}
	err := d.ask(ctx, question{path: ollamaChatPath, body: ollamaRequest{Model: model}, loads: true}, &loaded)
	switch {
	case err != nil:
		return native.Window{}, err
	case loaded.RemoteHost != "":
		return d.ollamaCloudWindow(ctx, model)
	case !loaded.Done:
		return native.Window{}, fmt.Errorf("model %s could not be loaded", model)
	}

	var running struct {
		Models []struct {
			Name   string `json:"name"`
			Window int    `json:"context_length"`
		} `json:"models"`
	}
	err = d.ask(ctx, question{path: "/api/ps"}, &running)
	window := native.Window{Fix: "start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or raise the context length in its app or the model's num_ctx"}
	for _, m := range running.Models {
		if strings.EqualFold(m.Name, model) || strings.EqualFold(m.Name, model+":latest") {
			window.Tokens = m.Window
			break
		}
		// Models that share their weights are listed under the name that was loaded first.
		if window.Tokens == 0 || m.Window < window.Tokens {
			window.Tokens = m.Window
		}
	}
	return window, err
}

// ollamaCloudWindow returns the model's largest window, which is what the cloud runs it with.
func (d *LocalDriver) ollamaCloudWindow(ctx context.Context, model string) (native.Window, error) {
	var shown struct {
		// Info has values of every type, under names that start with the model's architecture.
		Info map[string]any `json:"model_info"`
	}
	err := d.ask(ctx, question{path: "/api/show", body: ollamaRequest{Model: model}, loads: true}, &shown)
	window := native.Window{Fix: "use a model with a larger window"}
	for key, value := range shown.Info {
		if tokens, isNumber := value.(float64); isNumber && strings.HasSuffix(key, ".context_length") {
			window.Tokens = max(window.Tokens, int(tokens))
		}
	}
	return window, err
}
