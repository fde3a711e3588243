package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rota-agents/rota/internal/cli"
)

func TestEveryCommandAndFlagIsInTheManual(t *testing.T) {
	dir, root := t.TempDir(), cli.Tree()
	if err := write(dir, root, edition{}); err != nil {
		t.Fatal(err)
	}
	commands := []*cobra.Command{root}
	for i := 0; i < len(commands); i++ {
		cmd := commands[i]
		commands = append(commands, documented(cmd)...)
		text := unpack(t, filepath.Join(dir, "man", "man1", pageName(cmd)+".1.gz"))
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if shown := strings.Contains(text, escape("--"+f.Name)+`\fR`); shown == f.Hidden {
				t.Errorf("%s: --%s is hidden: %v, and shown: %v", cmd.CommandPath(), f.Name, f.Hidden, shown)
			}
		})
	}
	if pages, _ := os.ReadDir(filepath.Join(dir, "man", "man1")); len(pages) != len(commands) {
		t.Errorf("%d commands have %d pages", len(commands), len(pages))
	}
	if text := unpack(t, filepath.Join(dir, "man", "man1", "rota-thread-new.1.gz")); !strings.Contains(text, "Start a thread") {
		t.Errorf("the page of a nested command is:\n%s", text)
	}
	for file, want := range map[string]string{"rota.bash": "__start_rota rota", "_rota": "#compdef rota", "rota.fish": "complete -c rota"} {
		if script, err := os.ReadFile(filepath.Join(dir, "completions", file)); !strings.Contains(string(script), want) {
			t.Errorf("%s lacks %q (%v)", file, want, err)
		}
	}
}

func unpack(t *testing.T, path string) string {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	r, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestHelpIsNotReadAsRoff(t *testing.T) {
	cmd := &cobra.Command{Use: "post TEXT", Short: "Add a turn", Long: "It's in\n.rota/ and ~/a\\b.", Example: "  rota post -", Run: func(*cobra.Command, []string) {}}
	cmd.Flags().StringP("as", "a", "user", "speak as this `name`")
	(&cobra.Command{Use: "rota"}).AddCommand(cmd)
	want := `.TH ROTA-POST 1 "2026-03-04" "rota v1.2.3" "rota manual"
.nh
.ad l
.SH NAME
rota\-post \- Add a turn
.SH SYNOPSIS
rota post TEXT [flags]
.SH DESCRIPTION
.PP
It\(aqs in
\&.rota/ and \(ti/a\eb.
.SH OPTIONS
.TP
\fB\-a, \-\-as\fR \fIname\fR
speak as this name (default user)
.TP
\fB\-h, \-\-help\fR
help for post
.SH EXAMPLES
.PP
.EX
  rota post \-
.EE
.SH SEE ALSO
.BR rota (1)
`
	if diff := cmp.Diff(want, manPage(cmd, edition{"v1.2.3", "2026-03-04"})); diff != "" {
		t.Error(diff)
	}
}
