package importer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		testenv.WriteFile(t, filepath.Join(dir, name), text)
	}
	return dir
}

func sessionIn(t *testing.T, messages string) string {
	t.Helper()
	s, err := ReadSession(folderWith(t, map[string]string{groMessages: messages}), func(text string) string { return text })
	if err != nil {
		return Failed("", err).Cause
	}
	said := s.System
	for _, m := range s.Messages {
		text := string(m.Role) + ":" + m.Text
		for _, call := range m.Calls {
			text += call.ID + "=" + call.Name + call.Arguments
		}
		if m.Result != nil {
			text += m.Result.ID + "=" + m.Result.Output
		}
		said = append(said, text)
	}
	return strings.Join(said, " ")
}

func TestASessionIsMadeFitForAModel(t *testing.T) {
	const (
		system = `{"role": "system", "content": "S"}`
		user   = `{"role": "user", "content": "Q"}`
		call   = `{"role": "assistant", "content": null, "tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": "{1}"}}]}`
		result = `{"role": "tool", "tool_call_id": "c", "name": "ls", "content": "R"}`
	)
	for _, test := range []struct {
		name     string
		messages []string
		want     string
	}{
		{"a reused id", []string{user, call, result, call, result}, "user:Q assistant:c=ls{1} tool:c=R assistant:gro_2=ls{1} tool:gro_2=R"},
		{"a lost result", []string{user, call, user}, "user:Q assistant:c=ls{1} tool:c=" + lostResult + " user:Q"},
		{"a lost last result", []string{user, call}, "user:Q assistant:c=ls{1} tool:c=" + lostResult},
		{"a lost start", []string{result}, "user:" + lostStart + " assistant:c=ls{} tool:c=R"},
		{"repeated and empty messages", []string{system, user, `{"role": "Assistant", "content": " "}`, system}, "S user:Q"},
		{"an unknown role", []string{user, `{"role": "robot"}`}, `message 2: the role "robot" is not system, user, assistant or tool`},
		{"content of another type", []string{`{"role": "user", "content": 1}`}, "message 1: content cannot be a JSON number"},
	} {
		if got := sessionIn(t, "["+strings.Join(test.messages, ",")+"]"); !strings.EqualFold(got, test.want) {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, test.want)
		}
	}
}

func keeperIn(t *testing.T, files map[string]string) string {
	t.Helper()
	notes, failures := ReadKeeper(folderWith(t, files))
	var lines []string
	for _, n := range notes {
		lines = append(lines, fmt.Sprintf("%s %s %q", n.Tag, n.Type, n.Content))
	}
	for _, f := range failures {
		lines = append(lines, filepath.Base(f.Path)+": "+f.Cause)
	}
	return strings.Join(lines, "\n")
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain":        func(text string) string { return text },
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n" },
		"UTF-16": func(text string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
			return string(data)
		},
	} {
		got := keeperIn(t, map[string]string{keeperIndex: save("{\n\"a/b\": {\"Type\": \"Doc\", \"size\": 3.0}}"), "a/B.MD": save("é\nx")}) +
			sessionIn(t, save("[\n{\"role\": \"user\", \"content\": \"é\"}]"))
		if want := `a/b doc "é\nx"user:é`; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestKeeperFaultsAreNamed(t *testing.T) {
	for _, test := range []struct{ index, want string }{
		{`{}`, `a manual "A"` + "\n" + `v12 manual "new"`},
		{`{"v12": {"size": 9}, "v1.2": {"size": 3}}`, "v12.md: #v12: groove wrote another tag's text over it"},
		{`{"v12": {"size": 3}, "v1.2": {"size": 9}}`, `v12 manual "new"`},
		{`{"../a": {}}`, "index.json: #../a: its file, /a.md, is missing"},
		{`{"a": {"createdAt": "01/02/2026"}}`, `v12 manual "new"` + "\n" + `a.md: #a: in index.json, "01/02/2026" is not a clear date`},
		{`{"a": {"type": "memo"}}`, `the type "memo" is neither manual nor doc`},
		{"{\n\"a\": {", "index.json: line 2 is not valid JSON"},
	} {
		if got := keeperIn(t, map[string]string{keeperIndex: test.index, "a.md": "A", "v12.md": "new"}); !strings.Contains(got, test.want) {
			t.Errorf("%s:\n got %s\nwant %s", test.index, got, test.want)
		}
	}
}
