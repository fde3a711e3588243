package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// TestManual types each page's sh blocks, in order, into a shell in a repository of its own.
// manual_scenes_test.go says what else a page needs, and which commands cannot run here.
func TestManual(t *testing.T) {
	for _, p := range readManual(t) {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			statements := slices.DeleteFunc(statementsOf(t, p), func(statement string) bool { return isExcused(p.path, statement) })
			if len(statements) > 0 {
				scenes[p.path].play(t, p, statements)
			}
		})
	}
}

var commandInText = regexp.MustCompile(`(?m)^(\$ |rota )`)

func statementsOf(t *testing.T, p page) (statements []string) {
	for _, block := range p.blocks {
		if block.language != "sh" {
			if !slices.Contains([]string{"go", "js", "json", "markdown", "text", "yaml"}, block.language) || commandInText.MatchString(block.text) {
				t.Errorf("mark this block as sh, so that it is run, or else as text:\n%s", block.text)
			}
			continue
		}
		file, err := syntax.NewParser().Parse(strings.NewReader(block.text), p.path)
		if err != nil {
			t.Fatal(err)
		}
		for _, statement := range file.Stmts {
			statements = append(statements, block.text[statement.Pos().Offset():statement.End().Offset()])
		}
	}
	return statements
}

// A scene is what a page takes for granted. Its scripts are found by the start of the page's statement.
type scene struct {
	// real names the programs that only ROTA_TEST_REAL promises.
	real []string
	// model is played as by scripted. Without it, every agent approves.
	model string
	// placeholders are pairs of the page's text and what stands for it.
	placeholders []string
	// setup runs first. $OUT/N.LANGUAGE is the page's Nth block in that language, and $FREE_PORT an unused port.
	setup         string
	before, after map[string]string
	// prints is a pattern for the stdout of a statement and its after script.
	prints map[string]string
	// externalBus starts a NATS server at $EXTERNAL_BUS.
	externalBus bool
}

func (s scene) play(t *testing.T, p page, statements []string) {
	if len(s.real) > 0 {
		testenv.RequireReal(t, s.real...)
	}
	r := newReader(s.build(t, p))
	typed, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	setup := context.WithValue(typed, asSetup{}, true)
	r.enter(setup, s.setup)
	for _, statement := range statements {
		r.enter(setup, lookUp(s.before, statement))
		printed := r.enter(typed, strings.NewReplacer(s.placeholders...).Replace(statement))
		printed += r.enter(setup, lookUp(s.after, statement))
		if want := lookUp(s.prints, statement); !regexp.MustCompile(want).MatchString(printed) {
			t.Fatalf("%s: the output does not match %s", statement, want)
		}
	}
	r.leave(typed)
}

// lookUp returns the entry with the longest key that the statement starts with. A key that ends in a
// newline is a whole statement.
func lookUp(entries map[string]string, statement string) (entry string) {
	longest := 0
	for start, value := range entries {
		if len(start) > longest && strings.HasPrefix(statement+"\n", start) {
			longest, entry = len(start), value
		}
	}
	return entry
}

func (s scene) build(t *testing.T, p page) *world {
	w := newWorld(t, map[string]string{"main.go": "package main\n"})
	testenv.WriteFile(t, filepath.Join(w.root, "main.go"), "package main // changed\n")
	w.check(makeRepository(filepath.Join(w.dir, "shop-web"), w.env))
	counts := map[string]int{}
	for _, block := range p.blocks {
		counts[block.language]++
		testenv.WriteFile(t, filepath.Join(w.dir, fmt.Sprint(counts[block.language], ".", block.language)), block.text)
	}
	// The pages' `go test ./...` stands for the reader's own tests, which pass.
	w.check(os.WriteFile(filepath.Join(w.offer(append(s.real, "rota", "git")...), "go"), []byte("#!/bin/sh\n"), 0o755))

	script := approveOrCompete
	if s.model != "" {
		script = scripted(s.model)
	}
	model := w.serve(script)
	for _, vendor := range testenv.Vendors {
		if slices.Contains(s.real, vendor.Name) {
			w.env = append(w.env, vendor.Setup(t, filepath.Join(w.dir, "home"), model.URL())...)
		}
	}
	w.env = append(w.env, fmt.Sprint("FREE_PORT=", bustest.FreePorts(t, 1)[0]))
	if s.externalBus {
		w.env = append(w.env, "EXTERNAL_BUS=nats://"+bustest.Token+"@"+bustest.Start(t).Addr())
	}
	return w
}

// approveOrCompete also has an isolated Claude Code write a file, and a judge choose that.
func approveOrCompete(r fakemodel.Request) fakemodel.Reply {
	tree := group(`(/[^\s"]+/rota/worktrees/[^/]+/\w+-claude)\b`, r.System+r.Text())
	switch {
	case strings.Contains(r.System+r.Text(), "BEST: name"):
		return fakemodel.Reply{Text: "BEST: claude\nVERDICT: approve"}
	case strings.Contains(r.System+r.Text(), "You lead."):
		return fakemodel.Reply{Text: "DONE"}
	case tree != "" && r.API == fakemodel.Anthropic && !strings.Contains(r.Text(), "fast.txt"):
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "Write", Arguments: fmt.Sprintf(`{"file_path": %q, "content": "faster"}`, tree+"/fast.txt")}}}
	}
	return fakemodel.Reply{Text: "Looks right.\nVERDICT: approve"}
}

// An excuse keeps the statements of a page that start in one of these ways from being run.
type excuse struct {
	page   string
	starts []string
	// coveredBy is the test or the script that does the same. Without one, there must be a reason.
	coveredBy, reason string
}

func isExcused(page, statement string) bool {
	return slices.ContainsFunc(notRunHere, func(e excuse) bool {
		return e.page == page && slices.ContainsFunc(e.starts, func(start string) bool { return strings.HasPrefix(statement, start) })
	})
}

func TestManualsScenesAndExcusesAreNotStale(t *testing.T) {
	statements := map[string][]string{}
	for _, p := range readManual(t) {
		statements[p.path] = statementsOf(t, p)
	}
	expect := func(page, start string) {
		if !slices.ContainsFunc(statements[page], func(statement string) bool { return strings.HasPrefix(statement+"\n", start) }) {
			t.Errorf("no statement of %s starts with %q", page, start)
		}
	}
	for page, s := range scenes {
		expect(page, "")
		for _, entries := range []map[string]string{s.before, s.after, s.prints} {
			for start := range entries {
				expect(page, start)
			}
		}
	}
	for _, e := range notRunHere {
		for _, start := range e.starts {
			expect(e.page, start)
		}
		_, err := os.Stat(filepath.Join(checkout, e.coveredBy))
		if strings.HasPrefix(e.coveredBy, "Test") {
			err = exec.Command("grep", "-rqF", "--include=*_test.go", "--exclude-dir=node_modules", "func "+e.coveredBy+"(", checkout).Run()
		}
		if err != nil || e.coveredBy+e.reason == "" {
			t.Errorf("%q is said to be covered by %q: %v", e.starts, e.coveredBy, err)
		}
	}
}
