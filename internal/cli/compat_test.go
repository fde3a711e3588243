package cli

import (
	"strings"
	"testing"
)

func TestRewritingKeepsValuesOutOfThePrompt(t *testing.T) {
	for _, c := range []struct {
		args, want string
		piped      bool
	}{
		{"--allowedTools|Bash|hello", "hello", false},
		{"--allowedTools|Bash|Edit|Hello", "Hello", true},
		{"--allowedTools|Bash|Read,Edit", "", true},
		{"--allowedTools|Bash|Custom|-p|fix it", "-p|fix it", false},
		{"--allowedTools=Bash|hello", "hello", false},
		{"--tools||hello", "--approval=read_only|hello", false},
		{"--permission-mode=plan|--approval|ask|hello", "--approval=read_only|--approval|ask|hello", false},
		{"--allowedTools|Bash|explain|this|code", "explain|this|code", false},
		{"--allowedTools|Bash|SomeTool", "", true},
		{"--add-dir|a|../my docs", "", true},
		{"hello|--add-dir|a|b", "hello", false},
		{"--add-dir|a|..", "", false},
		{"--debug|hello", "hello", false},
		{"--debug|api", "", true},
		{"--settings|{}|--bare|hello", "hello", false},
		{"--system-prompt|--bare|hello", "--system-prompt|--bare|hello", false},
		{"--|--bare", "--|--bare", false},
		{"-r|abc|hello", "-r|--resume=abc|hello", false},
		{"-pr|abc|hello", "-pr|--resume=abc|hello", false},
		{"--resume|what next", "--resume|what next", false},
		{"-r|-p|hello", "-r|-p|hello", false},
	} {
		r := rewriter{own: new(cli).rootCommand().LocalFlags(), elsewhere: c.piped}
		r.rewrite(strings.Split(c.args, "|"))
		if got := strings.Join(r.args, "|"); got != c.want {
			t.Errorf("%s became %s, want %s", c.args, got, c.want)
		}
	}
}

func TestOnlySlipsAreRefused(t *testing.T) {
	for prompt, refused := range map[string]bool{
		"hello": false, "hi": false, "test": false, "thanks": false, "continue": false, "do|it": false, "set|up|the|tests": false, "run it": false,
		"docter": true, "Undo": true, "rnu|-": true, "session": true, "thred|list": true, "status": true,
	} {
		if err := refuseMistypedCommand(new(cli).rootCommand(), strings.Split(prompt, "|")); (err != nil) != refused {
			t.Errorf("%s: %v", prompt, err)
		}
	}
}
