package advice

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/threads"
)

// commandLineWords matches a long flag, a short flag, or a command of rota's in backquotes.
var commandLineWords = regexp.MustCompile("--[a-z]|(^| )-[a-zA-Z]( |,|$)|`rota [a-z]")

func outOfRounds() error {
	advice := bus.Advice{Kind: nextstep.Reopen, Thread: "t1", Limits: []nextstep.Limit{nextstep.Rounds}}
	return threads.ErrNotOpen.Advising(advice, "thread t1 is stopped")
}

func TestEachFrontWordsAdviceThatHasCrossedTheBus(t *testing.T) {
	conn := bustest.Start(t).Connect()
	endpoint := bus.Command("refuse")
	refuse := func(context.Context, struct{}) (bool, error) { return false, outOfRounds() }
	service, err := conn.Serve(t.Context(), "test", bus.Handle(endpoint, refuse))
	if err != nil {
		t.Fatal(err)
	}
	defer service.Stop()

	refusal := conn.Request(t.Context(), endpoint, struct{}{}, nil)
	wantText(t, refusal.Error(), "thread t1 is stopped")
	wantText(t, CommandLine(refusal), "thread t1 is stopped: `rota thread reopen t1 --rounds 1` continues it")
	wantText(t, HTTP(refusal), `thread t1 is stopped: POST /api/threads/t1/resume with {"rounds": 1} continues it`)
	wantText(t, Console(refusal), "thread t1 is stopped: reopen it first")
	wantText(t, Tool(refusal), "thread t1 is stopped: start another with thread_new, or ask the user to reopen it")
}

func TestTheTextAroundAdviceIsKept(t *testing.T) {
	noAgents := bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.AddAgents}, "no {name} members")
	unknown := bus.ErrInvalid.Advising(bus.Advice{Kind: "of_a_later_release"}, "something new")
	err := errors.Join(fmt.Errorf("start: %w (twice)", noAgents), noAgents, unknown, errors.New("plain"))
	wantText(t, CommandLine(err), "start: no {name} members: add them with -a (twice)\nno {name} members: add them with -a\nsomething new\nplain")
}

func TestFlagsAgreeWithShortfall(t *testing.T) {
	spent := threads.Budget{MaxTurns: 1, Turns: 1, MaxTokens: 1, Tokens: 1, MaxCost: 1, Cost: 1, Timeout: time.Second, Elapsed: time.Second}
	flags := Flags(spent.Exhausted())
	if len(flags) != 4 || !slices.Equal(flags, spent.Shortfall()) {
		t.Errorf("got %q, want %q", flags, spent.Shortfall())
	}
}

func TestEveryKindIsWordedAndOnlyTheCommandLineNamesFlags(t *testing.T) {
	source := parse(t, token.NewFileSet(), "../../domain/nextstep/nextstep.go")
	ast.Inspect(source, func(node ast.Node) bool {
		constant, isValue := node.(*ast.ValueSpec)
		if !isValue || fmt.Sprint(constant.Type) != "Kind" {
			return true
		}
		kind := nextstep.Kind(stringIn(constant.Values[0]))
		w := wordings[kind]
		if w.commandLine == "" {
			t.Errorf("%s has no wording", kind)
		}
		if commandLineWords.MatchString(w.http) || commandLineWords.MatchString(w.tool) {
			t.Errorf("%s gives HTTP callers or agents advice for the command line", kind)
		}
		if flagWords.MatchString(w.console) || strings.Contains(w.console, "/api/") {
			t.Errorf("%s gives a person in the browser a flag or a route", kind)
		}
		return true
	})
}

func TestLowLayersNameNoFlagOrCommand(t *testing.T) {
	for _, layer := range []string{"threads", "bus", "agents", "keeper"} {
		err := filepath.WalkDir(filepath.Join("../../..", layer), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				wantNoCommandLineWords(t, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheOperationsOnPlansNameNoFlagOrCommand(t *testing.T) {
	for _, pattern := range []string{"../../plans/*.go", "../../ops/plans*.go"} {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Errorf("no file matches %s", pattern)
		}
		for _, path := range files {
			if !strings.HasSuffix(path, "_test.go") {
				wantNoCommandLineWords(t, path)
			}
		}
	}
}

func wantNoCommandLineWords(t *testing.T, path string) {
	t.Helper()
	files := token.NewFileSet()
	ast.Inspect(parse(t, files, path), func(node ast.Node) bool {
		function, isFunction := node.(*ast.FuncDecl)
		if isFunction && function.Name.Name == "Shortfall" {
			// Budget.Shortfall is stable API, and its purpose is to return flags.
			return false
		}
		if commandLineWords.MatchString(stringIn(node)) {
			t.Errorf("%s names a flag or a command: attach a bus.Advice instead", files.Position(node.Pos()))
		}
		return true
	})
}

func parse(t *testing.T, files *token.FileSet, path string) *ast.File {
	t.Helper()
	file, err := parser.ParseFile(files, path, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// stringIn returns the value of a string literal, and "" for any other node.
func stringIn(node ast.Node) string {
	literal, isLiteral := node.(*ast.BasicLit)
	if !isLiteral || literal.Kind != token.STRING {
		return ""
	}
	text, _ := strconv.Unquote(literal.Value)
	return text
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
