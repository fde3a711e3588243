package mcpclient

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

const bare = `{
  "web.1": {"type": "Streamable-HTTP", "url": "https://example.com/mcp", "headers": {"X-Key": "k"}},
  "Files": {"Command": "npx", "args": ["-y", 8080], "env": {"Debug": true}, "url": null, "autoApprove": []},
  "off": {"args": 1, "disabled": true}
}`

func TestParse(t *testing.T) {
	wrapped := `{"other": 1, "mcpServers": ` + bare + "}\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(wrapped, ""), "\x00") + "\x00"
	arguments := map[string]string{wrapped: "--mcp-config", " " + bare: "--mcp-config", `{"servers": ` + bare + `}`: "--mcp-config"}
	for _, text := range []string{bare, wrapped, utf16, "\ufeff" + strings.ReplaceAll(wrapped, "\n", "\r\n")} {
		path := filepath.Join(t.TempDir(), "{mcp}.json")
		testenv.WriteFile(t, path, text)
		arguments[path] = path
	}
	for argument, source := range arguments {
		got, err := Parse(argument)
		if diff := cmp.Diff([]Server{
			{Name: "Files", Source: source, Type: "stdio", Command: "npx", Args: []string{"-y", "8080"}, Env: map[string]string{"Debug": "true"}},
			{Name: "web.1", Source: source, Type: "http", URL: "https://example.com/mcp", Headers: map[string]string{"X-Key": "k"}},
		}, got); diff != "" || err != nil {
			t.Errorf("%s: %v %s", argument, err, diff)
		}
	}
	if got, err := Parse(`{"servers": {"command": "x"}}`); err != nil || len(got) != 1 || got[0].Name != "servers" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestParseErrors(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mcp.json")
	_, err := Parse(path)
	wantMessage(t, fmt.Sprint(err), path, "no such file", "or give JSON")
	for text, want := range map[string]string{
		"":                                      ":1:1: not valid JSON: unexpected end",
		"{\r\n\"a\": {\"command\": \"x\",}}":    ":2:22: not valid JSON: invalid character '}'",
		"{\n  // note\n}":                       ":2:3: not valid JSON: invalid character '/'",
		`{"a": {`:                               ":1:7: not valid JSON: unexpected end",
		`{“a”: 1}`:                              `:1:2: not valid JSON: invalid character`,
		`{"a": "C:\Users"}`:                     `:1:11: not valid JSON: invalid character 'U'`,
		"{\"\xff\": 1}":                         ":1:3: encoding: invalid UTF-8",
		"```json\n{}\n```":                      ":1:1: not valid JSON: invalid character '`'",
		`[]`:                                    ":1:1: list the servers by name",
		`{"command": "x"}`:                      ":1:1: list the servers by name",
		`{"a": "npx"}`:                          `:1:7: the server "a" must be an object`,
		`{"a": {}}`:                             `:1:7: the server "a": give it either`,
		`{"a": {"url": "u", "type": "ws"}}`:     `:1:7: the server "a": the type "ws" does not fit`,
		`{"a": {"comand": "x"}}`:                `:1:18: unknown key "comand": did you mean "command"?`,
		`{"a": {"command": "x", "args": "-y"}}`: `:1:32: unexpected string in "args"`,
		`{"a": {"command": "x", "args": [null]}}`:      `:1:32: unexpected null in "args"`,
		`{"a": {"url": "u", "disabled": "yes"}}`:       `:1:32: unexpected string in "disabled"`,
		`{"a": {"url": "u"}, "a": {"url": "v"}}`:       `:1:26: there are two servers named "a"`,
		`{"a": {"env": "` + token + `"}}`:              `:1:15: unexpected string in "env"`,
		`{"a": {"headers": {"K": ["` + token + `"]}}}`: `:1:19: unexpected array in "headers"`,
	} {
		testenv.WriteFile(t, path, text)
		_, err := Parse(path)
		wantMessage(t, fmt.Sprint(err), path+want)
	}
}

func TestMergeTakesTheLaterServerWhole(t *testing.T) {
	got := Merge([]Server{{Name: "b", Command: "old", Args: []string{"x"}}, {Name: "a"}}, []Server{{Name: "b", Command: "new"}})
	if diff := cmp.Diff([]Server{{Name: "a"}, {Name: "b", Command: "new"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestExpand(t *testing.T) {
	server := func(text string) []Server {
		return []Server{{Name: "s", Command: text, Args: []string{text}, URL: text, Env: map[string]string{"K": text}, Headers: map[string]string{"K": text}}}
	}
	const written = "${A} ${A:-x} ${EMPTY}${EMPTY:-y} ${NO:-} ${NO} $A"
	given := server(written)
	got, warnings := Expand(given, []string{"A=${EMPTY}", "EMPTY="})
	if diff := cmp.Diff(server("${EMPTY} ${EMPTY} y  ${NO} $A"), got) + cmp.Diff(server(written), given); diff != "" || len(warnings) != 1 {
		t.Fatal(diff, warnings)
	}
	wantMessage(t, warnings[0], `"s" uses ${NO}, which is not set`)
}
