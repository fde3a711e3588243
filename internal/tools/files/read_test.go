package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

func TestReadReturnsTextAsItIs(t *testing.T) {
	a := newAgent(t, tree{"f": "\ufeffa\r\n\tb\nc", "empty": "", "bin": "a\x00b", "wide": "\xff\xfea\x00", "latin": "caf\xe9\n"})
	for args, want := range map[readArgs]string{
		{Path: "f"}:                      "\ufeffa\r\n\tb\nc",
		{Path: "f", Offset: 2, Limit: 1}: "\tb\n\n[Lines 2-2 of 3. Continue with offset=3.]",
		{Path: "f", Offset: 2, Limit: 2}: "\tb\nc",
		{Path: "f", Limit: 1<<53 - 1}:    "\ufeffa\r\n\tb\nc",
		{Path: "empty"}:                  "[The file is empty.]",
		{Path: "bin"}:                    "[bin (3 bytes) cannot be shown: it is a binary file.]",
		{Path: "wide"}:                   "[wide (4 bytes) cannot be shown: it is a UTF-16 file, which must be converted to UTF-8 first.]",
		{Path: "latin", Limit: 1}:        "caf\xe9\n\n[Some bytes are not UTF-8. edit_file keeps them, write_file would not.]",
	} {
		a.equal(a.ok("read_file", args), want)
	}
}

func TestReadExplainsWhatIsWrong(t *testing.T) {
	a := newAgent(t, tree{"src/main.go": "a\nb\n", "src/util.ts": "", ".env": "", "README.md": "", "node_modules/x/index.js": ""})
	a.must(syscall.Mkfifo(a.path("pipe"), 0o644))
	for args, want := range map[readArgs]string{
		{Path: "src/mian.go"}: "did you mean src/main.go?", {Path: "main.go"}: "did you mean src/main.go?",
		{Path: "scr/main.go"}: "did you mean src/main.go?", {Path: "src/util.js"}: "did you mean src/util.ts?",
		{Path: "readme"}: "did you mean README.md?", {Path: "env"}: "look for it with glob", {Path: "index.js"}: "look for it with glob",
		{Path: "src"}: "is a folder", {Path: "pipe"}: "not a regular file", {Path: ".env"}: "secrets",
		{Path: "src/main.go", Offset: 3}: "past the end, which is at line 2", {Path: "src/main.go", Limit: -1}: "negative",
		{Path: "src/main.go", SkipBytes: 2}: "past the end of line 1",
	} {
		a.refused("read_file", args, want)
	}
}

func TestFollowingTheNotesReadsTheWholeFile(t *testing.T) {
	note := regexp.MustCompile(`\n\[(?:.*Continue with offset=(\d+)(?: skip_bytes=(\d+))?|Some bytes).*\]$`)
	for name, content := range map[string]string{
		"lines":     strings.Repeat("a line of some length\r\n", 9000),
		"huge line": "first\n" + strings.Repeat("é€😀", 30_000) + "\nlast",
		"exact":     strings.Repeat("x", pageSize) + "\n" + strings.Repeat("y", pageSize-1) + "\n" + strings.Repeat("z", pageSize),
		"not UTF-8": strings.Repeat("\xe9a", 50_000),
	} {
		a := newAgent(t, tree{"f": content})
		var read strings.Builder
		for args := (readArgs{Path: "f", Offset: 1}); args.Offset > 0; {
			page := a.ok("read_file", args)
			if size := len(string([]rune(page))); size > clip.ToolOutput || utf8.ValidString(content) && !utf8.ValidString(page) {
				t.Fatalf("%s: a page has %d bytes, or a broken character", name, size)
			}
			next := append(note.FindStringSubmatch(page), "", "", "")
			read.WriteString(strings.TrimSuffix(page, next[0]))
			args.Offset, _ = strconv.Atoi(next[1])
			args.SkipBytes, _ = strconv.Atoi(next[2])
		}
		if read.String() != content {
			t.Errorf("%s: the pages add up to something else", name)
		}
		a.ok("write_file", writeArgs{"f", "the stamp was right"})
	}
}

func TestAVeryLargeFileIsReadInLittleMemory(t *testing.T) {
	a := newAgent(t, tree{"f": strings.Repeat("text", sniffSize)})
	f, err := os.OpenFile(a.path("f"), os.O_WRONLY, 0)
	a.must(err)
	_, err = f.WriteAt([]byte("\nsecond\nthird\n"), 2*firewall.MaxFile)
	a.must(errors.Join(err, f.Close()))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	page := a.ok("read_file", readArgs{Path: "f", Offset: 2, Limit: 1})
	runtime.ReadMemStats(&after)
	a.equal(page, "second\n\n[Lines 2-2 of a file of 128 MiB. Continue with offset=3.]")
	if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 {
		t.Errorf("it took %d bytes", used)
	}
	_, err = a.call("edit_file", editArgs{Path: "f", OldString: "second", NewString: "2"})
	a.says(fmt.Sprint(err), "larger than 64 MiB")
	a.says(a.ok("grep", grepArgs{Pattern: "second"}), "f: line 1 is longer than 16 MiB")
}

func TestReadingToolsJudgeThePathAgainAndStopWhenTold(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, args := range map[string]any{
		"read_file": readArgs{Path: "d/f"}, "list_dir": listArgs{Path: "d"},
		"glob": globArgs{Pattern: "d/*"}, "grep": grepArgs{Pattern: "x", Path: "d"},
	} {
		a := newAgent(t, tree{"d/f": "x\n"})
		action, err := a.prepare(name, args)
		a.must(err)
		if _, err := action.Run(cancelled); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
		a.put(tree{".rotaignore": "d\n"})
		_, err = action.Run(t.Context())
		a.says(fmt.Sprint(err), ".rotaignore:1")
	}
}
