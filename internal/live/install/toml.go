package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// rota's table stands between two marker comments, because no library edits TOML and keeps the user's comments.
const (
	tomlStart = "# rota connect: start"
	tomlEnd   = "# rota connect: end"
)

var tomlBlock = regexp.MustCompile(`(?s)` + tomlStart + `(.*?)` + tomlEnd + `[ \t\r]*\n?`)

// forwardedVariables lists the variables that name the bus and the agent. Codex gives its MCP server no others.
var forwardedVariables = []string{"ROTA_AGENT", "ROTA_GRANT", "ROTA_HOME", "ROTA_BUS_URL", "ROTA_TRUST", "XDG_STATE_HOME", "XDG_CONFIG_HOME"}

type codexEntry struct {
	Command  string   `toml:"command"`
	Args     []string `toml:"args"`
	Passed   []string `toml:"env_vars"`
	Approval string   `toml:"default_tools_approval_mode"`
}

func (e codexEntry) block() string {
	quote := func(v any) []byte { data, _ := json.Marshal(v); return data }
	return fmt.Sprintf("%s\n[mcp_servers.rota]\ncommand = %s\nargs = %s\nenv_vars = %s\ndefault_tools_approval_mode = %s\n%s\n",
		tomlStart, quote(e.Command), quote(e.Args), quote(e.Passed), quote(e.Approval), tomlEnd)
}

func codexServerIn(text string) (codexEntry, error) {
	var settings struct {
		Servers struct{ Rota codexEntry } `toml:"mcp_servers"`
	}
	err := toml.Unmarshal([]byte(text), &settings)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		err = fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return settings.Servers.Rota, err
}

func (s Setup) codexServer(text string) (string, error) {
	want := codexEntry{Command: s.Program, Args: s.serverArgs(), Passed: forwardedVariables, Approval: "approve"}
	has, err := codexServerIn(text)
	at := tomlBlock.FindStringSubmatchIndex(text)
	switch {
	case s.Name != "" && err != nil:
		return "", fmt.Errorf("it is not valid TOML (%w)", err)
	case s.Name != "" && reflect.DeepEqual(has, want):
		return text, nil
	case at == nil && strings.Contains(text, tomlStart), at != nil && strings.Count(text[at[2]:at[3]], "\n[") > 1:
		return "", errors.New("the lines between rota's two comments are not as it wrote them")
	case s.Name == "" && at == nil:
		return text, nil
	case s.Name == "":
		return withoutBlock(text[:at[0]], text[at[1]:]), nil
	case at != nil:
		text = text[:at[0]] + want.block() + text[at[1]:]
	case text == "":
		text = want.block()
	default:
		text += "\n" + want.block()
	}
	if _, err := codexServerIn(text); err != nil {
		return "", fmt.Errorf("with [mcp_servers.rota] at its end it would not be valid TOML (%w)", err)
	}
	return text, nil
}

// withoutBlock takes back the line end that came with the block, unless what follows needs it.
func withoutBlock(before, after string) string {
	if after == "" || strings.HasSuffix(before, "\n\n") {
		before = strings.TrimSuffix(before, "\n")
	}
	return before + after
}
