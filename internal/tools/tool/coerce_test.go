package tool

import (
	"context"
	"fmt"
	"testing"
)

func TestCoerce(t *testing.T) {
	const (
		integer = `{"type":"integer"}`
		boolean = `{"type":"boolean"}`
		text    = `{"type":"string"}`
		texts   = `{"type":"array","items":{"type":"string"}}`
		// This is how Pydantic describes an optional argument.
		optional = `{"anyOf":[{"type":"integer"},{"type":"null"}]}`
	)
	for _, c := range []struct{ schema, given, want string }{
		{integer, `"1"`, `1`},
		{integer, `" -9007199254740993 "`, `-9007199254740993`},
		{`{"type":"number"}`, `"0.5"`, `0.5`},
		{boolean, `"false"`, `false`},
		{boolean, `"True"`, `true`},
		{text, `404`, `"404"`},
		{text, `1.10`, `"1.10"`},
		{texts, `"[\"<a>\", 2]"`, `["<a>","2"]`},
		{texts, `"a.go"`, `["a.go"]`},
		{optional, `"2"`, `2`},
		{`{"$ref":"#/$defs/point"}`, `"{\"x\": \"3\"}"`, `{"x":3}`},
		{`{"type":"object","additionalProperties":{"type":"boolean"}}`, `{"k":"true"}`, `{"k":true}`},

		{integer, `"1.5"`, ""}, {integer, `"one"`, ""}, {integer, `""`, ""}, {integer, `"007"`, ""}, {integer, `null`, ""},
		{boolean, `"no"`, ""}, {boolean, `"1"`, ""},
		{text, `"1"`, ""}, {text, `"\"quoted\""`, ""}, {text, `{"a": 1}`, ""}, {text, `null`, ""},
		{texts, `"a.go, b.go"`, ""}, {texts, `"['a.go']"`, ""}, {texts, `""`, ""},
		{`{"type":["string","integer"]}`, `"1"`, ""}, {`{"anyOf":[{"type":"integer"},{"const":"1"}]}`, `"1"`, ""},
		{`{}`, `"1"`, ""}, {`{"$ref":"#/$defs/loop"}`, `"1"`, ""}, {integer, `"1`, ""},
	} {
		schema := `{"type":"object","properties":{"a":` + c.schema + `},
			"$defs":{"point":{"type":"object","properties":{"x":{"type":"integer"}}},"loop":{"$ref":"#/$defs/loop"}}}`
		given := `{ "a": ` + c.given + ` }`
		want := `{"a":` + c.want + `}`
		if c.want == "" {
			want = given
		}
		if got := Coerce([]byte(schema), given); got != want {
			t.Errorf("%s for %s: got %s, want %s", c.given, c.schema, got, want)
		}
	}
}

func TestADefinedToolTakesWhatArgumentsPlainlyMean(t *testing.T) {
	type args struct {
		Offset     int  `json:"offset"`
		ReplaceAll bool `json:"replace_all"`
	}
	defined := Define("t", "", Reads, func(_ context.Context, _ Caller, a args) (Action, error) {
		return Action{Preview: fmt.Sprint(a)}, nil
	})
	if action, err := defined.Prepare(t.Context(), Caller{}, `{"offset": "1", "replace_all": "false"}`); action.Preview != "{1 false}" {
		t.Errorf("got %q, %v", action.Preview, err)
	}
	if _, err := defined.Prepare(t.Context(), Caller{}, `{"offset": "first", "replace_all": false}`); err == nil {
		t.Error("a word was taken for a number")
	}
}
