package texttools

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

const ping = `{"name": "ping", "arguments": {"a": 1, "b": "x"}}`

func fenced(body string) string { return "```tool_call\n" + body + "\n```\n" }

func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+prefix) + "\n"
}

// Each block is given as its tool's name, or as "!" if it is malformed.
var replies = map[string]struct{ reply, want string }{
	"plain":                {"Hello.", ""},
	"several":              {"First:\n" + fenced(ping) + "and\n" + fenced(`{"name":"pong"}`), "ping pong"},
	"CRLF and BOM":         {"\ufeff" + strings.ReplaceAll(fenced(ping), "\n", "\r\n"), "ping"},
	"tildes":               {"~~~ Tool_Call\n" + ping + "\n~~~~", "ping"},
	"longer":               {"````tool_call\n" + `{"name":"ping","arguments":{"text":"` + "```" + `"}}` + "\n````", "ping"},
	"slightly indented":    {prefixed("  ", fenced(ping)), "ping"},
	"indented code":        {prefixed("    ", fenced(ping)), ""},
	"block quote":          {prefixed("> ", fenced(ping)), ""},
	"in a longer fence":    {"````md\n" + fenced(ping) + "````\n" + fenced(`{"name":"pong"}`), "pong"},
	"in tildes":            {"~~~\n" + fenced(ping) + "~~~\n", ""},
	"in a list's fence":    {"1. ````\n" + prefixed("   ", fenced(ping)) + "   ````\n" + fenced(`{"name":"pong"}`), "pong"},
	"after inline code":    {"```a``` b\n" + fenced(ping), "ping"},
	"another language":     {"```tool_calls\n" + ping + "\n```", ""},
	"unclosed":             {"```tool_call\n" + ping, "!"},
	"closed too short":     {"````tool_call\n" + ping + "\n```", "!"},
	"not JSON":             {fenced("ping()") + fenced(""), "! !"},
	"two objects":          {fenced(ping + ping), "!"},
	"no name":              {fenced(`{"arguments":{}}`) + fenced("null"), "! !"},
	"misnamed arguments":   {fenced(`{"name":"ping","args":{"a":1}}`), "!"},
	"arguments in a quote": {fenced(`{"name":"ping","arguments":"{}"}`), "!"},
}

func TestParse(t *testing.T) {
	for name, c := range replies {
		var got []string
		for _, b := range parse(c.reply) {
			tool, _, err := b.decode()
			if err != nil {
				tool = "!"
			}
			got = append(got, tool)
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestQuotesAreKnownInAnyLayout(t *testing.T) {
	escaped, _ := json.Marshal([]string{"Run this:\n" + fenced(ping)})
	for _, shown := range []string{
		fenced(ping), prefixed("> > ", fenced(ping)), prefixed("    12\t", fenced(ping)), prefixed("+", fenced(ping)),
		"````\n" + fenced(ping) + "````", "Try ~~~TOOL_CALL\r\n" + ping + "\r\n~~~", string(escaped),
		fenced("{\n \"arguments\": {\"b\": \"\\u0078\",\n \"a\":\n 1.0},\n \"name\": \"ping\"\n}"),
	} {
		q := quotes{}
		if q.collect(shown); !q[fingerprint(ping)] || q[fingerprint(`{"name":"ping"}`)] {
			t.Errorf("%q gave %v", shown, q)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range replies {
		f.Add(c.reply)
	}
	f.Add(fenced(`{"name":"post","arguments":{"text":"` + "```tool_call" + `\n{}", "n":[` + "\n-1,\n2\t]}}"))
	f.Fuzz(func(t *testing.T, reply string) {
		q := quotes{}
		q.collect(reply)
		for _, b := range parse(reply) {
			name, arguments, err := b.decode()
			if err != nil {
				continue
			}
			if name == "" || !json.Valid([]byte(arguments)) || arguments[0] != '{' {
				t.Errorf("accepted %q with %q", name, arguments)
			}
			if !q[fingerprint(b.body)] {
				t.Errorf("a model that repeated this text would run %q", b.body)
			}
		}
		if blocks := parse(prefixed("> ", reply)); len(blocks) > 0 {
			t.Errorf("found %v in a block quote", blocks)
		}
	})
}
