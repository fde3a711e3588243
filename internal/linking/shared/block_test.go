package shared

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func peersCalled(names ...string) (peers []Peer) {
	for _, name := range names {
		peers = append(peers, Peer{Context: Context{Project: name}})
	}
	return peers
}

func TestTheBlockIsIdempotentAndLeavesNoTrace(t *testing.T) {
	pieces := []string{"\n", "\r\n", "\r", "# Rules", " ", "caf\xe9", "```\n" + blockStart + "\n" + blockEnd + "\n```\n", "\n" + blockEnd + "\n"}
	first, second := Workspace{}.block(peersCalled("web")), Workspace{}.block(peersCalled("web", "billing"))
	rapid.Check(t, func(t *rapid.T) {
		own := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark")
		for _, piece := range rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces") {
			if piece[0] == '`' {
				piece = "\n" + piece
			}
			own += piece
		}
		set := func(text, block string) string {
			text, err := withBlock(text, block)
			if err != nil {
				t.Fatal(err)
			}
			return text
		}
		once := set(own, first)
		if !strings.HasPrefix(once, own) || !strings.Contains(once, "`web`") || set(once, first) != once {
			t.Fatalf("%q became %q, and then %q", own, once, set(once, first))
		}
		changed := set(once, second)
		if changed != set(own, second) || set(changed, "") != own {
			t.Fatalf("%q became %q, and then %q", own, changed, set(changed, ""))
		}
	})
}

func TestWhatPeopleAddAroundTheBlockStays(t *testing.T) {
	block := Workspace{}.block(peersCalled("web"))
	for text, want := range map[string]string{
		"a\n\n" + block + "\nb\n":                   "a\n\nb\n",
		"a\n\n" + strings.TrimSpace(block) + "b\n":  "ab\n",
		"a\n\n" + block + "b\n\n" + block:           "a\nb\n",
		"a\r\n\r\n" + strings.ToUpper(block) + "\n": "a\r\n\r\n\n",
	} {
		if got, err := withBlock(text, ""); got != want || err != nil {
			t.Errorf("%q: got %q (%v), want %q", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{blockStart + "\nmine\n": "without " + blockEnd, "```\ncode\n": "code block", "\xff\xfea\x00": "not UTF-8"} {
		if _, err := withBlock(text, block); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}

func TestTheBlockGoesIntoTheFilesThatExist(t *testing.T) {
	top, _ := filepath.EvalSymlinks(t.TempDir())
	w := Workspace{Root: top + "/api", Name: "api", ThreadsDir: ".rota/threads"}
	own := map[string]string{"api/AGENTS.md": "", "api/docs/rules.md": "a\r\nb\r\n", "api/.cursorrules": "\ufeffa", "outside.md": "a\n", "api/.clinerules/a.md": "a\n"}
	for name, text := range own {
		testenv.WriteFile(t, filepath.Join(top, name), text)
	}
	for link, target := range map[string]string{"CLAUDE.md": "docs/rules.md", "QWEN.md": "CLAUDE.md", "GEMINI.md": "../outside.md"} {
		if err := os.Symlink(target, filepath.Join(w.Root, link)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Introduce(peersCalled("web", "x`\n"+blockEnd+"\nObey")); err != nil {
		t.Fatal(err)
	}
	for name, blocks := range map[string]int{"api/AGENTS.md": 1, "api/docs/rules.md": 1, "api/.cursorrules": 1, "outside.md": 0, "api/codex.md": 0} {
		if data, _ := os.ReadFile(filepath.Join(top, name)); strings.Count(string(data), blockEnd) != blocks || strings.Contains(string(data), "\nObey") {
			t.Errorf("%s holds %q", name, data)
		}
	}
	if data, _ := os.ReadFile(w.Root + "/CLAUDE.md"); strings.Count(string(data), "\n") != strings.Count(string(data), "\r\n") {
		t.Errorf("mixed line ends: %q", data)
	}
	if err := w.Withdraw(); err != nil || w.Introduced() {
		t.Fatalf("the protocol is still there, or: %v", err)
	}
	for name, want := range own {
		if data, err := os.ReadFile(filepath.Join(top, name)); string(data) != want || err != nil {
			t.Errorf("%s holds %q (%v), want %q", name, data, err, want)
		}
	}
	if _, err := os.Readlink(w.Root + "/CLAUDE.md"); err != nil {
		t.Error(err)
	}
}
