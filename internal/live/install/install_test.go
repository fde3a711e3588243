package install

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func project(t *testing.T, files map[string]string) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for name, text := range files {
		testenv.WriteFile(t, filepath.Join(root, name), text)
	}
	return root
}

func contents(root string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, _ error) error {
		if data, err := os.ReadFile(filepath.Join(root, name)); err == nil {
			files[name] = string(data)
		}
		return nil
	})
	return files
}

func apply(t *testing.T, s Setup) int {
	t.Helper()
	changes, err := s.Plan()
	for _, c := range changes {
		err = errors.Join(err, c.Apply())
	}
	if err != nil {
		t.Fatal(err)
	}
	return len(changes)
}

const commented = `{
	// The user's own.
	"theme": "dark", /* kept */
	"hooks": {
		"Stop": [
			{"hooks": [{"type": "command", "command": "say done"}]} // after it
		]
	},
	"permissions": {"allow": ["Bash(ls)"]},
	"mcpServers": {
		"files": {"command": "mcp-files", "env": {"KEY": "hunter2"}}
	} // the last
}
`

// settingsOf fills each of a harness's files with one of the texts, unless that is empty.
func settingsOf(name, json, toml string) map[string]string {
	files := map[string]string{}
	for _, f := range targets[name].files(Setup{}) {
		if files[f.name] = json; strings.HasSuffix(f.name, ".toml") {
			files[f.name] = toml
		}
	}
	if json == "" {
		clear(files)
	}
	return files
}

func TestDisconnectingGivesBackEveryByte(t *testing.T) {
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	const toml = "# mine\nmodel = \"x\"\n\n[mcp_servers.files]\ncommand = \"f\"\n"
	for style, texts := range map[string][2]string{
		"no files": {}, "comments": {commented, toml}, "Windows": {windows(commented), windows(toml)},
		"one line": {`{"a":1}`, `a = 1`}, "trailing comma": {"{\n  \"a\": 1,\n}\n", toml},
	} {
		for _, name := range Harnesses() {
			t.Run(style+"/"+name, func(t *testing.T) {
				before := settingsOf(name, texts[0], texts[1])
				s := Setup{Harness: name, Root: project(t, before), Program: `/opt/my "tools"/rota`, Name: "bob"}
				apply(t, s)
				if s.Name = "alice"; apply(t, s) == 0 || apply(t, s) != 0 || Find(name, s.Root) != s {
					t.Errorf("connecting is not idempotent, or gives %+v", Find(name, s.Root))
				}
				for file, text := range contents(s.Root) {
					if strings.Contains(text, "bob") || strings.Contains(before[file], "\r\n") && strings.Count(text, "\r\n") != strings.Count(text, "\n") {
						t.Errorf("%s has %s", file, text)
					}
				}
				s.Name = ""
				apply(t, s)
				if diff := cmp.Diff(before, contents(s.Root)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestAConnectionOutlastsAFormatterAndTheUsersOwnKeys(t *testing.T) {
	for _, name := range Harnesses() {
		s := Setup{Harness: name, Root: project(t, nil), Program: "/opt/rota", Name: "alice"}
		apply(t, s)
		for file, text := range contents(s.Root) {
			var sorted any
			if json.Unmarshal([]byte(strings.Replace(text, `"rota": {`, `"rota": {"env": {"MINE": "1"},`, 1)), &sorted) == nil {
				data, _ := json.Marshal(sorted)
				text = string(data)
			} else {
				text = strings.NewReplacer(`","`, `", "`, "\n", " \n").Replace(strings.TrimSpace(text))
			}
			testenv.WriteFile(t, filepath.Join(s.Root, file), text)
		}
		if found := Find(name, s.Root); found != s || apply(t, s) != 0 {
			t.Errorf("%s is found as %+v, or seems to lack something", name, found)
		}
		s.Name = "bob"
		if apply(t, s); name != "codex" && !strings.Contains(contents(s.Root)[targets[name].files(s)[0].name], "MINE") {
			t.Errorf("%s has lost the user's key", name)
		}
		s.Name = ""
		if apply(t, s); len(contents(s.Root)) > 0 {
			t.Errorf("%s leaves %q", name, contents(s.Root))
		}
	}
}

func TestOfARepeatedKeyTheOneThatCountsIsEdited(t *testing.T) {
	s := Setup{Harness: "cursor", Root: project(t, map[string]string{".cursor/mcp.json": `{"mcpServers": {}, "mcpServers": {}}`}), Program: "rota", Name: "a"}
	apply(t, s)
	if text := contents(s.Root)[".cursor/mcp.json"]; !strings.HasPrefix(text, `{"mcpServers": {}, `) || !strings.Contains(text, "rota") {
		t.Error(text)
	}
}

func TestDisconnectingJoinsNoLinesOfTOML(t *testing.T) {
	s := Setup{Harness: "codex", Root: project(t, map[string]string{".codex/config.toml": "a = 1"}), Program: "rota", Name: "a"}
	apply(t, s)
	testenv.WriteFile(t, filepath.Join(s.Root, ".codex/config.toml"), contents(s.Root)[".codex/config.toml"]+"[later]\n")
	s.Name = ""
	if apply(t, s); contents(s.Root)[".codex/config.toml"] != "a = 1\n[later]\n" {
		t.Errorf("%q", contents(s.Root))
	}
}

func TestAFileThatCannotBeEditedSafelyIsRefused(t *testing.T) {
	for _, c := range []struct{ harness, file, text, cause string }{
		{"claude", ".claude/settings.local.json", `{"hooks": `, "not valid JSON"},
		{"claude", ".mcp.json", `{"mcpServers": {"rota": {"command": "other"}}}`, "another server"},
		{"gemini", ".gemini/settings.json", `{"hooks": []}`, `"hooks" is not an object`},
		{"cursor", ".cursor/mcp.json", "\xff\xfe{\x00}\x00", "not UTF-8"},
		{"codex", ".codex/config.toml", "[mcp_servers.rota]\ncommand = \"mine\"\n", "valid TOML"},
		{"codex", ".codex/config.toml", "a = 1\nb = \n", "it is not valid TOML (line 2"},
	} {
		_, err := Setup{Harness: c.harness, Root: project(t, map[string]string{c.file: c.text}), Program: "rota", Name: "a"}.Plan()
		if !errors.Is(err, ErrUnusable) || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), c.file) {
			t.Errorf("%s gives %v", c.text, err)
		}
	}
	root := project(t, nil)
	if err := os.Symlink(t.TempDir(), filepath.Join(root, ".cursor")); err != nil {
		t.Fatal(err)
	}
	if _, err := (Setup{Harness: "cursor", Root: root, Program: "rota", Name: "a"}).Plan(); !errors.Is(err, ErrUnusable) {
		t.Errorf("a link out of the project gives %v", err)
	}
}
