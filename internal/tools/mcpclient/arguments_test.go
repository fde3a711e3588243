package mcpclient

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNullIsSentOnlyWhereTheSchemaAllowsIt(t *testing.T) {
	for property, sent := range map[string]bool{
		`{"type":"number"}`: false, `{"enum":["a"]}`: false, `{"$ref":"#/$defs/text"}`: false, `{"allOf":[{"const":1}]}`: false,
		`{"anyOf":[{"type":"string"},{"type":"array"}]}`: false, `{"anyOf":[{"type":"string"},{"type":"null"}]}`: true,
		`{"type":["string","null"]}`: true, `{"type":"string","nullable":true}`: true, `{"enum":["a",null]}`: true, `{}`: true,
	} {
		schema := `{"additionalProperties":false,"$defs":{"text":{"type":"string"}},"properties":{"a":` + property + `}}`
		got, err := readArguments(`{"a": null, "unknown": null}`, []byte(schema), nil)
		if err != nil || strings.Contains(string(got), `"a"`) != sent || strings.Contains(string(got), "unknown") {
			t.Errorf("%s: got %s, %v", property, got, err)
		}
	}
}

func TestAProtectedPathAmongTheArgumentsNeedsAPerson(t *testing.T) {
	r := connect(t, Options{Protected: func(rel string) string {
		if filepath.Base(rel) == ".mcp.json" {
			return "it starts servers"
		}
		return ""
	}}, fake("s", "plain"))
	if err := os.Symlink(".mcp.json", filepath.Join(r.dir, "link")); err != nil {
		t.Fatal(err)
	}
	for text, asks := range map[string]bool{
		".mcp.json": true, "a/../.mcp.json": true, r.dir + "/.mcp.json": true, "file://" + r.dir + "/.mcp.json": true, "~/.mcp.json": true, "link": true,
		"a.txt": false, "": false, "see a/.mcp.json": false, "a\nb/.mcp.json": false, "https://example.com/.mcp.json": false,
	} {
		arguments := fmt.Sprintf(`{"n": 1e999, "moves": [{"to": %q}]}`, text)
		if why := r.action("echo", arguments).NeedsPerson; (why != "") != asks {
			t.Errorf("%q: got %q", text, why)
		}
		if why := r.action("env", arguments).NeedsPerson; why != "" {
			t.Errorf("%q: a tool that only reads got %q", text, why)
		}
	}
}
