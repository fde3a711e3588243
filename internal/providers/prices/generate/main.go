// Generate writes table.txt in the current folder from the newest releases of two Python packages, which it
// downloads with pip and reads without running them. Run it with `go generate ./internal/providers/prices`.
//
// The prices come from genai-prices, which alone says from when each one holds. It has none of Alibaba's, and its
// windows of OpenAI's models include the output, so LiteLLM gives Qwen's prices and the limits on input.
package main

import (
	"fmt"
	"log"
	"os"
	"time"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "prices")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	genai, err := download(dir, "genai-prices", "genai_prices/data.py")
	if err != nil {
		return err
	}
	litellm, err := download(dir, "litellm", "litellm/model_prices_and_context_window_backup.json")
	if err != nil {
		return err
	}
	table, err := generate(genai, litellm, time.Now())
	if err != nil {
		return err
	}
	return os.WriteFile("table.txt", table, 0o644)
}

func generate(genai, litellm release, today time.Time) ([]byte, error) {
	models, err := readGenAI(genai.data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", genai, err)
	}
	models, err = addLiteLLM(models, litellm.data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", litellm, err)
	}
	return format(models, genai, litellm, today), nil
}
