package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/rota-agents/rota/internal/cli"
)

func allCommands() []*cobra.Command {
	all := []*cobra.Command{cli.Tree()}
	for i := 0; i < len(all); i++ {
		all[i].InitDefaultHelpFlag()
		all = append(all, slices.DeleteFunc(slices.Clone(all[i].Commands()), func(cmd *cobra.Command) bool { return cmd.Hidden })...)
	}
	return all
}

// rotaCalls returns the arguments of each rota in a script, also of one that follows another program's --.
func rotaCalls(script string) (calls [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words []string
		for _, word := range call.Args {
			// Only a run could tell what a variable or a command stands for.
			text, err := expand.Literal(&expand.Config{NoUnset: true, ProcSubst: func(*syntax.ProcSubst) (string, error) { return "FILE", nil }}, word)
			if err != nil {
				text = "VALUE"
			}
			words = append(words, text)
		}
		if i := slices.Index(words, "rota"); i == 0 {
			calls = append(calls, words[1:])
		} else if i = slices.Index(words, "--"); i > 0 && i+1 < len(words) && words[i+1] == "rota" {
			calls = append(calls, words[i+2:])
		}
	}
	return calls, nil
}

// accept parses a command line as rota does, and returns the path of its command.
func accept(args []string) (string, error) {
	cmd, rest, err := cli.Tree().Find(args)
	if err == nil {
		cmd.InitDefaultHelpFlag()
		err = cmd.ParseFlags(rest)
	}
	if err != nil {
		return "", err
	}
	// Groups take any word, and refuse it later. A prompt is told from a command by its spaces.
	if words := cmd.Flags().Args(); cmd.HasSubCommands() && len(words) > 0 && (cmd.HasParent() || !strings.Contains(words[0], " ")) {
		return "", fmt.Errorf("%q is no command", words[0])
	}
	return cmd.CommandPath(), cmd.ValidateArgs(cmd.Flags().Args())
}

func TestEveryHelpHasAnExampleThatIsAccepted(t *testing.T) {
	for _, cmd := range allCommands() {
		calls, err := rotaCalls(cmd.Example)
		if err != nil {
			t.Errorf("%s: %v", cmd.CommandPath(), err)
		}
		shown := false
		for _, args := range calls {
			path, err := accept(args)
			if err != nil {
				t.Errorf("%s: the example %q: %v", cmd.CommandPath(), args, err)
			}
			shown = shown || strings.HasPrefix(path+" ", cmd.CommandPath()+" ")
		}
		if !shown {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		if cmd.HasParent() && cmd.Parent() == cmd.Root() && cmd.GroupID == "" {
			t.Errorf("%s is in no section of rota --help", cmd.CommandPath())
		}
	}
}

// foreignFlags are those of other programs that the manual quotes on their own.
var foreignFlags = []string{"--permission-mode", "-e", "-file", "-buildvcs"}

var (
	commandWord = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagWord    = regexp.MustCompile(`^\[?(--[a-z][a-z-]*|-[a-zA-Z]+)\b`)
)

// checkQuote looks only at names, since prose leaves out arguments or has placeholders for them.
func checkQuote(quote string, commands []*cobra.Command) error {
	words := strings.Fields(quote)
	if i := slices.Index(words, "rota"); i == 0 || i > 0 && (words[i-1] == "|" || strings.Contains(words[i-1], "=")) {
		cmd, rest, _ := commands[0].Find(words[i+1:])
		if cmd.HasSubCommands() && len(rest) > 0 && commandWord.MatchString(rest[0]) {
			return fmt.Errorf("%s is no command of %s", rest[0], cmd.CommandPath())
		}
		words, commands = rest, []*cobra.Command{cmd}
	} else if len(words) == 0 || !flagWord.MatchString(words[0]) {
		return nil
	}
	for _, word := range words {
		flag := flagWord.FindStringSubmatch(word)
		if flag != nil && !slices.Contains(foreignFlags, flag[1]) && !slices.ContainsFunc(commands, func(cmd *cobra.Command) bool {
			return cmd.Flag(strings.TrimPrefix(flag[1], "--")) != nil || len(flag[1]) == 2 && cmd.Flags().ShorthandLookup(flag[1][1:]) != nil
		}) {
			return fmt.Errorf("%s is no flag here", flag[1])
		}
	}
	return nil
}

func TestTheManualQuotesOnlyRealCommandsAndFlags(t *testing.T) {
	commands := allCommands()
	for _, p := range readManual(t) {
		for _, quote := range p.quotes {
			if err := checkQuote(quote, commands); err != nil {
				t.Errorf("%s: `%s`: %v", p.path, quote, err)
			}
		}
	}
}

func checkLink(from page, link string) error {
	if strings.Contains(link, "://") {
		return nil
	}
	file, anchor, _ := strings.Cut(link, "#")
	target := from
	if file != "" {
		path := filepath.Join(checkout, filepath.Dir(from.path), file)
		if _, err := os.Stat(path); err != nil || anchor == "" {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		target = parsePage(file, source)
	}
	if !slices.Contains(target.anchors, anchor) {
		return fmt.Errorf("%s has no heading #%s", target.path, anchor)
	}
	return nil
}

func TestTheManualsLinksResolveAndReachEveryPage(t *testing.T) {
	pages := readManual(t)
	readme := pages[slices.IndexFunc(pages, func(p page) bool { return p.path == "README.md" })]
	for _, p := range pages {
		for _, link := range p.links {
			if err := checkLink(p, link); err != nil {
				t.Errorf("%s: %v", p.path, err)
			}
		}
		if strings.HasPrefix(p.path, "docs/") && !slices.Contains(readme.links, p.path) {
			t.Errorf("README.md has no link to %s", p.path)
		}
	}
}

func TestMistakesInAManualAreFound(t *testing.T) {
	p := parsePage("docs/new.md", []byte("# A `b`, c\n\n"+
		"`rota thred list` `rota thread lst` `rota post --rounds 1` `git diff | rota -x` `--no-such-flag N`\n"+
		"[a](nowhere.md) [b](threads.md#nowhere) [c](#a-b) ![d](nowhere.png)\n\n"+
		"| `rota keeper` | Does |\n|---|---|\n| `sav TAG` | a |\n| `save [--last N]` | b |\n"))
	if len(p.quotes) != 9 || len(p.links) != 4 || checkLink(p, "#a-b-c") != nil {
		t.Fatalf("%+v", p)
	}
	for _, quote := range p.quotes {
		if right := quote == "b" || quote == "rota keeper"; (checkQuote(quote, allCommands()) == nil) != right {
			t.Errorf("`%s` is misjudged", quote)
		}
	}
	for _, link := range p.links {
		if checkLink(p, link) == nil {
			t.Errorf("%s resolves", link)
		}
	}
	for _, line := range []string{"thred list", "thread lst", "post k3f9", "run --rounds none task", "undo --force", "help nothing"} {
		if _, err := accept(strings.Fields(line)); err == nil {
			t.Errorf("rota %s is accepted", line)
		}
	}
}
