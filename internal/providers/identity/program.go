package identity

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/proc"
)

// accountVariables choose the account of a cloud's program. An agent may have its own.
var accountVariables = []string{"PATH", "AWS_PROFILE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AZURE_CONFIG_DIR"}

// ask runs a cloud's own program, and decodes the JSON that it prints. That is secret, so no error quotes it.
func ask(ctx context.Context, getenv func(string) string, answer any, program string, args ...string) error {
	env := os.Environ()
	for _, name := range accountVariables {
		if value := getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	// The program runs outside the project, where agents could leave settings or Python modules for it.
	const dir = "/"
	path, err := proc.Look(program, dir, env)
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, path, args...)
	command.Dir = dir
	command.Env = env
	command.Stderr = &complaint
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("%s failed with %w: %s", program, err, strings.TrimSpace(complaint.String()))
	}
	if json.Unmarshal(output, answer) != nil {
		return unreadable(program)
	}
	return nil
}

func unreadable(program string) error {
	return fmt.Errorf("%s printed no credentials that rota can read: update it", program)
}
