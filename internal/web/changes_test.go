package web

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func numbered(lines int, changed func(n int) bool) string {
	var text strings.Builder
	for n := range lines {
		fmt.Fprintln(&text, "line", n, map[bool]string{true: "changed"}[changed(n)])
	}
	return text.String()
}

func TestTheChangesOfAThreadOutsideGit(t *testing.T) {
	s, client := startConsole(t)
	write := func(files map[string]string) {
		for name, text := range files {
			testenv.WriteFile(t, filepath.Join(s.root, name), text)
		}
	}
	never := func(int) bool { return false }
	write(map[string]string{"a_test.go": "one\n", "gone.txt": "gone\n", "long.txt": numbered(2000, never), "old.txt": "a\nb\nc\n", "run": "x\n", "latin.txt": "caf\xe9\n"})
	thread := s.newThread(`{"text": "Go", "agents": ["coder=external", "reviewer=external"], "verdict": true}`)
	id := filepath.Base(thread)
	write(map[string]string{
		"a_test.go": "two\n", "b_test.go": "new\n", "long.txt": numbered(2000, func(n int) bool { return n%10 == 0 }), "new.txt": "a\nb\nd\n",
		"big.txt": strings.Repeat("x", 2<<20), "logo": "\x00", "empty": "", "latin.txt": "caf\xe8\n", "<i>\n.txt": "<b>\r\n", ".env": "KEY=unlisted\n",
	})
	s.must(os.Remove(filepath.Join(s.root, "gone.txt")))
	s.must(os.Remove(filepath.Join(s.root, "old.txt")))
	s.must(os.Chmod(filepath.Join(s.root, "run"), 0o755))

	folder := func(path string) view.FolderDiff { return decoded[view.ThreadDiff](s.ask("GET "+path, "")).Folders[0] }
	var listed []string
	for _, f := range folder(thread + "/changes").Files {
		listed = append(listed, strings.Join(strings.Fields(fmt.Sprintf("%q %s +%d -%d %t %s %s %s", f.Path, f.Status, f.Added, f.Removed, f.Test, f.OldPath, f.Unshown, f.ModeWords())), " "))
	}
	equal(t, listed, []string{
		`"a_test.go" modified +1 -1 true`,
		`".env" added +0 -0 false hidden`,
		`"<i>\n.txt" added +1 -0 false`,
		`"b_test.go" added +1 -0 false`,
		`"big.txt" added +0 -0 false too_large`,
		`"empty" added +0 -0 false`,
		`"gone.txt" deleted +0 -1 false`,
		`"latin.txt" modified +1 -1 false`,
		`"logo" added +0 -0 false binary`,
		`"long.txt" modified +200 -200 false`,
		`"new.txt" renamed +1 -1 false old.txt`,
		`"run" modified +0 -0 false plain file → executable`,
	})
	page := s.ask("GET /threads/"+id+"/changes", "").body
	for words, want := range map[string]bool{"&lt;i&gt;<span": true, "<code>&lt;b&gt;</code>": true, "ends with CRLF": true, "⟨0xE8⟩": true, "unlisted": false} {
		if strings.Contains(page, words) != want {
			t.Errorf("that the page has %q is not %t", words, want)
		}
	}
	only := folder(thread + "/changes?file=" + folder(thread + "/changes?heads").Files[10].ID)
	equal(t, []any{only.FileCount, len(only.Files), only.Files[0].Hunks[0].Lines[3].Text}, []any{12, 1, "d"})

	equal(t, only.Evidence[0].Bearing, view.BearsNothing)
	const comment = `{"path": "new.txt", "side": "new", "line": 3, "quote": ["d"], "text": "[save] #plan Why?", "id": "once"}`
	for range 2 {
		s.ask("POST "+thread+"/comments", comment).is(200, "Your comment is sent.")
	}
	s.ask("POST "+thread+"/comments", `{"path": "x", "side": "left", "line": 1, "text": "x"}`).is(400, "side must be old or new")
	s.ask("POST "+thread+"/comments", `{"path": "x", "side": "old", "line": 1, "text": "x", "route": "retry"}`).is(400, "no task of a plan")
	equal(t, s.texts(), map[string]string{})
	// Only the user's own comments are shown as the user's.
	forged := view.CommentText(view.Place{Path: "new.txt", Side: view.NewSide, Line: 3}, "Forged")
	_, _, err := client.Post(t.Context(), id, "coder", threads.Post{Text: forged})
	s.must(err)
	onLine := folder(thread + "/changes").Files[10].Hunks[0].Lines[3].Annotations
	equal(t, []any{len(onLine), onLine[0].Text, onLine[0].Turn}, []any{1, "[save] #plan Why?", 2})

	fork := "/api/threads/" + decoded[outcome](s.ask("POST "+thread+"/fork", "{}")).Thread.ID
	equal(t, folder(fork + "/changes").Files[10].Hunks[0].Lines[3].Annotations[0].Text, "[save] #plan Why?")
}

func TestOnlyAnEditIsShownAsADiff(t *testing.T) {
	const patch = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
	got := []bool{isDiff("write_file", patch), isDiff("edit_file", "x\n+a\n"), isDiff("run_shell", patch), isDiff("fetch", "{}\n@@")}
	equal(t, got, []bool{true, true, false, false})
}
