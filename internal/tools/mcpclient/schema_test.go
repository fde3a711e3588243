package mcpclient

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// decoded reads JSON that is written with single quotes.
func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestPortableSchema(t *testing.T) {
	for given, want := range map[string]string{
		`null`: `'properties':{}`,
		`{'$schema':'x','type':['object','null'],'properties':null,'required':null}`:                     `'properties':{}`,
		`{'properties':{'$ok':true},'required':['$ok']}`:                                                 `'properties':{'NAME':{}},'required':['NAME']`,
		`{'properties':{'required':{'default':null}},'required':['required','gone','required',{}]}`:      `'properties':{'required':{'default':null}},'required':['required']`,
		`{'properties':{'a':{'type':'array'},'b':{'type':'array','items':[{'type':'any'}]}}}`:            `'properties':{'a':{'type':'array','items':{}},'b':{'type':'array','items':{'anyOf':[{}]}}}`,
		`{'properties':{'a':{'required':true,'minimum':0,'exclusiveMinimum':true}}}`:                     `'properties':{'a':{'minimum':0}}`,
		`{'oneOf':[{'properties':{'k':{'const':1}},'required':['k']},{'properties':{'k':{'const':2}}}]}`: `'properties':{'k':{'anyOf':[{'const':1},{'const':2}]}}`,
		`{'$ref':'#/$defs/A','$defs':{'A':{'properties':{'a':{}},'required':['a']}}}`:                    `'properties':{'a':{}},'required':['a'],'$defs':{'A':{'properties':{'a':{}},'required':['a']}}`,
		`{'$ref':'#/$defs/A','$defs':{'A':{'$ref':'#/$defs/A'}}}`:                                        `'properties':{},'$defs':{'A':{'$ref':'#/$defs/A'}}`,
	} {
		got, _ := portableSchema(decoded[any](t, given))
		want = `{'type':'object',` + strings.ReplaceAll(want, "NAME", claim("$ok", map[string]bool{})) + `}`
		if diff := cmp.Diff(decoded[any](t, want), decoded[any](t, string(got))); diff != "" {
			t.Errorf("%s: %s", given, diff)
		}
	}
}

func TestRender(t *testing.T) {
	for given, want := range map[string]string{
		`{'content':[]}`: "(no output)",
		`{'content':[{'type':'text','text':'a'},{'type':'audio','mimeType':'audio/wav','data':'AAAA'}]}`: "a\n[audio (audio/wav, 3 bytes), which cannot be shown as text]",
		`{'content':[{'type':'resource','resource':{'uri':'u','mimeType':'text/plain','blob':'aGk='}}]}`: "[the resource u]\nhi",
		`{'content':[{'type':'resource','resource':{'uri':'u','blob':'aGk='}}]}`:                         "[the resource u (unknown type, 2 bytes), which cannot be shown as text]",
		`{'content':[{'type':'resource'}]}`:                                                              "[content that cannot be shown as text]",
		`{'content':[{'type':'resource_link','uri':'u','name':'n'}]}`:                                    "[link to u: n]",
		`{'content':[{'type':'text','text':'Found one'}],'structuredContent':{'n':1}}`:                   "Found one\n{\"n\":1}",
		`{'content':[{'type':'text','text':'[1]'}],'structuredContent':{'n':[1]}}`:                       "[1]",
		`{'content':[{'type':'text','text':'a'}],'structuredContent':{'content':'a'}}`:                   "a",
	} {
		if got := render(decoded[*sdk.CallToolResult](t, given)); got != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}
